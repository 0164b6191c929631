// The divergence between two Bernoulli laws, and the confidence bounds that it gives.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "math/elementary.hpp"

namespace manyarms {

// The relative error of `upper_bound` is well within this.
inline constexpr double kl_margin = 0x1p-44;

// kl(mean, mean + gap) for 0 < gap < 1 - mean. Working from the gap keeps a small one accurate.
MANYARMS_INLINE double divergence(double mean, double gap) {
  const double ones = mean * ln1p(gap / mean);
  return -(mean > 0 ? ones : 0) - (1 - mean) * ln1p(-gap / (1 - mean));
}

// Lower bounds on kl give gaps that are too large. Since kl is convex, Newton's method falls from
// there to the root.
MANYARMS_INLINE double plain_gap(double mean, double budget) {
  return std::min(budget + std::sqrt(budget * (budget + 2 * mean)),
                  std::sqrt(2 * budget * std::min(1 - mean, 0.25)));
}

// By Jensen's inequality, kl >= gap^2 / (2 z (1 - z)) for z = mean + 2 gap / 3.
MANYARMS_INLINE double jensens_gap(double mean, double budget) {
  const double square = 1 + 8.0 / 9 * budget;
  const double half = 2.0 / 3 * budget * (1 - 2 * mean);
  return (half + std::sqrt(half * half + 2 * budget * mean * (1 - mean) * square)) / square;
}

// For each mean, the largest gap with kl(mean, mean + gap) <= budget, to within a few roundings.
// The loops have no branches, so they vectorise, and no answer depends on those beside it.
//
// A `rough` gap takes half as long, and is within 2^-19 of the lesser of itself and the room left
// above it.
template <bool rough = false, std::size_t width>
MANYARMS_INLINE void upper_gaps(const double* means, const double* budgets,
                                std::array<double, width>& gaps) {
  constexpr double last_step = rough ? 0x1p-10 : 0x1p-27;
  std::array<u64, width> open;
  u64 any_wide = 0;
  MANYARMS_KEEP_LOOP
  for (std::size_t i = 0; i < width; ++i) {
    const double budget = budgets[i];
    const double room = 1 - means[i];
    const double gap = rough ? jensens_gap(means[i], budget) : plain_gap(means[i], budget);
    open[i] = ((budget > 0) & (room > 0)) ? 1 : 0;
    gaps[i] = ((budget > 0) & (room > 0)) ? gap : 0;
    any_wide |= gaps[i] > room / 2 ? 1 : 0;
  }
  if (any_wide != 0) {  // next to 1, kl >= -entropy - room ln(1 - gap / room) is closer
    std::array<double, width> exponents;
    MANYARMS_KEEP_LOOP
    for (std::size_t i = 0; i < width; ++i) {
      const double entropy = -means[i] * ln(means[i]);
      const double exponent = -(budgets[i] + (means[i] > 0 ? entropy : 0)) / (1 - means[i]);
      exponents[i] = ((exponent > -708) & (exponent < 0)) ? exponent : -708;
    }
    MANYARMS_KEEP_LOOP
    for (std::size_t i = 0; i < width; ++i) {
      const double room = 1 - means[i];
      const double narrowed = std::min(gaps[i], room * (1 - exponential_within(exponents[i])));
      const u64 wide = gaps[i] > room / 2 ? open[i] : 0;
      gaps[i] = wide != 0 ? narrowed : gaps[i];
      open[i] ^= means[i] + gaps[i] >= 1 ? wide : 0;
    }
  }
  u64 any_open = width > 1 ? 1 : open[0];
  for (int round = 0; round < 40 && any_open != 0; ++round) {
    any_open = 0;
    MANYARMS_KEEP_LOOP
    for (std::size_t i = 0; i < width; ++i) {
      const double mean = means[i];
      const double room = 1 - mean;
      const double gap = gaps[i];
      const double step = (divergence(mean, gap) - budgets[i]) * (mean + gap) * (room - gap) / gap;
      const double next = gap - step;
      const u64 falls = next < gap ? open[i] : 0;
      gaps[i] = falls != 0 ? next : gap;
      open[i] = step < last_step * std::min(next, room - next) ? 0 : falls;
      any_open |= open[i];
    }
  }
  // A gap below the mean's last digit can be overshot.
  for (double& gap : gaps) gap = std::max(gap, 0.0);
}

MANYARMS_NOINLINE inline double upper_gap(double mean, double budget) {
  std::array<double, 1> gap{};
  upper_gaps(&mean, &budget, gap);
  return gap[0];
}

// The largest q with kl(mean, q) <= budget.
inline double upper_bound(double mean, double budget) { return mean + upper_gap(mean, budget); }

inline double lower_bound(double mean, double budget) { return 1 - upper_bound(1 - mean, budget); }

}  // namespace manyarms
