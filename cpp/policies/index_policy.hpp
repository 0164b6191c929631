// A schedule and its index make a policy, for the sweep, the step engine and live use alike.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "contracts/policy.hpp"
#include "engines/index_player.hpp"
#include "engines/step.hpp"
#include "engines/sweep.hpp"
#include "policies/index_chooser.hpp"

namespace manyarms {

// `Plan` is a Schedule that can be copied. Each run and each live search makes its own.
template <class Plan>
class IndexPolicy final : public Policy {
  using Index = Plan::Index;

 public:
  // A `formula` that equals the index, apart from rounding, makes lockstep quicker.
  // Where the rounds in which arms enter are `unplanned`, only the step engine can follow them.
  IndexPolicy(std::function<Plan()> make_plan, std::shared_ptr<const Formula> formula,
              Recommend recommend = {}, bool unplanned = false)
      : make_plan_(std::move(make_plan)),
        formula_(std::move(formula)),
        recommend_(std::move(recommend)),
        unplanned_(unplanned) {}

  [[nodiscard]] std::unique_ptr<Run> start(const Setup& setup, Ledger& ledger) const override {
    auto plan = std::make_unique<Plan>(make_plan_());
    const bool stepwise =
        setup.engine == Engine::step || unplanned_ || plan->trend() == Trend::irregular ||
        (plan->jumps_at_entries() && !few_entries(setup.expected_arms, setup.horizon));
    return with_tape(setup.reservoir->rewards,
                     [&]<class Tape>(std::type_identity<Tape>) -> std::unique_ptr<Run> {
                       if (stepwise) {
                         return std::make_unique<Step<Index, Tape>>(setup, ledger, std::move(plan));
                       }
                       return std::make_unique<Sweep<Index, Tape>>(setup, ledger, std::move(plan));
                     });
  }

  [[nodiscard]] bool has_chooser() const override { return !Plan::follows_data && !unplanned_; }
  [[nodiscard]] InLockstep in_lockstep(const Ledger& /*ledger*/) const override {
    return has_chooser() ? InLockstep::if_quicker : InLockstep::no;
  }
  [[nodiscard]] std::unique_ptr<Chooser> chooser(const Lanes& lanes) const override {
    if constexpr (Plan::follows_data) {
      return nullptr;
    } else {
      return std::make_unique<IndexChooser<Plan>>(make_plan_(), formula_.get(), lanes);
    }
  }

  [[nodiscard]] u32 recommend(const Ledger& ledger) const override {
    if (!recommend_) return no_arm;
    return recommend_(ledger.done,
                      {ledger.arms(), [&](u32 arm) { return ledger.moments(arm, true); }});
  }

  [[nodiscard]] u64 expected_arms(u64 horizon) const override {
    return make_plan_().expected_arms(horizon);
  }

  [[nodiscard]] std::unique_ptr<Player> player(const PlayerSetup& /*setup*/) const override {
    return std::make_unique<IndexPlayer<Index, Plan>>(make_plan_(), recommend_);
  }

 private:
  std::function<Plan()> make_plan_;
  std::shared_ptr<const Formula> formula_;
  Recommend recommend_;
  bool unplanned_;
};

template <class Plan>
std::unique_ptr<Policy> index_policy(const Plan& plan, std::shared_ptr<const Formula> formula = {},
                                     Recommend recommend = {}) {
  return std::make_unique<IndexPolicy<Plan>>([plan] { return plan; }, std::move(formula),
                                             std::move(recommend));
}

}  // namespace manyarms
