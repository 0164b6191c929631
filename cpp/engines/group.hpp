// Plays a few replications on one thread, and moves them from engine to engine.
#pragma once

#include <vector>

#include "engines/runner.hpp"

namespace manyarms {

// Fills in `count` rows of the report, from row `first` on.
void play_group(const Job& job, Setup setup, const Report& report, u64 first, u64 count);

// Plays the job's first replication in the order of its rounds. Returns the arms at the end.
std::vector<ArmSummary> play_traced(const Job& job, Setup setup, const Rounds& rounds);

}  // namespace manyarms
