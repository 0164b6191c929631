// The engine for a policy that is not an index: it asks a player for each move.
#pragma once

#include <memory>

#include "contracts/policy.hpp"

namespace manyarms {

std::unique_ptr<Run> play(const Setup& setup, Ledger& ledger, const Policy& policy);

}  // namespace manyarms
