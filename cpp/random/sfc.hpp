// Doty-Humphrey's SFC64 generator, several side by side. It needs no multiplication, so a loop over
// them vectorises. The tapes do not use it, since it cannot jump to an address.
#pragma once

#include <array>
#include <bit>

#include "random/philox.hpp"

namespace manyarms {

template <std::size_t size>
class Sfc {
 public:
  // From words that are already random.
  void seed(std::size_t i, const Words& words) {
    a_[i] = words[0];
    b_[i] = words[1];
    c_[i] = words[2];
  }

  // The next word of generator i. They share the counter, which must rise from call to call.
  MANYARMS_INLINE u64 next(std::size_t i, u64 counter) {
    const u64 word = a_[i] + b_[i] + counter;
    a_[i] = b_[i] ^ b_[i] >> 11;
    b_[i] = c_[i] + (c_[i] << 3);
    c_[i] = (c_[i] << 24 | c_[i] >> 40) + word;
    return word;
  }

 private:
  std::array<u64, size> a_{};
  std::array<u64, size> b_{};
  std::array<u64, size> c_{};
};

}  // namespace manyarms
