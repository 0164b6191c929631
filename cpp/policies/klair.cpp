// KLAIR: the KL index, with arms that enter for as long as they seem worth their cost.
#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "policies/fair_share.hpp"
#include "policies/index_policy.hpp"
#include "policies/kl_index.hpp"

namespace manyarms {
namespace {

// The variance of the rewards, over that of 0/1 rewards with the same means. It is exactly 1 for
// 0/1 rewards. Each arm counts once, since a much-pulled quiet arm says little about the others.
double dispersion(const ArmRecords& records) {
  double repeated = 0;
  double variance = 0;
  double shortfall = 0;  // the mean of x (1 - x), by which an arm's variance is below m (1 - m)
  for (u32 arm = 0; arm < records.arms; ++arm) {
    const auto [pulls, sum, spread] = records.moments(arm);
    if (pulls < 2) continue;
    ++repeated;
    variance += spread / (pulls * (pulls - 1));
    shortfall += std::max(sum * (pulls - sum) - spread, 0.0) / (pulls * pulls);
  }
  // A few arms may be quiet by chance. The variance of a fair coin is added, and fades with more.
  variance += 0.25 / (1 + repeated);
  return variance / (variance + shortfall);
}

// A new arm beats K others with a chance of about 1 / K, and costs about 1 / K of what exploring
// them has cost. So it pays if its likely gain, over as many rounds again, exceeds that whole cost.
// Doubts count in favour of new arms: the cost is measured from a lower bound on the best mean.
bool worthwhile(const ArmRecords& records) {
  double tried = 0;
  double pulls = 0;
  double rewards = 0;
  double means = 0;
  double assured = 0;
  for (u32 arm = 0; arm < records.arms; ++arm) {
    const Moments record = records.moments(arm);
    if (record.pulls == 0) continue;
    ++tried;
    pulls += record.pulls;
    rewards += record.sum;
    means += record.mean();
    // A budget of 2 is two standard errors.
    if (record.mean() > assured) {
      assured = std::max(assured, lower_bound(record.mean(), 2 / record.pulls));
    }
  }

  // The gain is the mean excess of the top few over the next, and at most the room that is left.
  // Two pulls of a typical arm are added to each record, so that one lucky pull is not a top mean.
  std::array<double, 6> top{};
  if (tried < real(top.size())) return true;
  for (u32 arm = 0; arm < records.arms; ++arm) {
    const Moments record = records.moments(arm);
    const double mean = (record.sum + 2 * (means / tried)) / (record.pulls + 2);
    if (record.pulls == 0 || mean <= top.back()) continue;
    top.back() = mean;
    std::ranges::sort(top, std::greater<>());
  }
  double excess = 0;
  for (const double mean : top) excess += mean - top.back();
  const double gain = std::min(excess / real(top.size() - 1), 1 - assured);
  // While no arm has paid, both sides are 0, and a new arm costs nothing.
  return gain >= assured - rewards / pulls;
}

// In each span the arms grow by a quarter, as time does, or not at all. They enter evenly.
class Worthwhile final : public Schedule<KlIndex> {
 public:
  [[nodiscard]] Trend trend() const override { return Trend::held; }

  u64 open(u64 round, const ArmRecords& records) override {
    const u64 last = span_end(round);
    first_ = round;
    length_ = last - round + 1;
    before_ = records.arms;
    const u64 wanted = worthwhile(records) ? before_ + (before_ + 3) / 4 : before_;
    const u64 after = std::max({std::min(wanted, most(last)), slowest_.arms_by(last), before_});
    joining_ = std::min(length_, after - before_);
    share_ = real(last) / real(before_ + joining_);
    return last;
  }

  [[nodiscard]] u64 entry(u64 arms) const override {
    if (arms >= before_ + joining_) return never;
    return first_ + (arms > before_ ? (arms - before_) * (length_ / joining_) : 0);
  }

  [[nodiscard]] KlIndex index(u64 /*round*/, u64 /*arms*/) const override { return {share_}; }

  // Typical. A run that needs more than fit in memory says so.
  [[nodiscard]] u64 expected_arms(u64 horizon) const override {
    return std::min(most(horizon), 2 * Growth(0.5).arms_by(horizon));
  }

 private:
  [[nodiscard]] u64 most(u64 round) const { return (fastest_.arms_by(round) + 1) / 2; }

  // The paper's exponents for beta = 1/2 and beta = 2.
  Growth slowest_{1.0 / 4};
  Growth fastest_{2.0 / 3};
  u64 first_ = 0;
  u64 length_ = 0;
  u64 before_ = 0;
  u64 joining_ = 0;
  double share_ = 0;
};

// Adds to a held schedule's index the dispersion, as measured when each span opens.
template <class Plan>
class WithDispersion final : public Schedule<KlIndex> {
 public:
  static constexpr bool follows_data = true;

  explicit WithDispersion(Plan plan) : plan_(std::move(plan)) {}

  [[nodiscard]] Trend trend() const override { return Trend::held; }
  [[nodiscard]] u64 entry(u64 arms) const override { return plan_.entry(arms); }
  [[nodiscard]] u64 expected_arms(u64 round) const override { return plan_.expected_arms(round); }

  u64 open(u64 round, const ArmRecords& records) override {
    dispersion_ = dispersion(records);
    return plan_.open(round, records);
  }

  [[nodiscard]] KlIndex index(u64 round, u64 arms) const override {
    return {plan_.index(round, arms).exploration, dispersion_};
  }

 private:
  Plan plan_;
  double dispersion_ = 1;
};

}  // namespace

std::unique_ptr<Policy> make_klair(std::optional<double> growth) {
  if (!growth) return index_policy(WithDispersion(Worthwhile()));
  return index_policy(WithDispersion(FairShare<KlIndex>(Arrivals::growing(*growth), true)));
}

}  // namespace manyarms
