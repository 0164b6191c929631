// Players that Numba has compiled. They play on the core's threads, and take the GIL only to start,
// to end and to raise an exception. policies/compiled_player.py makes their entry points.
#include <cstdint>
#include <string>
#include <vector>

#include "bindings/bindings.hpp"
#include "bindings/user_player.hpp"
#include "policies/player_policy.hpp"

namespace manyarms {
namespace {

// A method's arguments and its answer. compiled_player.py has the same layout.
struct Call {
  i64 number = 0;  // the round of a question, or the arm of a change
  i64 count = 0;   // the arms of a question, or the pulls of a change
  double mean = 0;
  double variance = 0;
  Answer answer{};
};

// Returns nonzero if the method raised an exception, which is then set in this thread's state.
using Entry = i64 (*)(PyObject* player, Call* call, const i64* arms);

class CompiledCaller {
 public:
  static constexpr bool live = false;

  // `start(replication)` returns the player, and the addresses of its entry points by name.
  CompiledCaller(const PlayerSetup& setup, const py::object& start)
      : player_(adopt(start(setup.replication))) {}

  [[nodiscard]] bool has(Method method) const { return entries_.has(method); }
  static void reach(u64 /*round*/) {}

  [[nodiscard]] std::string shown() const {
    const py::gil_scoped_acquire gil;
    const Answer& answer = call_.answer;
    const py::object arm = answer.has_value ? py::cast(answer.value) : py::none();
    return py::repr(answer.has_pulls ? py::object(py::make_tuple(arm, answer.pulls)) : arm);
  }

  MANYARMS_INLINE void tell(const Change& change) {
    const Method method = entries_.taking(change.method);
    if (!has(method)) return;
    call_ = {change.arm, static_cast<i64>(change.pulls), change.mean, change.variance};
    call(method);
  }

  MANYARMS_INLINE const Answer& ask(const Question& question) {
    // In a simulation every arm is on offer.
    while (numbers_.size() < question.arms.size()) numbers_.push_back(std::ssize(numbers_));
    call_ = {static_cast<i64>(question.round), std::ssize(question.arms)};
    call(question.method);
    return call_.answer;
  }

 private:
  py::object adopt(const py::tuple& started) {
    const py::dict addresses = started[1];
    for (std::size_t i = 0; i < method_names.size(); ++i) {
      if (!addresses.contains(method_names[i])) continue;
      const auto address = addresses[method_names[i]].cast<std::uintptr_t>();
      entries_.entries[i] = reinterpret_cast<Entry>(address);  // NOLINT(performance-no-int-to-ptr)
    }
    return started[0];
  }

  MANYARMS_INLINE void call(Method method) {
    if (entries_[method](player_.ptr(), &call_, numbers_.data()) != 0) rethrow();
  }

  [[noreturn]] MANYARMS_NOINLINE static void rethrow() {
    const py::gil_scoped_acquire gil;
    throw py::error_already_set();
  }

  MethodTable<Entry> entries_;
  Call call_;
  std::vector<i64> numbers_;  // 0, 1, 2 and so on
  // In this order, the player is made and destroyed with the GIL. In between, the thread keeps the
  // Python state that holds an exception.
  py::gil_scoped_acquire thread_state_;
  py::object player_;
  py::gil_scoped_release released_;
};

}  // namespace

void bind_compiled_players(py::module_& module) {
  module.def(
      "compiled_policy",
      [](const py::object& start) {
        return player_policy<UserPlayer<CompiledCaller>>(user_player_arms, start);
      },
      "start"_a);
}

}  // namespace manyarms
