// One arm's law for a table row with few outcomes. A leaf lists the outcome of each pull.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "random/counted_tape.hpp"
#include "random/tally.hpp"

namespace manyarms {

class Ratings {
 public:
  static constexpr std::size_t most_outcomes = 11;
  using Tally = GridTally;
  using Counts = std::array<u64, most_outcomes>;
  using Leaf = std::array<u8, leaf_size>;

  Ratings(const Draws& draws, u32 arm) : row_(draws.reservoir().table.row(draws.row(arm))) {}

  static u64 direct_pulls() { return 1 << 9; }

  [[nodiscard]] Leaf draw(Stream stream) const;

  [[nodiscard]] Counts total(Stream stream, u64 size) const;
  [[nodiscard]] Counts halve(Stream stream, const Counts& counts, u64 size) const;

  static Counts rest(Counts all, const Counts& part) {
    for (std::size_t i = 0; i < most_outcomes; ++i) all[i] -= part[i];
    return all;
  }

  [[nodiscard]] Tally tally(const Counts& counts, u64 /*size*/) const {
    Tally tally;
    for (std::size_t i = 0; i < row_.rewards.size(); ++i) tally.add(row_.rewards[i], counts[i]);
    return tally;
  }

  [[nodiscard]] Leaf shuffle(Stream stream, const Counts& counts) const;

  // Reads on within a leaf. Returns whether the goal still holds.
  template <class Goal>
  MANYARMS_INLINE bool scan(const Leaf& leaf, Tally& tally, u64 stop, Goal& goal) const {
    do {
      tally.add(row_.rewards[leaf[tally.pulls % leaf_size]]);
      if (!goal.holds(tally)) return false;
    } while (tally.pulls % leaf_size != 0 && tally.pulls < stop);
    return true;
  }

 private:
  Table::Row row_;
};

}  // namespace manyarms
