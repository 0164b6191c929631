// Runs replications on threads, and traces one.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "contracts/policy.hpp"

namespace manyarms {

struct Job {
  const Policy* policy;
  const Reservoir* reservoir;
  Key key;
  u64 first_replication;
  std::vector<u64> times;  // rising; the last is the horizon
  u64 arm_limit;
  Engine engine;
  unsigned threads;            // with 0, the caller's thread does the work and is not polled
  unsigned spare_threads = 0;  // for each of those
};

Setup setup_of(const Job& job, RunMonitor* monitor);

// Called on the caller's thread about 20 times a second with the pulls made so far. If it throws,
// the workers stop and the exception is passed on.
using Poll = std::function<void(double)>;

// The columns of a result, with a row for each replication, in the caller's memory. `final_arms`
// may be empty.
struct Report {
  // Whether a row has a value for each checkpoint, or only one.
  enum class Per : u8 { checkpoint, replication };

  std::span<double> regret;
  std::span<double> simple_regret;
  std::span<i64> arms;
  std::span<i64> stopped;
  std::span<std::vector<ArmSummary>> final_arms;

  // Visits each column, with the name that it has in Python and in a result file.
  void each_column(const auto& visit) {
    visit("regret", regret, Per::checkpoint);
    visit("simple_regret", simple_regret, Per::checkpoint);
    visit("arms", arms, Per::checkpoint);
    visit("stopped", stopped, Per::replication);
  }

  void record(std::size_t cell, const Standing& standing) const {
    regret[cell] = standing.regret;
    simple_regret[cell] = standing.simple_regret;
    arms[cell] = standing.arms_tried;
  }
};

void simulate(const Job& job, const Report& report, const Poll& poll);

// Fills in the rounds, and returns the arms at the end.
std::vector<ArmSummary> trace(const Job& job, const Rounds& rounds, const Poll& poll);

}  // namespace manyarms
