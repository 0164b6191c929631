// The largest q with s kl(m, q) <= ln+(share / s) / 2, for s pulls of mean m.
#pragma once

#include "math/divergence.hpp"
#include "random/tally.hpp"

namespace manyarms {

struct KlIndex {
  double share;

  [[nodiscard]] double budget(double pulls) const {
    return share > pulls ? ln(share / pulls) / 2 : 0;
  }

  [[nodiscard]] double value(const Moments& arm) const {
    return upper_bound(arm.mean(), budget(arm.pulls) / arm.pulls);
  }

  // For a given deficit, s kl(level - deficit / s, level) falls as s rises, and so does the budget.
  [[nodiscard]] bool covers(const Moments& now, double deficit, double pulls, double level) const {
    if (deficit < 0) return true;
    if (level >= 1 || pulls >= share || deficit >= level * now.pulls) return false;
    const double gap = deficit / now.pulls;
    return now.pulls * divergence(level - gap, gap) < budget(pulls);
  }
};

}  // namespace manyarms
