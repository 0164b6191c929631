// The divergence between two Bernoulli laws, and the confidence bounds that it gives.
#pragma once

#include <algorithm>
#include <cmath>

#include "math/elementary.hpp"

namespace manyarms {

// The relative error of `upper_bound` is well within this.
inline constexpr double kl_margin = 0x1p-44;

// kl(mean, mean + gap) for 0 < gap < 1 - mean. Working from the gap keeps a small one accurate.
MANYARMS_INLINE double divergence(double mean, double gap) {
  const double ones = mean > 0 ? mean * ln1p(gap / mean) : 0;
  return -ones - (1 - mean) * ln1p(-gap / (1 - mean));
}

// The largest gap with kl(mean, mean + gap) <= budget, to within a few roundings of 1 - mean.
MANYARMS_NOINLINE inline double upper_gap(double mean, double budget) {
  const double room = 1 - mean;
  if (budget <= 0 || room <= 0) return 0;
  // Three lower bounds on kl each give a gap that is too large. Since kl is convex, Newton's
  // method falls from there to the root.
  double gap = std::min(budget + std::sqrt(budget * (budget + 2 * mean)),
                        std::sqrt(2 * budget * std::min(room, 0.25)));
  if (gap > room / 2) {
    const double entropy = mean > 0 ? -mean * ln(mean) : 0;
    gap = std::min(gap, room * (1 - exponential(-(budget + entropy) / room)));
    if (mean + gap >= 1) return gap;
  }
  for (int i = 0; i < 40; ++i) {
    const double step = (divergence(mean, gap) - budget) * (mean + gap) * (room - gap) / gap;
    if (!(gap - step < gap)) break;
    gap -= step;
    if (step < 0x1p-27 * std::min(gap, room - gap)) break;
  }
  return std::max(gap, 0.0);  // a gap below the mean's last digit can be overshot
}

// The largest q with kl(mean, q) <= budget.
inline double upper_bound(double mean, double budget) { return mean + upper_gap(mean, budget); }

inline double lower_bound(double mean, double budget) { return 1 - upper_bound(1 - mean, budget); }

}  // namespace manyarms
