// UCB-AIR, UCB-F and UCB-V(infinity) of Wang, Audibert and Munos (2008). They share an index and
// differ in how arms arrive.
#include <algorithm>
#include <bit>
#include <vector>

#include "policies/arrivals.hpp"
#include "policies/index_policies.hpp"
#include "policies/index_policy.hpp"
#include "policies/ucbv_index.hpp"

namespace manyarms {
namespace {

class Exploration final : public Schedule<UcbvIndex> {
 public:
  Exploration(const Arrivals& arrivals, bool held, bool log, std::vector<double> values)
      : arrivals_(arrivals), values_(std::move(values)), held_(held), log_(log) {}

  [[nodiscard]] u64 entry(u64 arms) const override { return arrivals_.entry(arms); }
  [[nodiscard]] u64 expected_arms(u64 round) const override { return arrivals_.arms_by(round); }
  [[nodiscard]] Trend trend() const override { return held_ ? Trend::held : Trend::rising; }

  u64 open(u64 round, const ArmRecords& /*records*/) override {
    if (!held_) return never;
    const u64 last = std::bit_ceil(std::max<u64>(round, 2));
    const std::size_t doublings = std::countr_zero(last);
    if (!values_.empty() && doublings >= values_.size()) {
      current_ = values_.back();
      return never;
    }
    current_ = values_.empty() ? formula(last) : values_[doublings - 1];
    return last;
  }

  [[nodiscard]] UcbvIndex index(u64 round, u64 /*arms*/) const override {
    return {held_ ? current_ : formula(round)};
  }

 private:
  [[nodiscard]] double formula(u64 round) const {
    return log_ ? ln(real(round)) : 2 * ln(10 * ln(real(std::max<u64>(round, 2))));
  }

  Arrivals arrivals_;
  std::vector<double> values_;
  bool held_;
  bool log_;
  double current_ = 0;
};

// mean + sqrt(2 variance E / pulls) + 3 E / pulls
std::shared_ptr<const Formula> as_formula(bool log) {
  const Postfix exploration =
      log ? Postfix{"t", "log"} : Postfix{10.0, "t", "log", "*", "log", 2.0, "*"};
  Postfix tokens{"mean"};
  for (const Postfix& rest : {Postfix{"variance", "*", 2.0, "*", "pulls", "/", "sqrt", "+"},
                              Postfix{3.0, "*", "pulls", "/", "+"}}) {
    tokens.insert(tokens.end(), exploration.begin(), exploration.end());
    tokens.insert(tokens.end(), rest.begin(), rest.end());
  }
  // It must hold from round 2 on, since the reservoir may have fewer arms than the policy wants.
  return std::make_shared<Formula>(
      tokens,
      FormulaSettings{.arrivals = Arrivals::fixed(1), .bounded = false, .horizon = max_horizon});
}

}  // namespace

std::unique_ptr<Policy> make_ucbv(const Arrivals& arrivals, bool held, bool log,
                                  std::vector<double> values, const Postfix& recommend) {
  return index_policy(Exploration(arrivals, held, log, std::move(values)),
                      held ? nullptr : as_formula(log), recommend_by(recommend));
}

}  // namespace manyarms
