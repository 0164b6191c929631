// Which tape serves which rewards.
#pragma once

#include <type_traits>

#include "rewards/bernoulli.hpp"
#include "rewards/counted_tape.hpp"
#include "rewards/drawn_tape.hpp"
#include "rewards/gaussian.hpp"
#include "rewards/ratings.hpp"
#include "rewards/rotting_tape.hpp"

namespace manyarms {

// Raised by a change to the generator or to the draw of arms. Each law has a revision of its own.
inline constexpr int tape_version = 1;

// Calls `visit` with std::type_identity<Tape>. It does not use std::visit, within whose generic
// lambda Clang emits no code for the virtual functions of a class template.
template <std::size_t kind = 0, class Visit>
auto with_tape(const Rewards& rewards, const Visit& visit) {
  using Laws = decltype(rewards.law);
  if constexpr (kind == 0) {
    if (rewards.decay) return visit(std::type_identity<RottingTape>{});
  }
  if constexpr (kind + 1 < std::variant_size_v<Laws>) {
    if (rewards.law.index() != kind) return with_tape<kind + 1>(rewards, visit);
  }
  return visit(std::type_identity<typename std::variant_alternative_t<kind, Laws>::Tape>{});
}

// The goal of a reader that only wants a number of pulls.
struct ReadAll {
  static u64 first_doubt(const BinaryTally& /*tally*/, u64 /*bits*/, u64 size) { return size; }
  static bool holds(const auto& /*tally*/) { return true; }
  static bool survives(const auto& /*tally*/, const auto& /*block*/, double /*stray*/) {
    return true;
  }
};

}  // namespace manyarms
