// A live search as the list of what happened in it, and the state that this list leads to.
//
// Every change is an Event, checked in full before any of it is applied. An event records a choice
// and never repeats it, so a list replays whole under a policy that would now choose otherwise.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "live/dealer.hpp"
#include "live/event.hpp"
#include "live/results.hpp"
#include "live/roster.hpp"
#include "live/sheet.hpp"

namespace manyarms {

class Journal {
 public:
  enum class State : std::uint8_t { pending, told, cancelled, expired, recorded };

  struct Trial {
    double began;   // NaN for results that nobody asked for
    double reward;  // once there is one; the mean, if there are several
    u64 count;      // of its results
    u32 arm;
    State state;
    std::optional<u32> place{};  // of its example, in their order
    bool made_arm = false;
    bool took_arm_back = false;  // so that its number may now be another arm's
  };

  struct Arm {
    ArmResults results;
    u32 pending = 0;
    std::optional<u32> candidate;
    std::vector<u32> blank_trials;  // those begun while it had no candidate
    bool in_use = false;
    bool retired = false;

    [[nodiscard]] bool known() const { return candidate || results.count() > 0; }
    [[nodiscard]] bool running() const { return !retired && results.count() > 0; }
  };

  // The trials of an arm after it was chosen, whose results are free of the luck of that choice.
  struct Confirmation {
    u32 arm;
    u32 first_trial;
    double margin;
    u32 pending = 0;
    std::vector<double> rewards{};
  };

  // With a number of `examples`, the key shuffles them, and a null player stands for a Race.
  Journal(std::unique_ptr<Player> player, const RewardScale& scale, u32 examples = 0,
          const Key& key = {});

  // Lets the trials expire that have outlived their lifetime.
  void expire_old(double now);
  // Begins a trial of a known arm. There is none if a new arm is due or, when `arms_left` is 0, if
  // no arm is on offer. `owner` is any number by which the caller knows who holds the trial.
  // With a `tolerance`, in scores, no trial goes where the Margin is already within it. Such a
  // trial goes to a new arm if `too_few` have been tried.
  std::optional<u32> ask(double now, u64 arms_left = never, u64 owner = 0,
                         std::optional<double> tolerance = std::nullopt, bool too_few = false);
  // Chooses the best arm, unless one is chosen, and begins a trial of it if it has had fewer than
  // `count` since. The next trial of any other kind undoes the choice.
  std::optional<u32> ask_confirming(double now, u64 count, u64 owner);
  u32 ask_new(double now, const std::optional<std::string>& candidate, u64 owner = 0);
  u32 add(const std::string& candidate);
  void retire(u32 arm);
  void attach(u32 trial, const std::string& candidate);
  // Gives `arm` the trials and results of this trial's arm, which has no candidate.
  void merge(u32 trial, u32 arm);
  void tell(u32 trial, double reward);
  // `failed` counts the trial against its arm.
  void cancel(u32 trial, bool failed);
  // Does nothing unless there is such a trial and it is pending.
  void expire(u32 trial, bool failed);
  void record(u32 arm, double reward);
  void record_counts(u32 arm, u64 ones, u64 count);
  // Infinity keeps trials pending for ever.
  void set_lifetime(double seconds);
  // 0 is for no budget.
  void set_budget(u64 trials);

  // Applies events of another journal. Those that bring a candidate take the next of `candidates`.
  void replay(std::span<const Event> events, std::span<const std::string> candidates);
  // The same for the events before `stop` of a journal that began as this one did.
  void follow(const Journal& other, std::size_t stop);

  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] const std::vector<Arm>& arms() const { return arms_; }
  // In the order of their events, and the arms that they belong to.
  [[nodiscard]] const std::vector<std::string>& candidates() const { return candidates_; }
  [[nodiscard]] const std::vector<u32>& candidate_arms() const { return candidate_arms_; }
  // The pending trials, with their owners.
  [[nodiscard]] const std::map<u32, u64>& pending() const { return pending_; }
  [[nodiscard]] const Roster& roster() const { return roster_; }
  // Null unless the search has examples.
  [[nodiscard]] const Sheet* sheet() const { return sheet_.get(); }
  // Whether the arm has had a trial of every example, with a result or not.
  [[nodiscard]] bool was_handed_all(u32 arm) const {
    return sheet_ && dealer_.reached(arm) == sheet_->examples();
  }
  [[nodiscard]] std::optional<u32> example(const Trial& trial) const;
  [[nodiscard]] const std::optional<Confirmation>& confirmation() const { return confirmation_; }
  [[nodiscard]] const RewardScale& scale() const { return scale_; }
  // The lowest and highest of all rewards.
  [[nodiscard]] std::pair<double, double> extremes() const { return resolution_.extremes(); }
  [[nodiscard]] u64 results() const { return told_ + recorded_; }
  [[nodiscard]] u64 told() const { return told_; }
  // The pending trials that have an owner.
  [[nodiscard]] u64 owned() const { return owned_; }
  [[nodiscard]] double lifetime() const { return lifetime_; }
  [[nodiscard]] bool rewards_too_small() const { return resolution_.too_coarse(scale_); }
  // Up to `most` of the arms that have results and are not retired: any that is chosen,
  // leads on the examples or is recommended, and then the others by merit. It throws if the rewards
  // are too small.
  [[nodiscard]] std::vector<u32> leaders(std::size_t most) const;
  Pooled::Noise noise() { return pooled_.noise(); }

  // These throw for a number that is not in use.
  [[nodiscard]] const Trial& trial(u32 number) const;
  [[nodiscard]] const Arm& arm(u32 number) const;

 private:
  void check(const Event& event) const;
  void check_answer(const Event& event) const;
  void check_reward(double reward) const;
  void check_resolution() const;
  Outcome add_results(u32 arm, double reward, u64 times);
  void apply(const Event& event, const std::string* candidate = nullptr);
  u32 start(const Event& event, const std::string* candidate = nullptr);
  void resume_search();
  bool expire_a_lost_trial();
  void begin(const Event& event);
  void claim(u32 number);
  [[nodiscard]] bool confirms(u32 number) const;
  void finish(u32 number, double reward);
  std::optional<Outcome> take_result(const Trial& record);
  void take_record(const Event& event);
  void abandon(const Event& event, State state);
  void join(u32 from, u32 to);
  void leave(u32 number, State state);
  void enter(u32 arm);
  void take_back(u32 arm);
  [[nodiscard]] u32 next_arm() const;

  std::unique_ptr<Sheet> sheet_;  // a Race points to it
  Dealer dealer_;
  Roster roster_;
  RewardScale scale_;
  Resolution resolution_;
  Pooled pooled_;
  std::optional<Confirmation> confirmation_;
  double lifetime_ = infinity;
  u64 budget_ = 0;
  std::vector<Event> events_;
  std::vector<Trial> trials_;
  std::vector<Arm> arms_;
  std::vector<std::string> candidates_;
  std::vector<u32> candidate_arms_;
  std::map<u32, u64> pending_;
  std::set<u32> free_;                       // numbers of arms that were taken back
  std::set<std::pair<double, u32>> by_age_;  // the pending trials, once there is a lifetime
  u64 told_ = 0;
  u64 owned_ = 0;
  u64 longest_wait_ = 0;  // in trials begun, between the beginning of one and its result
  u64 recorded_ = 0;      // results that nobody asked for
};

}  // namespace manyarms
