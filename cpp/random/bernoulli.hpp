// One arm's law for rewards of 0 and 1. A leaf is a word with a bit for each pull.
#pragma once

#include <algorithm>
#include <bit>

#include "random/counted_tape.hpp"
#include "random/tally.hpp"

namespace manyarms {

class Bernoulli {
 public:
  using Tally = BinaryTally;
  using Counts = u64;
  using Leaf = u64;

  Bernoulli(const Draws& draws, u32 arm) : chance_(draws.mean(arm)) {}

  // Blocks pay once a reader can pass over several leaves at a time, which is sooner when one
  // outcome is rare.
  [[nodiscard]] u64 direct_pulls() const {
    return chance_ * (1 - chance_) < 1.0 / 32 ? 1 << 9 : 1 << 16;
  }

  [[nodiscard]] Leaf draw(Stream stream) const;

  [[nodiscard]] Counts total(Stream stream, u64 size) const;
  static Counts halve(Stream stream, Counts ones, u64 size);
  static Counts rest(Counts all, Counts part) { return all - part; }
  static Tally tally(Counts ones, u64 size) { return {size, ones}; }

  static Leaf shuffle(Stream stream, Counts ones);

  // Reads on within a leaf. Returns whether the goal still holds.
  template <class Goal>
  MANYARMS_INLINE static bool scan(Leaf leaf, Tally& tally, u64 stop, Goal& goal) {
    const u64 offset = tally.pulls % leaf_size;
    u64 left = std::min(leaf_size - offset, stop - tally.pulls);
    u64 bits = leaf >> offset & ~u64{0} >> (leaf_size - left);
    const Tally all{left, static_cast<u64>(std::popcount(bits))};
    if (goal.survives(tally, all)) {
      tally += all;
      return true;
    }
    for (; left > 0; --left, bits >>= 1) {
      tally += {1, bits & 1};
      if (!goal.holds(tally)) return false;
    }
    return true;
  }

 private:
  double chance_;
};

}  // namespace manyarms
