// One arm's law for rewards of 0 and 1. A leaf is a word with a bit for each pull.
#pragma once

#include <algorithm>
#include <bit>

#include "random/counted_tape.hpp"
#include "random/counts.hpp"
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

  // Compares 64 uniform numbers with the chance, one binary digit at a time.
  [[nodiscard]] Leaf draw(Stream stream) const {
    if (chance_ >= 1) return ~u64{0};
    u64 digits = whole(chance_ * 0x1p63) << 1;
    u64 undecided = ~u64{0};
    u64 ones = 0;
    const auto compare_four = [&] {
      for (const u64 word : stream.next()) {
        const auto digit = static_cast<u64>(static_cast<i64>(digits) >> 63);
        digits <<= 1;
        ones |= undecided & digit & ~word;
        undecided &= ~(word ^ digit);
      }
    };
    compare_four();
    do {
      compare_four();
    } while (undecided != 0);
    return ones;
  }

  [[nodiscard]] Counts total(Stream stream, u64 size) const {
    return binomial(stream, size, chance_);
  }
  static Counts halve(Stream stream, Counts ones, u64 size) {
    return hypergeometric(stream, size, ones, size / 2);
  }
  static Counts rest(Counts all, Counts part) { return all - part; }
  static Tally tally(Counts ones, u64 size) { return {size, ones}; }

  // Starts from a word of about the right density, then sets or clears random bits until the count
  // is right. No step favours a position, so every arrangement is equally likely.
  static Leaf shuffle(Stream stream, Counts ones) {
    const u64 flip = ones > leaf_size / 2 ? ~u64{0} : 0;
    const auto rare = static_cast<int>(std::min(ones, leaf_size - ones));
    if (rare == 0) return flip;
    Words words = stream.next();
    u64 leaf = rare < 8 ? 0 : words[0] & (rare < 24 ? words[1] : words[0]);
    const u64 wanted = std::popcount(leaf) < rare ? ~u64{0} : 0;
    for (std::size_t i = 2;; ++i) {
      if (i % 4 == 0) words = stream.next();
      for (int shift = 0; shift < 60; shift += 6) {
        if (std::popcount(leaf) == rare) return leaf ^ flip;
        const u64 bit = u64{1} << (words[i % 4] >> shift & 63);
        leaf = (leaf & ~bit) | (wanted & bit);
      }
    }
  }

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
