// The operations of a formula. Each is defined for all doubles, and passes NaN on.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "math/divergence.hpp"

namespace manyarms {

// Those of one operand ignore the second.
enum class Operation : u8 {
  sqrt,
  log,
  exp,
  abs,
  add,
  subtract,
  multiply,
  divide,
  min,
  max,
  kl_upper
};

constexpr bool is_unary(Operation operation) { return operation <= Operation::abs; }

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

MANYARMS_INLINE double kl_upper_from(double mean, double budget, double gap) {
  const double upper = budget == infinity ? 1 : mean + gap;
  return ((mean >= 0) & (mean <= 1) & !std::isnan(budget)) ? upper : not_a_number;
}

// Written with selections alone, apart from kl_upper, so that a loop over it can be vectorised.
template <Operation operation>
MANYARMS_INLINE double operate(double a, [[maybe_unused]] double b) {
  using enum Operation;
  if constexpr (operation == sqrt) return std::sqrt(a);
  if constexpr (operation == log) {
    const double at_ends = a == infinity ? a : (a >= 0 ? -infinity : not_a_number);
    const double within = ln(a);
    return ((a >= 0x1p-1022) & (a < infinity)) ? within : at_ends;
  }
  if constexpr (operation == exp) {
    const double at_ends = a > 709 ? infinity : (a <= -708 ? 0 : a);
    const bool inside = (a > -708) & (a <= 709);
    const double within = exponential_within(inside ? a : 0);
    return inside ? within : at_ends;
  }
  if constexpr (operation == abs) return std::abs(a);
  if constexpr (operation == add) return a + b;
  if constexpr (operation == subtract) return a - b;
  if constexpr (operation == multiply) return a * b;
  if constexpr (operation == divide) return a / b;
  if constexpr (operation == min) return ((a < b) | std::isnan(a)) ? a : b;
  if constexpr (operation == max) return ((a > b) | std::isnan(a)) ? a : b;
  if constexpr (operation == kl_upper) return kl_upper_from(a, b, upper_gap(a, b));
}

// Calls `visit` with the operation as a compile-time constant.
template <class Visit>
MANYARMS_INLINE void with_operation(Operation operation, const Visit& visit) {
  using enum Operation;
  switch (operation) {
#define MANYARMS_CASE(name) \
  case name:                \
    return visit(std::integral_constant<Operation, name>{})
    MANYARMS_CASE(sqrt);
    MANYARMS_CASE(log);
    MANYARMS_CASE(exp);
    MANYARMS_CASE(abs);
    MANYARMS_CASE(add);
    MANYARMS_CASE(subtract);
    MANYARMS_CASE(multiply);
    MANYARMS_CASE(divide);
    MANYARMS_CASE(min);
    MANYARMS_CASE(max);
    MANYARMS_CASE(kl_upper);
#undef MANYARMS_CASE
  }
}

inline double operate(Operation operation, double a, double b) {
  double result = 0;
  with_operation(operation, [&](auto known) { result = operate<known()>(a, b); });
  return result;
}

}  // namespace manyarms
