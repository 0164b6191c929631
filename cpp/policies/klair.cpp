// KLAIR: the index is the largest q with s kl(m, q) <= ln+(t / (K s)) / 2, and arms enter while
// they seem worth their cost.
#include <algorithm>
#include <cmath>
#include <vector>

#include "math/divergence.hpp"
#include "policies/fair_share.hpp"
#include "policies/index_policy.hpp"

namespace manyarms {
namespace {
inline double tune(const char* n, double d) {
  const char* v = std::getenv(n);
  return v ? std::atof(v) : d;
}
const double K0 = tune("K0", 0.5), K1 = tune("K1", 1), K2 = tune("K2", 0.5), K3 = tune("K3", 0.25),
             K4 = tune("K4", 1.25), K5 = tune("K5", 1), K6 = tune("K6", 0), K7 = tune("K7", 0),
             K8 = tune("K8", 1), K9 = tune("K9", 0);

struct KlIndex {
  double share;

  [[nodiscard]] double budget(double pulls) const {
    return share > pulls ? ln(share / pulls) * K0 : 0;
  }

  [[nodiscard]] double value(const Moments& arm) const {
    return upper_bound(arm.mean(), budget(arm.pulls) / arm.pulls);
  }

  // For a given deficit, s kl(level - deficit / s, level) falls as s rises, and so does the budget.
  [[nodiscard]] bool covers(const Moments& now, double deficit, double pulls, double level) const {
    if (deficit < 0) return true;
    if (level >= 1 || pulls >= share || deficit >= level * now.pulls) return false;
    const double gap = deficit / now.pulls;
    return now.pulls * divergence(level - gap, gap) < budget(pulls);
  }
};

class Worthwhile final : public Schedule {
 public:
  [[nodiscard]] bool held() const override { return true; }

  u64 open(u64 round, const Census& census) override {
    const u64 last = span_end(round);
    first_ = round;
    length_ = last - round + 1;
    before_ = census.arms;
    const u64 least = whole(std::ceil(K8 * power(real(last), K3)));
    joining_ = std::min(length_, std::max(wanted(census), least > before_ ? least - before_ : 0));
    share_ = real(last) / real(before_ + joining_);
    return last;
  }

  [[nodiscard]] u64 entry(u64 arms) const override {
    if (arms >= before_ + joining_) return never;
    return first_ + (arms > before_ ? (arms - before_) * (length_ / joining_) : 0);
  }

  [[nodiscard]] double exploration(u64 /*round*/, u64 /*arms*/) const override { return share_; }

  static u64 expected_arms(u64 horizon) { return 4 * Growth(0.5).arms_by(horizon); }

 private:
  static u64 wanted(const Census& census) {
    if (census.arms < 2) return 1;
    double pulls = 0, sum = 0;
    Moments leader;
    for (u32 arm = 0; arm < census.arms; ++arm) {
      const Moments m = census.moments(arm);
      pulls += m.pulls;
      sum += m.sum;
      if (m.pulls > leader.pulls) leader = m;
    }
    std::vector<double> means;
    double prior = 0;
    for (u32 arm = 0; arm < census.arms; ++arm) prior += census.moments(arm).mean() / census.arms;
    for (u32 arm = 0; arm < census.arms; ++arm) {
      const Moments m = census.moments(arm);
      means.push_back((m.sum + K6 * prior) / (m.pulls + K6));
    }
    const std::size_t top = std::min<std::size_t>(means.size(), 40);
    std::partial_sort(means.begin(), means.begin() + top, means.end(), std::greater<>());
    double gain = 0, w = 1;
    for (std::size_t j = 1; j < top; ++j) {
      w *= K2;
      gain += w * (means[j - 1] - means[j]);
    }
    gain /= -ln(K2);
    if (K9 > 0) gain = std::min(gain, K9 * (1 - (leader.sum + .5) / (leader.pulls + 1)));
    const double cost = pulls * means[0] - sum;
    const double ratio = (K1 * pulls * gain + K7) / (std::max(cost, 0.0) + K7 + 1e-9);
    const double factor = std::min(K4, power(std::max(ratio, 1.0), K5));
    return whole(std::ceil(real(census.arms) * (factor - 1)));
  }

  u64 first_ = 0;
  u64 length_ = 0;
  u64 before_ = 0;
  u64 joining_ = 0;
  double share_ = 0;
};

}  // namespace

std::unique_ptr<Policy> make_klair(const Settings& settings) {
  if (settings.has("growth")) return index_policy<KlIndex>(FairShare(settings));
  return index_policy<KlIndex>(Worthwhile());
}

}  // namespace manyarms
