// The policy that pulls the arm for which a formula is largest.
#include <bit>
#include <sstream>

#include "policies/formula_index.hpp"
#include "policies/index_policies.hpp"
#include "policies/index_policy.hpp"

namespace manyarms {
namespace {

// The formula is held negated, with the average as its `mean`. Its `block` is then minus the most
// that the index can be.
class FormulaNewArm final : public NewArm {
 public:
  explicit FormulaNewArm(std::shared_ptr<const Formula> negated)
      : formula_(std::move(negated)),
        value_(*formula_, formula_->value),
        block_(*formula_, formula_->block) {}

  [[nodiscard]] bool is_steady() const override {
    return !formula_->uses(Variable::mean) && !formula_->uses(Variable::t);
  }

  double value(u64 round, u64 arms, const Moments& all) override {
    const Moments seen{std::max(all.pulls, 1.0), all.sum};
    const double value = -value_.value({real(round), real(round), real(arms)}, seen);
    if (!std::isnan(value)) return value;
    std::ostringstream message;
    message.precision(15);
    message << "new_arm gives NaN, with t = " << whole(formula_->t_in(round)) << ", arms = " << arms
            << ", average = " << seen.mean();
    throw UndefinedIndex(message.str());
  }

  double most(u64 first, u64 last, u64 arms, const Moments& all) override {
    if (first == last || is_steady()) return value(first, arms, all);
    if (formula_->uses(Variable::mean) && !formula_->settings().bounded) return infinity;
    // The rewards that are still to come may all be 0, or all 1.
    constexpr double margin = 0x1p-48;
    const double more = real(last - first);
    Interpreter& bound = block_.over({real(first), real(last), real(arms)});
    bound.input(low_end(Variable::mean))[0] = all.sum / (all.pulls + more) * (1 - margin);
    bound.input(high_end(Variable::mean))[0] =
        std::min((all.sum + more) / (all.pulls + more) * (1 + margin), 1.0);
    const double least = bound.run();
    return std::isnan(least) ? infinity : -least;
  }

 private:
  std::shared_ptr<const Formula> formula_;
  Evaluator value_;
  Evaluator block_;
};

std::shared_ptr<const Formula> negated_new_arm(Postfix tokens, const FormulaSettings& settings) {
  std::ranges::replace(tokens, Postfix::value_type("average"), Postfix::value_type("mean"));
  tokens.emplace_back(-1.0);
  tokens.emplace_back("*");
  return std::make_shared<const Formula>(tokens, settings);
}

// Arms that lack their initial pulls are left out.
u32 largest_value(const Formula& formula, u64 initial_pulls, u64 round, const ArmRecords& records) {
  Evaluator evaluator(formula, formula.value);
  Contender best{lowest_level, no_arm};
  for (u32 arm = 0; arm < records.arms; ++arm) {
    const Moments record = records.moments(arm);
    if (record.pulls < real(initial_pulls)) continue;
    const double value = evaluator.value({real(round), real(round), real(records.arms)}, record);
    if (std::isnan(value)) throw UndefinedIndex("recommend gives NaN for " + in_words(arm, record));
    best = std::max(best, {value, arm});
  }
  return best.arm;
}

class FormulaSchedule final : public Schedule<FormulaIndex> {
 public:
  FormulaSchedule(std::shared_ptr<const Formula> formula,
                  const std::shared_ptr<const Formula>& new_arm, u64 initial_pulls)
      : formula_(formula.get()),
        workspace_(std::make_shared<FormulaWorkspace>(std::move(formula))),
        new_arm_(new_arm ? std::make_shared<FormulaNewArm>(new_arm) : nullptr),
        initial_pulls_(initial_pulls) {}

  [[nodiscard]] Trend trend() const override { return formula_->trend(); }
  [[nodiscard]] bool jumps_at_entries() const override { return formula_->jumps_at_entries(); }

  u64 open(u64 round, const ArmRecords& /*records*/) override {
    held_round_ = std::bit_ceil(round);
    return trend() == Trend::held && formula_->uses(Variable::t) ? held_round_ : never;
  }

  [[nodiscard]] u64 entry(u64 arms) const override { return arrivals().entry(arms); }
  [[nodiscard]] u64 initial_pulls() const override { return initial_pulls_; }
  [[nodiscard]] NewArm* new_arm() const override { return new_arm_.get(); }

  [[nodiscard]] u64 expected_arms(u64 horizon) const override {
    const u64 by_luck = new_arm_ ? whole(std::sqrt(real(horizon))) : 0;
    return std::min({std::max(arrivals().arms_by(horizon), by_luck),
                     (horizon - 1) / initial_pulls_ + 1, formula_->settings().supply});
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
  // A live search's copies of the schedule share these two.
  std::shared_ptr<FormulaWorkspace> workspace_;
  std::shared_ptr<NewArm> new_arm_;
  u64 initial_pulls_;
  u64 held_round_ = 1;
};

}  // namespace

Recommend recommend_by(const Postfix& tokens, u64 initial_pulls) {
  if (tokens.empty()) return {};
  const Formula formula(tokens, {.arrivals = Arrivals::fixed(1), .bounded = false, .horizon = {}});
  return std::bind_front(largest_value, formula, initial_pulls);
}

std::unique_ptr<Policy> make_formula(const Postfix& tokens, const FormulaSettings& settings,
                                     const FormulaRules& rules) {
  // With no horizon, a formula does not count on the arms entering in known rounds.
  FormulaSettings open = settings;
  open.horizon.reset();
  const bool on_time =
      rules.new_arm.empty() && (rules.initial_pulls == 1 || settings.arrivals.most() < never);
  const auto formula = std::make_shared<const Formula>(tokens, on_time ? settings : open);
  const auto new_arm = rules.new_arm.empty() ? nullptr : negated_new_arm(rules.new_arm, open);
  return std::make_unique<IndexPolicy<FormulaSchedule>>(
      [=, pulls = rules.initial_pulls] { return FormulaSchedule(formula, new_arm, pulls); },
      formula, recommend_by(rules.recommend, rules.initial_pulls), !on_time);
}

}  // namespace manyarms
