// A policy that chooses each move itself, in a simulation or in a live search.
#pragma once

#include <vector>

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

// A simulation repeats choose, begin and finish, and every arm stays on offer. The caller numbers
// the arms from 0, and checks that each change makes sense.
class Player {
 public:
  virtual ~Player() = default;

  // An arm that is on offer, or a new one if one may enter. If none may enter, `no_arm` means that
  // no arm is on offer.
  virtual Move choose(const Turn& turn) = 0;

  // Brings into play the next number, or one that was withdrawn. It is not yet on offer.
  virtual void enter(u32 /*arm*/) {}
  // Whether `choose` may name the arm. One that is not on offer can still get results.
  virtual void offer(u32 /*arm*/, bool /*offered*/) {}

  // A move of an arm in play is now pending. The cost must not grow with its pulls.
  virtual void begin(u32 /*arm*/, u64 /*pulls*/) {}
  // A pending move has its results. One that runs out of patience finishes with fewer pulls than it
  // began with, and one that the horizon cuts short never finishes.
  virtual void finish(u32 arm, const Outcome& outcome) = 0;

  // Called now and then during a long move, with the rounds played.
  virtual void reach(u64 /*round*/) {}

  // `no_arm` leaves it to the caller.
  [[nodiscard]] virtual u32 recommend() const { return no_arm; }

  // The round after which it declared its answer, or 0.
  [[nodiscard]] virtual u64 stopped() const { return 0; }
};

// A row of a LivePlayer's table.
struct ArmState {
  Moments results;
  u32 pending = 0;  // moves that have begun and not ended
  bool in_play = false;
  bool offered = false;
  bool retired = false;  // as opposed to being off offer for a while

  [[nodiscard]] double trials() const { return results.pulls + pending; }
  [[nodiscard]] bool tried() const { return trials() > 0; }
};

// A player that can also run a live search. It keeps the table of arms, which the search reads too,
// so every override of a change must call the one here.
//
// In a live search many trials may be pending, each as a move of one pull, and they end in any
// order. A lost trial is cancelled. A result that comes late, or that nobody asked for, begins and
// finishes at once. The search itself gives an untried arm on offer its trial, and does not ask.
//
// A stored search is restored by repeating every call but `choose` and `recommend`. So those two
// must not affect any later answer, even if they throw.
class LivePlayer : public Player {
 public:
  void enter(u32 arm) override {
    if (arm == arms_.size()) arms_.emplace_back();
    arms_[arm].in_play = true;
    ++in_play_;
  }
  // Takes out of play an untried arm that is not on offer.
  virtual void withdraw(u32 arm) {
    arms_[arm].in_play = false;
    --in_play_;
  }
  void offer(u32 arm, bool offered) override { arms_[arm].offered = offered; }

  void set_retired(u32 arm, bool retired) { arms_[arm].retired = retired; }

  void begin(u32 arm, u64 /*pulls*/) override { ++arms_[arm].pending; }
  void finish(u32 arm, const Outcome& outcome) override {
    --arms_[arm].pending;
    arms_[arm].results = outcome.record;
  }
  // A pending trial is taken back.
  virtual void cancel(u32 arm) { --arms_[arm].pending; }

  // Every arm that has ever entered.
  [[nodiscard]] const std::vector<ArmState>& arms() const { return arms_; }
  [[nodiscard]] u32 arms_in_play() const { return in_play_; }

 protected:
  void reserve(u64 arms) { arms_.reserve(arms); }

 private:
  std::vector<ArmState> arms_;
  u32 in_play_ = 0;
};

}  // namespace manyarms
