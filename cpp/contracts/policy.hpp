// A policy with its settings. It starts runs, and holds no state of any of them.
#pragma once

#include <memory>

#include "contracts/chooser.hpp"
#include "contracts/player.hpp"
#include "contracts/run.hpp"

namespace manyarms {

// When a replication is played in lockstep.
enum class InLockstep : u8 {
  no,
  if_quicker,  // the policy makes the same pulls either way
  yes,         // until it is asked again, at the next power of two from `first_stage` on
};

inline constexpr u64 first_stage = 1024;

class Policy {
 public:
  virtual ~Policy() = default;

  // Plays one replication by itself. The ledger has no rounds, or only rounds that the policy's
  // chooser or another such run has played.
  [[nodiscard]] virtual std::unique_ptr<Run> start(const Setup& setup, Ledger& ledger) const = 0;

  [[nodiscard]] virtual bool has_chooser() const { return false; }
  [[nodiscard]] virtual InLockstep in_lockstep(const Ledger& /*ledger*/) const {
    return InLockstep::no;
  }
  [[nodiscard]] virtual std::unique_ptr<Chooser> chooser(const Lanes& /*lanes*/) const {
    return nullptr;
  }

  // How many arms are in play before the first round. Any other enters with its first pull.
  [[nodiscard]] virtual u64 arms_at_start() const { return 0; }

  // For a policy that recommends from the records alone, on any engine. Otherwise `no_arm`.
  [[nodiscard]] virtual u32 recommend(const Ledger& /*ledger*/) const { return no_arm; }

  // How many arms to plan memory for. A policy whose arms depend on luck gives a typical number.
  [[nodiscard]] virtual u64 expected_arms(u64 horizon) const = 0;

  // The policy as a player, which is how it runs live.
  [[nodiscard]] virtual std::unique_ptr<Player> player(const PlayerSetup& setup) const = 0;
};

}  // namespace manyarms
