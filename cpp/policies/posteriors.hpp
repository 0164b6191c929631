// The posteriors of an arm's mean that Thompson sampling draws from. Both have a concave log
// density, so a tangent to it lies above it everywhere.
#pragma once

#include <algorithm>
#include <cmath>

#include "math/divergence.hpp"
#include "random/variates.hpp"
#include "rewards/tally.hpp"

namespace manyarms {

inline constexpr double ln_root_two_pi = 0.91893853320467274;

// Beta(1 + sum, 1 + pulls - sum), for rewards in [0, 1].
class BetaPosterior {
 public:
  // About how many arms can all be sampled in the time that LargestSample takes among close rivals.
  static constexpr u64 few_arms = 128;
  static constexpr double top = 1;
  static constexpr bool has_prior = true;

  BetaPosterior() = default;
  BetaPosterior(const Moments& record, double /*sd*/)
      : a_(1 + record.sum), b_(1 + (record.pulls - record.sum)), x_(a_), y_(b_) {}

  [[nodiscard]] double weight() const { return a_ + b_; }
  [[nodiscard]] double centre() const { return a_ / weight(); }
  [[nodiscard]] std::array<Gamma, 2> gammas() const { return {x_, y_}; }

  [[nodiscard]] MANYARMS_INLINE double sample(Stream& stream) const {
    const auto [x, y] = gamma_pair(stream, x_, y_);
    return x / (x + y);
  }

  // For centre < x < 1. Stirling's formula keeps it accurate after any number of pulls.
  [[nodiscard]] double log_density(double x) const {
    const double mean = centre();
    const double width = std::sqrt(mean * b_) / (x * (1 - x));
    return ln(width) - ln_root_two_pi - weight() * divergence(mean, x - mean) - stirling_error(a_) -
           stirling_error(b_) + stirling_error(weight());
  }
  // log_density(x + step) - log_density(x)
  [[nodiscard]] MANYARMS_INLINE double log_ratio(double x, double step) const {
    return (a_ - 1) * ln1p(step / x) + (b_ - 1) * ln1p(-step / (1 - x));
  }
  [[nodiscard]] double slope(double x) const { return (a_ - 1) / x - (b_ - 1) / (1 - x); }

  // A v for which a sample is below x with a chance of at most exp(-weight (c - x)^2 / 2v), for any
  // centre c from x to the present one. It is Chernoff's bound, with the largest variance between.
  [[nodiscard]] double largest_variance(double x) const {
    const double nearest = std::min(std::max(0.5, x), centre());
    return nearest * (1 - nearest);
  }

 private:
  // ln Gamma(x) less Stirling's formula. The series is good to rounding from 16 on.
  static double stirling_error(double x) {
    double y = x;
    double product = 1;
    while (y < 16) product *= y++;
    const double r = 1 / y;
    const double z = r * r;
    const double series =
        r * (1.0 / 12 - z * (1.0 / 360 - z * (1.0 / 1260 - z * (1.0 / 1680 - z / 1188))));
    return y == x ? series : series + (y - 0.5) * ln(y) - (x - 0.5) * ln(x) - (y - x) - ln(product);
  }

  double a_ = 1;
  double b_ = 1;
  Gamma x_;
  Gamma y_;
};

// Normal(mean, sd^2 / pulls), from a flat prior.
class NormalPosterior {
 public:
  static constexpr u64 few_arms = 384;
  static constexpr double top = infinity;
  static constexpr bool has_prior = false;

  NormalPosterior() = default;
  NormalPosterior(const Moments& record, double sd)
      : pulls_(record.pulls), mean_(record.mean()), error_(sd / std::sqrt(record.pulls)) {}

  [[nodiscard]] double weight() const { return pulls_; }
  [[nodiscard]] double centre() const { return mean_; }
  [[nodiscard]] double error() const { return error_; }

  [[nodiscard]] MANYARMS_INLINE double sample(Stream& stream) const {
    const Words words = stream.next();
    return mean_ + error_ * normal_pair(words[0], words[1]).first;
  }

  [[nodiscard]] double log_density(double x) const {
    const double z = (x - mean_) / error_;
    return -z * z / 2 - ln(error_) - ln_root_two_pi;
  }
  [[nodiscard]] MANYARMS_INLINE double log_ratio(double x, double step) const {
    return slope(x + step / 2) * step;
  }
  [[nodiscard]] double slope(double x) const { return (mean_ - x) / error_ / error_; }
  [[nodiscard]] double largest_variance(double /*x*/) const { return error_ * error_ * pulls_; }

 private:
  double pulls_ = 0;
  double mean_ = 0;
  double error_ = 0;
};

}  // namespace manyarms
