// The largest q with s kl(m, q) <= dispersion ln+(share / s) / 2, for s pulls of mean m.
#pragma once

#include <algorithm>
#include <array>

#include "math/divergence.hpp"
#include "rewards/tally.hpp"

namespace manyarms {

struct KlIndex {
  static constexpr bool reads_spread = false;
  double exploration;     // an arm's share of the rounds, t / K
  double dispersion = 1;  // the variance of rewards, over that of 0/1 rewards of the same mean

  bool operator==(const KlIndex&) const = default;

  [[nodiscard]] double budget(double pulls) const {
    return exploration > pulls ? dispersion * ln(exploration / pulls) / 2 : 0;
  }

  // Finding the root is slow, and most arms share a few short records, so recent answers are kept.
  [[nodiscard]] double value(const Moments& arm) const {
    struct Answer {
      double share, dispersion, pulls, sum, value;
    };
    thread_local std::array<Answer, 1024> recent{};
    Answer& answer = recent[whole(37 * arm.pulls + 22 * arm.sum) % recent.size()];
    if (answer.share != exploration || answer.dispersion != dispersion ||
        answer.pulls != arm.pulls || answer.sum != arm.sum) {
      answer = {exploration, dispersion, arm.pulls, arm.sum,
                upper_bound(arm.mean(), budget(arm.pulls) / arm.pulls)};
    }
    return answer.value;
  }

  // For a given deficit, s kl(level - deficit / s, level) falls as s rises, and so does the budget.
  // The least s is the present one, or that at which the mean would be 0.
  //
  // The level is raised by the root's margin, and the mean is lowered by as much. The divergence
  // is infinitely steep at a mean of 0, so no rounding may make the mean larger than it is.
  [[nodiscard]] bool covers(const Moments& now, double deficit, double pulls, double level) const {
    if (deficit < 0) return true;
    deficit += 2 * kl_margin * level * pulls;
    level *= 1 + kl_margin;
    if (level >= 1 || pulls >= exploration) return false;
    const double least = deficit > level * now.pulls ? deficit / level : now.pulls;
    const double gap = std::min(deficit / least, level);
    return least * divergence(level - gap, gap) < budget(pulls);
  }
};

}  // namespace manyarms
