// An arm's record as integers, so that it does not depend on how its pulls were grouped.
#pragma once

#include "math/long_integer.hpp"
#include "math/wide.hpp"

namespace manyarms {

inline constexpr u64 max_horizon = 1'000'000'000'000'000;

// Every reward is a whole number of steps of 2^-31.
inline constexpr u64 grid = u64{1} << 31;
inline constexpr double grid_step = 1.0 / grid;

MANYARMS_INLINE u64 to_grid(double reward) { return whole(reward * grid + 0.5); }

// The limit on the size of an unbounded reward. It lets 64 of them add up within one word.
inline constexpr double largest_reward = 5e7;

// The nearest whole number.
MANYARMS_INLINE i64 nearest(double value) {
  return static_cast<i64>(value + std::copysign(0.5, value));
}

// What an index sees. Each field is the double nearest to its exact value.
struct Moments {
  double pulls = 0;
  double sum = 0;
  double spread = 0;  // pulls * (sum of squares) - sum^2, which is pulls^2 * variance

  [[nodiscard]] double mean() const { return sum / pulls; }
  bool operator==(const Moments&) const = default;
};

MANYARMS_INLINE Moments binary_moments(double pulls, double ones) {
  return {pulls, ones, ones * (pulls - ones)};
}

struct GridTally {
  static constexpr bool bounded = true;  // every reward lies in [0, 1]
  using Reward = u32;                    // in grid steps

  u64 pulls = 0;
  U128 steps;
  U128 squares;

  MANYARMS_INLINE void add(u64 reward) {
    ++pulls;
    steps += {reward, 0};
    squares += {reward * reward, 0};
  }
  MANYARMS_INLINE void add(u64 reward, u64 times) {
    pulls += times;
    steps += multiply(reward, times);
    squares += multiply(reward * reward, times);
  }
  MANYARMS_INLINE void operator+=(const GridTally& more) {
    pulls += more.pulls;
    steps += more.steps;
    squares += more.squares;
  }

  [[nodiscard]] double sum() const { return real(steps) * grid_step; }
  [[nodiscard]] double sum_since(const GridTally& earlier) const {
    return real(steps - earlier.steps) * grid_step;
  }
  [[nodiscard]] bool perfect() const { return steps == multiply(pulls, grid); }
  [[nodiscard]] Moments moments() const {
    const U192 spread = multiply({pulls, 0}, squares) - multiply(steps, steps);
    return {real(pulls), sum(), real(spread) * (grid_step * grid_step)};
  }
};

// The same for rewards of 0 and 1, in less space. Its moments equal GridTally's to the last bit.
struct BinaryTally {
  static constexpr bool bounded = true;

  u64 pulls = 0;
  u64 ones = 0;

  MANYARMS_INLINE void operator+=(const BinaryTally& more) {
    pulls += more.pulls;
    ones += more.ones;
  }

  [[nodiscard]] double sum() const { return real(ones); }
  [[nodiscard]] double sum_since(const BinaryTally& earlier) const {
    return real(ones - earlier.ones);
  }
  [[nodiscard]] bool perfect() const { return ones == pulls; }
  [[nodiscard]] Moments moments() const { return binary_moments(real(pulls), sum()); }
};

// The same for rewards of either sign, up to `largest_reward` in size.
struct SignedTally {
  static constexpr bool bounded = false;
  using Reward = i64;

  u64 pulls = 0;
  LongInteger<2> steps;
  LongInteger<3> squares;

  MANYARMS_INLINE void add(i64 reward) {
    const auto size = static_cast<u64>(std::abs(reward));
    const U128 squared = multiply(size, size);
    ++pulls;
    steps.add({static_cast<u64>(reward), static_cast<u64>(reward >> 63)});
    squares.add(squared);
  }
  MANYARMS_INLINE void operator+=(const SignedTally& more) {
    pulls += more.pulls;
    steps = steps + more.steps;
    squares = squares + more.squares;
  }

  [[nodiscard]] MANYARMS_INLINE double sum() const { return real(steps) * grid_step; }
  [[nodiscard]] double sum_since(const SignedTally& earlier) const {
    return real(steps - earlier.steps) * grid_step;
  }
  [[nodiscard]] Moments moments() const {
    // Until the record is long, two words hold the spread, and one the sum.
    if (squares.words[2] == 0 && std::bit_width(squares.words[1]) + std::bit_width(pulls) < 62) {
      const auto total = static_cast<i64>(steps.words[0]);
      const auto size = static_cast<u64>(std::abs(total));
      U128 scaled = multiply(squares.words[0], pulls);
      scaled.high += squares.words[1] * pulls;
      return {real(pulls), static_cast<double>(total) * grid_step,
              real(scaled - multiply(size, size)) * (grid_step * grid_step)};
    }
    const LongInteger<4> spread = multiply(LongInteger<1>{{pulls}}, squares) - square(steps);
    return {real(pulls), sum(), real(spread) * (grid_step * grid_step)};
  }
};

}  // namespace manyarms
