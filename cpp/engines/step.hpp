// The engine for any schedule. It makes the definition's pulls in their order.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "engines/ledger.hpp"
#include "engines/tournament.hpp"

namespace manyarms {

template <class Index, class Tape>
class Step final : public Ledger<Tape> {
  using Base = Ledger<Tape>;
  using Base::done_, Base::pull, Base::pulse_, Base::tallies_;

 public:
  using Base::arms;

  Step(const Setup& setup, std::unique_ptr<Schedule> schedule)
      : Base(setup),
        schedule_(std::move(schedule)),
        tournament_(Records{&tallies_}, schedule_->held(), *setup.pulse) {
    tournament_.reserve(setup.expected_arms);
  }

  void advance(u64 target) override {
    while (done_ < target) {
      const u64 round = done_ + 1;
      if (round > span_end_) {
        span_end_ = schedule_->open(round, this->census());
        next_entry_ = schedule_->entry(arms());
      }
      if (round >= next_entry_) {
        leader_ = this->enter();
        next_entry_ = schedule_->entry(arms());
        tournament_.add();
        done_ += pull(leader_, 1, ReadAll{});
      } else {
        const double exploration = schedule_->exploration(round, arms());
        const u32 previous = std::exchange(leader_, tournament_.winner(exploration));
        const u64 last = std::min({target, span_end_, next_entry_ - 1});
        done_ += leader_ == previous && last > round ? run_ahead(exploration, last)
                                                     : pull(leader_, 1, ReadAll{});
      }
      tournament_.update(leader_);
      pulse_->reach(done_);
    }
  }

 private:
  struct Records {
    const std::vector<typename Base::Tally>* tallies;
    Moments operator()(u32 arm) const { return (*tallies)[arm].moments(); }
  };

  // Over a window of rounds, the leader's index is at least what today's exploration makes it, and
  // no rival's is above what the window's last makes it. While that keeps it ahead, it runs on.
  u64 run_ahead(double exploration, u64 last) {
    if (!schedule_->held()) last = std::min(last, done_ + window_);
    const Contender rival = tournament_.rival(leader_, schedule_->exploration(last, arms()));
    const u64 made =
        pull(leader_, last - done_, Above(Index{exploration}, rival.level_for(leader_)));
    window_ = done_ + made == last ? std::max(window_, 2 * made) : window_ / 2 + made + 1;
    return made;
  }

  std::unique_ptr<Schedule> schedule_;
  Tournament<Index, Records> tournament_;
  u64 span_end_ = 0;
  u64 next_entry_ = 1;
  u64 window_ = 2;
  u32 leader_ = no_arm;
};

}  // namespace manyarms
