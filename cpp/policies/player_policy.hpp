// Makes a policy from a kind of player.
#pragma once

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "contracts/policy.hpp"
#include "engines/player.hpp"

namespace manyarms {

template <class Kind, class... Settings>
class PlayerPolicy : public Policy {
 public:
  explicit PlayerPolicy(u64 expected_arms, Settings... settings)
      : arms_(expected_arms), settings_(std::move(settings)...) {}

  [[nodiscard]] std::unique_ptr<Run> start(const Setup& setup, Ledger& ledger) const override {
    return play(setup, ledger, *this);
  }
  [[nodiscard]] std::unique_ptr<Player> player(const PlayerSetup& setup) const override {
    return std::apply([&](const auto&... each) { return std::make_unique<Kind>(setup, each...); },
                      settings_);
  }
  [[nodiscard]] u64 expected_arms(u64 horizon) const override { return std::min(arms_, horizon); }

 private:
  u64 arms_;
  std::tuple<Settings...> settings_;
};

// Each run or live search has a new `Kind(setup, settings...)`. Memory is planned for
// `expected_arms`.
template <class Kind, class... Settings>
std::unique_ptr<Policy> player_policy(u64 expected_arms, Settings... settings) {
  return std::make_unique<PlayerPolicy<Kind, Settings...>>(expected_arms, std::move(settings)...);
}

}  // namespace manyarms
