// The few operations on wide unsigned integers that exact statistics need.
#pragma once

#include <bit>

#include "math/elementary.hpp"

namespace manyarms {

MANYARMS_INLINE U128& operator+=(U128& a, const U128& b) {
  a.low += b.low;
  a.high += b.high + static_cast<u64>(a.low < b.low);
  return a;
}

MANYARMS_INLINE U128 operator-(const U128& a, const U128& b) {
  return {a.low - b.low, a.high - b.high - static_cast<u64>(a.low < b.low)};
}

MANYARMS_INLINE bool operator==(const U128& a, const U128& b) {
  return a.low == b.low && a.high == b.high;
}

struct U192 {
  u64 low = 0;
  U128 high;
};

// The product must be below 2^192.
MANYARMS_INLINE U192 multiply(const U128& a, const U128& b) {
  const U128 bottom = multiply(a.low, b.low);
  U128 high{bottom.high, a.high * b.high};
  high += multiply(a.low, b.high);
  high += multiply(a.high, b.low);
  return {bottom.low, high};
}

MANYARMS_INLINE U192 operator-(const U192& a, const U192& b) {
  return {a.low - b.low, a.high - b.high - U128{static_cast<u64>(a.low < b.low), 0}};
}

// The nearest double. Bits that are shifted out survive as one sticky bit, which settles a tie.
MANYARMS_INLINE double real(const U128& value) {
  if (value.high == 0) return static_cast<double>(value.low);
  const int spare = std::countl_zero(value.high);
  const u64 top = value.high << spare | (value.low >> 1) >> (63 - spare);
  const u64 sticky = static_cast<u64>(value.low << spare != 0);
  return real(top >> 1 | (top & 1) | sticky) * power_of_two(65 - spare);
}

MANYARMS_INLINE double real(const U192& value) {
  if (value.high.high == 0) return real(U128{value.low, value.high.low});
  return real(U128{value.high.low | static_cast<u64>(value.low != 0), value.high.high}) * 0x1p64;
}

}  // namespace manyarms
