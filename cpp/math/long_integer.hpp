// Integers of several 64-bit words, for exact sums of rewards that have no bound.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "math/wide.hpp"

namespace manyarms {

// Two's complement, with the lowest word first. Addition and subtraction wrap around.
template <std::size_t size>
struct LongInteger {
  std::array<u64, size> words{};

  MANYARMS_INLINE static LongInteger from(i64 value) {
    LongInteger result;
    result.words.fill(value < 0 ? ~u64{0} : 0);
    result.words[0] = static_cast<u64>(value);
    return result;
  }

  // Rounds towards zero.
  MANYARMS_INLINE static LongInteger from(double value) {
    if (std::abs(value) < 0x1p63) return from(static_cast<i64>(value));
    LongInteger result;
    double rest = std::abs(value);
    for (std::size_t i = size; i-- > 0;) {
      const auto exponent = static_cast<i64>(64 * i);
      result.words[i] = static_cast<u64>(rest * power_of_two(-exponent));
      rest -= static_cast<double>(result.words[i]) * power_of_two(exponent);
    }
    return value < 0 ? LongInteger{} - result : result;
  }

  [[nodiscard]] bool negative() const { return words.back() >> 63 != 0; }
  [[nodiscard]] MANYARMS_INLINE LongInteger magnitude() const {
    return negative() ? LongInteger{} - *this : *this;
  }

  // Keeps the lowest words.
  template <std::size_t fewer>
  [[nodiscard]] MANYARMS_INLINE LongInteger<fewer> narrowed() const {
    LongInteger<fewer> result;
    std::copy_n(words.begin(), fewer, result.words.begin());
    return result;
  }

  // Quicker than +. With three words, `small` must be below 2^127.
  MANYARMS_INLINE void add(const U128& small) {
    static_assert(size == 2 || size == 3);
    U128 sum{words[0], words[1]};
    sum += small;
    if constexpr (size == 3) words[2] += sum.high < words[1] ? 1 : 0;
    words[0] = sum.low;
    words[1] = sum.high;
  }

  MANYARMS_INLINE friend LongInteger operator+(LongInteger a, const LongInteger& b) {
    u64 carry = 0;
    for (std::size_t i = 0; i < size; ++i) {
      U128 sum{a.words[i], 0};
      sum += {b.words[i], 0};
      sum += {carry, 0};
      a.words[i] = sum.low;
      carry = sum.high;
    }
    return a;
  }

  MANYARMS_INLINE friend LongInteger operator-(LongInteger a, const LongInteger& b) {
    u64 borrow = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const U128 rest = U128{a.words[i], 0} - U128{b.words[i], 0} - U128{borrow, 0};
      a.words[i] = rest.low;
      borrow = rest.high & 1;
    }
    return a;
  }

  // Divides by 2^bits and rounds down, for 1 to 63 bits.
  MANYARMS_INLINE friend LongInteger operator>>(LongInteger a, int bits) {
    for (std::size_t i = 0; i + 1 < size; ++i) {
      a.words[i] = a.words[i] >> bits | a.words[i + 1] << (64 - bits);
    }
    a.words.back() = static_cast<u64>(static_cast<i64>(a.words.back()) >> bits);
    return a;
  }
};

// Of two integers that are not negative.
template <std::size_t first, std::size_t second>
MANYARMS_INLINE LongInteger<first + second> multiply(const LongInteger<first>& a,
                                                     const LongInteger<second>& b) {
  LongInteger<first + second> product;
  for (std::size_t i = 0; i < first; ++i) {
    u64 carry = 0;
    for (std::size_t j = 0; j < second; ++j) {
      U128 part = multiply(a.words[i], b.words[j]);
      part += {product.words[i + j], 0};
      part += {carry, 0};
      product.words[i + j] = part.low;
      carry = part.high;
    }
    product.words[i + second] = carry;
  }
  return product;
}

template <std::size_t size>
MANYARMS_INLINE LongInteger<2 * size> square(const LongInteger<size>& value) {
  const LongInteger<size> magnitude = value.magnitude();
  return multiply(magnitude, magnitude);
}

// The nearest double. Words below the top two survive as one sticky bit, which settles a tie.
template <std::size_t size>
MANYARMS_INLINE double real(const LongInteger<size>& value) {
  const auto lowest = static_cast<i64>(value.words[0]);
  u64 beyond = 0;
  for (std::size_t i = 1; i < size; ++i) beyond |= value.words[i] ^ static_cast<u64>(lowest >> 63);
  if (beyond == 0) return static_cast<double>(lowest);
  const std::array<u64, size> words = value.magnitude().words;
  U128 top{words[0], words[1]};
  i64 exponent = 0;
  u64 below = 0;
  for (std::size_t i = 2; i < size; ++i) {
    below |= words[i - 2];
    if (words[i] == 0) continue;
    top = {words[i - 1] | static_cast<u64>(below != 0), words[i]};
    exponent = static_cast<i64>(64 * (i - 1));
  }
  const double magnitude = real(top) * power_of_two(exponent);
  return value.negative() ? -magnitude : magnitude;
}

}  // namespace manyarms
