// Arithmetic expressions that share their parts, and interval arithmetic done on them in advance.
//
// The bounds on an expression are themselves expressions, of the ends of its inputs' intervals. The
// range of each node over all possible inputs is known, and usually fixes its sign. A bound then
// needs only one end of each operand, and costs about as much to compute as the value.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "math/interval.hpp"
#include "math/program.hpp"

namespace manyarms {

class Expressions {
 public:
  // Input number i is node number i.
  using Node = u32;

  struct Bounds {
    Node low;
    Node high;
  };

  struct Term {
    Node fast;
    Node slow;
  };

  // Takes the range of each input.
  explicit Expressions(std::span<const Interval> inputs);

  Node constant(double value);
  Node apply(Operation operation, Node a, Node b);
  // exp(exponent * log(base)), whatever the exponent.
  Node power(Node base, Node exponent);
  // The same for an exponent that is a constant. Small whole ones and 1/2 need no logarithm.
  Node fixed_power(Node base, Node exponent);

  // Bounds on the computed value of `root`, rounding included, while input i lies within `ends[i]`,
  // which must lie within its range. If the value could be NaN there, both bounds are NaN.
  Bounds bound(Node root, std::span<const Bounds> ends);

  // Inputs from number `first_slow` on seldom change. What depends on them alone goes to the
  // program's setup.
  [[nodiscard]] Program compile(const std::vector<Node>& roots, u32 first_slow) const;

  // Terms whose products add up to `root`, or none. A term's slow part reads only those inputs, and
  // its fast part only the others. The sum is off by roundings relative to the sizes of the terms,
  // and by less than 2^-200.
  std::vector<Term> separate(Node root, u32 first_slow);

  // The operands of a node, if it applies this operation.
  [[nodiscard]] std::optional<std::pair<Node, Node>> operands(Node node,
                                                              Operation operation) const {
    const Entry& entry = entries_[node];
    if (entry.kind != Kind::operation || entry.operation != operation) return {};
    return {{entry.a, entry.b}};
  }

 private:
  enum class Kind : u8 { input, constant, operation };

  struct Entry {
    Kind kind;
    Interval range;  // of its values other than NaN
    Operation operation{};
    Node a = 0;
    Node b = 0;
  };

  Node make(Operation operation, Node a, Node b);
  Bounds bound_step(const Entry& entry, Bounds a, Bounds b);
  Bounds bound_product(const Entry& entry, Bounds a, Bounds b);
  void add_guards(const Entry& entry, Bounds a, Bounds b, std::vector<Node>& guards);
  [[nodiscard]] Interval range(Node node) const { return entries_[node].range; }

  u32 inputs_;
  std::vector<Entry> entries_;  // operands come before their users
  std::map<u64, Node> constants_;
  std::map<std::tuple<Operation, Node, Node>, Node> operations_;
};

}  // namespace manyarms
