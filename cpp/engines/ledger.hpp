// The ledger for each kind of tape, and what the engines of one replication do with it.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "contracts/rewards.hpp"
#include "contracts/run.hpp"
#include "contracts/schedule.hpp"
#include "engines/contender.hpp"
#include "rewards/pieces.hpp"

namespace manyarms {

std::unique_ptr<Ledger> open_ledger(const Setup& setup, u64 replication);

template <class Tally>
MANYARMS_INLINE Moments moments_of(const Tally& tally, bool with_spread) {
  return with_spread ? tally.moments() : Moments{real(tally.pulls), tally.sum(), 0};
}

template <RewardTape Tape>
class TapeLedger final : public Ledger {
 public:
  using Tally = Tape::Tally;

  TapeLedger(const Setup& setup, u64 replication)
      : Ledger(setup, replication),
        tape(draws, setup.expected_arms, *setup.monitor),
        monitor_(setup.monitor) {
    draws.reserve(setup.expected_arms);
    tallies.reserve(setup.expected_arms);
  }

  [[nodiscard]] u32 arms() const override { return static_cast<u32>(tallies.size()); }

  u32 enter() override {
    draws.open(arms());
    tallies.emplace_back();
    return arms() - 1;
  }

  [[nodiscard]] Moments moments(u32 arm, bool with_spread) const override {
    return moments_of(tallies[arm], with_spread);
  }

  [[nodiscard]] ArmSummary record(u32 arm) const override {
    const Tally& tally = tallies[arm];
    return {tally.pulls, mean(arm, tally), tally.sum() / real(tally.pulls)};
  }

  // Summed afresh and in arm order, so that it does not depend on the engine or the checkpoints.
  [[nodiscard]] Standing standing(u32 recommended) const override {
    const double best = draws.best_mean();
    double regret = 0;
    u32 tried = 0;
    u64 most = 0;
    for (u32 arm = 0; arm < arms(); ++arm) {
      const u64 pulls = tallies[arm].pulls;
      regret += real(pulls) * (best - draws.mean(arm));
      if constexpr (rots) regret += tallies[arm].wear.missed;
      tried += pulls > 0 ? 1 : 0;
      most = std::max(most, pulls);
    }
    if (recommended == no_arm) recommended = best_of_most_pulled(most);
    return {regret, best - mean(recommended, tallies[recommended]), tried};
  }

  void mark() override {
    marked_ = tallies;
    marked_round_ = done;
  }
  void rewind() override {
    tallies = marked_;
    done = marked_round_;
    if constexpr (rots) tape.rounds = done;
  }

  void replay(const Rounds& rounds) override {
    if constexpr (rots) tape.rounds = 0;
    std::vector<Tally> reached(arms());
    Pieces<Tape> pieces(arms());
    for (std::size_t round = 0; round < rounds.arms.size(); ++round) {
      monitor_->check();
      const auto arm = static_cast<u32>(rounds.arms[round]);
      const Tally before = reached[arm];
      pieces.pull(arm, tape, arm, reached[arm]);
      rounds.rewards[round] = reached[arm].sum_since(before);
      if (!rounds.means.empty()) rounds.means[round] = mean(arm, before);
    }
  }

  Tape tape;
  std::vector<Tally> tallies;

 private:
  static constexpr bool rots = std::is_same_v<Tape, RottingTape>;

  [[nodiscard]] double mean(u32 arm, const Tally& tally) const {
    if constexpr (rots) return tape.mean(arm, tally);
    return draws.mean(arm);
  }

  [[nodiscard]] u32 best_of_most_pulled(u64 most) const {
    const u64 least = std::max<u64>(most, 2) - 1;
    Contender best{lowest_level, no_arm};
    for (u32 arm = 0; arm < arms(); ++arm) {
      const Tally& tally = tallies[arm];
      if (tally.pulls >= least) best = std::max(best, {tally.sum() / real(tally.pulls), arm});
    }
    return best.arm;
  }

  const RunMonitor* monitor_;
  std::vector<Tally> marked_;
  u64 marked_round_ = 0;
};

// The base of the engines that play one replication.
template <RewardTape Tape>
class Solo : public Run {
 protected:
  using Tally = Tape::Tally;

  Solo(const Setup& setup, Ledger& ledger)
      : ledger_(dynamic_cast<TapeLedger<Tape>&>(ledger)),
        monitor_(setup.monitor),
        tallies_(ledger_.tallies),
        done_(ledger.done) {}

  [[nodiscard]] u32 arms() const { return static_cast<u32>(tallies_.size()); }

  [[nodiscard]] ArmRecords records() const {
    return {arms(), [this](u32 arm) { return tallies_[arm].moments(); }};
  }

  // Pulls the arm once, and on while `goal` holds, `most` times at most. Returns the pulls made.
  template <ReadingGoal<Tally> Goal>
  u64 pull(Tape& tape, u32 arm, u64 most, const Goal& goal) {
    monitor_->check();
    return dispatch([&] {
      Tally tally = tallies_[arm];
      Goal local = goal;
      const u64 before = tally.pulls;
      tape.read(arm, tally, before + most, local);
      tallies_[arm] = tally;
      return tally.pulls - before;
    });
  }

  // The same for the pulls of the next rounds, which are then done.
  u64 take_turn(u32 arm, u64 most, const auto& goal) {
    const u64 made = pull(ledger_.tape, arm, most, goal);
    if (ledger_.trace != nullptr) std::fill_n(ledger_.trace + done_, made, arm);
    done_ += made;
    return made;
  }

  TapeLedger<Tape>& ledger_;
  RunMonitor* monitor_;
  std::vector<Tally>& tallies_;
  u64& done_;
};

}  // namespace manyarms
