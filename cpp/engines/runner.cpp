#include "engines/runner.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>

#include "engines/group.hpp"

namespace manyarms {
namespace {

void supervise(unsigned threads, const std::function<void(RunMonitor&)>& work, const Poll& poll) {
  std::vector<RunMonitor> monitors(std::max(threads, 1U));
  if (threads == 0) return work(monitors[0]);
  const auto cancel = [&] {
    for (RunMonitor& monitor : monitors) monitor.cancel();
  };
  const auto guarded = [&](RunMonitor& monitor) {
    try {
      work(monitor);
    } catch (const Cancelled&) {
      return;  // whoever cancelled has the real exception
    } catch (...) {
      cancel();
      throw;
    }
  };
  std::vector<std::future<void>> workers;  // each joins its thread when destroyed
  try {
    for (RunMonitor& monitor : monitors) {
      workers.push_back(std::async(std::launch::async, guarded, std::ref(monitor)));
    }
    double reported = 0;  // a thread's count falls back when its replications leave lockstep
    for (auto& worker : workers) {
      while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        double pulls = 0;
        for (const RunMonitor& monitor : monitors) pulls += monitor.pulls();
        poll(reported = std::max(reported, pulls));
      }
      worker.get();
    }
  } catch (...) {
    cancel();
    throw;
  }
}

// Replications go in equal groups, of which each thread gets as many. Where lockstep would be a
// small part of the run, or its lanes would take much memory, they go singly.
u64 group_size(const Job& job, u64 replications) {
  const Setup setup = setup_of(job, nullptr);
  const Reservoir& reservoir = *job.reservoir;
  const u64 arms = reservoir.is_pool() ? reservoir.supply : setup.expected_arms;
  if (!job.policy->has_chooser() || reservoir.rewards.custom) return 1;
  if (setup.horizon > 1 << 24 || arms > 1 << 12) return 1;
  const auto share = [](u64 whole, u64 parts) { return (whole + parts - 1) / parts; };
  const u64 each = share(replications, std::max(job.threads, 1U));
  return share(each, share(each, batch_size));
}

}  // namespace

Setup setup_of(const Job& job, RunMonitor* monitor) {
  const u64 horizon = job.times.back();
  return {.reservoir = job.reservoir,
          .key = job.key,
          .horizon = horizon,
          .expected_arms =
              std::min({job.policy->expected_arms(horizon), job.arm_limit, job.reservoir->supply}),
          .arm_limit = job.arm_limit,
          .engine = job.engine,
          .spare_threads = job.spare_threads,
          .monitor = monitor};
}

void simulate(const Job& job, const Report& report, const Poll& poll) {
  const u64 rows = report.stopped.size();
  const u64 size = group_size(job, rows);
  std::atomic<u64> next{0};
  const auto work = [&](RunMonitor& monitor) {
    const Setup setup = setup_of(job, &monitor);
    for (u64 first = next.fetch_add(size); first < rows; first = next.fetch_add(size)) {
      play_group(job, setup, report, first, std::min(size, rows - first));
    }
  };
  supervise(job.threads, work, poll);
}

std::vector<ArmSummary> trace(const Job& job, const Rounds& rounds, const Poll& poll) {
  std::vector<ArmSummary> final_arms;
  const auto work = [&](RunMonitor& monitor) {
    final_arms = play_traced(job, setup_of(job, &monitor), rounds);
  };
  supervise(std::min(job.threads, 1U), work, poll);
  return final_arms;
}

}  // namespace manyarms
