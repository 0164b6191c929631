// One arm's law for rewards of 0 and 1. A leaf is the mask of its successes.
#pragma once

#include <algorithm>

#include "random/counts.hpp"
#include "random/masks.hpp"
#include "rewards/reservoir.hpp"
#include "rewards/tally.hpp"

namespace manyarms {

class Bernoulli {
 public:
  using Tally = BinaryTally;
  using Counts = u64;
  using Leaf = u64;

  Bernoulli(const Draws& draws, u32 arm) : draws_(&draws), arm_(arm), chance_(draws.mean(arm)) {}

  // Blocks pay once a reader can pass over several leaves at a time, which is sooner when one
  // outcome is rare.
  [[nodiscard]] u64 direct_pulls() const {
    return chance_ * (1 - chance_) < 1.0 / 32 ? 1 << 9 : 1 << 16;
  }

  [[nodiscard]] Leaf draw(u64 place) const;
  [[nodiscard]] Counts total(u64 place, u64 size) const;
  [[nodiscard]] Counts halve(u64 place, Counts ones, u64 size) const;
  [[nodiscard]] Leaf shuffle(u64 place, Counts ones) const;

  static Counts rest(Counts all, Counts part) { return all - part; }
  static double stray(Counts /*ones*/, u64 size) { return most_stray(size); }
  static Tally tally(Counts ones, u64 size) { return {size, ones}; }

  MANYARMS_INLINE static void add_next(const Draws& /*draws*/, u32 /*arm*/, Leaf leaf,
                                       Tally& tally) {
    tally += {1, leaf >> tally.pulls % leaf_size & 1};
  }

  // Reads the `size` pulls from `offset` on, or stops where the goal fails and returns false.
  template <class Goal>
  MANYARMS_INLINE static bool scan(Leaf leaf, u64 offset, u64 size, Tally& tally, Goal& goal) {
    u64 bits = leaf >> offset & first_pulls(size);
    if (const Tally all{size, count_ones(bits)}; goal.survives(tally, all, infinity)) {
      tally += all;
      return true;
    }
    while (size > 0) {
      const u64 ahead = goal.first_doubt(tally, bits, size);
      tally += {ahead, count_ones(bits & first_pulls(ahead))};
      if (!goal.holds(tally)) return false;
      bits = bits >> 1 >> (ahead - 1);
      size -= ahead;
    }
    return true;
  }

 private:
  const Draws* draws_;
  u32 arm_;
  double chance_;
};

}  // namespace manyarms
