#include "live/roster.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace manyarms {
namespace {

constexpr u64 least_rest = 16;  // results
// Rests grow fast, since each trial of a candidate that hangs costs a worker.
constexpr u64 rest_growth = 15;

void set_member(std::set<u32>& arms, u32 arm, bool member) {
  if (member) {
    arms.insert(arm);
  } else {
    arms.erase(arm);
  }
}

}  // namespace

Roster::Roster(std::unique_ptr<Player> player) : player_(dynamic_cast<LivePlayer*>(player.get())) {
  if (!player_) throw std::invalid_argument("this policy cannot run live");
  std::ignore = player.release();
}

u32 Roster::choose(u64 horizon, u64 arms_left) {
  if (!untried_.empty()) return *untried_.begin();
  const u64 fresh = trials() < closed_until_ ? 0 : arms_left;
  // Overdue results may yet come. Spending their share of the budget again, or asking for them
  // again, could leave part of a list untried.
  const bool list_first = fresh > 0 && fresh < never;
  const u64 owed = list_first && horizon < never ? overdue_ : 0;
  const u64 returning = waiting_.size() + (list_first ? 0 : unheard_.size());
  const Turn turn{rounds_ + 1, rounds_ + owed < horizon ? horizon - owed : never,
                  fresh == never ? never : fresh + returning};
  const u32 arm = player_->choose(turn).arm;
  if (arm != no_arm) return arm;
  if (returning > 0) return *(waiting_.empty() ? unheard_ : waiting_).begin();
  if (arms_left > 0) return no_arm;
  // With nothing else to try, a failing arm is better than none: the fault may have passed.
  // They take turns, so that one which always fails keeps none of the others waiting.
  const auto rank = [&](u32 each) {
    return std::pair(state(each).pending, seats_[each].last_news);
  };
  u32 next = no_arm;
  for (u32 other = 0; other < seats_.size(); ++other) {
    const Seat& seat = seats_[other];
    if (!seat.on_probation() || seat.retired || seat.spent) continue;
    if (next == no_arm || rank(other) < rank(next)) next = other;
  }
  return next;
}

void Roster::begin(u32 arm) { count(tickets_.emplace_back(Ticket{arm, generation_})); }

void Roster::record(u32 arm, const Outcome& outcome) {
  tickets_.push_back({arm, 0});  // of the first generation, so that it makes no trial overdue
  finish(trials() - 1, outcome);
}

void Roster::finish(u32 trial, const Outcome& outcome) {
  Ticket& ticket = tickets_[trial];
  if (std::exchange(ticket.overdue, false)) --overdue_;
  if (std::exchange(ticket.counted, false)) {
    credit(ticket.arm, outcome);
  } else {
    inherit(ticket.arm, outcome);
    rounds_ += outcome.pulls;
    // Where bad results come late, giving up on them would flatter their arms.
    if (trial < oldest_ && generation_ - ticket.generation >= overdue_after_) ++overdue_after_;
  }
  ++results_;
  while (!resting_.empty() && resting_.begin()->first <= results_) {
    const u32 arm = resting_.begin()->second;
    end_rest(arm);
    update_offer(arm);
  }
  generation_ = std::max(generation_, ticket.generation + 1);
  for (; oldest_ < trials(); ++oldest_) {
    Ticket& old = tickets_[oldest_];
    if (!old.counted) continue;
    if (generation_ - old.generation < overdue_after_) break;
    if (fail(oldest_)) seats_[old.arm].silent = true;
    release(old);
    old.overdue = true;
    ++overdue_;
  }
}

void Roster::drop(u32 trial, bool failed) {
  if (std::exchange(tickets_[trial].overdue, false)) --overdue_;
  if (failed) {
    ++seats_[tickets_[trial].arm].failures;
    fail(trial);
  }
  release(tickets_[trial]);
}

void Roster::move(u32 trial, u32 arm) {
  Ticket& ticket = tickets_[trial];
  const bool counted = ticket.counted;
  release(ticket);
  ticket.arm = arm;
  if (counted) count(ticket);
}

void Roster::inherit(u32 arm, const Outcome& outcome) {
  enter(arm);
  player_->begin(arm, outcome.pulls);
  credit(arm, outcome);
}

// A caller who has nothing new to give would otherwise be asked for it in every round.
void Roster::note_repeat() {
  ++repeats_;
  closed_until_ = trials() + repeats_ * repeats_ - 1;
}

void Roster::name(u32 arm, bool added) {
  if (added) enter(arm);
  seats_[arm].named = true;
  seats_[arm].added = added;
  repeats_ = 0;
  update_offer(arm);
}

void Roster::retire(u32 arm) {
  seats_[arm].retired = true;
  end_rest(arm);
  update_offer(arm);
}

void Roster::set_spent(u32 arm, bool spent) {
  if (std::exchange(seats_[arm].spent, spent) != spent) update_offer(arm);
}

void Roster::enter(u32 arm) {
  if (arm < seats_.size() && state(arm).in_play) return;
  if (arm == seats_.size()) seats_.emplace_back();
  player_->enter(arm);
}

void Roster::count(Ticket& ticket) {
  enter(ticket.arm);
  player_->begin(ticket.arm, 1);
  ticket.counted = true;
  ++rounds_;
  update_offer(ticket.arm);
}

void Roster::release(Ticket& ticket) {
  if (std::exchange(ticket.counted, false)) {
    player_->cancel(ticket.arm);
    --rounds_;
  }
  update_offer(ticket.arm);
}

void Roster::credit(u32 arm, const Outcome& outcome) {
  player_->finish(arm, outcome);
  end_rest(arm);
  Seat& seat = seats_[arm];
  seat.longest_streak = std::max(seat.longest_streak, std::exchange(seat.streak, 0));
  seat.last_news = trials();
  seat.silent = false;
  update_offer(arm);
}

// Returns whether it counts against the arm. It does not if the arm had a result while the trial
// ran, or another failure, which may have had the same cause.
bool Roster::fail(u32 trial) {
  const u32 arm = tickets_[trial].arm;
  Seat& seat = seats_[arm];
  if (!known(arm) || trial < seat.last_news) return false;
  end_rest(arm);
  seat.last_news = trials();
  if (!seat.set_aside()) seat.aside_since = results_;
  ++seat.streak;
  if (seat.set_aside() && !seat.retired) {
    // Rests grow with the results of other arms, so an outage that stops them all adds nothing.
    seat.back_at = results_ + std::max(least_rest, rest_growth * (results_ - seat.aside_since));
    resting_.emplace(seat.back_at, arm);
  }
  return true;
}

void Roster::end_rest(u32 arm) { resting_.erase({std::exchange(seats_[arm].back_at, 0), arm}); }

// Tells the player of any change in whether the arm is in play and on offer.
void Roster::update_offer(u32 arm) {
  const Seat& seat = seats_[arm];
  const bool busy = seat.on_probation() && state(arm).pending > 0;
  const bool available = known(arm) && !seat.retired && !seat.spent && seat.back_at == 0 && !busy;
  // A retired arm still counts as one that was tried.
  const bool in_play =
      state(arm).tried() || (known(arm) && seat.retired) || (seat.added && available);
  const bool offered = in_play && available;
  if (in_play) enter(arm);
  player_->set_retired(arm, seat.retired);
  if (offered != state(arm).offered) player_->offer(arm, offered);
  if (!in_play && state(arm).in_play) player_->withdraw(arm);
  set_member(waiting_, arm, available && !in_play && !seat.silent);
  set_member(unheard_, arm, available && !in_play && seat.silent);
  set_member(untried_, arm, offered && !state(arm).tried());
}

}  // namespace manyarms
