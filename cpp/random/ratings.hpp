// One arm's law for a table row with few outcomes. A leaf lists the outcome of each pull.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "random/counted_tape.hpp"
#include "random/counts.hpp"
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

  [[nodiscard]] Leaf draw(Stream stream) const {
    Leaf leaf{};
    for (std::size_t pull = 0; pull < leaf_size;) {
      for (const u64 word : stream.next()) {
        const u64 observation = multiply(word, row_.running.back()).high;
        u8 outcome = 0;
        for (const u64 count : row_.running) outcome += static_cast<u8>(count <= observation);
        leaf[pull++] = outcome;
      }
    }
    return leaf;
  }

  // Both take the outcomes in turn, each against all that come after it.
  [[nodiscard]] Counts total(Stream stream, u64 size) const {
    Counts counts{};
    u64 before = 0;
    for (std::size_t i = 0; i < row_.running.size(); ++i) {
      const double chance = real(row_.running[i] - before) / real(row_.running.back() - before);
      counts[i] = binomial(stream, size, chance);
      size -= counts[i];
      before = row_.running[i];
    }
    return counts;
  }
  [[nodiscard]] Counts halve(Stream stream, const Counts& counts, u64 size) const {
    Counts left{};
    u64 room = size / 2;
    for (std::size_t i = 0; i < row_.rewards.size(); ++i) {
      left[i] = hypergeometric(stream, size, counts[i], room);
      size -= counts[i];
      room -= left[i];
    }
    return left;
  }

  static Counts rest(Counts all, const Counts& part) {
    for (std::size_t i = 0; i < most_outcomes; ++i) all[i] -= part[i];
    return all;
  }

  [[nodiscard]] Tally tally(const Counts& counts, u64 /*size*/) const {
    Tally tally;
    for (std::size_t i = 0; i < row_.rewards.size(); ++i) tally.add(row_.rewards[i], counts[i]);
    return tally;
  }

  // Fisher and Yates's shuffle. A word gives two picks, each fair to within 2^-52.
  [[nodiscard]] Leaf shuffle(Stream stream, const Counts& counts) const {
    Leaf leaf{};
    std::size_t size = 0;
    for (std::size_t i = 0; i < row_.rewards.size(); ++i) {
      std::ranges::fill(std::span(leaf).subspan(size, counts[i]), static_cast<u8>(i));
      size += counts[i];
    }
    while (size > 0) {
      for (const u64 word : stream.next()) {
        U128 pick{word, 0};
        for (int i = 0; i < 2; ++i) {
          pick = multiply(pick.low, size);
          std::swap(leaf[--size], leaf[pick.high]);
        }
      }
    }
    return leaf;
  }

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
