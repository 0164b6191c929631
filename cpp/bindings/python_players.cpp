// Players that are written in Python. They run on the calling thread, which keeps the GIL.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/bindings.hpp"
#include "bindings/shutdown.hpp"
#include "engines/player.hpp"

namespace manyarms {
namespace {

// Works out the variance of each outcome's own rewards, from the arm's record before and after it.
class Variances {
 public:
  double of(u32 arm, const Outcome& outcome) {
    if (arm >= records_.size()) records_.resize(std::size_t{arm} + 1);
    const Moments& after = outcome.record;
    const Moments before = std::exchange(records_[arm], after);
    if (outcome.pulls == 1) return 0;
    const double pulls = real(outcome.pulls);
    double deviations = after.spread / after.pulls;
    if (before.pulls > 0) {
      const double shift = outcome.gain / pulls - before.mean();
      deviations -=
          before.spread / before.pulls + shift * shift * before.pulls * pulls / after.pulls;
    }
    return std::max(deviations, 0.0) / pulls;
  }

 private:
  std::vector<Moments> records_;
};

// The integer, or -1 for anything else.
py::ssize_t as_integer(const py::handle& value) {
  if (PyIndex_Check(value.ptr()) == 0 || py::isinstance<py::bool_>(value)) return -1;
  const py::ssize_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return number;
}

py::object optional_method(const py::object& player, const char* name) {
  const py::object method = py::getattr(player, name, py::none());
  return PyCallable_Check(method.ptr()) != 0 ? method : py::none();
}

// In a simulation, each call goes straight to the Python object.
class SimulatedPlayer final : public Player {
 public:
  SimulatedPlayer(const py::object& player, py::function report)
      : choose_(player.attr("choose")),
        recommend_(player.attr("recommend")),
        update_(optional_method(player, "update")),
        update_many_(optional_method(player, "update_many")),
        choose_among_(optional_method(player, "choose_among")),
        enter_(optional_method(player, "enter")),
        begin_(optional_method(player, "begin")),
        report_(std::move(report)) {}

  Move choose(const Turn& turn) override {
    reach(turn.round - 1);
    const Move move = as_move("choose", choose_(turn.round));
    if (move.arm != no_arm || turn.may_enter()) return move;
    if (!choose_among_.is_none()) {
      const py::object all = py::module_::import("builtins").attr("range")(arms_);
      const Move other = as_move("choose_among", choose_among_(turn.round, all));
      if (other.arm != no_arm) return other;
    }
    throw py::value_error("the policy asked for a new arm in round " + std::to_string(turn.round) +
                          ", and all " + std::to_string(arms_) +
                          " are in play: its player needs a choose_among(t, arms) that names one");
  }

  void enter(u32 arm) override {
    ++arms_;
    if (!enter_.is_none()) enter_(arm);
  }
  void begin(u32 arm, u64 pulls) override {
    if (!begin_.is_none()) begin_(arm, pulls);
  }

  void finish(u32 arm, const Outcome& outcome) override {
    const double variance = update_many_.is_none() ? 0 : variances_.of(arm, outcome);
    if (counted_ || update_.is_none()) {
      update_many_(arm, outcome.pulls, outcome.gain / real(outcome.pulls), variance);
    } else {
      update_(arm, outcome.gain);
    }
  }

  // Nobody else can report progress or see Ctrl-C while this thread plays.
  void reach(u64 round) override {
    const auto now = std::chrono::steady_clock::now();
    if (now < report_due_) return;
    report_due_ = now + std::chrono::milliseconds(50);
    Visit::check();
    report_(round);
  }

  [[nodiscard]] u32 recommend() const override { return known_arm("recommend", recommend_()); }

 private:
  Move as_move(const char* method, const py::object& answer) {
    counted_ = py::isinstance<py::tuple>(answer) && py::len(answer) == 2;
    if (!counted_) return {known_arm(method, answer)};
    const py::tuple pair = answer;
    const double pulls = py::isinstance<py::float_>(pair[1])
                             ? pair[1].cast<double>()
                             : static_cast<double>(as_integer(pair[1]));
    if (!(pulls >= 1 && pulls == std::floor(pulls))) {
      refuse(method, answer, "the number of pulls must be a whole number, and at least 1");
    }
    if (update_many_.is_none()) {
      refuse(method, answer, "for that, its player needs update_many(arm, pulls, mean, variance)");
    }
    return {known_arm(method, pair[0]), whole(std::min(pulls, real(never)))};
  }

  [[nodiscard]] u32 known_arm(const char* method, const py::object& answer) const {
    if (answer.is_none()) return no_arm;
    const py::ssize_t arm = as_integer(answer);
    if (arm >= 0 && std::cmp_less(arm, arms_)) return static_cast<u32>(arm);
    refuse(method, answer,
           "it must return None or the number of one of the " + std::to_string(arms_) +
               " arms so far, counted from 0");
  }

  [[noreturn]] static void refuse(const std::string& method, const py::object& answer,
                                  const std::string& reason) {
    throw py::value_error("the policy's " + method + "() returned " +
                          std::string(py::repr(answer)) + ": " + reason);
  }

  py::object choose_, recommend_;
  py::object update_, update_many_, choose_among_, enter_, begin_;  // None where it has none
  py::function report_;
  std::chrono::steady_clock::time_point report_due_;
  Variances variances_;
  u32 arms_ = 0;
  bool counted_ = false;  // whether the latest move came with a number of pulls
};

// In a live search, a change must be applied whole, so no Python code may run within it. Changes
// are logged, and handed to a `LivePlayer` of policies/python_player.py before its next answer.
class LoggedPlayer final : public Player {
 public:
  LoggedPlayer(py::function start, const Key& key) : start_(std::move(start)), key_(key) {}

  Move choose(const Turn& turn) override {
    return {answer("choose", turn.round, turn.may_enter())};
  }
  [[nodiscard]] u32 recommend() const override { return answer("recommend"); }

  void enter(u32 arm) override { log_.emplace_back("enter", arm, 0, 0, 0); }
  void withdraw(u32 arm) override { offer(arm, false); }
  void offer(u32 arm, bool offered) override {
    log_.emplace_back(offered ? "offer" : "set aside", arm, 0, 0, 0);
  }
  void begin(u32 arm, u64 pulls) override { log_.emplace_back("begin", arm, pulls, 0, 0); }
  void cancel(u32 arm) override { log_.emplace_back("cancel", arm, 1, 0, 0); }
  void finish(u32 arm, const Outcome& outcome) override {
    log_.emplace_back("finish", arm, outcome.pulls, outcome.gain / real(outcome.pulls),
                      variances_.of(arm, outcome));
  }

 private:
  // An exception may leave the Python object half changed, so it is kept only after an answer.
  // Otherwise the next question makes a new one from the whole log.
  u32 answer(const char* question, const auto&... arguments) const {
    const Visit visit;
    py::object player = std::exchange(player_, py::object());
    if (!player) {
      player = start_(key_);
      delivered_ = 0;
    }
    const py::object apply = player.attr("apply");
    for (; delivered_ < log_.size(); ++delivered_) std::apply(apply, log_[delivered_]);
    const py::object arm = player.attr(question)(arguments...);
    player_ = std::move(player);
    return arm.is_none() ? no_arm : arm.cast<u32>();
  }

  py::function start_;
  Key key_;
  std::vector<std::tuple<const char*, u32, u64, double, double>> log_;
  Variances variances_;
  mutable py::object player_;
  mutable std::size_t delivered_ = 0;
};

class PythonPolicy final : public Policy {
 public:
  using Make = std::function<std::unique_ptr<Player>(const PlayerSetup&)>;

  explicit PythonPolicy(Make make) : make_(std::move(make)) {}

  [[nodiscard]] std::unique_ptr<Run> start(const Setup& setup, Ledger& ledger) const override {
    return play(setup, ledger, *this);
  }
  [[nodiscard]] std::unique_ptr<Player> player(const PlayerSetup& setup) const override {
    return make_(setup);
  }
  [[nodiscard]] u64 expected_arms(u64 /*horizon*/) const override { return 1024; }

 private:
  Make make_;
};

}  // namespace

void bind_python_players(py::module_& module) {
  module.def(
      "python_policy",
      [](const py::function& start, const py::function& report) -> std::unique_ptr<Policy> {
        return std::make_unique<PythonPolicy>(
            [start = start, report = report](const PlayerSetup& setup) {
              return std::make_unique<SimulatedPlayer>(start(setup.replication), report);
            });
      },
      "start"_a, "report"_a);
  module.def(
      "live_python_policy",
      [](const py::function& start) -> std::unique_ptr<Policy> {
        return std::make_unique<PythonPolicy>([start = start](const PlayerSetup& setup) {
          return std::make_unique<LoggedPlayer>(start, setup.key);
        });
      },
      "start"_a);
}

}  // namespace manyarms
