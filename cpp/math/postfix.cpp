#include "math/postfix.hpp"

#include <stdexcept>

namespace manyarms {

Expressions::Node expression_of(
    Expressions& graph, const Postfix& tokens,
    const std::map<std::string, Expressions::Node>& variables,
    std::optional<std::pair<Expressions::Node, Expressions::Node>> at_least_one) {
  using Node = Expressions::Node;
  static const std::map<std::string, Operation> operations{
      {"+", Operation::add},    {"-", Operation::subtract},       {"*", Operation::multiply},
      {"/", Operation::divide}, {"sqrt", Operation::sqrt},        {"log", Operation::log},
      {"exp", Operation::exp},  {"abs", Operation::abs},          {"min", Operation::min},
      {"max", Operation::max},  {"kl_upper", Operation::kl_upper}};
  // A variable that has only one value in this run may be a constant. That must not change what **
  // computes, or a formula would mean different things at different horizons.
  struct Operand {
    Node node;
    bool has_variables;
  };
  std::vector<Operand> stack;
  const auto pop = [&] {
    if (stack.empty()) throw std::invalid_argument("a formula lacks an operand");
    const Operand top = stack.back();
    stack.pop_back();
    return top;
  };
  for (const auto& token : tokens) {
    const auto* name = std::get_if<std::string>(&token);
    if (name == nullptr) {
      stack.push_back({graph.constant(std::get<double>(token)), false});
    } else if (variables.contains(*name)) {
      stack.push_back({variables.at(*name), true});
    } else if (*name == "**") {
      const Operand exponent = pop();
      const Operand base = pop();
      const Node node = exponent.has_variables ? graph.power(base.node, exponent.node)
                                               : graph.fixed_power(base.node, exponent.node);
      stack.push_back({node, base.has_variables || exponent.has_variables});
    } else {
      const Operation operation = operations.at(*name);
      const Operand b = pop();
      const Operand a = is_unary(operation) ? b : pop();
      Node node = graph.apply(operation, a.node, b.node);
      if (*name == "/" && at_least_one == std::pair{a.node, b.node}) {
        node = graph.apply(Operation::max, node, graph.constant(1));
      }
      stack.push_back({node, a.has_variables || b.has_variables});
    }
  }
  return pop().node;
}

}  // namespace manyarms
