// The MOSS index, m + sqrt(0.55 ln+(share / s) / s), for s pulls of mean m.
#pragma once

#include <algorithm>
#include <cmath>

#include "contracts/index.hpp"

namespace manyarms {

struct MossIndex {
  static constexpr bool reads_spread = false;
  static constexpr double weight = 0.55;
  double exploration;  // an arm's share of the rounds, t / K

  bool operator==(const MossIndex&) const = default;

  [[nodiscard]] double budget(double pulls) const {
    const double logarithm = ln(exploration / pulls);
    return exploration > pulls ? weight * logarithm : 0;
  }

  [[nodiscard]] double value(const Moments& arm) const {
    return arm.mean() + std::sqrt(budget(arm.pulls) / arm.pulls);
  }

  // s (index - m) = sqrt(s budget(s)), and the budget only falls.
  [[nodiscard]] bool covers(const Moments& now, double deficit, double pulls,
                            double /*level*/) const {
    return deficit < 0 || deficit * deficit < now.pulls * budget(pulls);
  }

  // The order stands while the winner stays above a level between the two, and the loser below it.
  [[nodiscard]] Interval lead(const Duel& duel) const {
    const double margin = duel.margin();
    const double level = (duel.winner_value + duel.loser_value) / 2;
    const bool mean_suffices =
        duel.winner.mean() > level || (duel.winner.mean() == level && duel.wins_ties);
    const double low = mean_suffices ? 0 : crossing(duel.winner, level + margin) * (1 + 0x1p-44);
    const double high =
        crossing(duel.loser, std::max(level - margin, duel.loser.mean())) * (1 - 0x1p-44);
    return {std::min(low, exploration), std::max(high, exploration)};
  }

  // The exploration at which the arm's index reaches a level that is at least its mean.
  static double crossing(const Moments& arm, double level) {
    const double gap = level - arm.mean();
    return arm.pulls * exponential(arm.pulls * gap * gap / weight);
  }
};

}  // namespace manyarms
