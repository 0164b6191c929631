// Stands between a live search and its player, and keeps lost and failed trials from misleading it.
//
// A trial whose worker has died looks like a slow one, so it stays pending. But once later trials
// have overtaken it by far, it is overdue, and the player is told that it was cancelled. No clock
// is involved, so a search that is replayed reaches the same state. Time is counted in generations:
// a trial is one generation younger than the youngest that had been told when it began. Where
// trials keep being lost, some are always waiting to become overdue. The player then hears of no
// more pending trials than the search's live workers can account for.
//
// An arm that fails several times in a row is set aside, and gets another trial after ever longer
// rests. A drawn arm whose trials all came to nothing is withdrawn, and waits until the player next
// wants a new arm. So the player sees the search as if those trials had never begun.
#pragma once

#include <memory>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "contracts/player.hpp"

namespace manyarms {

class Roster {
 public:
  // It refuses a player that is not a LivePlayer.
  explicit Roster(std::unique_ptr<Player> player);

  // A known arm. `no_arm` asks for a new one or, if none is left, says that no arm is on offer.
  // `horizon` and `arms_left` are as in a Turn.
  u32 choose(u64 horizon, u64 arms_left);
  [[nodiscard]] u32 recommend() const { return player_->recommend(); }

  // Trials are numbered from 0, in the order of these two calls. A number that is skipped is for
  // results that nobody asked for.
  void begin(u32 arm);
  void skip();
  // For a trial that is pending, overdue or dropped.
  void finish(u32 trial, u32 arm, const Outcome& outcome);
  void drop(u32 trial, bool failed);

  // These three are for a new arm whose candidate turned out to be that of `arm`: for each of its
  // trials, for each of its results, and once.
  void move(u32 trial, u32 arm);
  void inherit(u32 arm, const Outcome& outcome);
  void note_repeat();

  // The arm has a candidate, and may be offered. One that the user has added never waits.
  void name(u32 arm, bool added);
  void retire(u32 arm);
  // The number of an arm with no candidate, results or trials becomes free.
  void forget(u32 arm);

  [[nodiscard]] u32 failures(u32 arm) const { return seats_[arm].failures; }
  [[nodiscard]] bool set_aside(u32 arm) const { return seats_[arm].set_aside(); }

 private:
  struct Ticket {
    u32 arm = no_arm;
    u32 born = 0;            // its generation
    u32 results_before = 0;  // the search's, when it began
    bool counted = false;    // whether the player knows of it
    u64 deadline = 0;        // the generation in which it is overdue, or 0 once it is or has ended
  };

  struct Seat {
    u64 delay = 0;          // the generations that its last trial took to end or become overdue
    u64 failing_since = 0;  // this and the next are counts of results
    u64 back_at = 0;        // or 0 if it is not resting
    u32 failures = 0;       // in all
    u32 streak = 0;         // failures in a row
    u32 longest = 0;        // the longest streak that a result has ended
    u32 failed_before = 0;  // trials with lower numbers ran beside the streak's last failure
    u32 last_result = 0;    // the search's count of results after this arm's last
    u32 overdue = 0;        // trials that have become so since then
    bool named = false;
    bool added = false;
    bool retired = false;
    bool waiting = false;

    [[nodiscard]] bool has_results() const { return last_result > 0; }
    // An arm that has come back from failures before is given that much longer.
    [[nodiscard]] bool set_aside() const { return streak >= 3 + longest; }
    // Such an arm gets one trial at a time.
    [[nodiscard]] bool on_probation() const { return set_aside() || (streak > 0 && overdue > 0); }
  };

  Seat& seat(u32 arm);
  [[nodiscard]] const ArmState& state(u32 arm) const { return player_->arms()[arm]; }
  void enter(u32 arm);
  void count(u32 trial);
  bool uncount(u32 trial);
  void credit(u32 arm, const Outcome& outcome);
  void unwatch(u32 trial);
  void release(u32 trial);
  void shed();
  void fail(u32 trial);
  void wake(u32 arm);
  void age(const Ticket& ticket, bool overdue);
  void give_up(u32 trial);
  void settle(u32 arm);

  std::unique_ptr<LivePlayer> player_;
  std::vector<Ticket> tickets_;
  std::vector<Seat> seats_;
  std::set<std::pair<u64, u32>> deadlines_;      // with their trials
  std::set<std::tuple<u64, u32, u32>> resting_;  // back_at, failed_before and the arm
  std::set<u32> waiting_;
  std::set<u32> untried_;
  u64 rounds_ = 0;
  u32 results_ = 0;
  u32 generation_ = 0;
  u32 counted_ = 0;
  u32 oldest_counted_ = 0;  // no trial before this one is counted
  u32 burst_ = 0;           // trials begun since the last result
  // Moving averages over the told trials.
  double usual_delay_ = 0;    // in generations
  double usual_overlap_ = 0;  // the results that came while one ran: the other live workers
  double usual_losses_ = 0;   // the trials of its arm that had become overdue
  u64 repeats_ = 0;           // new arms in a row whose candidates proved not to be new
  u64 closed_until_ = 0;      // the trial before which no new arm is asked for
};

}  // namespace manyarms
