// An index policy as a player, on the step engine's tournament. This is how it runs live.
//
// Each trial, told or pending, is a round. Until it is told, a trial counts in its arm's index as a
// reward near the arm's mean. So it uses up the arm's exploration, as its result will, and a batch
// goes where the policy would be likely to send those trials one at a time.
//
// Once its arm has had another result, it counts as a reward of 0, since bad news is often late.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "contracts/player.hpp"
#include "contracts/schedule.hpp"
#include "engines/tournament.hpp"

namespace manyarms {

template <class Index, class Plan>
class IndexPlayer final : public LivePlayer {
 public:
  IndexPlayer(Plan plan, Recommend recommend)
      : recommend_(std::move(recommend)),
        initial_pulls_(real(plan.initial_pulls())),
        tournament_(Records{this}, plan.trend() == Trend::held, idle_monitor) {
    spans_.push_back({std::move(plan), 0});
  }
  IndexPlayer(const IndexPlayer&) = delete;
  IndexPlayer& operator=(const IndexPlayer&) = delete;

  Move choose(const Turn& turn) override { return {next_arm(turn.may_enter())}; }

  void enter(u32 arm) override {
    if (arm == arms().size()) {
      late_.push_back(0);
      tournament_.add();
      tournament_.set_present(arm, false);
    }
    LivePlayer::enter(arm);
  }

  void offer(u32 arm, bool offered) override {
    LivePlayer::offer(arm, offered);
    tournament_.set_present(arm, offered);
    note_if_short(arm);
  }

  void begin(u32 arm, u64 pulls) override {
    // As in a simulation, a span opens before the arm of its first round enters.
    const bool entering = !arms()[arm].offered && !arms()[arm].tried();
    if (rounds_ == spans_.back().last) spans_.push_back(next_span(entering ? arm : no_arm));
    rounds_ += pulls;
    while (rounds_ > spans_.back().last) spans_.push_back(next_span());
    LivePlayer::begin(arm, pulls);
    refresh(arm);
  }

  void cancel(u32 arm) override {
    LivePlayer::cancel(arm);
    late_[arm] = std::min(late_[arm], arms()[arm].pending);
    refresh(arm);
    // A span's plan suits its own rounds only, so it goes when they do.
    if (--rounds_ == spans_[spans_.size() - 2].last) spans_.pop_back();
  }

  void finish(u32 arm, const Outcome& outcome) override {
    LivePlayer::finish(arm, outcome);
    late_[arm] = arms()[arm].pending;
    refresh(arm);
    all_.pulls += real(outcome.pulls);
    all_.sum += outcome.gain;
  }

  [[nodiscard]] u32 recommend() const override {
    if (!recommend_) return no_arm;
    const auto eligible = [this](u32 arm) {
      return arms()[arm].retired ? Moments{} : arms()[arm].results;
    };
    return recommend_(whole(all_.pulls), {static_cast<u32>(arms().size()), eligible});
  }

 private:
  [[nodiscard]] Moments assumed(u32 arm) const {
    const Moments& told = arms()[arm].results;
    if (arms()[arm].pending == 0) return told;
    const double trials = arms()[arm].trials();
    const double heard = told.pulls + late_[arm];
    // One more reward of 0 keeps a lucky first result from winning a whole batch.
    const double expected = told.sum / (heard + 1);
    const double growth = trials / std::max(told.pulls, 1.0);  // which keeps the variance
    return {trials, told.sum + (trials - heard) * expected, told.spread * growth * growth};
  }

  struct Records {
    const IndexPlayer* player;
    Moments operator()(u32 arm) const { return player->assumed(arm); }
  };

  struct Span {
    Plan plan;
    u64 last;
  };

  void refresh(u32 arm) {
    tournament_.update(arm);
    note_if_short(arm);
  }

  void note_if_short(u32 arm) {
    if (initial_pulls_ == 1) return;
    if (arms()[arm].offered && arms()[arm].trials() < initial_pulls_) {
      short_.insert(arm);
    } else {
      short_.erase(arm);
    }
  }

  u32 next_arm(bool may_enter) {
    if (arms_in_play() == 0) return no_arm;
    if (!short_.empty()) return *short_.begin();
    // A span opens for good only with its first trial, so that choosing changes nothing.
    std::optional<Span> coming;
    if (rounds_ == spans_.back().last) coming.emplace(next_span());
    const Plan& plan = coming ? coming->plan : spans_.back().plan;
    const Index index = plan.index(rounds_ + 1, arms_in_play());
    const u32 best = tournament_.winner(index);
    if (best == no_arm) return best;
    if (may_enter && plan.entry(arms_in_play()) <= rounds_ + 1) return no_arm;
    if (NewArm* const untried = may_enter ? plan.new_arm() : nullptr;
        untried && untried->value(rounds_ + 1, arms_in_play(), all_) > tournament_.value(best)) {
      return no_arm;
    }
    if (arms()[best].pending == 0) return best;
    const Contender rival = tournament_.rival(best, index);
    if (rival.arm == no_arm) return best;
    // Different records tie where the index is flat, as at 0 or infinity. Pending trials do not
    // lower it there, so the first of those arms would get them all.
    const Moments leader = assumed(best);
    const bool flat = index.value(leader) == rival.value && leader != assumed(rival.arm);
    return flat ? least_busy(best, index, rival.value) : best;
  }

  // Of the arms whose index has this value.
  [[nodiscard]] u32 least_busy(u32 best, const Index& index, double value) const {
    for (u32 number = 0; number < arms().size() && arms()[best].pending > 0; ++number) {
      const ArmState& arm = arms()[number];
      if (arm.offered && arm.pending < arms()[best].pending &&
          index.value(assumed(number)) == value) {
        best = number;
      }
    }
    return best;
  }

  // The records hold results only, so unlike in a simulation, an arm may have no pulls.
  [[nodiscard]] Span next_span(u32 left_out = no_arm) const {
    std::vector<Moments> records;
    for (u32 arm = 0; arm < arms().size(); ++arm) {
      if (arms()[arm].in_play && arm != left_out) records.push_back(arms()[arm].results);
    }
    Plan plan = spans_.back().plan;
    const u64 last = plan.open(spans_.back().last + 1, {static_cast<u32>(records.size()),
                                                        [&](u32 arm) { return records[arm]; }});
    return {std::move(plan), last};
  }

  Recommend recommend_;
  double initial_pulls_;
  std::set<u32> short_;    // the arms on offer that lack some of their initial pulls
  Moments all_;            // of every result, without the spread
  std::vector<u32> late_;  // each arm's trials that have been pending since before its last result
  std::vector<Span> spans_;  // the first has no rounds, and the last is the open one
  Tournament<Index, Records> tournament_;
  u64 rounds_ = 0;
};

}  // namespace manyarms
