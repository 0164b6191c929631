// Normal and gamma variates. The inline parts have no branches, so loops over them vectorise.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "random/philox.hpp"

namespace manyarms {

// No variate of `normal_pair` is larger in size: a uniform is at least 2^-53, and sqrt(106 ln 2)
// is 8.572.
inline constexpr double largest_normal = 8.58;

struct NormalPair {
  double first;
  double second;
};

// Box and Muller's (1958) method takes a point at a random radius and angle. Its coordinates are
// independent standard normal variates.
MANYARMS_INLINE double normal_radius(double u) { return std::sqrt(-2 * ln(u)); }

// The point on the unit circle. Its angle is twice one within 45 degrees of zero, where the sine's
// series is short, and the word's lowest bit mirrors it.
MANYARMS_INLINE NormalPair direction(u64 word) {
  const double x = (uniform(word) - 0.5) * 0x1.921fb54442d18p0;
  const double z = x * x;
  const double z2 = z * z;
  const double series =
      (-1.0 / 6 + 1.0 / 120 * z) + (-1.0 / 5040 + 1.0 / 362880 * z) * z2 +
      ((-1.0 / 39916800 + 1.0 / 6227020800 * z) - 1.0 / 1307674368000 * z2) * (z2 * z2);
  const double sine = x + x * z * series;
  return {std::bit_cast<double>(std::bit_cast<u64>(1 - 2 * sine * sine) ^ word << 63),
          2 * sine * std::sqrt(1 - sine * sine)};
}

MANYARMS_INLINE NormalPair normal_pair(u64 for_radius, u64 for_angle) {
  const double radius = normal_radius(uniform(for_radius));
  const NormalPair unit = direction(for_angle);
  return {radius * unit.first, radius * unit.second};
}

// Fills `values` with standard normal variates, from one word for each pair. The radius takes the
// word's top 32 bits, and the angle the others. Where the radius is so large that its steps would
// be coarse, it is drawn afresh within that range, so the tails reach 9.5.
template <std::size_t size>
MANYARMS_INLINE void fill_normals(Stream& stream, std::array<double, size>& values) {
  constexpr std::size_t pairs = size / 2;
  constexpr double coarse = 0x1p-12;
  std::array<u64, pairs> words;
  for (std::size_t i = 0; i < pairs; i += 4) std::ranges::copy(stream.next(), &words[i]);
  std::array<double, pairs> radii;
  u64 any_coarse = 0;
  for (std::size_t i = 0; i < pairs; ++i) {
    radii[i] = uniform((words[i] & ~u64{0xFFFFFFFF}) | 0x80000000);
    any_coarse |= (words[i] >> 52) - 1;
  }
  if (any_coarse >> 63 != 0) {
    for (double& u : radii) u = u < coarse ? coarse * uniform(stream.next()[0]) : u;
  }
  // Short loops let the processor overlap their iterations.
  for (double& u : radii) u = normal_radius(u);
  for (std::size_t i = 0; i < pairs; ++i) {
    const NormalPair unit = direction((words[i] | 1) << 32 | (words[i] & 1));
    values[i] = radii[i] * unit.first;
    values[pairs + i] = radii[i] * unit.second;
  }
}

// Marsaglia and Tsang's (2000) rejection method, for a shape of at least 1.
class Gamma {
 public:
  struct Proposal {
    double value;
    double log_chance;  // of its being accepted
  };

  Gamma() = default;
  explicit Gamma(double shape) : d_(shape - 1.0 / 3), c_(1 / std::sqrt(9 * d_)) {}

  // The value rises with `normal`. Where the method rejects a root that is not positive, this takes
  // one so small that the chance is below any uniform number.
  [[nodiscard]] MANYARMS_INLINE Proposal propose(double normal) const {
    const double root = root_of(normal);
    const double t = root - 1;
    return {d_ * (root * root * root), 3 * d_ * (ln(root) - t * (1 - t * (0.5 - 1.0 / 3 * t)))};
  }

  // The same value, with a lower bound on the log of its chance that needs no logarithm.
  [[nodiscard]] MANYARMS_INLINE Proposal squeeze(double normal) const {
    const double root = root_of(normal);
    const double square = (root - 1) * (root - 1);
    return {d_ * (root * root * root), -0.75 * d_ * (square * square) / std::min(root, 1.0)};
  }

 private:
  [[nodiscard]] MANYARMS_INLINE double root_of(double normal) const {
    const double plain = 1 + c_ * normal;
    return 0.5 * (plain + std::abs(plain)) + 0x1p-200;
  }

  // Until a shape is given, it accepts every proposal.
  double d_ = 1;
  double c_ = 0;
};

// Two independent gamma variates. One uniform number accepts or rejects both.
MANYARMS_INLINE std::array<double, 2> gamma_pair(Stream& stream, const Gamma& first,
                                                 const Gamma& second) {
  while (true) {
    const Words words = stream.next();
    const NormalPair normals = normal_pair(words[0], words[1]);
    const Gamma::Proposal a = first.propose(normals.first);
    const Gamma::Proposal b = second.propose(normals.second);
    const double log_chance = a.log_chance + b.log_chance;
    const double u = uniform(words[2]);
    if (u - 1 < log_chance || ln(u) < log_chance) return {a.value, b.value};
  }
}

}  // namespace manyarms
