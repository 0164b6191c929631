// The index policies of the core. Each is defined in the file of its name.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "contracts/policy.hpp"
#include "policies/arrivals.hpp"
#include "policies/formula.hpp"

namespace manyarms {

// What a formula policy may have beside its index. A formula with no tokens is absent.
struct FormulaRules {
  Postfix new_arm;  // whose variables are t, arms and average
  u64 initial_pulls = 1;
  Postfix recommend;
};

// The arm for which a formula is largest. It is empty if the formula is.
Recommend recommend_by(const Postfix& tokens, u64 initial_pulls = 1);

// `values` holds the exploration E for T = 2, 4, 8, ..., the last of them for ever. Without any, E
// is the least that the proof allows or, with `log`, ln t. `held` takes E at the next power of two.
std::unique_ptr<Policy> make_ucbv(const Arrivals& arrivals, bool held, bool log,
                                  std::vector<double> values, const Postfix& recommend = {});
std::unique_ptr<Policy> make_formula(const Postfix& tokens, const FormulaSettings& settings,
                                     const FormulaRules& rules = {});
std::unique_ptr<Policy> make_imoss(double growth, bool held);
std::unique_ptr<Policy> make_klair(std::optional<double> growth);

}  // namespace manyarms
