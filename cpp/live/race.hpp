// FindBest on shared examples: successive halving without its rounds, so it needs no budget.
//
// The next example goes to the arm with the least cost, ln n + 0.75 ln(m + 1) + 1.25 z. The arm has
// had n examples, m arms have had more, and it is z standard errors behind the best that any arm
// had done by then. The first two terms thin the field as the examples grow. With the third, arms
// that are level go on together, and a gap in the field ends those behind it sooner.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "contracts/player.hpp"
#include "live/sheet.hpp"
#include "math/elementary.hpp"

namespace manyarms {

class Race final : public LivePlayer {
 public:
  // The sheet has each result before the race is told of it.
  explicit Race(const Sheet& sheet) : sheet_(&sheet) {}

  Move choose(const Turn& turn) override {
    const bool has_budget = turn.horizon < never;
    // A list is tried whole if that takes at most half of the search.
    const u64 spare = has_budget ? (turn.horizon - turn.round + 1) / 2 : turn.round;
    if (turn.may_enter() && turn.arms_left <= spare) return {no_arm};
    // A budget is spent widely at first, and on the few best at the end.
    const double focus = has_budget ? 0.4 + real(turn.round) / real(turn.horizon) : 1;
    u32 chosen = no_arm;  // a new arm has a cost too
    double least = turn.may_enter() ? focus * ln(arms_in_play() + 1.0) : infinity;
    for (const auto& [progress, group] : groups_) {
      const auto [deficit, arm] = *group.begin();
      const u64 trials = progress.first;
      if (trials == 0) return {arm};
      // An arm that is alone in front would have nobody to be compared with.
      if (levels_[trials - 1].further == 1 && (turn.may_enter() || chosen != no_arm)) continue;
      if (const double own = cost(progress, deficit, focus); own < least) {
        least = own;
        chosen = arm;
      }
    }
    return {chosen};
  }

  void enter(u32 arm) override {
    LivePlayer::enter(arm);
    seats_.resize(arms().size());
  }

  void offer(u32 arm, bool offered) override {
    LivePlayer::offer(arm, offered);
    regroup(arm);
  }

  void begin(u32 arm, u64 pulls) override {
    const u64 trials = whole(arms()[arm].trials());
    if (trials + 2 > levels_.size()) levels_.resize(trials + 2);
    ++levels_[trials].further;
    LivePlayer::begin(arm, pulls);
    regroup(arm);
  }

  void cancel(u32 arm) override {
    LivePlayer::cancel(arm);
    --levels_[whole(arms()[arm].trials())].further;
    regroup(arm);
  }

  void finish(u32 arm, const Outcome& outcome) override {
    LivePlayer::finish(arm, outcome);
    double& best = levels_[whole(outcome.record.pulls)].best;
    best = std::max(best, sheet_->advantage(arm));
    regroup(arm);
  }

 private:
  using Progress = std::pair<u64, u64>;   // trials, and results
  using Member = std::pair<double, u32>;  // the negative of its advantage, and the arm

  // What is known of a number of examples.
  struct Level {
    u32 further = 0;          // arms that have been handed more
    double best = -infinity;  // the largest advantage of an arm that had this many results
  };

  [[nodiscard]] double cost(Progress progress, double deficit, double focus) const {
    const auto [trials, results] = progress;
    constexpr double last_resort = 1e15;
    if (results == 0) return last_resort + real(trials);
    const double seen = real(results);
    const double error = sheet_->noise() * std::sqrt(seen * (1 - seen / sheet_->examples()));
    const double behind = error > 0 ? (levels_[results].best + deficit) / error : 0;
    const double doubt = 0.75 * ln(levels_[trials].further + 1.0) + 1.25 * behind;
    // Pending trials count twice, so that an arm does not run far ahead of its results.
    return ln(real(trials) * real(trials) / seen) + std::min(focus * doubt, last_resort);
  }

  void regroup(u32 arm) {
    auto& seat = seats_[arm];
    if (seat) {
      const auto group = groups_.find(seat->first);
      group->second.erase(seat->second);
      if (group->second.empty()) groups_.erase(group);
      seat.reset();
    }
    const ArmState& state = arms()[arm];
    if (!state.offered) return;
    const u64 results = whole(state.results.pulls);
    seat = {{results + state.pending, results}, {results > 0 ? -sheet_->advantage(arm) : 0, arm}};
    groups_[seat->first].insert(seat->second);
  }

  const Sheet* sheet_;
  std::vector<Level> levels_;
  // The arms on offer. Only the first of a group can have the least cost.
  std::map<Progress, std::set<Member>> groups_;
  std::vector<std::optional<std::pair<Progress, Member>>> seats_;
};

}  // namespace manyarms
