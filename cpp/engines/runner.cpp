#include "engines/runner.hpp"

#include <atomic>
#include <chrono>
#include <future>

namespace manyarms {
namespace {

void supervise(unsigned threads, const std::function<void(Pulse&)>& work, const Poll& poll) {
  std::vector<Pulse> pulses(std::max(threads, 1U));
  if (threads == 0) return work(pulses[0]);
  const auto cancel = [&] {
    for (Pulse& pulse : pulses) pulse.cancel();
  };
  const auto guarded = [&](Pulse& pulse) {
    try {
      work(pulse);
    } catch (const Cancelled&) {
      return;  // whoever cancelled has the real exception
    } catch (...) {
      cancel();
      throw;
    }
  };
  std::vector<std::future<void>> workers;  // each joins its thread when destroyed
  try {
    for (Pulse& pulse : pulses) {
      workers.push_back(std::async(std::launch::async, guarded, std::ref(pulse)));
    }
    for (auto& worker : workers) {
      while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        double pulls = 0;
        for (const Pulse& pulse : pulses) pulls += pulse.pulls();
        poll(pulls);
      }
      worker.get();
    }
  } catch (...) {
    cancel();
    throw;
  }
}

Setup setup_of(const Job& job, Pulse& pulse) {
  const u64 horizon = job.times.back();
  return {.reservoir = job.reservoir,
          .key = job.key,
          .replication = job.first_replication,
          .horizon = horizon,
          .expected_arms = std::min(job.policy->expected_arms(horizon), job.arm_limit),
          .arm_limit = job.arm_limit,
          .stepwise = job.stepwise,
          .pulse = &pulse};
}

std::vector<ArmRecord> records(const Run& run) {
  std::vector<ArmRecord> arms(run.arms());
  for (u32 arm = 0; arm < arms.size(); ++arm) arms[arm] = run.record(arm);
  return arms;
}

}  // namespace

void simulate(const Job& job, const Report& report, const Poll& poll) {
  std::atomic<u64> next{0};
  const auto work = [&](Pulse& pulse) {
    Setup setup = setup_of(job, pulse);
    for (u64 row = next++; row < report.stopped.size(); row = next++) {
      setup.replication = job.first_replication + row;
      const auto run = job.policy->start(setup);
      std::size_t cell = row * job.times.size();
      for (const u64 time : job.times) {
        run->advance(time);
        const Standing standing = run->standing();
        report.regret[cell] = standing.regret;
        report.simple_regret[cell] = standing.simple_regret;
        report.arms[cell++] = run->arms();
      }
      report.stopped[row] = static_cast<i64>(run->stopped());
      if (!report.final_arms.empty()) report.final_arms[row] = records(*run);
      pulse.finish(setup.horizon);
    }
  };
  supervise(job.threads, work, poll);
}

std::vector<ArmRecord> trace(const Job& job, std::span<i64> arms, std::span<double> rewards,
                             const Poll& poll) {
  std::vector<ArmRecord> final_arms;
  const auto work = [&](Pulse& pulse) {
    Setup setup = setup_of(job, pulse);
    setup.stepwise = true;
    const auto run = job.policy->start(setup);
    for (std::size_t i = 0; i < arms.size(); ++i) {
      run->advance(i + 1);
      const Pull pull = run->latest();
      arms[i] = pull.arm;
      rewards[i] = pull.reward;
    }
    final_arms = records(*run);
  };
  supervise(std::min(job.threads, 1U), work, poll);
  return final_arms;
}

}  // namespace manyarms
