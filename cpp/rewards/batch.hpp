// Reading a batch of rewards that have all been drawn, while asking the goal as seldom as possible.
#pragma once

#include <algorithm>
#include <span>

#include "rewards/tally.hpp"

namespace manyarms {

// The most rewards that `tally_of` takes, and so the most that a goal is asked about at once.
template <class Reward>
inline constexpr u64 longest_piece = std::is_signed_v<Reward> ? 64 : 256;

MANYARMS_INLINE GridTally tally_of(std::span<const u32> rewards) {
  // The squares are added in halves, which cannot overflow, so that the loop vectorises.
  u64 steps = 0;
  u64 low = 0;
  u64 high = 0;
  for (const u32 reward : rewards) {
    const u64 squared = u64{reward} * reward;
    steps += reward;
    low += squared & 0xFFFFFFFF;
    high += squared >> 32;
  }
  U128 squares{high << 32, high >> 32};
  squares += {low, 0};
  return {rewards.size(), {steps, 0}, squares};
}

MANYARMS_INLINE SignedTally tally_of(std::span<const i64> rewards) {
  i64 steps = 0;
  U128 squares;
  for (const i64 reward : rewards) {
    const auto size = static_cast<u64>(std::abs(reward));
    steps += reward;
    squares += multiply(size, size);
  }
  return {rewards.size(), LongInteger<2>::from(steps), {{squares.low, squares.high, 0}}};
}

// A bound on how far the sum of the first j rewards lies from j times their mean. Bounded rewards
// need none.
MANYARMS_INLINE double stray_of(const GridTally& /*piece*/) { return infinity; }

// By Cauchy and Schwarz, it is at most half the root of the spread, which for a piece fits in two
// words. Following the running sum would give less, but takes longer than the doubts that it saves.
MANYARMS_INLINE double stray_of(const SignedTally& piece) {
  const auto sum = static_cast<u64>(std::abs(static_cast<i64>(piece.steps.words[0])));
  U128 scaled = multiply(piece.squares.words[0], piece.pulls);
  scaled.high += piece.squares.words[1] * piece.pulls;
  return std::sqrt(real(scaled - multiply(sum, sum))) * (grid_step * (0.5 + 0x1p-50));
}

// One read of one arm. It takes pieces that grow after a success and shrink after a doubt.
class BatchReader {
 public:
  // Adds all the rewards to `tally`, or stops where the goal fails and returns false.
  template <class Tally, class Goal>
  MANYARMS_INLINE bool scan(std::span<const typename Tally::Reward> rewards, Tally& tally,
                            Goal& goal) {
    constexpr u64 longest = longest_piece<typename Tally::Reward>;
    while (!rewards.empty()) {
      // A goal may be able to follow the rewards itself.
      if constexpr (requires { goal.first_doubt(tally, rewards); }) {
        const u64 ahead =
            goal.first_doubt(tally, rewards.first(std::min<u64>(longest, rewards.size())));
        tally += tally_of(rewards.first(ahead));
        if (!goal.holds(tally)) return false;
        rewards = rewards.subspan(ahead);
        continue;
      }
      const auto next = rewards.first(std::min<u64>(reach_, rewards.size()));
      const Tally piece = tally_of(next);
      if (next.size() > 1 && !goal.survives(tally, piece, stray_of(piece))) {
        reach_ = (next.size() + 3) / 4;
        continue;
      }
      tally += piece;
      if (next.size() == 1 && !goal.holds(tally)) return false;
      rewards = rewards.subspan(next.size());
      reach_ = std::min(2 * reach_, longest);
    }
    return true;
  }

 private:
  u64 reach_ = 16;
};

}  // namespace manyarms
