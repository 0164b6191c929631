// Every policy of the core, and a reservoir for every kind of reward.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "policies/policy.hpp"

namespace manyarms {

struct PolicyCase {
  std::string name;
  std::map<std::string, std::vector<double>> settings;
  u64 horizon;  // long enough, for an index policy, that the sweep skips blocks
  bool index = false;

  [[nodiscard]] std::unique_ptr<Policy> make() const {
    return make_policy(name, Settings(settings));
  }
};

inline std::vector<PolicyCase> policy_cases() {
  return {
      {"ucbv", {{"growth", {0.5}}, {"held", {1}}}, 100'000, true},
      {"ucbv", {{"arms", {5}}, {"values", {0.5, 1, 2}}}, 100'000, true},
      {"ucbv", {{"growth", {2.0 / 3}}}, 5'000, true},
      {"ucbv", {{"growth", {0.3183}}, {"log", {1}}}, 5'000, true},
      {"imoss", {{"growth", {0.5}}, {"held", {1}}}, 30'000, true},
      {"imoss", {{"growth", {0.5}}, {"held", {0}}}, 5'000, true},
      {"klair", {}, 20'000, true},
      {"klair", {{"growth", {0.5}}, {"held", {1}}}, 10'000, true},
      {"greedy", {{"arms", {40}}}, 30'000, true},
      {"targets", {{"first", {10}}, {"second", {200}}, {"failures", {3}}, {"arms", {100}}}, 10'000},
      {"cbt", {{"target", {0.05}}, {"arms", {100}}}, 10'000},
      {"cbt", {{"arms", {100}}}, 10'000},
      {"siri", {{"arms", {30}}, {"confidence", {1}}, {"beta", {1}}, {"risk", {0.01}}}, 10'000},
      {"halving", {{"arms", {1024}}}, 10'000},
      {"kl_lucb", {{"arms", {12}}, {"tolerance", {0.3}}, {"risk", {0.1}}}, 3'000},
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

inline std::map<std::string, Reservoir> reservoir_cases() {
  Reservoir beta = power_reservoir(1.5, 0.9);
  beta.rewards = Rewards::beta;
  beta.concentration = 4;
  return {{"bernoulli", power_reservoir(1, 1)},
          {"bernoulli below 1", power_reservoir(3, 0.5)},
          {"beta", beta},
          {"clicks", made_up_table(2)},
          {"ratings", made_up_table(3)},
          {"samples", made_up_table(30)}};
}

}  // namespace manyarms
