// A Player made from settings is a policy.
#pragma once

#include <memory>
#include <utility>

#include "engines/player.hpp"
#include "policies/policy.hpp"

namespace manyarms {

// `Kind` is built from the settings and the setup. The setting "arms" is the number to plan for.
template <class Kind>
class PlayerPolicy final : public Policy {
 public:
  explicit PlayerPolicy(Settings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] std::unique_ptr<Run> start(const Setup& setup) const override {
    return play(setup, std::make_unique<Kind>(settings_, setup));
  }
  [[nodiscard]] u64 expected_arms(u64 horizon) const override {
    return std::min(settings_.count("arms"), horizon);
  }

 private:
  Settings settings_;
};

template <class Kind>
std::unique_ptr<Policy> player_policy(const Settings& settings) {
  return std::make_unique<PlayerPolicy<Kind>>(settings);
}

}  // namespace manyarms
