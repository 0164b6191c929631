// Live use of an index policy, on the step engine's tournament.
#pragma once

#include <optional>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "engines/live.hpp"
#include "engines/tournament.hpp"
#include "policies/schedule.hpp"

namespace manyarms {

template <class Index, class Plan>
class IndexLive final : public Live {
 public:
  explicit IndexLive(Plan plan)
      : plan_(std::move(plan)), tournament_(Records{&arms_}, plan_.held(), pulse_) {}
  IndexLive(const IndexLive&) = delete;
  IndexLive& operator=(const IndexLive&) = delete;

  u32 choose(bool may_enter) override {
    // A span opens for good only with its first trial, so that choosing changes nothing.
    std::optional<Plan> coming;
    if (rounds_ == span_end_) coming.emplace(plan_).open(rounds_ + 1, census());
    const Plan& plan = coming ? *coming : plan_;
    const u64 arms = arms_.size() - free_.size();
    if (arms == 0) return no_arm;
    const u32 best = tournament_.winner(plan.exploration(rounds_ + 1, arms));
    if (best == no_arm || !arms_[best].tried()) return best;
    return may_enter && plan.entry(arms) <= rounds_ + 1 ? no_arm : best;
  }

  u32 enter() override {
    if (free_.empty()) {
      arms_.emplace_back();
      tournament_.add();
      return static_cast<u32>(arms_.size() - 1);
    }
    const u32 arm = free_.extract(free_.begin()).value();
    tournament_.set_present(arm, true);
    return arm;
  }

  void withdraw(u32 arm) override {
    if (at(arm).tried()) throw std::invalid_argument("the arm has trials");
    tournament_.set_present(arm, false);
    free_.insert(arm);
  }

  void offer(u32 arm, bool offered) override {
    at(arm);
    tournament_.set_present(arm, offered);
  }

  void begin(u32 arm) override {
    Arm& record = at(arm);
    if (rounds_ == span_end_) span_end_ = plan_.open(rounds_ + 1, census());
    ++rounds_;
    ++record.pending;
    tournament_.update(arm);
  }

  void cancel(u32 arm) override {
    close(arm);
    --rounds_;
  }

  void finish(u32 arm, double reward) override {
    if (!(reward >= 0 && reward <= 1)) throw std::invalid_argument("a reward must lie in [0, 1]");
    close(arm).told.add(to_grid(reward));
  }

  [[nodiscard]] Moments moments(u32 arm) const override { return arms_.at(arm).told.moments(); }

 private:
  struct Arm {
    GridTally told;
    u64 pending = 0;

    [[nodiscard]] bool tried() const { return told.pulls + pending > 0; }
  };

  struct Records {
    const std::vector<Arm>* arms;

    Moments operator()(u32 arm) const {
      GridTally tally = (*arms)[arm].told;
      tally.add(0, (*arms)[arm].pending);
      return tally.moments();
    }
  };

  Arm& at(u32 arm) {
    if (arm >= arms_.size() || free_.contains(arm)) throw std::out_of_range("no such arm");
    return arms_[arm];
  }

  Arm& close(u32 arm) {
    Arm& record = at(arm);
    if (record.pending == 0) throw std::invalid_argument("the arm has no pending trial");
    --record.pending;
    tournament_.update(arm);
    return record;
  }

  [[nodiscard]] Census census() const {
    return {static_cast<u32>(arms_.size()), [this](u32 arm) { return moments(arm); }};
  }

  Pulse pulse_;  // never cancelled: no call takes long
  Plan plan_;
  std::vector<Arm> arms_;
  std::set<u32> free_;
  Tournament<Index, Records> tournament_;
  u64 rounds_ = 0;
  u64 span_end_ = 0;
};

}  // namespace manyarms
