// The goal "read on while the index exceeds a level", with the bound that lets a tape skip blocks.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "contracts/index.hpp"
#include "engines/contender.hpp"
#include "random/masks.hpp"

namespace manyarms {

// For each byte, the number of ones among its first 1, 2, ..., 8 bits.
inline constexpr auto running_ones = [] {
  std::array<std::array<double, 8>, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned i = 0; i < 8; ++i) table[byte][i] = std::popcount(byte & ((2U << i) - 1));
  }
  return table;
}();
inline constexpr std::array<u64, 8> lane_flags{1, 2, 4, 8, 16, 32, 64, 128};

template <HandBounded Index>
class AboveLevel {
 public:
  // The shortcuts aim at a level that is higher by 32 roundings. That outlasts their own rounding
  // and the index's, and being relative it does so at every horizon. They need a finite level.
  AboveLevel(const Index& index, double level)
      : index_(index),
        level_(level),
        raised_(std::max(level * (level < 0 ? 1 - 0x1p-48 : 1 + 0x1p-48), -0x1p100)) {}

  // Exactly whether the index exceeds the level.
  template <class Tally>
  MANYARMS_INLINE bool holds(const Tally& tally) {
    const double pulls = real(tally.pulls);
    const double sum = tally.sum();
    double deficit = raised_ * pulls - sum;
    if constexpr (!Tally::bounded) deficit += 0x1p-47 * std::abs(sum);
    return covers(tally, deficit, pulls) || index_.value(tally.moments()) > level_;
  }

  // True only if the index exceeds the level after each pull of `block`. The deficit of a state is
  // level * pulls - sum, and each of the two bounds below limits its peak within the block.
  template <class Tally>
  MANYARMS_INLINE bool survives(const Tally& tally, const Tally& block, double stray) {
    const double pulls = real(tally.pulls + block.pulls);
    double deficit = infinity;
    if (stray < infinity) {
      // Along a straight line it peaks at one end. Sums of either sign can cancel, so their
      // rounding needs a margin of its own.
      const double margin = 0x1p-47 * (std::abs(tally.sum()) + std::abs(block.sum()) + stray);
      deficit = raised_ * real(tally.pulls) - tally.sum() +
                std::max(raised_ * real(block.pulls) - block.sum(), 0.0) + stray + margin;
    }
    if constexpr (Tally::bounded) {
      // The worst order has the block's whole shortfall from 1 first. The deficit then peaks where
      // that ends or, for a level above 1, at the end of the block.
      const double worst = raised_ * pulls - std::min(raised_, 1.0) * block.sum() - tally.sum();
      return covers(tally, std::min(deficit, worst), pulls) ||
             (block.perfect() && survives_successes(tally.moments(), real(block.pulls)));
    } else {
      return covers(tally, deficit, pulls);
    }
  }

  // Of the next `size` rewards, given as bits, how many lead up to and include the first after
  // which the index may not exceed the level. The inner loop compiles to vector instructions.
  [[nodiscard]] MANYARMS_INLINE u64 first_doubt(BinaryTally tally, u64 bits, u64 size) const {
    if constexpr (!Branchless<Index>) return 1;
    for (u64 done = 0; done < size; done += 8, bits >>= 8) {
      const auto& ones = running_ones[bits & 255];
      const double pulls = real(tally.pulls);
      const double sum = tally.sum();
      u64 doubts = 0;
      MANYARMS_KEEP_LOOP
      for (std::size_t i = 0; i < 8; ++i) {
        const Moments then = binary_moments(pulls + running_ones[255][i], sum + ones[i]);
        const bool sure = index_.covers(then, raised_ * then.pulls - then.sum, then.pulls, raised_);
        doubts |= lane_flags[i] & (sure ? 0 : all_pulls);
      }
      if (doubts != 0) return std::min(size, done + std::countr_zero(doubts) + 1);
      tally += {8, count_ones(bits & 255)};
    }
    return size;
  }

  // The same for a piece of drawn rewards. Only the deficit is followed, in whole grid steps.
  template <class Tally>
    requires Branchless<Index>
  [[nodiscard]] MANYARMS_INLINE u64
  first_doubt(const Tally& tally, std::span<const typename Tally::Reward> rewards) const {
    constexpr double highest = 1e7;  // above which a piece's deficit might not fit in a word
    if (!(raised_ < highest)) return 1;
    const double level = std::max(raised_, -highest);
    const double pulls = real(tally.pulls);
    const double allowed = index_.allowance(earlier_);
    const double sizes = allowed + std::abs(tally.sum()) + std::abs(level) * (pulls + 256);
    const double room = allowed - (level * pulls - tally.sum()) - 0x1p-46 * sizes;
    if (!(room > 0)) return 1;
    i64 left = static_cast<i64>(std::min(room * grid, 0x1p59));
    const i64 owed = static_cast<i64>(level * grid) + 1;
    for (std::size_t i = 0; i < rewards.size(); ++i) {
      left += static_cast<i64>(rewards[i]) - owed;
      if (left <= 0) return i + 1;
    }
    return rewards.size();
  }

 private:
  // An arm that hardly ever fails can stay within the margin for billions of pulls, so this bound
  // has none. It follows the rounding itself: an index is at least the mean, which successes raise.
  [[nodiscard]] bool survives_successes(const Moments& now, double successes) const {
    if constexpr (BoundsSuccesses<Index>) {
      return index_.least_over(now, successes) > level_;
    } else {
      return same_spacing(now.sum, now.sum + successes) && now.mean() > level_;
    }
  }

  MANYARMS_INLINE bool covers(const BinaryTally& tally, double deficit, double pulls) const {
    return index_.covers(tally.moments(), deficit, pulls, raised_);
  }

  // Computing the moments needs 192-bit arithmetic, so try the cached ones first. Being earlier,
  // they give a weaker but valid bound.
  template <class Tally>
  MANYARMS_INLINE bool covers(const Tally& tally, double deficit, double pulls) {
    if (index_.covers(earlier_, deficit, pulls, raised_)) return true;
    earlier_ = tally.moments();
    return index_.covers(earlier_, deficit, pulls, raised_);
  }

  Index index_;
  double level_;
  double raised_;
  Moments earlier_;
};

template <ArmIndex Index>
auto goal_above(const Index& index, double level) {
  if constexpr (SelfBounded<Index>) {
    return index.above(level);
  } else {
    return AboveLevel<Index>(index, level);
  }
}

}  // namespace manyarms
