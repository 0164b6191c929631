// A formula as an index: its value, and the bounds that let the engines skip rewards and rounds.
#pragma once

#include <algorithm>
#include <memory>

#include "engines/above_level.hpp"
#include "policies/formula.hpp"

namespace manyarms {

// A range of rounds. `arms` is 0 where the number of arms is to follow from the round.
struct Window {
  double first = 0;
  double last = 0;
  double arms = 0;

  bool operator==(const Window&) const = default;
};

// One of a formula's programs. What depends on time alone is computed once for each window.
class Evaluator {
 public:
  Evaluator(const Formula& formula, const Program& program)
      : formula_(&formula), interpreter_(program) {}

  MANYARMS_INLINE Interpreter& over(const Window& window) {
    if (window != window_) move_to(window);
    return interpreter_;
  }

  double value(const Window& window, const Moments& arm);
  // `load(i)` gives the record for lane i.
  MANYARMS_INLINE const Batch& values(const Window& window, std::size_t count, const auto& load) {
    Interpreter& interpreter = over(window);
    formula_->load(interpreter, load);
    return interpreter.run_batch(count);
  }

 private:
  void move_to(const Window& window);

  const Formula* formula_;
  Interpreter interpreter_;
  Window window_;
};

// The working memory of one run or one live search.
struct FormulaWorkspace {
  explicit FormulaWorkspace(std::shared_ptr<const Formula> compiled)
      : formula(std::move(compiled)),
        value(*formula, formula->value),
        least(*formula, formula->least),
        most(*formula, formula->most),
        block(*formula, formula->block) {}

  std::shared_ptr<const Formula> formula;
  Evaluator value;
  Evaluator least;
  Evaluator most;
  Evaluator block;
  // Pairs of `least` and `most` for ever wider windows around the present round.
  std::vector<std::pair<Evaluator, Evaluator>> ladder;
};

// For an error message.
std::string in_words(u32 arm, const Moments& record);

class FormulaAbove;

struct FormulaIndex {
  static constexpr bool reads_spread = true;
  FormulaWorkspace* workspace = nullptr;
  Evaluator* evaluator = nullptr;  // that of the value, or of a bound
  double exploration = 0;          // the round
  double ahead = 0;                // how many more rounds a bound covers
  double arms = 0;

  bool operator==(const FormulaIndex&) const = default;

  [[nodiscard]] Window window() const { return {exploration, exploration + ahead, arms}; }

  [[nodiscard]] double value(const Moments& arm) const { return evaluator->value(window(), arm); }
  void values(const MomentsBatch& records, std::size_t count, Batch& values) const;

  [[nodiscard]] FormulaIndex least_until(const FormulaIndex& later) const {
    return until(later, workspace->least);
  }
  [[nodiscard]] FormulaIndex most_until(const FormulaIndex& later) const {
    return until(later, workspace->most);
  }

  [[nodiscard]] FormulaAbove above(double level) const;
  [[nodiscard]] Interval lead(const Duel& duel) const;
  [[noreturn]] void refuse(u32 arm, const Moments& record) const;

 private:
  [[nodiscard]] FormulaIndex until(const FormulaIndex& later, Evaluator& bound) const {
    if (later.exploration == exploration) return *this;
    return {workspace, &bound, exploration, later.exploration - exploration, arms};
  }
};

// The goal "read on while the index exceeds a level".
class FormulaAbove {
 public:
  FormulaAbove(const FormulaIndex& index, double level) : index_(index), level_(level) {}

  template <class Tally>
  MANYARMS_INLINE bool holds(const Tally& tally) {
    if (tally.pulls == known_pulls_) return known_answer_;
    return exceeds(index_.value(tally.moments()), tally.pulls);
  }

  // The mean, the variance and the pulls each stay within an interval, and the formula is bounded
  // over all three.
  template <class Tally>
  MANYARMS_INLINE bool survives(const Tally& tally, const Tally& block, double stray) {
    if (tally.pulls == 0) return false;
    if constexpr (std::is_same_v<Tally, BinaryTally>) {
      // Near the level the bound would fail, so the time is better spent in `first_doubt`.
      if (block.pulls <= leaf_size && !has_headroom(block.pulls - block.ones)) return false;
    }
    Tally whole = tally;
    whole += block;
    const Moments start = tally.moments();
    const Moments end = whole.moments();
    Interval mean{-infinity, infinity};
    if constexpr (Tally::bounded) {
      // The extreme orders have all of the block's shortfall from 1 first, or all of its sum.
      const double sum = block.sum();
      mean = {start.sum / (end.pulls - sum), end.sum / (start.pulls + sum)};
      if constexpr (!std::is_same_v<Tally, BinaryTally>) {  // whose operands are exact
        mean = {mean.low * (1 - margin), std::min(mean.high * (1 + margin), 1.0)};
      }
    }
    if (stray < infinity) {
      const auto [low, high] = std::minmax({start.mean(), end.mean()});
      // A mean is rounded twice, at the ends and between them, and the interval's end once.
      const double reach = stray / start.pulls * (1 + margin) + 0x1p-50 * std::max(-low, high);
      mean = {std::max(mean.low, low - reach), std::min(mean.high, high + reach)};
    }
    if (end.spread == 0 && sums_are_exact(end)) mean = {end.mean(), end.mean()};
    return exceeds(least_within(start, end, mean), whole.pulls);
  }

  // Of the next `size` rewards, given as bits, how many lead up to and include the first after
  // which the index does not exceed the level.
  MANYARMS_INLINE u64 first_doubt(BinaryTally tally, u64 bits, u64 size) {
    known_pulls_ = tally.pulls + size;
    known_answer_ = true;
    for (u64 done = 0; done < size; done += batch_size, bits >>= batch_size) {
      Batch ones;
      for (std::size_t i = 0; i < 8; ++i) {
        ones[i] = running_ones[bits & 255][i];
        ones[8 + i] = running_ones[bits & 255][7] + running_ones[bits >> 8 & 255][i];
      }
      const double pulls = real(tally.pulls);
      const double sum = tally.sum();
      const u64 count = std::min<u64>(size - done, batch_size);
      const Batch& values = index_.evaluator->values(index_.window(), count, [&](std::size_t i) {
        return binary_moments(pulls + lane_numbers[i], sum + ones[i]);
      });
      u64 doubts = 0;
      MANYARMS_KEEP_LOOP
      for (std::size_t i = 0; i < batch_size; ++i) {
        doubts |= u64{lane_bits[i]} & (values[i] > level_ ? 0 : all_pulls);
      }
      if (const u64 clear = std::countr_zero(doubts); clear < count) {
        known_pulls_ = tally.pulls + clear + 1;
        known_answer_ = false;
        return done + clear + 1;
      }
      tally += {count, count_ones(bits & first_pulls(count))};
      exceeds(values[count - 1], tally.pulls);
      if (const u64 rest = size - done - count; rest > batch_size) {
        if (survives(tally, {rest, count_ones(bits >> batch_size & first_pulls(rest))}, infinity))
          break;
      }
    }
    return size;
  }

 private:
  static constexpr double margin = 0x1p-48;
  static constexpr Batch lane_numbers{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

  MANYARMS_INLINE bool exceeds(double value, u64 pulls) {
    headroom_ = (value - level_) * real(pulls);
    return value > level_;
  }

  // Whether the index is likely to stay above the level after this many rewards of 0. It is a
  // guess, which affects only the speed.
  [[nodiscard]] bool has_headroom(u64 failures) const {
    return headroom_ >= std::clamp(level_, 0.0, 1.0) * real(failures);
  }

  // For an arm that has always paid the same, whether all its sums so far fit in a double. Its
  // computed mean is then the same after every pull.
  static bool sums_are_exact(const Moments& arm) {
    const auto spare_bits = std::countr_zero(std::bit_cast<u64>(arm.mean()));
    return whole(arm.pulls) >> std::min(spare_bits, 52) == 0;
  }

  // For the records after `start`, up to `end`, whose means lie in this interval.
  [[nodiscard]] double least_within(const Moments& start, const Moments& end, Interval mean) const;

  FormulaIndex index_;
  double level_;
  double headroom_ = 0;  // about how far the arm's sum can fall before the level is reached
  u64 known_pulls_ = 0;  // for which `first_doubt` has found the answer to `holds`
  bool known_answer_ = false;
};

inline FormulaAbove FormulaIndex::above(double level) const { return {*this, level}; }

}  // namespace manyarms
