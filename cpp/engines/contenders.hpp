// The arms that the sweep may still have to pull before its target, and those it is working on.
#pragma once

#include <algorithm>
#include <numeric>
#include <queue>
#include <span>
#include <vector>

#include "contracts/index.hpp"
#include "engines/contender.hpp"
#include "run_monitor.hpp"

namespace manyarms {

// The arms' positions in `all` are called slots.
template <ArmIndex Index, class Tally>
class Contenders {
 public:
  Contenders(const std::vector<Tally>& tallies, const RunMonitor& monitor)
      : tallies_(&tallies), monitor_(&monitor) {}

  std::vector<Contender> all;  // each with the most that its index can be before the target
  std::vector<u32> active;     // slots

  // Every arm, active and not yet rated.
  void restart() {
    // Memory that is reserved and not used costs nothing, and a list that grows is copied.
    all.reserve(tallies_->capacity());
    active.reserve(tallies_->capacity());
    all.resize(tallies_->size());
    for (u32 arm = 0; arm < all.size(); ++arm) all[arm].arm = arm;
    activate_all();
  }

  // These arms and all from number `first_other` on, likewise.
  void restart(std::span<const Contender> some, u32 first_other) {
    all.assign(some.begin(), some.end());
    for (u32 arm = first_other; arm < tallies_->size(); ++arm) all.push_back({infinity, arm});
    activate_all();
  }

  void activate_all() {
    active.resize(all.size());
    std::iota(active.begin(), active.end(), 0);
  }

  // A value of NaN counts as above every level.
  void activate_above(double level) {
    active.resize(all.size());
    std::size_t kept = 0;
    for (u32 slot = 0; slot < all.size(); ++slot) {
      active[kept] = slot;
      kept += all[slot].value <= level ? 0 : 1;  // no branch, since it could not be predicted
    }
    active.resize(kept);
  }

  void add_active(u32 arm) {
    active.push_back(static_cast<u32>(all.size()));
    all.push_back({infinity, arm});
  }

  // Calls `visit` with each batch of active slots.
  void for_batches(const auto& visit) const {
    for (std::size_t start = 0; start < active.size(); start += batch_size) {
      monitor_->check();
      visit(std::span(active).subspan(start, std::min(batch_size, active.size() - start)));
    }
  }

  [[nodiscard]] Batch values(const Index& index, std::span<const u32> slots) const {
    Batch values;
    MomentsBatch records = MomentsBatch::of_one_pull();
    for (std::size_t i = 0; i < slots.size(); ++i) records.set(i, record(slots[i]));
    values_of(index, records, slots.size(), values);
    return values;
  }

  // Calls `visit` with each active slot and its arm's index.
  void for_values(const Index& index, const auto& visit) const {
    for_batches([&](std::span<const u32> slots) {
      const Batch batch = values(index, slots);
      for (std::size_t i = 0; i < slots.size(); ++i) visit(slots[i], batch[i]);
    });
  }

  // The largest value has rank 1.
  [[nodiscard]] double value_of_rank(std::size_t rank) const {
    std::priority_queue<double, std::vector<double>, std::greater<>> top;
    for (const Contender& contender : all) {
      if (top.size() == rank && contender.value <= top.top()) continue;
      top.push(std::fmin(contender.value, infinity));  // which is infinity for NaN
      if (top.size() > rank) top.pop();
    }
    return top.top();
  }

  [[nodiscard]] Moments record(u32 slot) const { return (*tallies_)[all[slot].arm].moments(); }

 private:
  const std::vector<Tally>* tallies_;
  const RunMonitor* monitor_;
};

}  // namespace manyarms
