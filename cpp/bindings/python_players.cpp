// Players that are called through Python. They run on the calling thread, which keeps the GIL.
#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bindings/bindings.hpp"
#include "bindings/shutdown.hpp"
#include "bindings/user_player.hpp"
#include "policies/player_policy.hpp"

namespace manyarms {
namespace {

// The integer, or -1 for anything else.
i64 as_integer(const py::handle& value) {
  if (PyIndex_Check(value.ptr()) == 0 || py::isinstance<py::bool_>(value)) return -1;
  const py::ssize_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return number;
}

// 1 or 0 for a Boolean of Python's or NumPy's, and -1 for anything else.
i64 as_truth(const py::object& value) {
  const bool boolean =
      py::isinstance<py::bool_>(value) || py::isinstance(value, py::dtype::of<bool>().attr("type"));
  return boolean ? static_cast<i64>(value.cast<bool>()) : -1;
}

Answer as_answer(const py::object& returned) {
  Answer answer;
  py::object arm = returned;
  if (py::isinstance<py::tuple>(returned) && py::len(returned) == 2) {
    const py::tuple pair = returned;
    arm = pair[0];
    answer.has_pulls = true;
    answer.pulls = py::isinstance<py::float_>(pair[1]) ? pair[1].cast<double>()
                                                       : static_cast<double>(as_integer(pair[1]));
  }
  answer.has_value = !arm.is_none();
  answer.value = as_integer(arm);
  return answer;
}

// A Python player with its methods, which are looked up once.
class Instance {
 public:
  // `start(replication, key)` returns the player and, in a live search, its `reseed`.
  Instance(const PlayerSetup& setup, const py::object& start) {
    const py::tuple pair = start(setup.replication, setup.key);
    reseed_ = pair[1];
    for (std::size_t i = 0; i < method_names.size(); ++i) {
      const py::object method = py::getattr(pair[0], method_names[i], py::none());
      if (PyCallable_Check(method.ptr()) != 0) methods_.entries[i] = method;
    }
  }

  [[nodiscard]] bool has(Method method) const { return methods_.has(method); }
  [[nodiscard]] std::string shown() const { return py::repr(returned_); }
  [[nodiscard]] u64 changes() const { return changes_; }

  void tell(const Change& change) {
    ++changes_;
    const Method method = methods_.taking(change.method);
    if (!has(method)) return;
    if (method == Method::begin) {
      call(false, method, change.arm, change.pulls);
    } else if (method == Method::update) {
      call(false, method, change.arm, change.mean);
    } else if (method == Method::update_many) {
      call(false, method, change.arm, change.pulls, change.mean, change.variance);
    } else {
      call(false, method, change.arm);
    }
  }

  Answer ask(const Question& question) {
    const Method method = question.method;
    if (method == Method::choose) {
      returned_ = call(true, method, question.round);
    } else if (method == Method::choose_among) {
      returned_ = call(true, method, question.round, on_offer(question.arms));
    } else {
      returned_ = call(true, method);
    }
    return method == Method::stopped ? Answer{as_truth(returned_)} : as_answer(returned_);
  }

 private:
  [[nodiscard]] bool is_live() const { return !reseed_.is_none(); }

  py::object call(bool asking, Method method, const auto&... arguments) const {
    if (is_live()) reseed_(asking, changes_);
    return methods_[method](arguments...);
  }

  [[nodiscard]] py::object on_offer(std::span<const ArmState> arms) const {
    if (!is_live()) return py::module_::import("builtins").attr("range")(arms.size());
    py::list numbers;
    for (u32 arm = 0; arm < arms.size(); ++arm) {
      if (arms[arm].offered) numbers.append(arm);
    }
    return numbers;
  }

  MethodTable<py::object> methods_;
  py::object reseed_;
  py::object returned_;  // by the latest question
  u64 changes_ = 0;      // that it has been given
};

// A simulation passes each change on at once.
class SimulatedCaller : public Instance {
 public:
  static constexpr bool live = false;

  // `report` takes the rounds played.
  SimulatedCaller(const PlayerSetup& setup, const py::object& start, py::object report)
      : Instance(setup, start), report_(std::move(report)) {}

  // Nobody else can report progress or see Ctrl-C while this thread plays.
  void reach(u64 round) {
    const auto now = std::chrono::steady_clock::now();
    if (now < report_due_) return;
    report_due_ = now + std::chrono::milliseconds(50);
    Visit::check();
    report_(round);
  }

 private:
  py::object report_;
  std::chrono::steady_clock::time_point report_due_;
};

// A live search must apply an event whole, so no Python code may run within one. The changes wait
// in a log until the next question.
class LiveCaller {
 public:
  static constexpr bool live = true;

  LiveCaller(const PlayerSetup& setup, py::object start)
      : setup_(setup), start_(std::move(start)) {}

  [[nodiscard]] bool has(Method method) const { return instance_->has(method); }
  [[nodiscard]] std::string shown() const { return instance_->shown(); }
  static void reach(u64 /*round*/) {}

  void tell(const Change& change) { log_.push_back(change); }

  // An exception may leave the player half changed, so the next question then starts a new one, and
  // gives it the whole log.
  Answer ask(const Question& question) {
    const Visit visit;
    if (!std::exchange(sound_, false)) instance_ = std::make_unique<Instance>(setup_, start_);
    while (instance_->changes() < log_.size()) instance_->tell(log_[instance_->changes()]);
    const Answer answer = instance_->ask(question);
    sound_ = true;
    return answer;
  }

 private:
  PlayerSetup setup_;
  py::object start_;
  std::vector<Change> log_;
  std::unique_ptr<Instance> instance_;
  bool sound_ = false;  // whether the last question had an answer
};

}  // namespace

void bind_python_players(py::module_& module) {
  module.attr("USER_PLAYER_ARMS") = user_player_arms;
  module.def(
      "python_policy",
      [](const py::object& start, const py::object& report) {
        if (report.is_none()) return player_policy<UserPlayer<LiveCaller>>(user_player_arms, start);
        return player_policy<UserPlayer<SimulatedCaller>>(user_player_arms, start, report);
      },
      "start"_a, "report"_a);
}

}  // namespace manyarms
