// One arm's law for Gaussian rewards, on a tape that is built from the top down.
//
// A block of b rewards has a normal sum and, independently, a sum of squared deviations that is
// sd^2 chi^2(b - 1). Given those two, its deviations point in a uniformly random direction. Blocks
// hold exact integers, and a right half is what the left half leaves, so no grouping changes a
// total.
#pragma once

#include <array>

#include "random/masks.hpp"
#include "rewards/batch.hpp"
#include "rewards/reservoir.hpp"

namespace manyarms {

class Gaussian {
 public:
  using Tally = SignedTally;
  using Counts = SignedTally;

  struct Leaf {
    std::array<i64, leaf_size> rewards;
    // Rewards on the grid cannot meet a block's sum of squares exactly. They fall just short, and
    // the last pull carries the rest, so that no pull ever lowers the sum of squared deviations.
    LongInteger<3> surplus;
  };

  // The pulls that are drawn one by one, before blocks begin.
  static constexpr u64 first_block = 1 << 14;

  Gaussian(const Draws& draws, u32 arm)
      : draws_(&draws), arm_(arm), mean_(draws.mean(arm) * grid), sd_(sd_of(draws, arm) * grid) {}

  static u64 direct_pulls() { return first_block; }

  [[nodiscard]] Leaf draw(u64 place) const;
  [[nodiscard]] Counts total(u64 place, u64 size) const;
  [[nodiscard]] Counts halve(u64 place, const Counts& block, u64 size) const;
  [[nodiscard]] Leaf shuffle(u64 place, const Counts& block) const;

  // A bound on how far the sum of the block's first j rewards lies from j times their mean.
  static double stray(const Counts& block, u64 size);

  static Counts rest(const Counts& all, const Counts& part) {
    return {all.pulls - part.pulls, all.steps - part.steps, all.squares - part.squares};
  }
  static Tally tally(const Counts& block, u64 /*size*/) { return block; }

  MANYARMS_INLINE static void add_next(const Draws& /*draws*/, u32 /*arm*/, const Leaf& leaf,
                                       Tally& tally) {
    tally.add(leaf.rewards[tally.pulls % leaf_size]);
    if (tally.pulls % leaf_size == 0) tally.squares = tally.squares + leaf.surplus;
  }

  // Reads the `size` pulls from `offset` on, or stops where the goal fails and returns false.
  template <class Goal>
  MANYARMS_INLINE bool scan(const Leaf& leaf, u64 offset, u64 size, Tally& tally,
                            Goal& goal) const {
    const std::span<const i64> rewards = std::span(leaf.rewards).subspan(offset, size);
    const bool carries = offset + size == leaf_size && tally.pulls >= first_block;
    if (!reader_.scan(rewards.first(carries ? size - 1 : size), tally, goal)) return false;
    if (!carries) return true;
    add_next(*draws_, arm_, leaf, tally);
    return goal.holds(tally);
  }

 private:
  static double sd_of(const Draws& draws, u32 arm) {
    const auto& law = draws.law<GaussianLaw>();
    return law.listed.empty() ? law.sd : law.listed[draws.row(arm)];
  }

  const Draws* draws_;
  u32 arm_;
  double mean_;  // in grid steps, as is `sd_`
  double sd_;
  mutable BatchReader reader_;
};

}  // namespace manyarms
