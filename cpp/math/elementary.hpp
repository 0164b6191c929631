// Logarithms and powers from + - * / alone. The C library's differ in the last bit between
// machines, and one bit can turn a near-tie.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "portable.hpp"

namespace manyarms {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

// Counts stay below 2^63, and the signed conversions are single instructions.
MANYARMS_INLINE double real(u64 count) { return static_cast<double>(static_cast<i64>(count)); }
MANYARMS_INLINE u64 whole(double value) { return static_cast<u64>(static_cast<i64>(value)); }

MANYARMS_INLINE double power_of_two(i64 exponent) {
  return std::bit_cast<double>(static_cast<u64>(exponent + 1023) << 52);
}

// The largest double below `value`, or -infinity if there is none.
MANYARMS_INLINE double just_below(double value) {
  if (value > 0) return std::bit_cast<double>(std::bit_cast<u64>(value) - 1);
  return value > -infinity ? std::bit_cast<double>(std::bit_cast<u64>(-std::abs(value)) + 1)
                           : value;
}

// Whether the doubles from `low` to `high` are evenly spaced. Between them, adding a whole number
// before or after a rounding comes to the same.
MANYARMS_INLINE bool same_spacing(double low, double high) {
  return std::bit_cast<u64>(low) >> 52 == std::bit_cast<u64>(high) >> 52;
}

namespace detail {

// ln 2 in two parts. The first has few digits, so its whole multiples are exact.
inline constexpr double ln2_head = 0x1.62e42fp-1;
inline constexpr double ln2_tail = 0x1.df473de6af279p-26;

// ln(1 + f) = 2 atanh(s) with s = f / (2 + f), for -0.3 < f < 0.42.
MANYARMS_INLINE double ln_near_one(double f) {
  const double s = f / (2 + f);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double series = (2.0 / 3 + 2.0 / 5 * z) + (2.0 / 7 + 2.0 / 9 * z) * z2 +
                        ((2.0 / 11 + 2.0 / 13 * z) + (2.0 / 15 + 2.0 / 17 * z) * z2) * z4 +
                        (2.0 / 19 + 2.0 / 21 * z) * (z4 * z4);
  return f - s * (f - z * series);
}

// For normal x > 0, the k and f with x = 2^k (1 + f), where 1 + f is within a factor sqrt(2) of 1.
struct Reduced {
  double k;
  double f;
};

MANYARMS_INLINE Reduced reduce(double x) {
  constexpr u64 root_half = std::bit_cast<u64>(0x1.6a09e667f3bcdp-1);
  const u64 bits = std::bit_cast<u64>(x);
  // AVX2 has no signed shift or conversion of 64-bit integers, so the exponent keeps its bias.
  const u64 biased = (bits - root_half + std::bit_cast<u64>(1.0)) >> 52;
  const auto mantissa = std::bit_cast<double>(bits - ((biased - 1023) << 52));
  return {std::bit_cast<double>(std::bit_cast<u64>(0x1p52) | biased) - (0x1p52 + 1023),
          mantissa - 1};
}

MANYARMS_INLINE double ln_of(double k, double f) {
  return k * ln2_head + (ln_near_one(f) + k * ln2_tail);
}

}  // namespace detail

// For normal x > 0. Its error before the last rounding is under half the step between
// neighbouring arguments, so it never falls as x rises. The step engine relies on that.
MANYARMS_INLINE double ln(double x) {
  const auto [k, f] = detail::reduce(x);
  return detail::ln_of(k, f);
}

// ln(1 + x) for x > -1, accurate near zero.
MANYARMS_INLINE double ln1p(double x) {
  const auto [k, f] = detail::reduce(1 + x);
  const bool near = (x > -0.29) & (x < 0.41);
  return detail::ln_of(near ? 0 : k, near ? x : f);
}

// For x from -708 to 709. It has no branch, so a loop over it can be vectorised.
MANYARMS_INLINE double exponential_within(double x) {
  const auto k = static_cast<int>(x * 0x1.71547652b82fep0 + std::copysign(0.5, x));
  const auto steps = static_cast<double>(k);
  const double r = (x - steps * detail::ln2_head) - steps * detail::ln2_tail;
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double series =
      (1.0 / 2 + 1.0 / 6 * r) + (1.0 / 24 + 1.0 / 120 * r) * r2 +
      ((1.0 / 720 + 1.0 / 5040 * r) + (1.0 / 40320 + 1.0 / 362880 * r) * r2) * r4 +
      ((1.0 / 3628800 + 1.0 / 39916800 * r) + (1.0 / 479001600 + 1.0 / 6227020800 * r) * r2) *
          (r4 * r4);
  return (1 + (r + r2 * series)) * power_of_two(k);
}

inline double exponential(double x) {
  if (!(x > -708)) return 0;
  return x > 709 ? infinity : exponential_within(x);
}

// For normal base > 0.
inline double power(double base, double exponent) {
  if (exponent == 1 || base == 1) return base;
  return exponent == 0.5 ? std::sqrt(base) : exponential(exponent * ln(base));
}

}  // namespace manyarms
