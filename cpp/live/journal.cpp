#include "live/journal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <tuple>

#include "live/margin.hpp"
#include "live/race.hpp"

namespace manyarms {
namespace {

using Kind = Event::Kind;

constexpr std::size_t most_trials = 4'000'000'000;
constexpr u64 most_recorded = max_horizon / 10;
// The first few results may be tiny by chance, so a search goes on until it has this many.
constexpr u64 enough_to_judge = 100;

[[noreturn]] void refuse(const char* before, u64 number, const char* after = "") {
  throw std::invalid_argument(before + std::to_string(number) + after);
}

void require_valid(bool holds) {
  if (!holds) throw std::invalid_argument("an event is not valid");
}

// Two standard errors below the mean, with two guards against a lucky start.
//
// A short record may not have met its bad results yet, so one more is counted, `setback` below its
// mean. And a single result says nothing of the noise, so it counts as the `floor`. That doubt
// shrinks fourfold with each further result. The intervals would guard against luck too, but they
// would prefer the most-pulled arm to a clearly better one.
double merit(const ArmResults& results, double floor, double setback) {
  const double height = results.mean_score() - floor;
  const double drop = std::min(setback, height);
  const double pulls = real(results.count() + 1);
  const double error =
      std::hypot(std::sqrt(results.scatter()), drop * std::sqrt((pulls - 1) / pulls)) / pulls;
  const int repeats = static_cast<int>(std::min<u64>(results.count() - 1, 500));
  return std::max(height - drop / pulls - 2 * error - std::ldexp(height, -2 * repeats), 0.0);
}

}  // namespace

Journal::Journal(std::unique_ptr<Player> player, const RewardScale& scale, u32 examples,
                 const Key& key)
    : sheet_(examples > 0 ? std::make_unique<Sheet>(examples) : nullptr),
      dealer_(examples, key),
      roster_(sheet_ && !player ? std::make_unique<Race>(*sheet_) : std::move(player)),
      scale_(scale) {}

void Journal::expire_old(double now) {
  while (!by_age_.empty() && now - by_age_.begin()->first >= lifetime_) {
    expire(by_age_.begin()->second, true);
  }
}

std::optional<u32> Journal::ask(double now, u64 arms_left, u64 owner,
                                std::optional<double> tolerance, bool too_few) {
  expire_old(now);
  if (results() >= enough_to_judge) check_resolution();
  const u64 horizon = budget_ == 0 ? never : budget_ + recorded_;
  u32 arm = roster_.choose(horizon, arms_left);
  // A trial that seems lost may be slow, so its example is paid for again only when none is left.
  while (sheet_ && arm == no_arm && arms_left == 0 && expire_a_lost_trial()) {
    arm = roster_.choose(horizon, 0);
  }
  if (arm != no_arm && tolerance) {
    arm = Margin(*this, *tolerance).steer(arm, too_few && arms_left > 0);
  }
  if (arm == no_arm) return std::nullopt;
  resume_search();
  return start({Kind::ask, arm, now, owner});
}

u32 Journal::ask_new(double now, const std::optional<std::string>& candidate, u64 owner) {
  resume_search();
  return start({candidate ? Kind::ask_drawn : Kind::ask_blank, next_arm(), now, owner},
               candidate ? &*candidate : nullptr);
}

std::optional<u32> Journal::ask_confirming(double now, u64 count, u64 owner) {
  const std::vector<u32> best = leaders(1);
  if (best.empty()) return std::nullopt;
  const u32 arm = best.front();
  if (!confirmation_ || confirmation_->arm != arm) {
    apply({Kind::confirm, arm, Margin(*this).value(), 1});
  }
  const bool enough =
      confirmation_ && confirmation_->rewards.size() + confirmation_->pending >= count;
  if (enough || (sheet_ && dealer_.spent(arm))) return std::nullopt;
  return start({Kind::ask, arm, now, owner});
}

// That is an overdue one which has taken twice as long as any that was told. Those that have an
// owner end with it.
bool Journal::expire_a_lost_trial() {
  for (const auto& [number, owner] : pending_) {
    if (trials_.size() - number <= 2 * longest_wait_) break;
    if (owner != 0 || !roster_.overdue(number)) continue;
    expire(number, false);
    return true;
  }
  return false;
}

u32 Journal::start(const Event& event, const std::string* candidate) {
  apply(event, candidate);
  const auto number = static_cast<u32>(trials_.size() - 1);
  if (sheet_) apply({Kind::example, number, 0, dealer_.next(event.subject)});
  return number;
}

void Journal::resume_search() {
  if (confirmation_) apply({Kind::confirm, confirmation_->arm});
}

u32 Journal::add(const std::string& candidate) {
  const u32 arm = next_arm();
  apply({Kind::add, arm}, &candidate);
  return arm;
}

void Journal::retire(u32 number) {
  if (!arm(number).retired) apply({Kind::retire, number});
}

void Journal::attach(u32 number, const std::string& candidate) {
  apply({Kind::attach, number}, &candidate);
}

void Journal::merge(u32 number, u32 arm) { apply({Kind::merge, number, 0, arm}); }

void Journal::tell(u32 number, double reward) {
  const Trial& record = trial(number);
  if (record.state == State::told && record.reward == reward) return;
  apply({Kind::tell, number, reward});
}

void Journal::cancel(u32 number, bool failed) {
  if (trial(number).state != State::cancelled) apply({Kind::cancel, number, 0, failed});
}

void Journal::expire(u32 number, bool failed) {
  if (pending_.contains(number)) apply({Kind::expire, number, 0, failed});
}

void Journal::record(u32 arm, double reward) { apply({Kind::record, arm, reward}); }

void Journal::record_counts(u32 arm, u64 ones, u64 count) {
  apply({Kind::record_counts, arm, real(ones), count});
}

void Journal::set_lifetime(double seconds) {
  if (seconds != lifetime_) apply({Kind::lifetime, 0, seconds});
}

void Journal::set_budget(u64 trials) {
  if (trials != budget_) apply({Kind::budget, 0, 0, trials});
}

void Journal::replay(std::span<const Event> events, std::span<const std::string> candidates) {
  const std::size_t wanted = std::ranges::count_if(events, &Event::brings_candidate);
  if (wanted != candidates.size()) {
    throw std::invalid_argument("the events and the candidates do not match");
  }
  const std::string* next = candidates.data();
  for (const Event& event : events) apply(event, event.brings_candidate() ? next++ : nullptr);
}

void Journal::follow(const Journal& other, std::size_t stop) {
  while (events_.size() < stop) {
    const Event& event = other.events_.at(events_.size());
    apply(event, event.brings_candidate() ? &other.candidates_.at(candidates_.size()) : nullptr);
  }
}

std::vector<u32> Journal::leaders(std::size_t most) const {
  if (results() == 0) return {};
  check_resolution();
  u32 chosen = sheet_ ? sheet_->leader() : roster_.recommend();
  if (confirmation_ && arms_[confirmation_->arm].running()) chosen = confirmation_->arm;
  if (most == 1 && chosen < arms_.size() && arms_[chosen].running()) return {chosen};

  ArmResults longest;
  for (const Arm& arm : arms_) {
    if (arm.running() && arm.results.count() > longest.count()) longest = arm.results;
  }
  const double floor = scale_.bounded() ? 0 : pooled_.worst_score();
  const double setback = longest.mean_score() - longest.worst_score();
  std::set<std::tuple<bool, double, double, u32>> ranked;  // with signs that put the best first
  for (u32 number = 0; number < arms_.size(); ++number) {
    if (!arms_[number].running()) continue;
    const ArmResults& results = arms_[number].results;
    const double total = real(results.count()) * (results.mean_score() - floor);
    // Means over different examples cannot be compared, but better arms are given more of them.
    const double worth = sheet_ ? real(results.count()) : merit(results, floor, setback);
    const std::tuple rank{number != chosen, -worth, -total, number};
    if (ranked.size() < most || (most > 0 && rank < *ranked.rbegin())) ranked.insert(rank);
    if (ranked.size() > most) ranked.erase(std::prev(ranked.end()));
  }
  std::vector<u32> numbers;
  numbers.reserve(ranked.size());
  for (const auto& rank : ranked) numbers.push_back(std::get<3>(rank));
  return numbers;
}

std::optional<u32> Journal::example(const Trial& trial) const {
  return trial.place ? std::optional(dealer_.example(*trial.place)) : std::nullopt;
}

const Journal::Trial& Journal::trial(u32 number) const {
  if (number >= trials_.size()) refuse("there is no trial ", number);
  return trials_[number];
}

const Journal::Arm& Journal::arm(u32 number) const {
  if (number >= arms_.size() || !arms_[number].in_use) refuse("there is no arm ", number);
  return arms_[number];
}

void Journal::check(const Event& event) const {
  const u32 number = event.subject;
  require_valid(event.kind >= Kind::ask && event.kind <= Kind::confirm && !std::isnan(event.value));
  const bool records = event.kind == Kind::record || event.kind == Kind::record_counts;
  if (records && sheet_) {
    throw std::invalid_argument(
        "a search with examples takes only the results that it asks for, since it needs them in "
        "its own order");
  }
  // A trial's example comes directly after its beginning.
  require_valid((event.kind == Kind::example) ==
                (sheet_ && !trials_.empty() && !trials_.back().place));
  if ((event.kind <= Kind::add || records) &&
      std::max(trials_.size(), arms_.size()) >= most_trials) {
    throw std::invalid_argument("a search holds at most 4,000,000,000 trials and as many arms");
  }
  switch (event.kind) {
    case Kind::ask:
      if (!arm(number).known() || arm(number).retired) refuse("arm ", number, " is not on offer");
      break;
    case Kind::ask_blank:
    case Kind::ask_drawn:
    case Kind::add:
      if (number != next_arm()) refuse("arm ", number, " is not the next to enter");
      break;
    case Kind::retire:
      if (arm(number).retired) refuse("arm ", number, " is already retired");
      break;
    case Kind::record:
      require_valid(arm(number).candidate.has_value());
      check_reward(event.value);
      break;
    case Kind::record_counts:
      require_valid(arm(number).candidate && event.detail > 0 && event.value >= 0);
      if (event.detail > most_recorded || recorded_ + event.detail > most_recorded) {
        throw std::invalid_argument("a search holds at most 10^14 recorded results");
      }
      require_valid(event.value <= real(event.detail));
      break;
    case Kind::lifetime:
      require_valid(event.value > 0);
      break;
    case Kind::budget:
      require_valid(event.detail <= u64{1} << 53);
      break;
    case Kind::example:
      require_valid(number + 1 == trials_.size() && event.detail < sheet_->examples() &&
                    event.detail <= dealer_.reached(trials_.back().arm));
      break;
    case Kind::confirm:
      require_valid(arm(number).results.count() > 0);
      break;
    default:
      check_answer(event);
  }
}

// For the events whose subject is a trial.
void Journal::check_answer(const Event& event) const {
  const u32 number = event.subject;
  const Trial& record = trial(number);
  if (record.state == State::cancelled) refuse("trial ", number, " was cancelled");
  if (event.kind == Kind::attach) {
    if (arms_[record.arm].candidate) refuse("arm ", record.arm, " already has another candidate");
  } else if (event.kind == Kind::merge) {
    require_valid(!arms_[record.arm].candidate && event.detail < arms_.size() &&
                  arms_[event.detail].candidate);
  } else if (record.count > 0) {
    refuse("trial ", number,
           event.kind == Kind::tell ? " already has a different reward" : " already has a reward");
  } else if (event.kind == Kind::tell) {
    check_reward(event.value);
  } else if (event.kind == Kind::expire && record.state == State::expired) {
    refuse("trial ", number, " has already expired");
  }
}

void Journal::check_reward(double reward) const {
  require_valid(scale_.bounded() || std::abs(reward) <= largest_score);
}

void Journal::check_resolution() const {
  if (!rewards_too_small()) return;
  throw std::invalid_argument(
      scale_.bounded()
          ? "the rewards are too small to tell apart, since all are below 2^-31 of reward_range: "
            "begin a search with a tighter range"
          : "the best rewards are below 1e-130 in size, which is too small to measure their noise: "
            "begin a search with them scaled up, or with their logarithms");
}

Outcome Journal::add_results(u32 arm, double reward, u64 times) {
  ArmResults& results = arms_[arm].results;
  const double gain = results.add(scale_, reward, times);
  if (times > 0) resolution_.add(scale_, results, reward);
  pooled_.update(arm, results);
  return {times, gain, results.moments()};
}

void Journal::apply(const Event& event, const std::string* candidate) {
  check(event);
  events_.push_back(event);
  const u32 number = event.subject;
  switch (event.kind) {
    case Kind::ask:
    case Kind::ask_blank:
    case Kind::ask_drawn:
      begin(event);
      break;
    case Kind::retire:
      arms_[number].retired = true;
      if (sheet_) sheet_->retire(number);
      roster_.retire(number);
      break;
    case Kind::tell:
      finish(number, event.value);
      break;
    case Kind::cancel:
      abandon(event, State::cancelled);
      break;
    case Kind::expire:
      abandon(event, State::expired);
      break;
    case Kind::merge:
      join(trials_[number].arm, static_cast<u32>(event.detail));
      break;
    case Kind::record:
    case Kind::record_counts:
      take_record(event);
      break;
    case Kind::lifetime:
      lifetime_ = event.value;
      for (const auto& [trial, owner] : pending_) by_age_.emplace(trials_[trial].began, trial);
      break;
    case Kind::budget:
      budget_ = event.detail;
      break;
    case Kind::example:
      trials_[number].place = static_cast<u32>(event.detail);
      claim(number);
      break;
    case Kind::confirm:
      confirmation_.reset();
      if (event.detail != 0)
        confirmation_ = {number, static_cast<u32>(trials_.size()), event.value};
      break;
    case Kind::add:
    case Kind::attach:
      break;
  }
  if (candidate == nullptr) return;
  const u32 arm = event.kind == Kind::attach ? trials_[number].arm : number;
  enter(arm);
  arms_[arm].candidate = static_cast<u32>(candidates_.size());
  candidates_.push_back(*candidate);
  candidate_arms_.push_back(arm);
  roster_.name(arm, event.kind == Kind::add);
}

void Journal::begin(const Event& event) {
  const auto number = static_cast<u32>(trials_.size());
  trials_.push_back(
      {event.value, 0, 0, event.subject, State::pending, std::nullopt, event.kind != Kind::ask});
  if (confirmation_ && confirms(number)) ++confirmation_->pending;
  pending_.emplace_hint(pending_.end(), number, event.detail);
  if (event.detail != 0) ++owned_;
  if (lifetime_ < infinity) by_age_.emplace(event.value, number);
  enter(event.subject);
  Arm& arm = arms_[event.subject];
  ++arm.pending;
  if (!arm.candidate && event.kind != Kind::ask_drawn) arm.blank_trials.push_back(number);
  roster_.begin(event.subject);
}

void Journal::claim(u32 number) {
  const Trial& record = trials_[number];
  if (!record.place) return;
  dealer_.claim(record.arm, *record.place);
  roster_.set_spent(record.arm, dealer_.spent(record.arm));
}

bool Journal::confirms(u32 number) const {
  return confirmation_ && number >= confirmation_->first_trial &&
         trials_[number].arm == confirmation_->arm;
}

void Journal::finish(u32 number, double reward) {
  Trial& record = trials_[number];
  const bool late = record.state == State::expired;
  leave(number, State::told);
  record.reward = reward;
  record.count = 1;
  ++told_;
  if (!late) longest_wait_ = std::max<u64>(longest_wait_, trials_.size() - number);
  enter(record.arm);  // it may have left when the trial expired
  if (const std::optional<Outcome> outcome = take_result(record)) {
    if (confirmation_ && confirms(number)) confirmation_->rewards.push_back(scale_.clip(reward));
    roster_.finish(number, *outcome);
  } else {
    roster_.drop(number, false);
  }
  if (late) claim(number);
}

// An arm can meet an example twice if a result comes late, or with a merge. Only the first counts.
std::optional<Outcome> Journal::take_result(const Trial& record) {
  if (record.place) {
    if (sheet_->has(record.arm, *record.place)) return std::nullopt;
    sheet_->write(record.arm, *record.place, scale_.score(record.reward));
  }
  return add_results(record.arm, record.reward, 1);
}

void Journal::take_record(const Event& event) {
  const u32 arm = event.subject;
  Outcome outcome{};
  if (event.kind == Kind::record_counts) {
    const Outcome ones = add_results(arm, 1, whole(event.value));
    const Outcome zeros = add_results(arm, 0, event.detail - ones.pulls);
    outcome = {event.detail, ones.gain + zeros.gain, zeros.record};
  } else {
    outcome = add_results(arm, event.value, 1);
  }
  recorded_ += outcome.pulls;
  trials_.push_back({std::numeric_limits<double>::quiet_NaN(), event.value / real(outcome.pulls),
                     outcome.pulls, arm, State::recorded});
  roster_.record(arm, outcome);
}

// An arm that is not known has had only this trial, and leaves with it. Its number stays reserved
// for as long as a late answer could bring it back.
void Journal::abandon(const Event& event, State state) {
  Trial& record = trials_[event.subject];
  const bool was_pending = record.state == State::pending;
  roster_.drop(event.subject, event.detail != 0 && was_pending);
  if (record.place && was_pending) {
    dealer_.release(record.arm, *record.place, event.detail != 0);
    roster_.set_spent(record.arm, dealer_.spent(record.arm));
  }
  leave(event.subject, state);
  Arm& arm = arms_[record.arm];
  arm.in_use = arm.known();
  if (!arm.known() && state == State::cancelled) {
    take_back(record.arm);
    record.took_arm_back = true;
  }
}

// A player cannot forget results. So if it has had some of `from`, that number is never used again.
void Journal::join(u32 from, u32 to) {
  const Arm joining = std::exchange(arms_[from], {});
  pooled_.update(from, {});
  if (sheet_ && joining.known()) sheet_->retire(from);
  arms_[to].pending += joining.pending;
  for (const u32 number : joining.blank_trials) {
    Trial& record = trials_[number];
    record.arm = to;
    record.made_arm = false;
    roster_.move(number, to);
    if (record.state == State::pending || record.state == State::told) claim(number);
    if (record.state != State::told) continue;
    if (const std::optional<Outcome> outcome = take_result(record)) roster_.inherit(to, *outcome);
  }
  if (joining.known()) {
    roster_.retire(from);
  } else {
    take_back(from);
  }
  roster_.note_repeat();
}

void Journal::leave(u32 number, State state) {
  Trial& record = trials_[number];
  if (record.state == State::pending) {
    --arms_[record.arm].pending;
    if (confirmation_ && confirms(number)) --confirmation_->pending;
    if (pending_.extract(number).mapped() != 0) --owned_;
    by_age_.erase({record.began, number});
  }
  record.state = state;
}

void Journal::enter(u32 arm) {
  if (arm == arms_.size()) arms_.emplace_back();
  if (!std::exchange(arms_[arm].in_use, true)) free_.erase(arm);
}

void Journal::take_back(u32 arm) {
  arms_[arm] = {};
  free_.insert(arm);
  dealer_.forget(arm);
  roster_.forget(arm);
}

u32 Journal::next_arm() const {
  return free_.empty() ? static_cast<u32>(arms_.size()) : *free_.begin();
}

}  // namespace manyarms
