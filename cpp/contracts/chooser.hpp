// A policy as the lockstep engine sees it: it chooses for several replications at once.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "contracts/index.hpp"
#include "contracts/run.hpp"

namespace manyarms {

// Replications that have played the same number of rounds, and have the same number of arms. Each
// is a lane. Spare lanes, which copy the first, round their number up to a power of two.
//
// A cell is one arm in one lane. Arrays of cells hold all the lanes of an arm together, and are
// worked on a batch at a time. A batch is thus one arm in 16 lanes, 16 arms in one lane, or
// between.
class Lanes {
 public:
  explicit Lanes(std::vector<Ledger*> ledgers)
      : ledgers_(std::move(ledgers)), width_(std::bit_ceil(ledgers_.size())) {}

  [[nodiscard]] std::size_t count() const { return ledgers_.size(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  Ledger& operator[](std::size_t lane) const { return *ledgers_[lane < count() ? lane : 0]; }

  [[nodiscard]] u32 arms() const { return ledgers_[0]->arms(); }
  [[nodiscard]] std::size_t cell(u32 arm, std::size_t lane) const { return arm * width_ + lane; }
  [[nodiscard]] std::size_t batches(u32 arms) const {
    return (arms * width_ + batch_size - 1) / batch_size;
  }

 private:
  std::vector<Ledger*> ledgers_;
  std::size_t width_;
};

// An arm for each lane.
using Choice = std::array<u32, batch_size>;

// It may start at any round, and reads what it lacks from the ledgers.
class Chooser {
 public:
  virtual ~Chooser() = default;

  // The round in which a new arm joins `arms` others, and is pulled.
  [[nodiscard]] virtual u64 entry(u64 arms) const = 0;

  // How many rounds in a row then go to that arm. Only the last of them has an `update`.
  [[nodiscard]] virtual u64 initial_pulls() const { return 1; }

  // In any other round.
  virtual void choose(u64 round, Choice& arms) = 0;

  // These arms have been pulled, and now have these records.
  virtual void update(const Choice& arms, const MomentsBatch& records) = 0;

  // The spread is slow to work out, so it is left at 0 if nothing reads it.
  [[nodiscard]] virtual bool reads_spread() const = 0;
};

// Calls `update` with each arm's records in all lanes, as if it had just been pulled.
void for_each_arm(const Lanes& lanes, bool with_spread, const auto& update) {
  Choice arms{};
  MomentsBatch records = MomentsBatch::of_one_pull();
  for (u32 arm = 0; arm < lanes.arms(); ++arm) {
    arms.fill(arm);
    for (std::size_t lane = 0; lane < lanes.width(); ++lane) {
      records.set(lane, lanes[lane].moments(arm, with_spread));
    }
    update(arms, records);
  }
}

}  // namespace manyarms
