// An arm's results in a live search, both in the user's units and as its policy sees them.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "rewards/tally.hpp"

namespace manyarms {

// The limit on rewards with no range, which keeps sums of their squares finite.
inline constexpr double largest_score = 1e100;
// Above this size, the square of a difference in the last bit is still a normal double.
inline constexpr double smallest_noisy_score = 1e-130;

// Turns a reward into a score, of which more is better. With a range, scores lie in [0, 1].
// Without one, both ends are infinite and a score is the reward or its negative.
struct RewardScale {
  double low = -infinity;
  double high = infinity;
  bool maximize = true;

  [[nodiscard]] bool bounded() const { return high < infinity; }
  [[nodiscard]] double clip(double reward) const { return std::clamp(reward, low, high); }
  [[nodiscard]] double score(double reward) const {
    if (!bounded()) return maximize ? reward : -reward;
    return (maximize ? clip(reward) - low : high - clip(reward)) / (high - low);
  }
};

// A sum that keeps what each addition rounds away (Knuth's two-sum), so that a long run of large
// numbers still has an accurate mean.
class AccurateSum {
 public:
  void add(double term) {
    const double sum = rounded_ + term;
    const double taken = sum - rounded_;
    lost_ += (rounded_ - (sum - taken)) + (term - taken);
    rounded_ = sum;
  }
  [[nodiscard]] double value() const { return rounded_ + lost_; }

 private:
  double rounded_ = 0;
  double lost_ = 0;
};

class ArmResults {
 public:
  // Adds `times` equal rewards, and returns their sum as the policy sees it.
  double add(const RewardScale& scale, double reward, u64 times) {
    if (times == 0) return 0;
    const double score = scale.score(reward);
    const double weight = real(times);
    // Welford's update, which subtracts no two large sums.
    const double gap = count_ > 0 ? score - scores_.mean(count_) : 0;
    scatter_ += gap * gap * (weight * real(count_) / real(count_ + times));
    count_ += times;
    scores_.add(score, weight);
    rewards_.add(scale.clip(reward), weight);
    if (!scale.bounded()) return score * weight;
    tally_.add(to_grid(score), times);
    return real(to_grid(score)) * grid_step * weight;
  }

  // Bounded scores are on the simulator's grid, so that the same rewards give the same choices.
  [[nodiscard]] Moments moments() const {
    if (tally_.pulls > 0) return tally_.moments();
    return {real(count_), scores_.sum.value(), real(count_) * scatter_};
  }

  [[nodiscard]] u64 count() const { return count_; }
  // These are 0 while there are no results. The scatter is the scores' sum of squared deviations.
  [[nodiscard]] double mean_reward() const { return rewards_.mean(count_); }
  [[nodiscard]] double mean_score() const { return scores_.mean(count_); }
  [[nodiscard]] double worst_score() const { return count_ > 0 ? scores_.least : 0; }
  // The lowest and highest reward.
  [[nodiscard]] std::pair<double, double> extremes() const {
    return {rewards_.least, rewards_.most};
  }
  [[nodiscard]] double scatter() const { return scatter_; }
  // Whether the results differ, and are all smaller in size than this.
  [[nodiscard]] bool vary_below(double size) const {
    return rewards_.least < rewards_.most && std::max(-rewards_.least, rewards_.most) < size;
  }

 private:
  struct Series {
    AccurateSum sum;
    double least = infinity;
    double most = -infinity;

    void add(double value, double weight) {
      sum.add(value * weight);
      least = std::min(least, value);
      most = std::max(most, value);
    }
    // The clamp makes the mean of equal values exact.
    [[nodiscard]] double mean(u64 count) const {
      return count > 0 ? std::clamp(sum.value() / real(count), least, most) : 0;
    }
  };

  u64 count_ = 0;
  Series rewards_;
  Series scores_;
  double scatter_ = 0;
  GridTally tally_;
};

// What the results of all arms say together, at a cost that does not grow with their number.
class Pooled {
 public:
  struct Noise {
    u64 repeats;  // the results beyond each arm's first
    double scatter;
    double span;  // of the arms' mean scores
    std::size_t distinct_means;
  };

  // Takes an arm's results whenever they have changed.
  void update(u32 arm, const ArmResults& results) {
    if (arm >= entries_.size()) entries_.resize(arm + 1);
    Entry& entry = entries_[arm];
    repeats_ += repeats(results.count()) - repeats(std::exchange(entry.count, results.count()));
    scatter_.add(results.scatter() - std::exchange(entry.scatter, results.scatter()));
    entry.mean = results.mean_score();
    if (entry.count > 0) worst_score_ = std::min(worst_score_, results.worst_score());
    if (!std::exchange(entry.stale, true)) stale_.push_back(arm);
  }

  // The means are put in order only here, so that a search which nobody looks at does not pay.
  Noise noise() {
    for (const u32 arm : stale_) {
      Entry& entry = entries_[arm];
      if (entry.listed && --means_[*entry.listed] == 0) means_.erase(*entry.listed);
      entry.listed = entry.count > 0 ? std::optional(entry.mean) : std::nullopt;
      if (entry.listed) ++means_[entry.mean];
      entry.stale = false;
    }
    stale_.clear();
    const double span = means_.empty() ? 0 : means_.rbegin()->first - means_.begin()->first;
    return {repeats_, scatter_.value(), span, means_.size()};
  }

  // Infinite while there are no results.
  [[nodiscard]] double worst_score() const { return worst_score_; }

 private:
  struct Entry {
    u64 count = 0;
    double scatter = 0;
    double mean = 0;
    std::optional<double> listed;  // its mean as `means_` has it
    bool stale = false;
  };

  static u64 repeats(u64 count) { return count > 0 ? count - 1 : 0; }

  std::vector<Entry> entries_;
  std::vector<u32> stale_;
  std::map<double, u32> means_;  // with the number of arms that have each
  AccurateSum scatter_;
  u64 repeats_ = 0;
  double worst_score_ = infinity;
};

// Notices a search whose rewards are too small for its policy to tell apart.
//
// With a range, that is when all of them are below one step of the grid. With none, it is when the
// best are so small that the squares of their noise would underflow. Tiny rewards beside better
// ones do no harm.
class Resolution {
 public:
  // `arm` already has the reward.
  void add(const RewardScale& scale, const ArmResults& arm, double reward) {
    least_ = std::min(least_, scale.clip(reward));
    most_ = std::max(most_, scale.clip(reward));
    tiny_noise_ = tiny_noise_ || arm.vary_below(smallest_noisy_score);
  }

  [[nodiscard]] std::pair<double, double> extremes() const { return {least_, most_}; }

  [[nodiscard]] bool too_coarse(const RewardScale& scale) const {
    if (scale.bounded()) {
      return least_ < most_ && std::max(-least_, most_) < (scale.high - scale.low) * grid_step;
    }
    return tiny_noise_ && std::abs(scale.maximize ? most_ : least_) < smallest_noisy_score;
  }

 private:
  double least_ = infinity;
  double most_ = -infinity;
  bool tiny_noise_ = false;
};

}  // namespace manyarms
