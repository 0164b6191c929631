#include "bindings/shutdown.hpp"

#include <chrono>
#include <optional>
#include <thread>

#include "bindings/bindings.hpp"

namespace manyarms {
namespace {

// A user's function may hang within a visit, and must not keep the program from ending.
constexpr std::chrono::seconds patience{5};

// The GIL guards both.
int visits = 0;
std::optional<std::thread::id> exiting_thread;

void end_visits() {
  exiting_thread = std::this_thread::get_id();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (visits > 0 && std::chrono::steady_clock::now() < deadline) {
    const py::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Visit::Visit() {
  check();
  ++visits;
}

Visit::~Visit() { --visits; }

void Visit::check() {
  if (!exiting_thread || *exiting_thread == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw py::error_already_set();
}

void bind_shutdown() {
  py::module_::import("atexit").attr("register")(py::cpp_function(&end_visits));
}

}  // namespace manyarms
