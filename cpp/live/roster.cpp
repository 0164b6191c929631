#include "live/roster.hpp"

#include <algorithm>
#include <stdexcept>

namespace manyarms {
namespace {

constexpr u64 least_patience = 3;  // in generations
constexpr u64 least_rest = 16;     // in results
constexpr u64 rest_growth = 15;
constexpr double steady_losses = 0.07;  // more than one crash adds to the average
constexpr u32 largest_lost_burst = 32;

void average_in(double& average, double value) { average += (value - average) / 16; }

}  // namespace

Roster::Roster(std::unique_ptr<Player> player) : player_(dynamic_cast<LivePlayer*>(player.get())) {
  if (!player_) throw std::invalid_argument("this policy cannot run live");
  std::ignore = player.release();
}

u32 Roster::choose(u64 horizon, u64 arms_left) {
  if (!untried_.empty()) return *untried_.begin();
  const u64 fresh = tickets_.size() < closed_until_ ? 0 : arms_left;
  const Turn turn{rounds_ + 1, rounds_ < horizon ? horizon : never,
                  fresh == never ? never : fresh + waiting_.size()};
  const u32 arm = player_->choose(turn).arm;
  if (arm != no_arm) return arm;
  if (!waiting_.empty()) return *waiting_.begin();
  if (arms_left > 0) return no_arm;
  // With nothing else to try, a failing arm is better than none: the fault may have passed.
  if (!resting_.empty()) return std::get<2>(*resting_.begin());
  const auto found = std::ranges::find_if(
      seats_, [](const Seat& record) { return record.on_probation() && !record.retired; });
  return found == seats_.end() ? no_arm : static_cast<u32>(found - seats_.begin());
}

void Roster::begin(u32 arm) {
  tickets_.push_back({arm, generation_, results_});
  count(static_cast<u32>(tickets_.size() - 1));
  ++burst_;
  if (usual_losses_ > steady_losses) shed();
}

void Roster::skip() { tickets_.emplace_back(); }

void Roster::finish(u32 trial, u32 arm, const Outcome& outcome) {
  const bool overdue = tickets_[trial].deadline == 0;
  unwatch(trial);
  if (!uncount(trial)) {
    enter(arm);
    player_->begin(arm, outcome.pulls);
  }
  rounds_ += outcome.pulls;
  ++results_;
  credit(arm, outcome);
  while (!resting_.empty() && std::get<0>(*resting_.begin()) <= results_) {
    wake(std::get<2>(*resting_.begin()));
  }
  if (tickets_[trial].arm != no_arm) age(tickets_[trial], overdue);
}

void Roster::drop(u32 trial, bool failed) {
  if (failed) {
    ++seats_[tickets_[trial].arm].failures;
    fail(trial);
  }
  unwatch(trial);
  release(trial);
}

void Roster::move(u32 trial, u32 arm) {
  const bool watched = tickets_[trial].deadline != 0;
  unwatch(trial);
  release(trial);
  tickets_[trial].arm = arm;
  if (watched) count(trial);
}

void Roster::inherit(u32 arm, const Outcome& outcome) {
  enter(arm);
  player_->begin(arm, outcome.pulls);
  credit(arm, outcome);
}

// A caller who has nothing new to give would otherwise be asked for it in every round.
void Roster::note_repeat() {
  ++repeats_;
  closed_until_ = tickets_.size() + repeats_ * repeats_ - 1;
}

void Roster::name(u32 arm, bool added) {
  Seat& record = seat(arm);
  record.named = true;
  record.added = added;
  repeats_ = 0;
  settle(arm);
}

void Roster::retire(u32 arm) {
  seats_[arm].retired = true;
  wake(arm);
}

void Roster::forget(u32 arm) { seats_[arm] = {}; }

Roster::Seat& Roster::seat(u32 arm) {
  if (arm == seats_.size()) seats_.emplace_back();
  return seats_[arm];
}

void Roster::enter(u32 arm) {
  seat(arm);
  if (arm == player_->arms().size() || !state(arm).in_play) player_->enter(arm);
}

void Roster::count(u32 trial) {
  Ticket& ticket = tickets_[trial];
  enter(ticket.arm);
  player_->begin(ticket.arm, 1);
  Seat& record = seats_[ticket.arm];
  ticket.counted = true;
  oldest_counted_ = std::min(oldest_counted_, trial);
  ++counted_;
  ++rounds_;
  // An arm's own delay doubles with each overdue trial, so a slow one is not asked for endlessly.
  ticket.deadline =
      generation_ + least_patience + std::max(whole(4 * usual_delay_), 2 * record.delay);
  deadlines_.emplace(ticket.deadline, trial);
  settle(ticket.arm);
}

// Returns whether the player knew of the trial, and leaves it to the caller to tell the player.
bool Roster::uncount(u32 trial) {
  Ticket& ticket = tickets_[trial];
  if (!std::exchange(ticket.counted, false)) return false;
  --counted_;
  --rounds_;
  return true;
}

void Roster::credit(u32 arm, const Outcome& outcome) {
  player_->finish(arm, outcome);
  Seat& record = seats_[arm];
  record.last_result = results_;
  record.longest = std::max(record.longest, std::exchange(record.streak, 0));
  wake(arm);
}

void Roster::unwatch(u32 trial) {
  deadlines_.erase({std::exchange(tickets_[trial].deadline, 0), trial});
}

void Roster::release(u32 trial) {
  if (uncount(trial)) player_->cancel(tickets_[trial].arm);
  settle(tickets_[trial].arm);
}

// Releases the oldest trials until there is one for each other live worker. A long burst is more
// likely a large batch than more losses, so the rest of it is counted. So are the trials of a
// failing arm, which would otherwise be asked for again and again.
void Roster::shed() {
  const u64 most = whole(usual_overlap_ + 0.5) + burst_ - std::min(burst_, largest_lost_burst);
  for (; counted_ > most && oldest_counted_ < tickets_.size(); ++oldest_counted_) {
    const Ticket& ticket = tickets_[oldest_counted_];
    if (ticket.counted && seats_[ticket.arm].streak == 0) release(oldest_counted_);
  }
}

void Roster::fail(u32 trial) {
  const u32 arm = tickets_[trial].arm;
  Seat& record = seats_[arm];
  if (!record.named && !record.has_results()) return;
  // Trials that ran side by side may have died of one cause, so they count once.
  if (record.streak > 0 && trial < record.failed_before) return;
  resting_.erase({record.back_at, record.failed_before, arm});
  record.failed_before = static_cast<u32>(tickets_.size());
  if (!record.set_aside()) record.failing_since = results_;
  ++record.streak;
  if (!record.set_aside() || record.retired) return;
  // Rests grow with the results of other arms, so an outage that stops them all adds nothing.
  record.back_at = results_ + std::max(least_rest, rest_growth * (results_ - record.failing_since));
  resting_.emplace(record.back_at, record.failed_before, arm);
}

void Roster::wake(u32 arm) {
  Seat& record = seats_[arm];
  if (record.back_at != 0) {
    resting_.erase({std::exchange(record.back_at, 0), record.failed_before, arm});
  }
  settle(arm);
}

// Moves time on for a trial that has been told.
void Roster::age(const Ticket& ticket, bool overdue) {
  const u32 delay = generation_ - ticket.born;
  seats_[ticket.arm].delay = delay;
  // The caps keep one very late result, or one large crash, from outweighing all the others.
  average_in(usual_delay_, std::min<double>(delay, 8 * (usual_delay_ + 1)));
  const u32 overlap = results_ - 1 - ticket.results_before;
  average_in(usual_overlap_, std::min<double>(overlap, 8 * (usual_overlap_ + 1)));
  burst_ = 0;
  generation_ = std::max(generation_, ticket.born + 1);
  // Overdue trials count as lost only once their arm has shown that it does give results.
  const u32 lost = std::exchange(seats_[ticket.arm].overdue, 0);
  average_in(usual_losses_, std::min<double>(lost, usual_overlap_ + 1));
  if (overdue) usual_losses_ = 0;  // such trials are slow, and not lost
  while (!deadlines_.empty() && deadlines_.begin()->first <= generation_) {
    give_up(deadlines_.begin()->second);
  }
}

void Roster::give_up(u32 trial) {
  const Ticket& ticket = tickets_[trial];
  Seat& record = seats_[ticket.arm];
  record.delay = generation_ - ticket.born;
  ++record.overdue;
  if (record.last_result <= ticket.results_before) fail(trial);
  unwatch(trial);
  release(trial);
}

// Tells the player of any change in whether the arm is in play and on offer.
void Roster::settle(u32 arm) {
  Seat& record = seats_[arm];
  const u32 pending = arm < player_->arms().size() ? state(arm).pending : 0;
  const bool known = record.named || record.has_results();
  const bool available =
      known && !record.retired && record.back_at == 0 && (pending == 0 || !record.on_probation());
  const bool in_play = pending > 0 || record.has_results() || (known && record.retired) ||
                       (record.added && available);
  if (in_play) enter(arm);
  if (const bool offered = in_play && available; offered != state(arm).offered) {
    player_->offer(arm, offered);
  }
  if (!in_play && state(arm).in_play) player_->withdraw(arm);
  if (state(arm).offered && !state(arm).tried()) {
    untried_.insert(arm);
  } else {
    untried_.erase(arm);
  }
  if (const bool waiting = available && !in_play; waiting != record.waiting) {
    record.waiting = waiting;
    if (waiting) {
      waiting_.insert(arm);
    } else {
      waiting_.erase(arm);
    }
  }
}

}  // namespace manyarms
