// FindBest's estimate of the noise among the best arms, and the scores that it gives each arm.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "math/elementary.hpp"

namespace manyarms {

// What FindBest knows of an arm.
struct Evidence {
  double results = 0;
  double mean = 0;
  double deviations = 0;  // the sum of the squared deviations from the mean
  u32 pending = 0;        // moves that have begun and not finished

  [[nodiscard]] double trials() const { return results + pending; }
  [[nodiscard]] bool noisy() const { return deviations > 0; }
};

// The value that this many others come before, from the highest down. It reorders them.
inline double ranked(std::vector<double>& values, u64 before) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(before);
  std::ranges::nth_element(values, place, std::greater<>());
  return *place;
}

class NoiseScale {
 public:
  // `evidence` gives that of each of the first `arms` arms.
  NoiseScale(u32 arms, const auto& evidence, double tried)
      : variance_(variance_near_top(arms, evidence, tried)),
        steps_per_unit_(0x1p16 / std::sqrt(variance_)) {
    for (u32 number = 0; number < arms; ++number) {
      const Evidence arm = evidence(number);
      if (arm.results > 0) best_mean_ = std::max(best_mean_, arm.mean);
    }
  }

  [[nodiscard]] double pooled_variance() const { return variance_; }

  // Scores are whole numbers of small steps from the best mean. Equal records then tie exactly,
  // however their sums were rounded, so the units of the rewards change no choice.
  [[nodiscard]] double score(double reward) const {
    constexpr double rounder = 0x1.8p52;
    return ((reward - best_mean_) * steps_per_unit_ + rounder) - rounder;
  }

  // The mean less a number of standard errors, given as its square.
  [[nodiscard]] double lower(const Evidence& arm, double squared_errors) const {
    return score(arm.mean - std::sqrt(squared_errors * variance(arm) / arm.results));
  }

  // The mean plus a number of standard errors, likewise.
  //
  // An arm that has only ever given the best reward keeps the index of its first result: such arms
  // are then tested one at a time until they fail, which is far cheaper than testing all of them
  // side by side.
  [[nodiscard]] double upper(const Evidence& arm, double squared_errors) const {
    const bool unbeaten = !arm.noisy() && score(arm.mean) >= 0;
    const double error = std::sqrt(variance(arm) / (unbeaten ? 1 : arm.results));
    // Pending trials spread over the arms: each half as many as the results costs a standard error.
    const double crowding = real(whole(2 * arm.pending / arm.results));
    return score(arm.mean + (std::sqrt(squared_errors) - crowding) * error);
  }

 private:
  static constexpr double least_variance = std::numeric_limits<double>::min();

  // Noise often depends on the mean, and only that of the best arms decides anything. This pools
  // the arms down to the noisy one of rank sqrt(K).
  static double variance_near_top(u32 arms, const auto& evidence, double tried) {
    std::vector<double> means;
    double least_deviations = infinity;
    for (u32 number = 0; number < arms; ++number) {
      const Evidence arm = evidence(number);
      if (!arm.noisy()) continue;
      means.push_back(arm.mean);
      least_deviations = std::min(least_deviations, arm.deviations);
    }
    if (means.empty()) return least_variance;  // the noise was lost in rounding
    const u64 rank = std::min<u64>(means.size(), whole(std::sqrt(tried)));
    // The margin keeps together means that differ only by rounding.
    const double least = ranked(means, rank - 1) - 0x1p-20 * std::sqrt(least_deviations);
    double deviations = 0;
    double freedom = 0;
    for (u32 number = 0; number < arms; ++number) {
      const Evidence arm = evidence(number);
      if (arm.results == 0 || arm.mean < least) continue;
      deviations += arm.deviations;
      freedom += arm.results - 1;
    }
    return std::max(deviations / freedom, least_variance);
  }

  // The arm's own variance, with six more observations from the top. A few results may happen to
  // agree, so no arm counts as quieter than the top.
  [[nodiscard]] double variance(const Evidence& arm) const {
    return std::max((arm.deviations + 6 * variance_) / (arm.results + 5), variance_);
  }

  double variance_;
  double steps_per_unit_;
  double best_mean_ = -infinity;
};

}  // namespace manyarms
