// What the engines ask of the rewards, and what they offer in return.
#pragma once

#include <concepts>
#include <span>

#include "rewards/tapes.hpp"

namespace manyarms {

// The exact record of some pulls of one arm. Adding tallies in any grouping gives the same total.
template <class T>
concept RewardTally = requires(T tally, const T other) {
  { T::bounded } -> std::convertible_to<bool>;  // whether every reward lies in [0, 1]
  { other.pulls } -> std::convertible_to<u64>;
  { other.sum() } -> std::same_as<double>;
  { other.sum_since(other) } -> std::same_as<double>;
  { other.moments() } -> std::same_as<Moments>;
  tally += other;
};

// A law whose rewards are drawn in batches. It carries its own settings, and `in_batches` makes it
// a reservoir's law. Its tally is GridTally for rewards in [0, 1], and SignedTally for others.
template <class L>
concept RewardLaw =
    RewardTally<typename L::Tally> && requires(const L law, const Draws draws, u32 arm, u64 first,
                                               std::span<typename L::Tally::Reward> rewards) {
      // Writes the arm's rewards that follow its `first` pulls, in grid steps. It draws only from
      // the arm's streams at places above 0, and no reward may depend on which batch it is in.
      law.fill(draws, arm, first, rewards);
    };

// A condition on an arm's record. A tape reads on for as long as it holds.
template <class G, class Tally>
concept ReadingGoal = requires(G goal, const Tally tally, const Tally block, double stray) {
  // Exactly whether it holds for this record.
  { goal.holds(tally) } -> std::same_as<bool>;
  // True only if it holds after each pull of `block`, which follows `tally`. The rewards of the
  // block may come in any order in which the sum of the first j differs from j times the block's
  // mean by at most `stray`. For bounded rewards, `stray` may be infinite.
  { goal.survives(tally, block, stray) } -> std::same_as<bool>;
};

// All the rewards of one replication. An arm's j-th reward is fixed by the seed, whatever the order
// and the grouping in which rewards are read. The exception is a RottingTape whose decay uses t.
template <class T>
concept RewardTape = RewardTally<typename T::Tally> &&
                     requires(T tape, T::Tally tally, T::Piece piece, u32 arm, ReadAll goal) {
                       // Whether a long read costs as much a pull as a short one, because nothing
                       // can be skipped.
                       { T::reads_every_pull } -> std::convertible_to<bool>;
                       // Adds the arm's next rewards to `tally`, at least one, until it has the
                       // given number of pulls or the goal no longer holds.
                       tape.read(arm, tally, u64{}, goal);
                       tape.read_one(arm, tally);
                       // For reading one reward at a time. `load` gets the piece of `piece_size`
                       // rewards that holds the one after this many pulls, and `add_next` adds the
                       // next reward from it to the tally.
                       { T::piece_size } -> std::convertible_to<u64>;
                       tape.load(arm, u64{}, piece);
                       tape.add_next(arm, piece, tally);
                     };

}  // namespace manyarms
