// An index that the user gives as a formula, compiled into programs for its value and its bounds.
#pragma once

#include <optional>

#include "contracts/schedule.hpp"
#include "math/postfix.hpp"
#include "math/program.hpp"
#include "policies/arrivals.hpp"

namespace manyarms {

enum class Variable : u8 { mean, variance, pulls, t, arms };

// The programs have two inputs for each variable: the ends of its interval. Where the value is
// known, they read it from the low one.
constexpr u32 low_end(Variable variable) { return 2 * static_cast<u32>(variable); }
constexpr u32 high_end(Variable variable) { return low_end(variable) + 1; }

MANYARMS_INLINE double variance_of(const Moments& arm) {
  return arm.spread / (arm.pulls * arm.pulls);
}

// What a formula will be used for.
struct FormulaSettings {
  Arrivals arrivals;
  bool held = false;           // whether t is taken at the next power of two
  bool bounded = true;         // whether every reward lies in [0, 1]
  std::optional<u64> horizon;  // none in a live search
  u64 supply = never;          // how many arms exist
};

class Formula {
 public:
  static constexpr std::size_t most_terms = 4;

  // The index as a sum of terms, each a result of `of_arm` times that of `of_round`. Terms that are
  // the same for all arms are left out, and the last result of `of_round` is their size.
  struct Parts {
    Program of_arm;
    Program of_round;
    bool within_kl;  // the index is not the sum of its two terms, but their kl_upper
  };

  Formula(const Postfix& tokens, const FormulaSettings& settings);

  [[nodiscard]] const FormulaSettings& settings() const { return settings_; }
  [[nodiscard]] Trend trend() const { return trend_; }
  [[nodiscard]] bool jumps_at_entries() const { return jumps_at_entries_; }
  [[nodiscard]] bool uses(Variable variable) const { return value.reads(low_end(variable)); }

  // The variables in a round. In a live search, only the caller knows the number of arms.
  [[nodiscard]] double t_in(u64 round) const;
  [[nodiscard]] double arms_in(u64 round) const;

  // Sets an interpreter's inputs for a batch of arms. `record(i)` gives that for lane i.
  MANYARMS_INLINE void load(Interpreter& interpreter, const auto& record) const {
    double* __restrict means = interpreter.input(low_end(Variable::mean)).data();
    double* __restrict variances = interpreter.input(low_end(Variable::variance)).data();
    double* __restrict pulls = interpreter.input(low_end(Variable::pulls)).data();
    MANYARMS_KEEP_LOOP
    for (std::size_t i = 0; i < batch_size; ++i) {
      const Moments arm = record(i);
      means[i] = arm.mean();
      pulls[i] = arm.pulls;
    }
    if (uses(Variable::variance)) {
      MANYARMS_KEEP_LOOP
      for (std::size_t i = 0; i < batch_size; ++i) variances[i] = variance_of(record(i));
    }
  }

  Program value;
  Program least;  // of one arm's index over a range of rounds
  Program most;
  Program block;  // the least, over a range of records as well
  std::optional<Parts> parts;

 private:
  FormulaSettings settings_;
  // No index is needed outside these rounds.
  u64 first_round_ = 2;
  u64 last_round_;
  bool jumps_at_entries_ = false;
  Trend trend_ = Trend::irregular;
};

}  // namespace manyarms
