// The policy that pulls the arm for which a formula is largest.
#include <bit>

#include "policies/formula_index.hpp"
#include "policies/index_policy.hpp"

namespace manyarms {
namespace {

class FormulaSchedule final : public Schedule<FormulaIndex> {
 public:
  explicit FormulaSchedule(std::shared_ptr<const Formula> formula)
      : formula_(formula.get()),
        workspace_(std::make_shared<FormulaWorkspace>(std::move(formula))) {}

  [[nodiscard]] Trend trend() const override { return formula_->trend(); }
  [[nodiscard]] bool jumps_at_entries() const override { return formula_->jumps_at_entries(); }

  u64 open(u64 round, const ArmRecords& /*records*/) override {
    held_round_ = std::bit_ceil(round);
    return trend() == Trend::held && formula_->uses(Variable::t) ? held_round_ : never;
  }

  [[nodiscard]] u64 entry(u64 arms) const override { return arrivals().entry(arms); }
  [[nodiscard]] u64 expected_arms(u64 horizon) const override {
    return std::min(arrivals().arms_by(horizon), formula_->settings().supply);
  }

  [[nodiscard]] FormulaIndex index(u64 round, u64 arms) const override {
    return {.workspace = workspace_.get(),
            .evaluator = &workspace_->value,
            .exploration = real(trend() == Trend::held ? held_round_ : round),
            .arms = jumps_at_entries() ? real(arms) : 0};
  }

 private:
  [[nodiscard]] const Arrivals& arrivals() const { return formula_->settings().arrivals; }

  const Formula* formula_;
  std::shared_ptr<FormulaWorkspace> workspace_;  // a live search's copies of the schedule share it
  u64 held_round_ = 1;
};

}  // namespace

std::unique_ptr<Policy> make_formula(const Postfix& tokens, const FormulaSettings& settings) {
  const auto formula = std::make_shared<const Formula>(tokens, settings);
  return std::make_unique<IndexPolicy<FormulaSchedule>>(
      [formula] { return FormulaSchedule(formula); }, formula);
}

}  // namespace manyarms
