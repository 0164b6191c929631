// The tape of arms whose means fall as they are pulled.
//
// It starts from the rewards that the arm would pay if it stayed fresh. A Gaussian reward is
// lowered by the fall of the mean. A reward of 1 is kept with the chance mean / fresh mean.
//
// An arm's tally carries its wear, so an engine that takes pulls back takes their decay back too.
// A decay in t is right only if the pulls are read in the order of their rounds.
#pragma once

#include <algorithm>
#include <array>
#include <variant>

#include "rewards/bernoulli.hpp"
#include "rewards/counted_tape.hpp"
#include "rewards/decay.hpp"
#include "rewards/gaussian.hpp"

namespace manyarms {

// Both are summed pull by pull, so they do not depend on how the pulls were grouped.
struct Wear {
  double lost = 0;    // the decay so far, whatever the floor
  double missed = 0;  // over the arm's pulls, how far its mean had fallen before each
};

// Rewards of 0 and 1 use it too, which saves a copy of every engine and gives the same moments.
// Adding a tally leaves the wear as it is.
struct RottingTally : SignedTally {
  RottingTally() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a piece of rewards stands for a tally
  RottingTally(const SignedTally& rewards) : SignedTally(rewards) {}

  Wear wear;
};

class RottingTape {
 public:
  using Tally = RottingTally;
  // For Gaussian rewards, the fresh ones in grid steps. Otherwise, for each pull, the fall of the
  // mean from which on it pays 0.
  using Piece = std::array<double, leaf_size>;
  static constexpr u64 piece_size = leaf_size;
  static constexpr bool reads_every_pull = true;

  RottingTape(const Draws& draws, u64 arms, const RunMonitor& monitor);

  // Adds the arm's next rewards to `tally` until it has `stop` pulls or `goal` no longer holds.
  template <class Goal>
  MANYARMS_INLINE void read(u32 arm, Tally& tally, u64 stop, Goal& goal) {
    if (stop == tally.pulls + 1) return read_one(arm, tally);
    BatchReader reader;
    bool holds = true;
    for (u64 reach = batch_size; holds && tally.pulls < stop; reach = leaf_size) {
      monitor_->check();
      const u64 before = tally.pulls;
      const u64 size = std::min({reach, stop - before, leaf_size - before % leaf_size});
      holds = reader.scan(look_ahead(arm, tally, size), tally, goal);
      tally.wear = wear_ahead_[tally.pulls - before - 1];
      rounds += tally.pulls - before;
    }
  }

  void read_one(u32 arm, Tally& tally);
  void load(u32 arm, u64 pulls, Piece& piece);
  void add_next(u32 arm, const Piece& piece, Tally& tally);

  // The mean of the arm's next pull.
  [[nodiscard]] double mean(u32 arm, const Tally& tally) const;

  // The pulls read so far, of all arms. Whoever takes rounds back must set it.
  u64 rounds = 0;

 private:
  const Piece& piece_of(u32 arm, u64 pulls);
  [[nodiscard]] i64 reward(double noise, double fall) const;

  // What the arm would pay in the next `size` rounds, which lie within one piece. It stops short
  // of a pull with a bad decay, and throws only if that is the first, which is sure to be made.
  std::span<const i64> look_ahead(u32 arm, const Tally& tally, u64 size);

  const Draws* draws_;
  const RunMonitor* monitor_;
  const Decay* decay_;
  Interpreter losses_;
  std::variant<CountedTape<Bernoulli>, CountedTape<Gaussian>> fresh_;
  Memo<Piece> pieces_;
  std::array<i64, leaf_size> rewards_ahead_{};
  std::array<Wear, leaf_size> wear_ahead_{};  // after each of those
};

}  // namespace manyarms
