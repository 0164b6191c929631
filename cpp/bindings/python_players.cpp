// Players that are written in Python. They run on the calling thread, which keeps the GIL.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bindings/bindings.hpp"
#include "bindings/shutdown.hpp"
#include "policies/player_policy.hpp"

namespace manyarms {
namespace {

// The variance of an outcome's own rewards, from the arm's record before and after it.
double own_variance(const Moments& before, const Outcome& outcome) {
  if (outcome.pulls == 1) return 0;
  const Moments& after = outcome.record;
  const double pulls = real(outcome.pulls);
  double deviations = after.spread / after.pulls;
  if (before.pulls > 0) {
    const double shift = outcome.gain / pulls - before.mean();
    deviations -= before.spread / before.pulls + shift * shift * before.pulls * pulls / after.pulls;
  }
  return std::max(deviations, 0.0) / pulls;
}

// The integer, or -1 for anything else.
py::ssize_t as_integer(const py::handle& value) {
  if (PyIndex_Check(value.ptr()) == 0 || py::isinstance<py::bool_>(value)) return -1;
  const py::ssize_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return number;
}

[[noreturn]] void refuse(const std::string& method, const py::object& answer,
                         const std::string& reason) {
  throw py::value_error("the policy's " + method + "() returned " + std::string(py::repr(answer)) +
                        ": " + reason);
}

py::object method_or_none(const py::object& player, const char* name) {
  const py::object method = py::getattr(player, name, py::none());
  return PyCallable_Check(method.ptr()) != 0 ? method : py::none();
}

// A Python player with its methods, which are looked up once.
struct Instance {
  py::object player;
  py::object reseed;  // None in a simulation
  py::object choose = player.attr("choose");
  py::object recommend = player.attr("recommend");
  py::object choose_among = method_or_none(player, "choose_among");
  py::object enter = method_or_none(player, "enter");
  py::object begin = method_or_none(player, "begin");
  py::object cancel = method_or_none(player, "cancel");
  py::object update = method_or_none(player, "update");
  py::object update_many = method_or_none(player, "update_many");
  u64 changes = 0;  // that it has been given

  // Does nothing if the player lacks the method.
  py::object call(bool asking, const py::object& method, const auto&... arguments) const {
    if (method.is_none()) return method;
    if (!reseed.is_none()) reseed(asking, changes);
    return method(arguments...);
  }
};

struct Change {
  // The player hears nothing of an offer or a withdrawal, but they move its random numbers on.
  enum Kind : u8 { enter, begin, cancel, update, update_many, unheard } kind;
  u32 arm = no_arm;
  u64 pulls = 0;
  double mean = 0;
  double variance = 0;
};

// Passes changes to a Python player, and checks its answers against the table of arms.
//
// A simulation passes each change on at once. A live search must apply an event whole, so no Python
// code may run within one. There the changes wait in a log until the next question.
class PythonPlayer final : public LivePlayer {
 public:
  // `start(replication, key)` returns an Instance's `player` and `reseed`. In a simulation,
  // `report` takes the rounds played.
  PythonPlayer(const PlayerSetup& setup, py::object start, py::object report)
      : setup_(setup), start_(std::move(start)), report_(std::move(report)) {
    if (!live()) instance_ = started();
  }

  Move choose(const Turn& turn) override {
    if (live() && offered_ == 0) return {};
    reach(turn.round - 1);
    return question([&](const Instance& python) {
      const Move move = as_move("choose", python.call(true, python.choose, turn.round));
      if (move.arm == no_arm ? turn.may_enter() : arms()[move.arm].offered) return move;
      if (python.choose_among.is_none()) {
        throw py::value_error(
            "the policy asked for a new arm in round " + std::to_string(turn.round) + ", and all " +
            std::to_string(offered_) +
            " are in play: its player needs a choose_among(t, arms) that names one");
      }
      const py::object answer = python.call(true, python.choose_among, turn.round, on_offer());
      const Move other = as_move("choose_among", answer);
      if (other.arm != no_arm && arms()[other.arm].offered) return other;
      refuse("choose_among", answer, "it must name one of the arms that it is given");
    });
  }

  [[nodiscard]] u32 recommend() const override {
    return question([&](const Instance& python) {
      return as_arm("recommend", python.call(true, python.recommend));
    });
  }

  void enter(u32 arm) override {
    pass({arm == arms().size() ? Change::enter : Change::unheard, arm});
    LivePlayer::enter(arm);
  }
  void withdraw(u32 arm) override {
    pass({Change::unheard});
    LivePlayer::withdraw(arm);
  }
  void offer(u32 arm, bool offered) override {
    pass({Change::unheard});
    offered_ += offered ? 1 : -1;
    LivePlayer::offer(arm, offered);
  }
  void begin(u32 arm, u64 pulls) override {
    pass({Change::begin, arm, pulls});
    LivePlayer::begin(arm, pulls);
  }
  void cancel(u32 arm) override {
    pass({Change::cancel, arm});
    LivePlayer::cancel(arm);
  }
  void finish(u32 arm, const Outcome& outcome) override {
    const bool summary = live() ? outcome.pulls > 1 : came_with_pulls_;
    pass({summary ? Change::update_many : Change::update, arm, outcome.pulls,
          outcome.gain / real(outcome.pulls), own_variance(arms()[arm].results, outcome)});
    LivePlayer::finish(arm, outcome);
  }

  // Nobody else can report progress or see Ctrl-C while this thread plays.
  void reach(u64 round) override {
    const auto now = std::chrono::steady_clock::now();
    if (live() || now < report_due_) return;
    report_due_ = now + std::chrono::milliseconds(50);
    Visit::check();
    report_(round);
  }

 private:
  [[nodiscard]] bool live() const { return setup_.horizon == never; }

  [[nodiscard]] std::unique_ptr<Instance> started() const {
    const py::tuple pair = start_(setup_.replication, setup_.key);
    return std::make_unique<Instance>(Instance{pair[0], pair[1]});
  }

  void pass(const Change& change) {
    if (live()) {
      log_.push_back(change);
    } else {
      deliver(*instance_, change);
    }
  }

  static void deliver(Instance& python, const Change& change) {
    const auto [kind, arm, pulls, mean, variance] = change;
    ++python.changes;
    if (kind == Change::enter) {
      python.call(false, python.enter, arm);
    } else if (kind == Change::begin) {
      python.call(false, python.begin, arm, pulls);
    } else if (kind == Change::cancel) {
      python.call(false, python.cancel, arm);
    } else if (kind == Change::update && !python.update.is_none()) {
      python.call(false, python.update, arm, mean);
    } else if (kind != Change::unheard) {
      python.call(false, python.update_many, arm, pulls, mean, variance);
    }
  }

  // An exception may leave the Python player half changed, so the next question then starts a new
  // one, and gives it the whole log.
  template <class Ask>
  std::invoke_result_t<Ask, Instance> question(const Ask& ask) const {
    if (!live()) return ask(*instance_);
    const Visit visit;
    if (!std::exchange(sound_, false)) instance_ = started();
    while (instance_->changes < log_.size()) deliver(*instance_, log_[instance_->changes]);
    const auto answer = ask(*instance_);
    sound_ = true;
    return answer;
  }

  [[nodiscard]] py::object on_offer() const {
    if (!live()) return py::module_::import("builtins").attr("range")(offered_);
    py::list numbers;
    for (u32 arm = 0; arm < arms().size(); ++arm) {
      if (arms()[arm].offered) numbers.append(arm);
    }
    return numbers;
  }

  Move as_move(const char* method, const py::object& answer) {
    came_with_pulls_ = py::isinstance<py::tuple>(answer) && py::len(answer) == 2;
    if (!came_with_pulls_) return {as_arm(method, answer)};
    const py::tuple pair = answer;
    const double pulls = py::isinstance<py::float_>(pair[1])
                             ? pair[1].cast<double>()
                             : static_cast<double>(as_integer(pair[1]));
    if (!(pulls >= 1 && pulls == std::floor(pulls))) {
      refuse(method, answer, "the number of pulls must be a whole number, and at least 1");
    }
    if (instance_->update_many.is_none()) {
      refuse(method, answer, "for that, its player needs update_many(arm, pulls, mean, variance)");
    }
    return {as_arm(method, pair[0]), whole(std::min(pulls, real(never)))};
  }

  [[nodiscard]] u32 as_arm(const char* method, const py::object& answer) const {
    if (answer.is_none()) return no_arm;
    const py::ssize_t arm = as_integer(answer);
    if (arm >= 0 && std::cmp_less(arm, arms().size())) return static_cast<u32>(arm);
    refuse(method, answer,
           "it must return None or the number of one of the " + std::to_string(arms().size()) +
               " arms so far, counted from 0");
  }

  PlayerSetup setup_;
  py::object start_;
  py::object report_;
  std::chrono::steady_clock::time_point report_due_;
  std::vector<Change> log_;
  mutable std::unique_ptr<Instance> instance_;
  mutable bool sound_ = false;  // whether the last question had an answer
  i64 offered_ = 0;
  bool came_with_pulls_ = false;  // whether the latest answer was a pair
};

}  // namespace

void bind_python_players(py::module_& module) {
  module.def(
      "python_policy",
      [](const py::object& start, const py::object& report) {
        return player_policy<PythonPlayer>(1024, start, report);
      },
      "start"_a, "report"_a);
}

}  // namespace manyarms
