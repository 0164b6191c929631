#include "rewards/decay.hpp"

#include <sstream>

#include "rewards/tally.hpp"

namespace manyarms {

Decay::Decay(const Postfix& tokens, double least) : floor(least) {
  // The tape looks a little past the horizon.
  const Interval counts{1, 2 * real(max_horizon)};
  const std::array ranges{counts, counts};
  Expressions graph(ranges);
  const auto root = expression_of(graph, tokens, {{"pulls", pulls_input}, {"t", round_input}});
  program = graph.compile({root}, u32{ranges.size()});

  Interpreter first(program);
  first.input(pulls_input)[0] = first.input(round_input)[0] = 1;
  if (const double loss = first.run(); !(loss >= 0)) refuse(loss, 1, 1);
}

void Decay::refuse(double loss, u64 pulls, u64 round) const {
  std::ostringstream message;
  message << "decay gives ";
  if (std::isnan(loss)) {
    message << "NaN";
  } else {
    message << loss;
  }
  if (program.reads(pulls_input)) message << " at pulls = " << pulls;
  if (uses_round()) message << " in round t = " << round;
  if (loss >= 0) {
    message << ", which takes a mean below the limit of " << lowest_mean << ": give a floor";
  } else {
    message << ", but it is what a mean loses, so it must be at least 0, as max(0, ...) is";
  }
  throw BadDecay(message.str());
}

}  // namespace manyarms
