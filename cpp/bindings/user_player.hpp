// The rules for a user's player, whether it is called through Python or compiled.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "contracts/player.hpp"

namespace manyarms {

// How many arms to plan memory for.
inline constexpr u64 user_player_arms = 1024;

// The player hears nothing of an offer or a withdrawal, but live they move its random numbers on.
enum class Method : u8 {
  choose,
  choose_among,
  recommend,
  stopped,
  enter,
  begin,
  cancel,
  update,
  update_many,
  unheard
};

inline constexpr std::array method_names{"choose",  "choose_among", "recommend",
                                         "stopped", "enter",        "begin",
                                         "cancel",  "update",       "update_many"};

// Something for each method, which is empty if the player lacks that method.
template <class Each>
struct MethodTable {
  std::array<Each, method_names.size() + 1> entries{};

  const Each& operator[](Method method) const { return entries[static_cast<u8>(method)]; }
  [[nodiscard]] bool has(Method method) const { return static_cast<bool>((*this)[method]); }
  // A player with no `update` takes a single reward as a summary.
  [[nodiscard]] Method taking(Method change) const {
    return change == Method::update && !has(change) ? Method::update_many : change;
  }
};

struct Question {
  Method method;
  u64 round = 0;
  std::span<const ArmState> arms{};  // for `choose_among`
};

// What a method returned, not yet checked. A value of the wrong type is -1.
struct Answer {
  i64 value = 0;  // an arm's number or, from `stopped`, 0 or 1
  double pulls = 1;
  bool has_value = false;
  bool has_pulls = false;
};

struct Change {
  Method method;
  u32 arm = no_arm;
  u64 pulls = 0;
  double mean = 0;
  double variance = 0;
};

// The variance of an outcome's own rewards, from the arm's record before and after it.
inline double own_variance(const Moments& before, const Outcome& outcome) {
  const Moments& after = outcome.record;
  const double pulls = real(outcome.pulls);
  double deviations = after.spread / after.pulls;
  if (before.pulls > 0) {
    const double shift = outcome.gain / pulls - before.mean();
    deviations -= before.spread / before.pulls + shift * shift * before.pulls * pulls / after.pulls;
  }
  return std::max(deviations, 0.0) / pulls;
}

// Passes changes to a user's player, and checks its answers against the table of arms.
//
// `Caller` reaches the player. It has `tell(change)`, `ask(question)`, `has(method)`,
// `reach(round)`, `shown()` for the latest answer as text, and the constant `live`.
template <class Caller>
class UserPlayer final : public LivePlayer {
 public:
  explicit UserPlayer(const PlayerSetup& setup, const auto&... settings)
      : caller_(setup, settings...) {}

  Move choose(const Turn& turn) override {
    if (Caller::live && offered_ == 0) return {};
    if (stopped_ > 0) return {declared_, never};
    round_ = turn.round;
    caller_.reach(round_ - 1);
    const auto [arm, pulls, patience] = ask_move({Method::choose, round_});
    // Copying the move whole, just after it is written in parts, would stall the processor.
    if (arm == no_arm ? turn.may_enter() : arms()[arm].offered) return {arm, pulls};
    return choose_among();
  }

  [[nodiscard]] u32 recommend() const override {
    if (stopped_ > 0) return declared_;
    const Answer& answer = caller_.ask({Method::recommend});
    if (answer.has_pulls) refuse_arm(Method::recommend);
    return as_arm(Method::recommend, answer);
  }

  [[nodiscard]] u64 stopped() const override { return stopped_; }

  void enter(u32 arm) override {
    caller_.tell({arm == arms().size() ? Method::enter : Method::unheard, arm});
    LivePlayer::enter(arm);
  }
  void withdraw(u32 arm) override {
    caller_.tell({Method::unheard});
    LivePlayer::withdraw(arm);
  }
  void offer(u32 arm, bool offered) override {
    caller_.tell({Method::unheard});
    offered_ += offered ? 1 : -1;
    LivePlayer::offer(arm, offered);
  }
  void begin(u32 arm, u64 pulls) override {
    if (stopped_ == 0) caller_.tell({Method::begin, arm, pulls});
    LivePlayer::begin(arm, pulls);
  }
  void cancel(u32 arm) override {
    caller_.tell({Method::cancel, arm});
    LivePlayer::cancel(arm);
  }
  void finish(u32 arm, const Outcome& outcome) override {
    if (outcome.pulls > 1) {
      caller_.tell({Method::update_many, arm, outcome.pulls, outcome.gain / real(outcome.pulls),
                    own_variance(arms()[arm].results, outcome)});
    } else {
      const bool summary = !Caller::live && came_with_pulls_;
      caller_.tell({summary ? Method::update_many : Method::update, arm, 1, outcome.gain});
    }
    LivePlayer::finish(arm, outcome);
    if (!Caller::live && caller_.has(Method::stopped)) ask_stopped(round_ - 1 + outcome.pulls);
  }

  void reach(u64 round) override { caller_.reach(round); }

 private:
  MANYARMS_NOINLINE Move choose_among() {
    if (!caller_.has(Method::choose_among)) {
      throw std::invalid_argument(
          "the policy asked for a new arm in round " + std::to_string(round_) + ", and all " +
          std::to_string(offered_) +
          " are in play: its player needs a choose_among(t, arms) that names one");
    }
    const Move move = ask_move({Method::choose_among, round_, arms()});
    if (move.arm != no_arm && arms()[move.arm].offered) return move;
    refuse(Method::choose_among, "it must name one of the arms that it is given");
  }

  void ask_stopped(u64 round) {
    const Answer& answer = caller_.ask({Method::stopped});
    if (answer.value < 0) refuse(Method::stopped, "it must return True or False");
    if (answer.value == 0) return;
    declared_ = recommend();
    if (declared_ == no_arm)
      refuse(Method::recommend, "a player that has stopped must name an arm");
    stopped_ = round;
  }

  MANYARMS_INLINE Move ask_move(const Question& question) {
    const Method method = question.method;
    const Answer& answer = caller_.ask(question);
    came_with_pulls_ = answer.has_pulls;
    if (!answer.has_pulls) return {as_arm(method, answer)};
    if (!(answer.pulls >= 1 && answer.pulls == std::floor(answer.pulls))) {
      refuse(method, "the number of pulls must be a whole number, and at least 1");
    }
    if (!caller_.has(Method::update_many)) {
      refuse(method, "for that, its player needs update_many(arm, pulls, mean, variance)");
    }
    return {as_arm(method, answer), whole(std::min(answer.pulls, real(never)))};
  }

  [[nodiscard]] u32 as_arm(Method method, const Answer& answer) const {
    if (!answer.has_value) return no_arm;
    if (answer.value < 0 || answer.value >= std::ssize(arms())) refuse_arm(method);
    return static_cast<u32>(answer.value);
  }

  [[noreturn]] MANYARMS_NOINLINE void refuse_arm(Method method) const {
    refuse(method, "it must return None or the number of one of the " +
                       std::to_string(arms().size()) + " arms so far, counted from 0");
  }

  [[noreturn]] MANYARMS_NOINLINE void refuse(Method method, const std::string& reason) const {
    throw std::invalid_argument(std::string("the policy's ") +
                                method_names[static_cast<u8>(method)] + "() returned " +
                                caller_.shown() + ": " + reason);
  }

  mutable Caller caller_;
  i64 offered_ = 0;
  u64 round_ = 0;                 // in which the latest move began
  bool came_with_pulls_ = false;  // whether that move was a pair
  u64 stopped_ = 0;
  u32 declared_ = no_arm;
};

}  // namespace manyarms
