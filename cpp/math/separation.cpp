// Writes an expression as a sum of products, each of a fast part and a slow part.
#include <algorithm>
#include <cmath>

#include "math/expression.hpp"

namespace manyarms {
namespace {

constexpr std::size_t most_terms = 8;

// The terms equal the expression apart from relative roundings, unless a product overflows or
// underflows on one side only. So two bounds follow each step: one on the size of any product of
// its factors, and one on what underflows can add up to.
struct Form {
  std::vector<Expressions::Term> terms;  // none if it cannot be separated
  double size = 1;
  double underflow = 0;
};

}  // namespace

std::vector<Expressions::Term> Expressions::separate(Node root, u32 first_slow) {
  using enum Operation;
  const Node one = constant(1);
  const auto times = [&](Node a, Node b) {
    if (a == one || b == one) return a == one ? b : a;
    return make(multiply, a, b);
  };
  const auto size_of = [&](Node node) {
    return std::max({-range(node).low, range(node).high, 1.0});
  };
  const auto product = [&](const Form& a, const Form& b) {
    Form form{{}, a.size * b.size, a.underflow * b.size + b.underflow * a.size + 0x1p-1020};
    for (const Term& x : a.terms) {
      for (const Term& y : b.terms)
        form.terms.push_back({times(x.fast, y.fast), times(x.slow, y.slow)});
    }
    return form;
  };

  const auto combine = [&](Operation operation, Form a, const Form& b) -> Form {
    if (a.terms.empty() || b.terms.empty()) return {};
    if (operation == multiply) return product(a, b);
    if (operation == add || operation == subtract) {
      for (const auto& [fast, slow] : b.terms) {
        a.terms.push_back({fast, operation == add ? slow : make(subtract, constant(0), slow)});
      }
      return {a.terms, a.size + b.size, a.underflow + b.underflow};
    }
    // A root or a divisor must be a single term. For a root, `b` is the same as `a`.
    const auto [fast, slow] = b.terms[0];
    if (b.terms.size() > 1) return {};
    if (operation == sqrt && range(fast).low >= 0 && range(slow).low >= 0) {
      return {{{make(sqrt, fast, fast), make(sqrt, slow, slow)}}, b.size, std::sqrt(b.underflow)};
    }
    if (operation != divide) return {};
    const Term inverse{make(divide, one, fast), make(divide, one, slow)};
    const double size = size_of(inverse.fast) * size_of(inverse.slow);
    return product(a, {{inverse}, size * b.size, 2 * b.underflow * size * size});
  };

  // Whether each node reads a fast input, and a slow one.
  std::vector<std::pair<bool, bool>> reads;
  std::vector<Form> forms;
  for (Node node = 0; node <= root; ++node) {
    const Entry entry = entries_[node];
    bool fast = entry.kind == Kind::input && node < first_slow;
    bool slow = entry.kind == Kind::input && !fast;
    if (entry.kind == Kind::operation) {
      fast = reads[entry.a].first || reads[entry.b].first;
      slow = reads[entry.a].second || reads[entry.b].second;
    }
    reads.emplace_back(fast, slow);
    Form form{{{fast ? node : one, fast ? one : node}}, size_of(node)};
    if (fast && slow) form = combine(entry.operation, forms[entry.a], forms[entry.b]);
    const bool safe = form.size < 0x1p600 && form.underflow < 0x1p-200;
    forms.push_back(safe && form.terms.size() <= most_terms ? form : Form{});
  }
  return forms[root].terms;
}

}  // namespace manyarms
