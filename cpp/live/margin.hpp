// How much better than a search's best arm another could be, and the trials that settle it.
//
// Only the bound of the arm that is truly best has to hold, so the bounds hardly widen with the
// number of arms. Their 95% is measured, by bench/test_shared_examples.py, and not proved.
#pragma once

#include <optional>

#include "live/journal.hpp"

namespace manyarms {

// All amounts are in scores.
class Margin {
 public:
  explicit Margin(const Journal& journal, double tolerance = 0);

  [[nodiscard]] double value() const;
  // A rival that could be better by more than the tolerance. The search for one begins at `start`.
  // While it is too early to say, it is `start`.
  [[nodiscard]] std::optional<u32> unsettled(u32 start) const;
  // The arm to try where the policy has chosen `choice`. A trial that would do nothing to bring
  // the margin within the tolerance goes to one that does, or to a new arm if there are `too_few`.
  [[nodiscard]] u32 steer(u32 choice, bool too_few) const;

 private:
  [[nodiscard]] bool too_early() const;
  [[nodiscard]] bool is_exact(u32 arm) const;
  [[nodiscard]] bool is_rival(u32 arm) const;
  [[nodiscard]] bool can_take_a_trial(u32 number) const;
  [[nodiscard]] double whole_span() const;
  [[nodiscard]] double span(const ArmResults& one, const ArmResults& other) const;
  // `more` counts results that have yet to come, and are taken to be like the others.
  [[nodiscard]] double bound(u32 arm, u32 more = 0) const;

  const Journal* journal_;
  double tolerance_;
  u32 best_ = no_arm;
  double squared_errors_ = 0;  // the square of the standard errors in a bound
};

}  // namespace manyarms
