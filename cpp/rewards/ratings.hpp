// One arm's law for a table row with few outcomes. A leaf has a mask for each outcome.
#pragma once

#include <algorithm>
#include <array>

#include "random/counts.hpp"
#include "random/masks.hpp"
#include "rewards/reservoir.hpp"
#include "rewards/tally.hpp"

namespace manyarms {

class Ratings {
 public:
  static constexpr std::size_t most_outcomes = 11;
  using Tally = GridTally;
  using Counts = std::array<u64, most_outcomes>;
  using Leaf = std::array<u64, most_outcomes>;

  Ratings(const Draws& draws, u32 arm)
      : draws_(&draws), arm_(arm), row_(draws.reservoir().table.row(draws.row(arm))) {}

  [[nodiscard]] u64 direct_pulls() const { return outcomes() == 1 ? leaf_size : 1 << 16; }

  [[nodiscard]] Leaf draw(u64 place) const;
  [[nodiscard]] Counts total(u64 place, u64 size) const;
  [[nodiscard]] Counts halve(u64 place, const Counts& counts, u64 size) const;
  [[nodiscard]] Leaf shuffle(u64 place, const Counts& counts) const;

  static Counts rest(Counts all, const Counts& part) {
    for (std::size_t i = 0; i < most_outcomes; ++i) all[i] -= part[i];
    return all;
  }

  [[nodiscard]] MANYARMS_INLINE Tally tally(const Counts& counts, u64 /*size*/) const {
    Tally tally;
    for (std::size_t i = 0; i < outcomes(); ++i) tally.add(row_.rewards[i], counts[i]);
    return tally;
  }

  // Each outcome is dealt against those after it. One more of it in a half displaces one of them,
  // which moves the sum by at most the largest difference between their rewards.
  [[nodiscard]] double stray(const Counts& /*counts*/, u64 size) const {
    if (outcomes() == 1) return 0;
    if (most_stray(size) == infinity) return infinity;
    u32 low = row_.rewards.back();
    u32 high = low;
    u64 steps = 0;
    for (std::size_t i = outcomes(); i-- > 0;) {
      const u32 reward = row_.rewards[i];
      low = std::min(low, reward);
      high = std::max(high, reward);
      steps += std::max(high - reward, reward - low);
    }
    return real(steps) * grid_step * most_stray(size);
  }

  MANYARMS_INLINE static void add_next(const Draws& draws, u32 arm, const Leaf& leaf,
                                       Tally& tally) {
    const std::span<const u32> rewards = Ratings(draws, arm).row_.rewards;
    u64 reward = 0;
    for (std::size_t i = 0; i < rewards.size(); ++i) {
      reward += rewards[i] * (leaf[i] >> tally.pulls % leaf_size & 1);
    }
    tally.add(reward);
  }

  // Reads the `size` pulls from `offset` on, or stops where the goal fails and returns false. It
  // takes pieces that shrink after a doubt and grow after a success.
  template <class Goal>
  MANYARMS_INLINE bool scan(const Leaf& leaf, u64 offset, u64 size, Tally& tally,
                            Goal& goal) const {
    for (u64 reach = size; size > 0;) {
      const u64 taken = std::min(reach, size);
      Tally piece;
      for (std::size_t i = 0; i < outcomes(); ++i) {
        piece.add(row_.rewards[i], count_ones(leaf[i] >> offset & first_pulls(taken)));
      }
      if (taken > 1 && !goal.survives(tally, piece, outcomes() == 1 ? 0 : infinity)) {
        reach = (taken + 3) / 4;
        continue;
      }
      tally += piece;
      if (taken == 1 && !goal.holds(tally)) return false;
      offset += taken;
      size -= taken;
      reach += (reach + 1) / 2;
    }
    return true;
  }

 private:
  [[nodiscard]] std::size_t outcomes() const { return row_.rewards.size(); }
  [[nodiscard]] double chance_among_rest(std::size_t outcome) const;

  const Draws* draws_;
  u32 arm_;
  Table::Row row_;
};

}  // namespace manyarms
