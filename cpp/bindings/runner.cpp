#include "engines/runner.hpp"

#include <pybind11/native_enum.h>

#include <optional>
#include <utility>

#include "bindings/bindings.hpp"
#include "bindings/shutdown.hpp"

namespace manyarms {
namespace {

// Calls `work` with a Poll. Signals reach Python only on its main thread, so that thread waits
// without the GIL and takes it back just to look for them.
template <class Work>
void attend(const Job& job, const py::function& progress, const Work& work) {
  const Poll poll = [&](double pulls) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    Visit::check();
    progress(pulls);
  };
  std::optional<py::gil_scoped_release> released;
  if (job.threads > 0) released.emplace();
  work(poll);
}

py::tuple as_arrays(const std::vector<ArmSummary>& arms) {
  const auto column = [&]<class T>(T ArmSummary::* field) {
    Array<T> values(static_cast<py::ssize_t>(arms.size()));
    std::ranges::transform(arms, values.mutable_data(), field);
    return values;
  };
  return py::make_tuple(column(&ArmSummary::pulls).attr("view")("int64"), column(&ArmSummary::mean),
                        column(&ArmSummary::observed_mean));
}

py::tuple run_simulate(const Job& job, py::ssize_t replications, bool keep_arms,
                       const py::function& progress) {
  const Visit visit;
  Report report;
  py::dict columns;
  report.each_column([&]<class T>(const char* name, std::span<T>& column, Report::Per per) {
    std::vector<py::ssize_t> shape{replications};
    if (per == Report::Per::checkpoint) shape.push_back(std::ssize(job.times));
    Array<T> values(shape);
    column = mutable_view(values);
    columns[name] = values;
  });
  std::vector<std::vector<ArmSummary>> final_arms(keep_arms ? replications : 0);
  report.final_arms = final_arms;
  attend(job, progress, [&](const Poll& poll) { simulate(job, report, poll); });
  py::list kept;
  for (auto& arms : final_arms) kept.append(as_arrays(std::exchange(arms, {})));
  return py::make_tuple(columns, kept);
}

py::tuple run_trace(const Job& job, const py::function& progress) {
  const Visit visit;
  const auto horizon = static_cast<py::ssize_t>(job.times.back());
  Array<i64> arms(horizon);
  Array<double> rewards(horizon);
  Array<double> means(job.reservoir->rewards.decay ? horizon : 0);
  const Rounds rounds{mutable_view(arms), mutable_view(rewards), mutable_view(means)};
  std::vector<ArmSummary> final_arms;
  attend(job, progress, [&](const Poll& poll) { final_arms = trace(job, rounds, poll); });
  return py::make_tuple(arms, rewards, means, as_arrays(final_arms));
}

}  // namespace

void bind_runner(py::module_& module) {
  module.attr("VERSION") = MANYARMS_VERSION;  // CMakeLists.txt takes it from pyproject.toml
  py::native_enum<Engine>(module, "Engine", "enum.Enum")
      .value("quickest", Engine::quickest)
      .value("lockstep", Engine::lockstep)
      .value("sweep", Engine::sweep)
      .value("step", Engine::step)
      .finalize();
  py::class_<Job>(module, "Job")
      .def(py::init<const Policy*, const Reservoir*, Key, u64, std::vector<u64>, u64, Engine,
                    unsigned, unsigned>(),
           "policy"_a, "reservoir"_a, "key"_a, "first_replication"_a, "times"_a, "arm_limit"_a,
           "engine"_a, "threads"_a, "spare_threads"_a, py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>())
      .def("simulate", &run_simulate, "replications"_a, "keep_arms"_a, "progress"_a)
      .def("trace", &run_trace, "progress"_a);
}

}  // namespace manyarms
