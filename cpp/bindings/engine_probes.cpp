// Direct access to the engines. Only the tests use it.
#include <memory>
#include <vector>

#include "bindings/bindings.hpp"
#include "engines/ledger.hpp"
#include "engines/lockstep.hpp"
#include "engines/runner.hpp"
#include "random/sfc.hpp"

namespace manyarms {
namespace {

// The pulls of each arm in the first replications of an index policy, which change engines at each
// of the job's checkpoints. In a real run, the clock decides where they do. Before each stretch of
// lockstep, the first of them is interrupted in a race and rewound.
std::vector<std::vector<u64>> relay(const Job& job, u64 replications) {
  RunMonitor monitor;
  const Setup setup = setup_of(job, &monitor);
  std::vector<std::unique_ptr<Ledger>> ledgers;
  std::vector<Ledger*> members;
  members.reserve(replications);
  for (u64 row = 0; row < replications; ++row) {
    members.push_back(ledgers.emplace_back(open_ledger(setup, row)).get());
  }
  const auto interrupt = [&](Ledger& member, u64 round) {
    const RunMonitor::Limit limit(monitor, member.done, round, 0, -1);
    try {
      job.policy->start(setup, member)->advance(round);
    } catch (const Overdue&) {
      return;
    }
  };
  for (std::size_t leg = 0; leg < job.times.size(); ++leg) {
    const u64 round = job.times[leg];
    if (leg % 2 == 0) {
      const auto run = lockstep(setup, *job.policy, members);
      run->advance((members[0]->done + round) / 2);
      members[0]->mark();
      interrupt(*members[0], round);
      members[0]->rewind();
      run->advance(round);
      continue;
    }
    for (Ledger* member : members) {
      interrupt(*member, round);
      lockstep(setup, *job.policy, {member})->advance((member->done + round) / 2);
      job.policy->start(setup, *member)->advance(round);
    }
  }
  std::vector<std::vector<u64>> pulls(replications);
  for (u64 row = 0; row < replications; ++row) {
    for (u32 arm = 0; arm < members[row]->arms(); ++arm) {
      pulls[row].push_back(members[row]->record(arm).pulls);
    }
  }
  return pulls;
}

std::vector<u64> sfc(const Words& state, u64 count) {
  Sfc<1> generator;
  generator.seed(0, state);
  std::vector<u64> words(count);
  for (u64 i = 0; i < count; ++i) words[i] = generator.next(0, state[3] + i);
  return words;
}

}  // namespace

void bind_engine_probes(py::module_& module) {
  module.def("relay", &relay, "job"_a, "replications"_a);
  module.def("sfc", &sfc, "state"_a, "count"_a);
}

}  // namespace manyarms
