// Philox4x64-10 (Salmon, Moraes, Dror and Shaw, 2011): random words as a function of an address.
#pragma once

#include <array>
#include <bit>

#include "math/elementary.hpp"

namespace manyarms {

using Key = std::array<u64, 2>;
using Words = std::array<u64, 4>;

MANYARMS_INLINE Words philox(Words counter, Key key) {
  const auto round = [&] {
    const U128 a = multiply(0xD2E7470EE14C6C93, counter[0]);
    const U128 b = multiply(0xCA5A826395121157, counter[2]);
    counter = {b.high ^ counter[1] ^ key[0], b.low, a.high ^ counter[3] ^ key[1], a.low};
    key[0] += 0x9E3779B97F4A7C15;
    key[1] += 0xBB67AE8584CAA73B;
  };
  for (int i = 0; i < 10; ++i) round();
  return counter;
}

// Uniform on (0, 1), never 0 or 1: (k + 1/2) 2^-52, where k is the word's top 52 bits.
MANYARMS_INLINE double uniform(u64 word) {
  return std::bit_cast<double>(std::bit_cast<u64>(1.0) | word >> 12) - (1 - 0x1p-53);
}

// A policy's own streams have arm numbers from here on, so no tape shares one.
inline constexpr u64 policy_streams = u64{1} << 63;

// The endless supply of words at one place of one arm's tape.
class Stream {
 public:
  Stream(const Key& key, u64 replication, u64 arm, u64 place)
      : key_(key), counter_{0, place, arm, replication} {}

  MANYARMS_INLINE Words next() {
    const Words words = philox(counter_, key_);
    ++counter_[0];
    return words;
  }

  // What call number `index` of `next` returns, counted from 0.
  [[nodiscard]] MANYARMS_INLINE Words block(u64 index) const {
    return philox({index, counter_[1], counter_[2], counter_[3]}, key_);
  }

 private:
  Key key_;
  Words counter_;
};

}  // namespace manyarms
