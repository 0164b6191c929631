// How much better than a search's best arm another could be, and the trials that settle it.
//
// Only the bound of the arm that is truly best has to hold, so the bounds hardly widen with the
// number of arms. Their 95% is measured, by bench/test_shared_examples.py, and not proved.
#pragma once

#include <optional>

#include "live/journal.hpp"

namespace manyarms {

// All amounts are in scores. A rival is any other arm that is neither retired nor broken.
class Margin {
 public:
  explicit Margin(const Journal& journal);

  [[nodiscard]] double value() const;
  // A rival that could be better by more than `tolerance`. The search for one begins at `start`.
  // With no best arm, it is `start`.
  [[nodiscard]] std::optional<u32> unsettled(double tolerance, u32 start) const;
  // The arm to try where the policy has chosen `choice`. A trial that would do nothing to bring
  // the margin within `tolerance` goes to one that does, or to a new arm if `more_listed`.
  [[nodiscard]] u32 steer(u32 choice, double tolerance, bool more_listed) const;

 private:
  [[nodiscard]] bool is_rival(u32 arm) const;
  // `more` counts results that have yet to come, and are taken to be like the others.
  [[nodiscard]] double bound(u32 arm, u32 more = 0) const;

  const Journal* journal_;
  u32 best_;
  double squared_errors_ = 0;  // the square of the standard errors in a bound
};

}  // namespace manyarms
