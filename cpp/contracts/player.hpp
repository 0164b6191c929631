// A policy that chooses each move itself, in a simulation or in a live search.
#pragma once

#include "contracts/run.hpp"

namespace manyarms {

// For a player whose calls are all short, and which nobody cancels.
inline const RunMonitor idle_monitor;

// What a player is given as it starts.
struct PlayerSetup {
  Key key{};
  u64 replication = 0;
  u64 horizon = never;  // `never` in a live search, whose budget may change: see Turn
  bool bounded = true;  // whether every reward lies in [0, 1]
  const RunMonitor* monitor = &idle_monitor;

  // The player's own random words, which no tape uses. The same place gives the same words. A
  // player that runs live takes the place from the changes that it has seen, such as the number of
  // trials begun, so that it chooses alike after it is restored.
  [[nodiscard]] Stream stream(u64 place) const { return {key, replication, policy_streams, place}; }
};

// What is known as a move is chosen.
struct Turn {
  u64 round;              // one more than the pulls that are finished or pending
  u64 horizon = never;    // the last round of the budget, or `never` if it is not known
  u64 arms_left = never;  // how many more arms can enter, or `never` if no limit is known
  // The next round after which a simulation is looked at. A player may group and reorder the pulls
  // that lead up to it, provided that it then stands where its definition would.
  u64 checkpoint = 0;

  [[nodiscard]] bool may_enter() const { return arms_left > 0; }
};

// Ends a move early, with the pull after which the sum of `level` - reward over the move exceeds
// `deficit`. For bounded rewards the level must lie in [0, 1]. The tape can then skip, so a player
// that only needs to wake when an arm has done badly enough need not look at each pull.
struct Patience {
  double level = 1;
  double deficit = infinity;
};

struct Move {
  u32 arm = no_arm;  // `no_arm` asks for a new one
  u64 pulls = 1;     // may reach past the horizon; a live search makes only the first
  Patience patience{};
};

// The results of one or more pulls of an arm. Higher is better. Bounded rewards are scaled to
// [0, 1], and others may be any finite numbers.
struct Outcome {
  u64 pulls;
  double gain;     // their sum
  Moments record;  // of all the arm's results, these included
};

// A simulation repeats choose, begin and finish, and every arm stays on offer.
//
// In a live search many trials may be pending, and they end in any order. A lost trial is
// cancelled. A result that comes late, or that nobody asked for, begins and finishes at once. A
// stored search is restored by repeating every call but `choose` and `recommend`, so in a player
// that runs live those two must not affect any later answer.
//
// The caller numbers the arms from 0, and checks that each change makes sense.
class Player {
 public:
  virtual ~Player() = default;

  // An arm that is on offer, or a new one if one may enter. An untried arm on offer comes first.
  // If none may enter, `no_arm` means that no arm is on offer.
  virtual Move choose(const Turn& turn) = 0;

  // Brings into play the next number, or one that was withdrawn. It is not yet on offer.
  virtual void enter(u32 /*arm*/) {}
  // Takes out of play an arm that has no results and no pending trials.
  virtual void withdraw(u32 /*arm*/) {}
  // Whether `choose` may name the arm. One that is set aside can still get results.
  virtual void offer(u32 /*arm*/, bool /*offered*/) {}

  // These pulls of an arm in play are now pending. The cost must not grow with their number.
  virtual void begin(u32 /*arm*/, u64 /*pulls*/) {}
  // Pending pulls have their results. A move that runs out of patience finishes with fewer pulls
  // than it began with, and one that the horizon cuts short never finishes.
  virtual void finish(u32 arm, const Outcome& outcome) = 0;
  // One pending pull is taken back.
  virtual void cancel(u32 /*arm*/) {}

  // Called now and then during a long move, with the rounds played.
  virtual void reach(u64 /*round*/) {}

  // `no_arm` leaves it to the caller: the most-pulled arm in a simulation.
  [[nodiscard]] virtual u32 recommend() const { return no_arm; }

  // The round after which it declared its answer, or 0.
  [[nodiscard]] virtual u64 stopped() const { return 0; }
};

}  // namespace manyarms
