// Every policy of the core, and a reservoir for every kind of reward.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "policies/index_policies.hpp"
#include "policies/players.hpp"
#include "rewards/beta.hpp"
#include "rewards/decay.hpp"
#include "rewards/quantile_source.hpp"

namespace manyarms {

struct PolicyCase {
  std::string name;
  std::shared_ptr<Policy> policy;
  u64 horizon;  // long enough, for an index policy, that the sweep skips blocks
  bool live = false;
};

inline std::shared_ptr<Policy> formula(const Postfix& tokens) {
  return make_formula(tokens, {.arrivals = Arrivals::growing(0.4), .horizon = max_horizon});
}

inline std::vector<PolicyCase> policy_cases() {
  return {
      {"ucbv", make_ucbv(Arrivals::growing(0.5), true, false, {}), 100'000, true},
      {"ucbv", make_ucbv(Arrivals::fixed(5), true, false, {0.5, 1, 2}), 100'000, true},
      {"ucbv", make_ucbv(Arrivals::growing(2.0 / 3), false, false, {}), 5'000, true},
      {"ucbv", make_ucbv(Arrivals::growing(0.3183), false, true, {}), 5'000, true},
      {"imoss", make_imoss(0.5, true), 30'000, true},
      {"imoss", make_imoss(0.5, false), 5'000, true},
      {"klair", make_klair({}), 20'000, true},
      {"klair", make_klair(0.5), 10'000, true},
      {"greedy", make_formula({"mean"}, {.arrivals = Arrivals::fixed(40), .horizon = {}}), 30'000,
       true},
      {"rising formula", formula({"mean", "t", "log", "variance", "*", "pulls", "/", "sqrt", "+"}),
       20'000},
      {"sawtooth formula", formula({"mean", "t", "arms", "/", "pulls", "/", 0.1, "**", "*"}),
       3'000},
      {"falling formula", formula({"mean", 0.0, 1.0, "t", "/", "kl_upper", "pulls", "/", "+"}),
       3'000},
      {"thompson", make_thompson(Arrivals::growing(0.5), {}, 100), 3'000, true},
      {"thompson", make_thompson(Arrivals::fixed(4), 0.5, 4), 20'000, true},
      {"thompson", make_thompson(Arrivals::fixed(6), {}, 6), 5'000, true},
      {"new arm",
       make_formula({"mean"}, {.arrivals = Arrivals::fixed(1), .horizon = {}},
                    {{"average", 0.1, "+"}, 2, {"mean", "pulls", "*"}}),
       3'000, true},
      {"initial pulls",
       make_formula({"mean"}, {.arrivals = Arrivals::fixed(9), .horizon = {}}, {{}, 20, {}}),
       3'000},
      {"kl-ucb", formula({"mean", "t", "log", "pulls", "/", "kl_upper"}), 3'000},
      {"successive halving", make_successive_halving(12, {50, 100, 200, 300}), 3'000},
      {"targets", make_targets(10, 200, 3, 100), 10'000},
      {"cbt", make_cbt(0.05, 100), 10'000},
      {"empirical cbt", make_empirical_cbt(false, 100), 10'000},
      {"siri", make_siri(30, 1, 1, 0.01), 10'000},
      {"bracketed halving", make_bracketed_halving(1024), 10'000},
      {"find best", make_find_best(100), 40'000, true},
      {"kl_lucb", make_kl_lucb(12, 0.3, 0.1), 3'000},
  };
}

// Its rows pay `outcomes` evenly spaced rewards. The first row always pays 0, which makes ties.
inline Reservoir made_up_table(u64 outcomes) {
  Table table{.means = {0}, .offsets = {0, 1}, .rewards = {0}, .running = {7}};
  for (u64 row = 1; row < 20; ++row) {
    u64 observations = 0;
    u64 steps = 0;
    for (u64 i = 0; i < outcomes; ++i) {
      const u64 count = 1 + (row * 7 + 3) * (i * i + 2) % 23;
      const u64 reward = grid * i / (outcomes - 1);
      observations += count;
      steps += count * reward;
      table.rewards.push_back(static_cast<u32>(reward));
      table.running.push_back(observations);
    }
    table.means.push_back(real(steps) * grid_step / real(observations));
    table.offsets.push_back(table.rewards.size());
  }
  return table_reservoir(std::move(table));
}

inline Reservoir rotting(Reservoir reservoir, const Postfix& decay, double floor) {
  reservoir.rewards.decay = std::make_shared<const Decay>(decay, floor);
  return reservoir;
}

inline std::map<std::string, Reservoir> reservoir_cases() {
  return {{"bernoulli", power_reservoir(1, 1)},
          {"bernoulli below 1", power_reservoir(3, 0.5)},
          {"beta", power_reservoir(1.5, 0.9, in_batches(Beta{4}))},
          {"clicks", made_up_table(2)},
          {"ratings", made_up_table(3)},
          {"rotting in t", rotting(power_reservoir(1, 1), {0.3, "t", "/"}, 0.1)},
          {"samples", made_up_table(30)}};
}

// Unbounded rewards and finite sets of arms, which only some policies can play.
inline std::map<std::string, Reservoir> restricted_cases() {
  const Quantiles uniform_noise = [](std::span<double> values, std::span<const double> locations) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += locations[i] - 1;
  };
  Reservoir pool = power_reservoir(1, 1, from_quantile_function<SignedTally>(uniform_noise));
  pool.supply = 70;
  Reservoir rows = made_up_table(3);
  rows.supply = 15;
  rows.order = Order::shuffled;
  return {{"gaussian", power_reservoir(1, 1, {GaussianLaw{0.5}})},
          {"gaussian list", list_reservoir({-2, -2.01, -3}, {GaussianLaw{1}})},
          {"rotting gaussian",
           rotting(power_reservoir(1, 1, {GaussianLaw{0.5}}), {0.01, "pulls", "/"}, -infinity)},
          {"custom pool", pool},
          {"shuffled rows", rows}};
}

}  // namespace manyarms
