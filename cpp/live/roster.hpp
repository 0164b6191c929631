// Stands between a live search and its player, and keeps lost and failed trials from misleading it.
//
// A trial whose worker has died looks like a slow one, so it stays pending. It is overdue once a
// few later trials have run from start to end, one after another, and the player is then told that
// it was cancelled. No clock is involved, so a search that is replayed reaches the same state.
//
// An arm whose trials fail several times in a row is set aside, and gets another trial after ever
// longer rests. A drawn arm whose trials all came to nothing is withdrawn, and waits until the
// player next wants a new arm. So the player sees the search as if those trials had never begun.
#pragma once

#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "contracts/player.hpp"

namespace manyarms {

class Roster {
 public:
  // Throws unless it is a LivePlayer.
  explicit Roster(std::unique_ptr<Player> player);

  // A known arm. `no_arm` asks for a new one or, if none is left, says that no arm is on offer.
  // `horizon` and `arms_left` are as in a Turn.
  u32 choose(u64 horizon, u64 arms_left);
  [[nodiscard]] u32 recommend() const { return player_->recommend(); }

  // Trials are numbered from 0, in the order of these two calls. The second is for results that
  // nobody asked for.
  void begin(u32 arm);
  void record(u32 arm, const Outcome& outcome);
  // For a trial that is pending, overdue or dropped.
  void finish(u32 trial, const Outcome& outcome);
  void drop(u32 trial, bool failed);

  // These three are for a new arm whose candidate turned out to be that of `arm`: for each of its
  // trials, for each of its results, and once.
  void move(u32 trial, u32 arm);
  void inherit(u32 arm, const Outcome& outcome);
  void note_repeat();

  // The arm has a candidate, and may be offered. One that the user has added never waits.
  void name(u32 arm, bool added);
  void retire(u32 arm);
  // Whether the arm has no example left to be handed.
  void set_spent(u32 arm, bool spent);
  // The number of an arm with no candidate, results or trials becomes free.
  void forget(u32 arm) { seats_[arm] = {}; }

  [[nodiscard]] u32 failures(u32 arm) const { return seats_[arm].failures; }
  [[nodiscard]] bool set_aside(u32 arm) const { return seats_[arm].set_aside(); }
  [[nodiscard]] bool offered(u32 arm) const { return state(arm).offered; }
  [[nodiscard]] bool overdue(u32 trial) const { return !tickets_[trial].counted; }

 private:
  struct Ticket {
    u32 arm;
    u32 generation;        // one more than the latest among the trials told before it began
    bool counted = false;  // whether the player takes it to be pending
    bool overdue = false;  // and not yet ended
  };

  // What the player's table does not say of an arm.
  struct Seat {
    u64 back_at = 0;         // the search's count of results that ends its rest, or 0
    u32 aside_since = 0;     // that count when it was set aside
    u32 failures = 0;        // in all
    u32 streak = 0;          // failures in a row
    u32 longest_streak = 0;  // of those that a result has ended
    u32 last_news = 0;       // the trials that had begun at its last result or failure
    bool silent = false;     // a trial has become overdue since its last result
    bool named = false;
    bool added = false;
    bool retired = false;
    bool spent = false;

    // An arm that has come back from failures before is given that much longer.
    [[nodiscard]] bool set_aside() const { return streak >= 3 + longest_streak; }
    // Such an arm gets one trial at a time.
    [[nodiscard]] bool on_probation() const { return set_aside() || silent; }
  };

  [[nodiscard]] const ArmState& state(u32 arm) const { return player_->arms()[arm]; }
  [[nodiscard]] bool known(u32 arm) const {
    return seats_[arm].named || state(arm).results.pulls > 0;
  }
  [[nodiscard]] u32 trials() const { return static_cast<u32>(tickets_.size()); }

  void enter(u32 arm);
  void count(Ticket& ticket);
  void release(Ticket& ticket);
  void credit(u32 arm, const Outcome& outcome);
  bool fail(u32 trial);
  void end_rest(u32 arm);
  void update_offer(u32 arm);

  std::unique_ptr<LivePlayer> player_;
  std::vector<Ticket> tickets_;
  std::vector<Seat> seats_;
  std::set<std::pair<u64, u32>> resting_;  // back_at, and the arm
  std::set<u32> waiting_;                  // withdrawn, until a new arm is due
  std::set<u32> unheard_;                  // likewise, after an overdue trial
  std::set<u32> untried_;                  // on offer, with no result and no counted trial
  u64 rounds_ = 0;
  u32 results_ = 0;
  u32 overdue_ = 0;
  u32 generation_ = 0;     // of the next trial
  u32 overdue_after_ = 3;  // generations, and one more for each overdue trial that was told
  u32 oldest_ = 0;         // every earlier trial has ended or is overdue
  u64 repeats_ = 0;        // new arms in a row whose candidates proved not to be new
  u64 closed_until_ = 0;   // the trial before which no new arm is asked for
};

}  // namespace manyarms
