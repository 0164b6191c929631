// The engine for short runs, which have nothing to skip. It plays the definition, round by round,
// for up to 16 replications side by side.
#pragma once

#include <memory>
#include <vector>

#include "contracts/policy.hpp"

namespace manyarms {

std::unique_ptr<Run> lockstep(const Setup& setup, const Policy& policy,
                              std::vector<Ledger*> ledgers);

}  // namespace manyarms
