// Where the bulk of FindBest's arms stand, which tells it what stands out and what is a stray.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "contracts/player.hpp"
#include "policies/noise_scale.hpp"

namespace manyarms {

// Whether two rewards differ only in their last few bits.
inline bool same_but_for_rounding(double a, double b) {
  return std::abs(a - b) <= 0x1p-46 * std::abs(a);
}

class Crowd {
 public:
  void add(const Outcome& outcome) {
    if (outcome.pulls != 1 || outcome.record.pulls != 2) return;
    ++seconds_;
    second_mean_ += (outcome.gain - second_mean_) / real(seconds_);
  }

  // From the mean and the highest result of each arm that has any.
  void measure(std::vector<double> means, std::vector<double> peaks) {
    size_ = means.size();
    upper_third_ = ranked(means, means.size() / 3);
    highest_ = ranked(peaks, 0);
    top_ = ranked(peaks, whole(std::sqrt(real(peaks.size() - 1))));
    // Where nearly every result is the same, as with rare clicks, the others are all that counts.
    const double median = ranked(means, means.size() / 2);
    reach_ = same_but_for_rounding(top_, median) ? infinity : 2 * (top_ - median);
  }

  // That of the plausible arms, however poor the others are. An arm is repeated because its first
  // result was high, but its second is free of that luck. A few of those may be low by chance.
  [[nodiscard]] double level(double variance) const {
    if (seconds_ == 0) return upper_third_;
    return std::max(upper_third_, second_mean_ - 0.3 * std::sqrt(variance));
  }

  // The index of a new arm, which may be far better than the crowd. Rewards may have a ceiling, so
  // it stays below the highest that was seen, or no tried arm could match it.
  [[nodiscard]] double hope(double variance) const {
    const double from = level(variance);
    return from + std::min(std::sqrt(2.5 * variance), 0.8 * (highest_ - from));
  }

  // The most that an arm's highest result counts for, given the mean of its others.
  [[nodiscard]] double cap(double others) const { return std::max(top_, others) + reach_; }
  // A few arms are no crowd to judge by.
  [[nodiscard]] bool is_wild(double result) const {
    return size_ > 32 && result > top_ + 10 * reach_;
  }

 private:
  u64 size_ = 0;
  u64 seconds_ = 0;
  double second_mean_ = 0;
  double upper_third_ = 0;
  double highest_ = 0;
  double top_ = 0;  // a result that several arms have reached
  double reach_ = infinity;
};

}  // namespace manyarms
