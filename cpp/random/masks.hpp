// Random subsets of a leaf's 64 pulls, as the bits of a word.
#pragma once

#include <bit>

#include "random/philox.hpp"

namespace manyarms {

inline constexpr u64 leaf_size = 64;
inline constexpr u64 all_pulls = ~u64{0};

MANYARMS_INLINE u64 count_ones(u64 mask) { return static_cast<u64>(std::popcount(mask)); }

// For count from 1 to 64.
MANYARMS_INLINE u64 first_pulls(u64 count) { return all_pulls >> (leaf_size - count); }

// Keeps each bit of `open` with the given chance. It compares 64 uniform numbers with the chance,
// one binary digit at a time, until all have differed from it.
MANYARMS_INLINE u64 keep_by_chance(Stream& stream, u64 open, double chance) {
  if (chance >= 1) return open;
  u64 digits = whole(chance * 0x1p63) << 1;
  u64 kept = 0;
  const auto compare_four = [&] {
    for (const u64 word : stream.next()) {
      const auto digit = static_cast<u64>(static_cast<i64>(digits) >> 63);
      digits <<= 1;
      kept |= open & digit & ~word;
      open &= ~(word ^ digit);
    }
  };
  compare_four();
  do {
    compare_four();
  } while (open != 0);
  return kept;
}

// Keeps exactly `count` bits of `open`. It starts from a subset of about the right size, then sets
// or clears random bits. No step favours a position, so all subsets are equally likely.
MANYARMS_INLINE u64 keep_exactly(Stream& stream, u64 open, u64 count) {
  const u64 size = count_ones(open);
  const u64 flip = 2 * count > size ? open : 0;
  const u64 few = flip != 0 ? size - count : count;
  if (few == 0) return flip;
  Words words = stream.next();
  u64 kept = 8 * few < size ? 0 : open & words[0] & words[8 * few < 3 * size ? 1 : 0];
  const u64 settable = count_ones(kept) < few ? open : 0;
  for (std::size_t i = 2;; ++i) {
    if (i % 4 == 0) words = stream.next();
    for (int shift = 0; shift < 60; shift += 6) {
      if (count_ones(kept) == few) return kept ^ flip;
      const u64 bit = u64{1} << (words[i % 4] >> shift & 63);
      kept = (kept & ~bit) | (settable & bit);
    }
  }
}

}  // namespace manyarms
