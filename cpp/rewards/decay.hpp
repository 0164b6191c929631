// What an arm's mean loses after each pull.
#pragma once

#include <stdexcept>

#include "math/postfix.hpp"

namespace manyarms {

struct BadDecay : std::domain_error {
  using std::domain_error::domain_error;
};

struct Decay {
  // The program's inputs: the arm's pulls with this one, and this pull's round.
  static constexpr u32 pulls_input = 0;
  static constexpr u32 round_input = 1;
  // With the noise, a reward then stays within `largest_reward`.
  static constexpr double lowest_mean = -4e7;

  // The formula's variables are `pulls` and `t`. It is refused if it fails at a run's first pull.
  Decay(const Postfix& tokens, double least);

  [[nodiscard]] bool uses_round() const { return program.reads(round_input); }

  // Throws for a pull whose loss is negative or NaN or, failing that, takes a mean too low.
  [[noreturn]] void refuse(double loss, u64 pulls, u64 round) const;

  Program program;
  double floor;  // may be -infinity
};

}  // namespace manyarms
