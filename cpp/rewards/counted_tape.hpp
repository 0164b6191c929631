// The tape that is built from the top down, so a reader can pass over a block knowing only its
// counts. Those are how often each outcome is paid or, for Gaussian rewards, the sum and squares.
//
// An arm's first pulls are drawn directly, 64 to a leaf. After them, the pulls [2^j, 2^(j+1)) form
// a block whose counts are drawn at once. A block's counts are dealt to its halves at random, and
// so on down to leaves, where they are shuffled. The rewards are then independent, as if drawn one
// by one. Each draw has its own place in the generator, so the order of reading is immaterial.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "random/masks.hpp"
#include "random/memo.hpp"
#include "rewards/reservoir.hpp"
#include "run_monitor.hpp"

namespace manyarms {

// `Law` is one arm's distribution: Bernoulli, Ratings or Gaussian.
template <class Law>
class CountedTape {
 public:
  using Tally = Law::Tally;
  using Piece = Law::Leaf;
  static constexpr u64 piece_size = leaf_size;
  static constexpr bool reads_every_pull = false;

  CountedTape(const Draws& draws, u64 arms, const RunMonitor& monitor)
      : draws_(&draws),
        monitor_(&monitor),
        blocks_(memo_size(arms, 1 << 14)),
        leaves_(memo_size(arms, 1 << 11)) {}

  // Adds the arm's next rewards to `tally` until it has `stop` pulls or `goal` no longer holds.
  template <class Goal>
  MANYARMS_INLINE void read(u32 arm, Tally& tally, u64 stop, Goal& goal) {
    const Law law(*draws_, arm);
    while (true) {
      const u64 place = tally.pulls / leaf_size * leaf_size + leaf_size / 2;
      const Leaf* leaf = tally.pulls >= law.direct_pulls()
                             ? leaves_.find(arm, place)
                             : &leaves_.get(arm, place, [&] { return law.draw(place); });
      if (leaf == nullptr) break;
      if (!scan(law, *leaf, tally, stop, goal) || tally.pulls == stop) return;
      if (tally.pulls >= law.direct_pulls()) break;
    }
    walk(law, arm, tally, stop, goal);
  }

  // The same for one pull.
  MANYARMS_INLINE void read_one(u32 arm, Tally& tally) {
    const u64 place = tally.pulls / leaf_size * leaf_size + leaf_size / 2;
    const auto loaded = [&] {
      Leaf leaf;
      load(arm, tally.pulls, leaf);
      return leaf;
    };
    add_next(arm, leaves_.get(arm, place, loaded), tally);
  }

  MANYARMS_NOINLINE void load(u32 arm, u64 pulls, Piece& leaf) {
    const Law law(*draws_, arm);
    const u64 place = pulls / leaf_size * leaf_size + leaf_size / 2;
    if (pulls < law.direct_pulls()) {
      leaf = law.draw(place);
      return;
    }
    u64 start = std::bit_floor(pulls);
    Counts counts = top(law, arm, start);
    for (u64 size = start; size > leaf_size; size /= 2) {
      const u64 middle = start + size / 2;
      const Counts left = left_half(law, arm, middle, counts, size);
      counts = pulls < middle ? left : law.rest(counts, left);
      start = pulls < middle ? start : middle;
    }
    leaf = law.shuffle(place, counts);
  }

  MANYARMS_INLINE void add_next(u32 arm, const Piece& leaf, Tally& tally) const {
    Law::add_next(*draws_, arm, leaf, tally);
  }

  // How many more leaves of blocks may be read. A read that uses up the last one ends there.
  u64 patience = ~u64{0};

 private:
  using Counts = Law::Counts;
  using Leaf = Law::Leaf;

  // A larger memo falls out of the processor's cache, and then costs more than it saves.
  static u64 memo_size(u64 arms, u64 most) { return std::clamp<u64>(4 * arms, 256, most); }

  template <class Goal>
  MANYARMS_INLINE static bool scan(const Law& law, const Leaf& leaf, Tally& tally, u64 stop,
                                   Goal& goal) {
    const u64 offset = tally.pulls % leaf_size;
    return law.scan(leaf, offset, std::min(leaf_size - offset, stop - tally.pulls), tally, goal);
  }

  // A block is split, or a leaf filled, at the place of its middle pull. The counts of a top block
  // are drawn at the place after its start.
  MANYARMS_INLINE Counts top(const Law& law, u32 arm, u64 start) {
    return blocks_.get(arm, start + 1, [&] { return law.total(start + 1, start); });
  }
  MANYARMS_INLINE Counts left_half(const Law& law, u32 arm, u64 middle, const Counts& counts,
                                   u64 size) {
    return blocks_.get(arm, middle, [&] { return law.halve(middle, counts, size); });
  }

  template <class Goal>
  MANYARMS_INLINE void walk(const Law& law, u32 arm, Tally& tally, u64 stop, Goal& goal) {
    std::array<Counts, 52> waiting;  // the right halves passed on the way down, by log2 of size
    u64 start = std::bit_floor(tally.pulls);
    u64 size = start;
    Counts counts = top(law, arm, start);
    while (true) {
      const u64 middle = start + size / 2;
      const Tally block = law.tally(counts, size);
      if (start == tally.pulls && start + size <= stop &&
          goal.survives(tally, block, law.stray(counts, size))) {
        tally += block;
      } else if (size == leaf_size) {
        const Leaf& leaf = leaves_.get(arm, middle, [&] { return law.shuffle(middle, counts); });
        if (!scan(law, leaf, tally, stop, goal) || --patience == 0) return;
      } else {
        monitor_->check();
        const Counts left = left_half(law, arm, middle, counts, size);
        const Counts right = law.rest(counts, left);
        size /= 2;
        waiting[std::countr_zero(size)] = right;
        counts = tally.pulls < middle ? left : right;
        start = tally.pulls < middle ? start : middle;
        continue;
      }
      if (tally.pulls == stop) return;
      start += size;
      size = u64{1} << std::countr_zero(start);
      counts = size == start ? top(law, arm, start) : waiting[std::countr_zero(size)];
    }
  }

  const Draws* draws_;
  const RunMonitor* monitor_;
  Memo<Counts> blocks_;
  Memo<Leaf> leaves_;
};

}  // namespace manyarms
