#include "policies/formula.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

namespace manyarms {
namespace {

using Node = Expressions::Node;
constexpr u32 input_count = high_end(Variable::arms) + 1;

Node build(Expressions& graph, const Postfix& tokens,
           const std::array<Interval, input_count>& ranges, bool for_bounds) {
  using enum Variable;
  const auto node = [&](Variable variable) {
    const Interval range = ranges[low_end(variable)];
    return range.low == range.high ? graph.constant(range.low) : low_end(variable);
  };
  const std::map<std::string, Node> variables{{"mean", node(mean)},
                                              {"variance", node(variance)},
                                              {"pulls", node(pulls)},
                                              {"t", node(t)},
                                              {"arms", node(arms)}};
  if (!for_bounds) return expression_of(graph, tokens, variables);
  // No arm has more pulls than there are rounds. Saying so fixes the sign of log(t / pulls).
  return expression_of(graph, tokens, variables, std::pair{low_end(t), low_end(pulls)});
}

// The variables from `first` on are known only to lie in intervals.
std::array<Expressions::Bounds, input_count> intervals_from(Variable first) {
  std::array<Expressions::Bounds, input_count> ends{};
  for (u32 input = 0; input < input_count; ++input) {
    ends[input] = {input, input >= low_end(first) ? input | 1 : input};
  }
  return ends;
}

std::optional<Formula::Parts> parts_of(Expressions& graph, Node root) {
  constexpr u32 first_slow = low_end(Variable::t);
  const Node one = graph.constant(1);
  const auto within_kl = graph.operands(root, Operation::kl_upper);
  std::vector<Expressions::Term> terms;
  if (within_kl) {
    terms = graph.separate(within_kl->first, first_slow);
    const auto budget = graph.separate(within_kl->second, first_slow);
    if (terms.size() != 1 || terms[0].slow != one || budget.size() != 1) return {};
    terms.push_back(budget[0]);
  } else {
    terms = graph.separate(root, first_slow);
  }
  std::vector<Node> of_arm;
  std::vector<Node> of_round;
  Node shared = graph.constant(0);
  for (const auto [fast, slow] : terms) {
    if (fast == one && !within_kl) {
      shared = graph.apply(Operation::add, shared, graph.apply(Operation::abs, slow, slow));
    } else {
      of_arm.push_back(fast);
      of_round.push_back(slow);
    }
  }
  if (of_arm.empty() || of_arm.size() > Formula::most_terms) return {};
  of_round.push_back(shared);
  return {{graph.compile(of_arm, input_count), graph.compile(of_round, input_count),
           within_kl.has_value()}};
}

}  // namespace

Formula::Formula(const Postfix& tokens, const FormulaSettings& settings)
    : settings_(settings), last_round_(settings.horizon.value_or(never)) {
  using enum Variable;
  if (settings.horizon) {
    first_round_ = std::min({settings.arrivals.first_choice(), settings.supply + 1, last_round_});
  }
  const Interval arms_range = settings.horizon
                                  ? Interval{arms_in(first_round_), arms_in(last_round_)}
                                  : Interval{1, real(never)};
  // Far more than any tape pays. In a live search, a formula's rewards are always bounded.
  constexpr double largest = 0x1p100;
  const std::array<Interval, input_count / 2> variables{
      settings.bounded ? Interval{0, 1} : Interval{-largest, largest},
      Interval{0, settings.bounded ? 1 : largest * largest}, Interval{1, real(last_round_)},
      Interval{t_in(first_round_), t_in(last_round_)}, arms_range};
  std::array<Interval, input_count> ranges{};
  for (u32 input = 0; input < input_count; ++input) ranges[input] = variables[input / 2];

  Expressions graph(ranges);
  const Node root = build(graph, tokens, ranges, true);
  const Expressions::Bounds over_rounds = graph.bound(root, intervals_from(t));
  value = graph.compile({root}, low_end(t));
  least = graph.compile({over_rounds.low}, low_end(t));
  most = graph.compile({over_rounds.high}, low_end(t));
  block = graph.compile({graph.bound(root, intervals_from(mean)).low}, low_end(t));
  Expressions plain(ranges);
  parts = parts_of(plain, build(plain, tokens, ranges, false));

  // The index rises with a variable if its least value needs only that variable's low end, and its
  // largest only the high end.
  const auto rises_with = [&](Variable variable) {
    return !least.reads(high_end(variable)) && !most.reads(low_end(variable));
  };
  // The bounds allow for the arms that enter later, unless it is quicker to stop at each entry.
  jumps_at_entries_ =
      uses(arms) && (!settings.horizon || (rises_with(t) && !rises_with(arms) &&
                                           few_entries(whole(arms_range.high), last_round_)));
  if ((settings.held || !uses(t)) && (!uses(arms) || jumps_at_entries_)) {
    trend_ = Trend::held;
  } else if (rises_with(t) && (rises_with(arms) || jumps_at_entries_)) {
    trend_ = Trend::rising;
  }
}

double Formula::t_in(u64 round) const {
  round = std::clamp(round, first_round_, last_round_);
  return real(settings_.held ? std::bit_ceil(round) : round);
}

double Formula::arms_in(u64 round) const {
  round = std::clamp(round, first_round_, last_round_);
  return real(std::min(settings_.arrivals.arms_by(round), settings_.supply));
}

}  // namespace manyarms
