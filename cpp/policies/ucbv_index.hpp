// The UCB-V index, m + sqrt(2 V E / s) + 3 E / s, for s pulls of mean m and variance V.
#pragma once

#include <algorithm>
#include <cmath>

#include "contracts/index.hpp"

namespace manyarms {

struct UcbvIndex {
  static constexpr bool reads_spread = true;
  double exploration;

  bool operator==(const UcbvIndex&) const = default;

  // This spelling is the definition: another one rounds differently and gives other runs.
  [[nodiscard]] double value(const Moments& arm) const {
    return (arm.sum + std::sqrt(2 * exploration * arm.spread / arm.pulls) + 3 * exploration) /
           arm.pulls;
  }

  // s (index - m) = sqrt(2 E s V) + 3 E never falls, because s V, the sum of squared deviations,
  // never does. Squaring spares the root and the division.
  [[nodiscard]] bool covers(const Moments& now, double deficit, double /*pulls*/,
                            double /*level*/) const {
    const double beyond = deficit - 3 * exploration;
    return beyond * std::abs(beyond) * now.pulls < 2 * exploration * now.spread;
  }

  // The deficit below which `covers` holds.
  [[nodiscard]] double allowance(const Moments& now) const {
    return 3 * exploration + std::sqrt(2 * exploration * now.spread / std::max(now.pulls, 1.0));
  }

  // At most the index after any number of successes up to this. With s V held at a lower bound, the
  // rounded numerator is s plus a constant, so the quotient is least at one end.
  [[nodiscard]] double least_over(const Moments& now, double successes) const {
    const double deviations = now.spread / now.pulls * (1 - 0x1p-48);
    const auto after = [&](double more) {
      return value({now.pulls + more, now.sum + more, deviations * (now.pulls + more)});
    };
    const double first = after(0);
    if (!same_spacing(now.sum, first * now.pulls + successes + 2)) return -infinity;
    return std::min(first, after(successes));
  }

  // When exploration is multiplied by r, the root in the index is multiplied by sqrt(r) and its
  // last term by r. Only the differences between the two arms' terms can close the gap, so arms
  // that are nearly alike keep their order for long.
  [[nodiscard]] Interval lead(const Duel& duel) const {
    const double linear = 3 * exploration * (1 / duel.winner.pulls - 1 / duel.loser.pulls);
    const double gap = duel.winner_value - duel.loser_value;
    const double root = gap - (duel.winner.mean() - duel.loser.mean()) - linear;
    const double room = gap - duel.margin();
    if (!(room > 0)) return {exploration, exploration};
    const double down = room / std::max(std::max(root, 0.0) + std::max(linear, 0.0), room);
    const double up = room / std::max(std::max(-root, 0.0) / 2 + std::max(-linear, 0.0), room);
    return {exploration * (1 - down), exploration * (1 + up)};
  }
};

}  // namespace manyarms
