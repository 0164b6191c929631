#include "policies/formula_index.hpp"

#include <bit>
#include <sstream>

namespace manyarms {

void Evaluator::move_to(const Window& window) {
  window_ = window;
  const auto set = [&](Variable variable, const auto& in_round) {
    for (const auto& [input, round] :
         {std::pair{low_end(variable), window.first}, std::pair{high_end(variable), window.last}}) {
      if (interpreter_.program().reads(input))
        interpreter_.input(input)[0] = in_round(whole(round));
    }
  };
  set(Variable::t, [&](u64 round) { return formula_->t_in(round); });
  set(Variable::arms,
      [&](u64 round) { return window.arms > 0 ? window.arms : formula_->arms_in(round); });
  interpreter_.set_up();
}

double Evaluator::value(const Window& window, const Moments& arm) {
  Interpreter& interpreter = over(window);
  interpreter.input(low_end(Variable::mean))[0] = arm.mean();
  interpreter.input(low_end(Variable::variance))[0] = variance_of(arm);
  interpreter.input(low_end(Variable::pulls))[0] = arm.pulls;
  return interpreter.run();
}

void FormulaIndex::values(const MomentsBatch& records, std::size_t count, Batch& values) const {
  dispatch([&] {
    values = evaluator->values(window(), count, [&](std::size_t i) { return records[i]; });
  });
}

// Window number k is the aligned block of 4^k rounds that holds the present one. Each lies within
// the next, so bisection finds the widest in which the order is sure.
Interval FormulaIndex::lead(const Duel& duel) const {
  const u64 round = whole(exploration);
  const Formula& formula = *workspace->formula;
  auto unsure = static_cast<std::size_t>(std::bit_width(round)) / 2 + 1;
  while (workspace->ladder.size() < unsure) {
    workspace->ladder.emplace_back(Evaluator(formula, formula.least),
                                   Evaluator(formula, formula.most));
  }
  Interval range{exploration, exploration};
  for (std::size_t sure = 0; sure + 1 < unsure;) {
    const std::size_t k = (sure + unsure) / 2;
    const u64 size = u64{1} << (2 * k);
    const Window window{real(round / size * size), real(round / size * size + size - 1), arms};
    const double low = workspace->ladder[k].first.value(window, duel.winner);
    const double high = workspace->ladder[k].second.value(window, duel.loser);
    if (low > high || (duel.wins_ties && low == high)) {
      sure = k;
      range = {window.first, window.last};
    } else {
      unsure = k;
    }
  }
  return range;
}

std::string in_words(u32 arm, const Moments& record) {
  std::ostringstream words;
  words.precision(15);
  words << "arm " << arm << ", with mean = " << record.mean()
        << ", variance = " << variance_of(record) << ", pulls = " << whole(record.pulls);
  return words.str();
}

void FormulaIndex::refuse(u32 arm, const Moments& record) const {
  const Formula& formula = *workspace->formula;
  const u64 round = whole(exploration);
  std::ostringstream message;
  message.precision(15);
  message << "the formula gives NaN for " << in_words(arm, record);
  if (formula.uses(Variable::t)) message << ", t = " << whole(formula.t_in(round));
  if (formula.uses(Variable::arms))
    message << ", arms = " << (arms > 0 ? arms : formula.arms_in(round));
  throw UndefinedIndex(message.str());
}

double FormulaAbove::least_within(const Moments& start, const Moments& end, Interval mean) const {
  Interpreter& interpreter = index_.workspace->block.over(index_.window());
  const auto set = [&](Variable variable, Interval interval) {
    interpreter.input(low_end(variable))[0] = interval.low;
    interpreter.input(high_end(variable))[0] = interval.high;
  };
  const Formula& formula = *index_.workspace->formula;
  set(Variable::mean, mean);
  set(Variable::pulls, {start.pulls + 1, end.pulls});
  if (formula.uses(Variable::variance)) {
    // The sum of squared deviations, spread / pulls, never falls.
    const double scale = 1 / (start.pulls * end.pulls);
    const double high = end.spread * scale * (1 + margin);
    set(Variable::variance, {start.spread * scale * (1 - margin),
                             formula.settings().bounded ? std::min(high, 1.0) : high});
  }
  return interpreter.run();
}

}  // namespace manyarms
