#include "math/expression.hpp"

#include <algorithm>
#include <bit>

namespace manyarms {
namespace {

// Sums, products, quotients, roots and our logarithm are monotone even after rounding, so their
// bounds need no margin. exp and kl_upper can step the wrong way by a few roundings.
constexpr double exp_margin = 0x1p-48;

constexpr Interval whole_line{-infinity, infinity};

// A divisor of -0 is taken as +0, so the quotient jumps even if the divisor only rises to 0.
bool crosses_zero(Interval divisor) { return divisor.low < 0 && divisor.high >= 0; }

Interval range_of(Operation operation, Interval a, Interval b) {
  using enum Operation;
  if (operation == divide && crosses_zero(b)) return whole_line;
  if (operation == kl_upper) return {std::clamp(a.low, 0.0, 1.0), 1};
  if (operation == abs) return {std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)};
  if (operation == sqrt || operation == log) a.low = std::max(a.low, 0.0);
  Interval range{infinity, -infinity};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low + 0.0, b.high + 0.0}) {
      range.low = std::fmin(range.low, operate(operation, x, y));
      range.high = std::fmax(range.high, operate(operation, x, y));
    }
  }
  if (operation == exp)
    return {range.low * (1 - 4 * exp_margin), range.high * (1 + 4 * exp_margin)};
  return range.low <= range.high ? range : whole_line;
}

// Whether operands in these ranges might give NaN or, in a division, a jump.
bool needs_guards(Operation operation, Interval a, Interval b) {
  using enum Operation;
  switch (operation) {
    case sqrt:
    case log:
      return a.low < 0;
    case add:
      return std::isnan(a.low + b.high) || std::isnan(a.high + b.low);
    case subtract:
      return std::isnan(a.low - b.low) || std::isnan(a.high - b.high);
    case multiply:
      return (a.contains(0) && !b.finite()) || (b.contains(0) && !a.finite());
    case divide:
      return crosses_zero(b) || (a.contains(0) && b.contains(0)) || (!a.finite() && !b.finite());
    case kl_upper:
      return a.low < 0 || a.high > 1;
    default:
      return false;
  }
}

}  // namespace

Expressions::Expressions(std::span<const Interval> inputs)
    : inputs_(static_cast<u32>(inputs.size())) {
  for (const Interval& range : inputs) entries_.push_back({Kind::input, range});
}

Expressions::Node Expressions::constant(double value) {
  const auto [place, added] =
      constants_.try_emplace(std::bit_cast<u64>(value), static_cast<Node>(entries_.size()));
  if (added) entries_.push_back({Kind::constant, {value, value}});
  return place->second;
}

Expressions::Node Expressions::make(Operation operation, Node a, Node b) {
  if (is_unary(operation)) b = a;
  if (entries_[a].kind == Kind::constant && entries_[b].kind == Kind::constant) {
    return constant(operate(operation, range(a).low, range(b).low));
  }
  const auto [place, added] =
      operations_.try_emplace({operation, a, b}, static_cast<Node>(entries_.size()));
  if (added) {
    entries_.push_back({Kind::operation, range_of(operation, range(a), range(b)), operation, a, b});
  }
  return place->second;
}

Expressions::Node Expressions::apply(Operation operation, Node a, Node b) {
  using enum Operation;
  // Adding 0 turns -0 into +0, and taking the absolute value shows that a square is not negative.
  if (operation == divide && range(b).contains(0)) b = make(add, b, constant(0));
  if (operation == multiply && a == b && range(a).low < 0) a = b = make(abs, a, a);
  return make(operation, a, b);
}

Expressions::Node Expressions::power(Node base, Node exponent) {
  using enum Operation;
  const Node product = apply(multiply, exponent, apply(log, base, base));
  return apply(exp, product, product);
}

Expressions::Node Expressions::fixed_power(Node base, Node exponent) {
  using enum Operation;
  const double y = range(exponent).low;
  if (y == 0) return constant(1);
  if (y == 1) return base;
  if (y == 0.5) return apply(sqrt, base, base);
  if (y != std::floor(y) || std::abs(y) > 1024) return power(base, exponent);
  if (y < 0) return apply(divide, constant(1), fixed_power(base, constant(-y)));
  if (whole(y) % 2 == 1) return apply(multiply, fixed_power(base, constant(y - 1)), base);
  const Node half = fixed_power(base, constant(y / 2));
  return apply(multiply, half, half);
}

Expressions::Bounds Expressions::bound(Node root, std::span<const Bounds> ends) {
  std::vector<Bounds> bounds(ends.begin(), ends.end());
  std::vector<Node> guards;
  for (Node node = inputs_; node <= root; ++node) {
    const Entry entry = entries_[node];
    if (entry.kind == Kind::constant) {
      bounds.push_back({node, node});
      continue;
    }
    const Bounds a = bounds[entry.a];
    const Bounds b = bounds[entry.b];
    if (a.low == a.high && b.low == b.high) {
      const Node exact = make(entry.operation, a.low, b.low);
      bounds.push_back({exact, exact});
      continue;
    }
    if (needs_guards(entry.operation, range(entry.a), range(entry.b))) {
      add_guards(entry, a, b, guards);
    }
    bounds.push_back(bound_step(entry, a, b));
  }
  Bounds result = bounds[root];
  for (const Node guard : guards) {
    result = {make(Operation::add, result.low, guard), make(Operation::add, result.high, guard)};
  }
  return result;
}

Expressions::Bounds Expressions::bound_step(const Entry& entry, Bounds a, Bounds b) {
  using enum Operation;
  if (entry.operation == multiply || entry.operation == divide) return bound_product(entry, a, b);
  if (entry.operation == subtract) std::swap(b.low, b.high);
  if (entry.operation == abs && range(entry.a).low < 0) {
    const Node zero = constant(0);
    const Bounds negated{make(subtract, zero, a.high), make(subtract, zero, a.low)};
    if (range(entry.a).high <= 0) return negated;
    return {make(max, make(max, a.low, negated.low), zero), make(max, a.high, negated.high)};
  }
  const Bounds ends{make(entry.operation, a.low, b.low), make(entry.operation, a.high, b.high)};
  if (entry.operation != exp && entry.operation != kl_upper) return ends;
  const double margin = entry.operation == exp ? exp_margin : kl_margin;
  const Bounds wider{make(multiply, ends.low, constant(1 - margin)),
                     make(multiply, ends.high, constant(1 + margin))};
  if (entry.operation == exp) return wider;
  return {make(max, wider.low, a.low), make(min, wider.high, constant(1))};
}

// A product or quotient is extreme where both operands are at an end of their intervals. Where the
// sign of one operand is known, only one end of the other needs to be tried.
Expressions::Bounds Expressions::bound_product(const Entry& entry, Bounds a, Bounds b) {
  if (entry.operation == Operation::divide) std::swap(b.low, b.high);
  const auto ends = [&](Bounds operand, Node other, bool high) -> std::vector<Node> {
    if (high) std::swap(operand.low, operand.high);
    if (range(other).low >= 0) return {operand.low};
    if (range(other).high < 0) return {operand.high};
    return {operand.low, operand.high};
  };
  const auto extreme = [&](bool high) {
    std::vector<Node> corners;
    for (const Node x : ends(a, entry.b, high)) {
      for (const Node y : ends(b, entry.a, high)) corners.push_back(make(entry.operation, x, y));
    }
    Node best = corners.front();
    for (const Node corner : corners) {
      if (corner != best) best = make(high ? Operation::max : Operation::min, best, corner);
    }
    return best;
  };
  return {extreme(false), extreme(true)};
}

// A guard is a node that is 0 if the operation is safe over its operands' intervals, and otherwise
// NaN. `bound` adds all the guards to both bounds. For example, x - x is NaN if x is infinite.
void Expressions::add_guards(const Entry& entry, Bounds a, Bounds b, std::vector<Node>& guards) {
  using enum Operation;
  const Node zero = constant(0);
  const auto require_at_least_zero = [&](Node x) {
    guards.push_back(make(sqrt, make(min, x, zero), zero));
  };
  if (entry.operation == sqrt || entry.operation == log) return require_at_least_zero(a.low);
  if (entry.operation == kl_upper) {
    require_at_least_zero(a.low);
    return require_at_least_zero(make(subtract, constant(1), a.high));
  }
  for (const Node end : {a.low, a.high, b.low, b.high}) {
    if (!range(end).finite()) guards.push_back(make(subtract, end, end));
  }
  if (entry.operation == divide) {
    const Node distance = make(max, make(max, b.low, make(subtract, zero, b.high)), zero);
    guards.push_back(make(divide, zero, distance));
  }
}

Program Expressions::compile(const std::vector<Node>& roots, u32 first_slow) const {
  const Node last = std::ranges::max(roots);
  std::vector<bool> needed(entries_.size());
  for (const Node root : roots) needed[root] = true;
  for (Node node = last; node >= inputs_; --node) {
    const Entry& entry = entries_[node];
    if (needed[node] && entry.kind == Kind::operation) needed[entry.a] = needed[entry.b] = true;
  }

  Program program;
  program.registers = inputs_;
  std::vector<u32> register_of(entries_.size());
  std::vector<bool> slow(entries_.size(), true);
  const auto carry = [&](Node node) {
    if (slow[node] && entries_[node].kind != Kind::constant) {
      program.carried.push_back(register_of[node]);
    }
  };
  for (Node node = 0; node <= last; ++node) {
    if (!needed[node]) continue;
    const Entry& entry = entries_[node];
    register_of[node] = entry.kind == Kind::input ? node : program.registers++;
    if (entry.kind == Kind::input) {
      slow[node] = node >= first_slow;
      program.inputs_read |= u32{1} << node;
    } else if (entry.kind == Kind::constant) {
      program.constants.emplace_back(register_of[node], entry.range.low);
    } else {
      slow[node] = slow[entry.a] && slow[entry.b];
      (slow[node] ? program.setup : program.body)
          .push_back(
              {entry.operation, register_of[node], register_of[entry.a], register_of[entry.b]});
      if (slow[node]) continue;
      carry(entry.a);
      carry(entry.b);
    }
  }
  for (const Node root : roots) {
    carry(root);
    program.results.push_back(register_of[root]);
  }
  return program;
}

}  // namespace manyarms
