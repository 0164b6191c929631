// The tape of the laws that must draw every reward. It calls the law once for each batch.
#pragma once

#include <algorithm>
#include <memory>

#include "rewards/batch.hpp"
#include "rewards/reservoir.hpp"
#include "run_monitor.hpp"

namespace manyarms {

template <class AnyTally>
class DrawnTape {
 public:
  using Tally = AnyTally;
  using Piece = Tally::Reward;
  static constexpr u64 piece_size = 1;  // the source keeps its own batches
  static constexpr bool reads_every_pull = true;

  DrawnTape(const Draws& draws, u64 arms, const RunMonitor& monitor)
      : source_(draws.law<DrawnLaw<Tally>>().start(draws, arms)), monitor_(&monitor) {}

  // Adds the arm's next rewards to `tally` until it has `stop` pulls or `goal` no longer holds.
  template <class Goal>
  MANYARMS_INLINE void read(u32 arm, Tally& tally, u64 stop, Goal& goal) {
    BatchReader reader;
    for (bool holds = true; holds && tally.pulls < stop;) {
      monitor_->check();
      const auto rewards = source_->after(arm, tally.pulls);
      const u64 size = std::min<u64>(rewards.size(), stop - tally.pulls);
      holds = reader.scan(rewards.first(size), tally, goal);
    }
  }

  // The same for one pull.
  void read_one(u32 arm, Tally& tally) { tally.add(source_->after(arm, tally.pulls)[0]); }

  void load(u32 arm, u64 pulls, Piece& reward) { reward = source_->after(arm, pulls)[0]; }
  static void add_next(u32 /*arm*/, Piece reward, Tally& tally) { tally.add(reward); }

 private:
  std::unique_ptr<typename DrawnLaw<Tally>::Source> source_;
  const RunMonitor* monitor_;
};

}  // namespace manyarms
