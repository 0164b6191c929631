// One replication in progress, whatever the policy, engine and tape.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "rewards/reservoir.hpp"
#include "rewards/tally.hpp"
#include "run_monitor.hpp"

namespace manyarms {

inline constexpr u32 no_arm = ~u32{0};

// A round that no run reaches.
inline constexpr u64 never = u64{1} << 62;

// The engine to use wherever it can serve the policy. No choice changes a result.
enum class Engine : u8 { quickest, lockstep, sweep, step };

// What all the replications of a job share.
struct Setup {
  const Reservoir* reservoir;
  Key key;
  u64 horizon;
  u64 expected_arms;
  u64 arm_limit;
  Engine engine;
  unsigned spare_threads;  // that each replication may use beside its own
  RunMonitor* monitor;
};

// In scaled rewards.
struct Standing {
  double regret;
  double simple_regret;
  u32 arms_tried;
};

struct ArmSummary {
  u64 pulls;
  double mean;  // that of its next pull
  double observed_mean;
};

// Every round of a traced replication, in the caller's memory.
struct Rounds {
  std::span<i64> arms;
  std::span<double> rewards;
  std::span<double> means{};  // of the pulled arm, before any decay; may be empty
};

// The whole state of a replication: its arms and their pulls. Engines take turns on it.
class Ledger {
 public:
  Ledger(const Setup& setup, u64 replication)
      : draws(*setup.reservoir, setup.key, replication, setup.arm_limit) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  virtual ~Ledger() = default;

  [[nodiscard]] virtual u32 arms() const = 0;
  // Brings in the next arm, with no pulls.
  virtual u32 enter() = 0;

  [[nodiscard]] virtual Moments moments(u32 arm, bool with_spread) const = 0;
  [[nodiscard]] virtual ArmSummary record(u32 arm) const = 0;
  // `no_arm` stands for the best mean among the arms within one pull of the most.
  [[nodiscard]] virtual Standing standing(u32 recommended) const = 0;

  // How many of its initial pulls the latest arm lacks, once it has had its first.
  [[nodiscard]] u64 pulls_owed(u64 initial_pulls) const {
    if (initial_pulls == 1 || arms() == 0) return 0;
    return initial_pulls - std::min(record(arms() - 1).pulls, initial_pulls);
  }

  // `rewind` takes back every round since `mark`.
  virtual void mark() = 0;
  virtual void rewind() = 0;

  // Fills in what these arms pay, if they are pulled in this order from the first round.
  virtual void replay(const Rounds& rounds) = 0;

  Draws draws;
  u64 done = 0;  // rounds played
  // If it is set, an engine that pulls in the definition's order writes each round's arm here.
  i64* trace = nullptr;
};

// An engine at work on a ledger, or in lockstep on several.
class Run {
 public:
  Run() = default;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() = default;

  // Plays on until `round` rounds are done.
  virtual void advance(u64 round) = 0;

  // `no_arm` leaves it to the policy or the ledger.
  [[nodiscard]] virtual u32 recommend() const { return no_arm; }

  // The round in which the policy declared its answer, or 0.
  [[nodiscard]] virtual u64 stopped() const { return 0; }
};

}  // namespace manyarms
