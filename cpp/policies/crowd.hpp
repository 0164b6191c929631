// Where the bulk of FindBest's arms stand, which tells it what stands out and what is a stray.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "policies/noise_scale.hpp"

namespace manyarms {

// Whether two rewards differ only in their last few bits.
inline bool same_but_for_rounding(double a, double b) {
  return std::abs(a - b) <= 0x1p-46 * std::abs(a);
}

// It goes by ranks, so neither strays nor broken arms move it far.
class Crowd {
 public:
  Crowd() = default;  // which caps nothing

  // The mean and the highest result of each arm that has any.
  Crowd(std::vector<double> means, std::vector<double> peaks)
      : level_(ranked(means, means.size() / 3)),
        highest_(ranked(peaks, 0)),
        top_(ranked(peaks, whole(std::sqrt(real(peaks.size() - 1))))) {
    // Where nearly every result is the same, as with rare clicks, the others are all that counts.
    const double median = ranked(means, means.size() / 2);
    if (!same_but_for_rounding(top_, median)) reach_ = 2 * (top_ - median);
  }

  [[nodiscard]] double level() const { return level_; }

  // The index of a new arm, which may be far better than the crowd. Rewards may have a ceiling, so
  // it stays below the highest that was seen, or no tried arm could match it.
  [[nodiscard]] double hope(double variance) const {
    return level_ + std::min(std::sqrt(2.5 * variance), 0.8 * (highest_ - level_));
  }

  // The most that an arm's highest result counts for, given the mean of its others.
  [[nodiscard]] double cap(double others) const { return std::max(top_, others) + reach_; }

 private:
  double level_ = 0;
  double highest_ = 0;
  double top_ = 0;  // a result that several arms have reached
  double reach_ = infinity;
};

}  // namespace manyarms
