// A formula as Python hands it over, and the expression that it stands for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "math/expression.hpp"

namespace manyarms {

// Numbers, and the names of variables, operators and functions, each after its operands.
using Postfix = std::vector<std::variant<double, std::string>>;

// `at_least_one` is a numerator and a denominator whose ratio is known never to be below 1.
Expressions::Node expression_of(
    Expressions& graph, const Postfix& tokens,
    const std::map<std::string, Expressions::Node>& variables,
    std::optional<std::pair<Expressions::Node, Expressions::Node>> at_least_one = {});

}  // namespace manyarms
