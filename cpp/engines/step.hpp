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
        initial_pulls_(schedule_->initial_pulls()),
        new_arm_(schedule_->new_arm()),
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
      if (const u64 owed = this->ledger_.pulls_owed(initial_pulls_); owed > 0) {
        counted_turn(arms() - 1, std::min(owed, last - done_), ReadAll{});
        tournament_.update(arms() - 1);
      } else if (done_ + 1 >= next_entry_ || new_arm_wins()) {
        players_.push_back(enter());
        counted_turn(players_.back(), 1, ReadAll{});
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
  u64 initial_pulls_;
  u64 span_end_ = 0;
  u64 next_entry_ = 1;
  std::vector<u32> players_;  // the arm at each place in the tournament

 private:
  struct Records {
    const Step* run;
    Moments operator()(u32 place) const { return run->tallies_[run->players_[place]].moments(); }
  };

  void plan_entry() {
    const bool any_left = arms() < this->ledger_.draws.supply();
    next_entry_ = any_left ? schedule_->entry(arms()) : never;
    if (!any_left) new_arm_ = nullptr;
  }

  u64 counted_turn(u32 arm, u64 most, const auto& goal) {
    if (new_arm_ != nullptr) before_turns_ += tallies_[arm];
    const u64 made = take_turn(arm, most, goal);
    if (new_arm_ != nullptr) after_turns_ += tallies_[arm];
    return made;
  }

  [[nodiscard]] Moments all_rewards() const {
    return {real(done_), after_turns_.sum_since(before_turns_)};
  }

  bool new_arm_wins() {
    if (new_arm_ == nullptr) return false;
    const Index index = index_in(done_ + 1);
    const double best = tournament_.value(tournament_.winner(index));
    return new_arm_->value(done_ + 1, arms(), all_rewards()) > best;
  }

  void lead(u64 last) {
    const Index index = index_in(done_ + 1);
    const u32 leader = tournament_.winner(index);
    if (last == done_ + 1 || (brief_ && leader != leader_)) {
      counted_turn(players_[leader], 1, ReadAll{});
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
    const bool steady = held_ && (new_arm_ == nullptr || new_arm_->is_steady());
    while (done_ < last) {
      const u64 end = steady ? last : std::min(last, done_ + window_);
      const Index later = held_ ? index : index_in(end);
      double level = tournament_.rival(leader, later).level_for(leader);
      if (new_arm_ != nullptr) {  // which loses a tie
        level = std::max(level, just_below(new_arm_->most(done_ + 1, end, arms(), all_rewards())));
      }
      auto goal = goal_above(least_between(index, later), level);
      if (done_ > start && !goal.holds(tallies_[arm])) {
        window_ = window_ / 2 + 1;
        break;
      }
      const u64 made = counted_turn(arm, end - done_, goal);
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

  NewArm* new_arm_;  // null once no arm is left to draw
  // The sums of the pulled arms' tallies. They may wrap around, but their difference is exact.
  Tape::Tally before_turns_;
  Tape::Tally after_turns_;
  Tournament<Index, Records> tournament_;
  u64 window_ = 2;
  u32 leader_ = no_arm;
  bool brief_ = false;  // whether the last try at running ahead came to one pull
};

}  // namespace manyarms
