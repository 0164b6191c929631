// UCB-AIR, UCB-F and UCB-V(infinity) of Wang, Audibert and Munos (2008). They share an index and
// differ in how arms arrive.
#include <algorithm>
#include <bit>
#include <vector>

#include "policies/arrivals.hpp"
#include "policies/index_policy.hpp"
#include "policies/ucbv_index.hpp"

namespace manyarms {
namespace {

class Exploration final : public Arrivals {
 public:
  // "values" holds E for T = 2, 4, 8, ..., the last of them for ever. Without it, E is the least
  // that the proof allows or, with "log", ln t. "held" takes it at the next power of two.
  explicit Exploration(const Settings& settings)
      : Arrivals(settings),
        values_(settings.has("values") ? settings.list("values") : std::vector<double>{}),
        held_(settings.has("values") || settings.has("held")),
        log_(settings.has("log")) {}

  [[nodiscard]] bool held() const override { return held_; }

  u64 open(u64 round, const Census& /*census*/) override {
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

  [[nodiscard]] double exploration(u64 round, u64 /*arms*/) const override {
    return held_ ? current_ : formula(round);
  }

 private:
  [[nodiscard]] double formula(u64 round) const {
    return log_ ? ln(real(round)) : 2 * ln(10 * ln(real(std::max<u64>(round, 2))));
  }

  std::vector<double> values_;
  bool held_;
  bool log_;
  double current_ = 0;
};

}  // namespace

std::unique_ptr<Policy> make_ucbv(const Settings& settings) {
  return index_policy<UcbvIndex>(Exploration(settings));
}

}  // namespace manyarms
