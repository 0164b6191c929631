// The engine for any schedule. It makes the definition's pulls in their order.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "engines/above_level.hpp"
#include "engines/ledger.hpp"
#include "engines/tournament.hpp"

namespace manyarms {

template <ArmIndex Index, RewardTape Tape>
class Step : public Solo<Tape> {
  using Base = Solo<Tape>;

 public:
  Step(const Setup& setup, Ledger& ledger, std::unique_ptr<Schedule<Index>> schedule)
      : Base(setup, ledger),
        schedule_(std::move(schedule)),
        held_(schedule_->trend() == Trend::held),
        tournament_(Records{this}, held_, *setup.monitor) {
    restart_tournament();
  }

  void advance(u64 target) override {
    if (players_.size() < arms()) {  // another engine has played the rounds so far
      players_.resize(arms());
      std::iota(players_.begin(), players_.end(), 0);
      restart_tournament();
    }
    while (done_ < target) {
      open_span_if_due();
      play(std::min(target, span_end_), never);
    }
  }

 protected:
  using Base::arms, Base::done_, Base::take_turn, Base::monitor_, Base::tallies_;

  void open_span_if_due() {
    if (done_ < span_end_) return;
    while (span_end_ <= done_) span_end_ = schedule_->open(span_end_ + 1, this->records());
    plan_entry();
  }

  u32 enter() {
    const u32 arm = this->ledger_.enter();
    plan_entry();
    return arm;
  }

  [[nodiscard]] Index index_in(u64 round) const { return schedule_->index(round, arms()); }

  // Leaves out of `play` every arm that is not in `players_`, which must be in rising order.
  void restart_tournament() {
    players_.reserve(tallies_.capacity());
    tournament_.reserve(tallies_.capacity());
    tournament_.restart(players_.size());
    leader_ = no_arm;
  }

  void free_tournament() {
    tournament_ = {Records{this}, held_, *monitor_};
    players_ = std::vector<u32>();
  }

  // Plays until round `last` of the open span, or for this many turns. In a turn, an arm enters or
  // the preferred one is pulled for as long as it is sure to stay so. Returns the turns played.
  u64 play(u64 last, u64 turns) {
    u64 played = 0;
    for (; played < turns && done_ < last; ++played) {
      if (done_ + 1 >= next_entry_) {
        players_.push_back(enter());
        take_turn(players_.back(), 1, ReadAll{});
        tournament_.add();
      } else {
        lead(std::min(last, next_entry_ - 1));
      }
      monitor_->reach(done_);
    }
    return played;
  }

  std::unique_ptr<Schedule<Index>> schedule_;
  bool held_;
  u64 span_end_ = 0;
  u64 next_entry_ = 1;
  std::vector<u32> players_;  // the arm at each place in the tournament

 private:
  struct Records {
    const Step* run;
    Moments operator()(u32 place) const { return run->tallies_[run->players_[place]].moments(); }
  };

  void plan_entry() {
    next_entry_ = arms() < this->ledger_.draws.supply() ? schedule_->entry(arms()) : never;
  }

  void lead(u64 last) {
    const Index index = index_in(done_ + 1);
    const u32 leader = tournament_.winner(index);
    if (last == done_ + 1 || (brief_ && leader != leader_)) {
      take_turn(players_[leader], 1, ReadAll{});
    } else {
      brief_ = run_ahead(leader, index, last) == 1;
    }
    tournament_.update(leader_ = leader);
  }

  // The leader goes on while the least that its index can be in a window of rounds exceeds the most
  // that any rival's can be. The window doubles after a success, and shrinks after a failure.
  u64 run_ahead(u32 leader, Index index, u64 last) {
    const u32 arm = players_[leader];
    const u64 start = done_;
    while (done_ < last) {
      const u64 end = held_ ? last : std::min(last, done_ + window_);
      const Index later = held_ ? index : index_in(end);
      const double level = tournament_.rival(leader, later).level_for(leader);
      auto goal = goal_above(least_between(index, later), level);
      if (done_ > start && !goal.holds(tallies_[arm])) {
        window_ = window_ / 2 + 1;
        break;
      }
      const u64 made = take_turn(arm, end - done_, goal);
      monitor_->reach(done_);
      if (done_ < end) {
        window_ = window_ / 2 + made;
        break;
      }
      window_ = std::max(window_, 2 * made);
      index = index_in(done_ + 1);
    }
    return done_ - start;
  }

  Tournament<Index, Records> tournament_;
  u64 window_ = 2;
  u32 leader_ = no_arm;
  bool brief_ = false;  // whether the last try at running ahead came to one pull
};

}  // namespace manyarms
