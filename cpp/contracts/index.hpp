// What the engines ask of an index: the number by which a policy ranks its arms.
#pragma once

#include <algorithm>
#include <concepts>
#include <stdexcept>

#include "math/interval.hpp"
#include "math/program.hpp"
#include "rewards/tally.hpp"

namespace manyarms {

// The index of one round. It is a small value that its schedule makes, and it carries whatever data
// it needs. `exploration` is the part of that data that moves from round to round.
template <class Index>
concept ArmIndex = std::regular<Index> && requires(const Index index, const Moments arm) {
  { Index::reads_spread } -> std::convertible_to<bool>;
  { index.exploration } -> std::convertible_to<double>;
  { index.value(arm) } -> std::same_as<double>;
};

// An index whose bounds are written by hand. Its value is at least the mean, is never NaN, and does
// not fall as exploration rises, rounding included.
//
// `covers` lets a tape skip rewards. It is true only if the index exceeds `level` in every state
// that can follow `now`, has at most `pulls` pulls, and whose level * pulls - sum is at most
// `deficit`. `deficit < 0` is always a valid answer. The caller's margin absorbs a few roundings,
// and an index that magnifies them adds its own.
template <class Index>
concept HandBounded = ArmIndex<Index> && requires(const Index index, const Moments now,
                                                  double deficit, double pulls, double level) {
  { index.covers(now, deficit, pulls, level) } -> std::same_as<bool>;
};

// Optional: `covers` has no branches, so it is worth asking about eight states at once. It holds
// for every deficit below the `allowance`, whatever the pulls and the level.
template <class Index>
concept Branchless = requires(const Index index, const Moments now) {
  { index.allowance(now) } -> std::same_as<double>;
};

// Optional: a lower bound, rounding included, on the index during a run of rewards of 1.
template <class Index>
concept BoundsSuccesses = requires(const Index index, const Moments now, double successes) {
  { index.least_over(now, successes) } -> std::same_as<double>;
};

// Two arms that have been pulled, in the order in which the present index prefers them.
struct Duel {
  Moments winner;
  Moments loser;
  double winner_value;
  double loser_value;
  bool wins_ties;

  // Far more than rounding can move the two values.
  [[nodiscard]] double margin() const {
    return 0x1p-44 * (std::abs(winner_value) + std::abs(loser_value) -
                      std::min({winner.mean(), loser.mean(), 0.0}));
  }
};

// Optional: a range of exploration, around the present one, in which the duel is sure to end the
// same way. Without it, a schedule that is not held compares all arms in every round.
template <class Index>
concept FindsLeads = requires(const Index index, const Duel duel) {
  { index.lead(duel) } -> std::same_as<Interval>;
};

struct MomentsBatch {
  Batch pulls;
  Batch sum;
  Batch spread;

  // Every index is defined for this record, so it can fill the lanes that are not used.
  static MomentsBatch of_one_pull() { return {filled(1.0), {}, {}}; }

  Moments operator[](std::size_t i) const { return {pulls[i], sum[i], spread[i]}; }
  void set(std::size_t i, const Moments& arm) {
    pulls[i] = arm.pulls;
    sum[i] = arm.sum;
    spread[i] = arm.spread;
  }
};

// An index that works out its own bounds, as a formula does. It may take any value, and move either
// way with time. Where one of its bounds is NaN, nothing is known.
template <class Index>
concept SelfBounded =
    ArmIndex<Index> && requires(const Index index, const Moments arm, const MomentsBatch arms,
                                Batch values, std::size_t count, double level) {
      // The first `count` values.
      index.values(arms, count, values);
      // Indices whose values bound this one's, from its round to that of a later one.
      { index.least_until(index) } -> std::same_as<Index>;
      { index.most_until(index) } -> std::same_as<Index>;
      // The ReadingGoal that the index exceeds `level`.
      index.above(level);
      // Throws UndefinedIndex for an arm whose value is NaN.
      index.refuse(u32{}, arm);
    };

struct UndefinedIndex : std::domain_error {
  using std::domain_error::domain_error;
};

template <ArmIndex Index>
Index least_between(const Index& first, const Index& last) {
  if constexpr (SelfBounded<Index>) return first.least_until(last);
  return first;
}

template <ArmIndex Index>
Index most_between(const Index& first, const Index& last) {
  if constexpr (SelfBounded<Index>) return first.most_until(last);
  return last;
}

// At least the first `count` values.
template <ArmIndex Index>
MANYARMS_INLINE void values_of(const Index& index, const MomentsBatch& arms, std::size_t count,
                               Batch& values) {
  if constexpr (SelfBounded<Index>) {
    index.values(arms, count, values);
  } else {
    const Index local = index;  // which `values` cannot alias
    for (std::size_t i = 0; i < count; ++i) values[i] = local.value(arms[i]);
  }
}

// The value by which an arm is really ranked, which must not be NaN.
template <ArmIndex Index>
double checked_value(const Index& index, u32 arm, const Moments& record) {
  const double value = index.value(record);
  if constexpr (SelfBounded<Index>) {
    if (std::isnan(value)) index.refuse(arm, record);
  }
  return value;
}

}  // namespace manyarms
