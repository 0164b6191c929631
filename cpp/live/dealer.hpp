// Hands each arm the examples of a search, in one shuffled order and none twice.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "random/deck.hpp"
#include "random/philox.hpp"

namespace manyarms {

// A place is a position in that order.
class Dealer {
 public:
  Dealer(u32 examples, const Key& key) : examples_(examples), key_(key), deck_(examples) {}

  // Stored searches hold places, so this shuffle can never change.
  [[nodiscard]] u32 example(u32 place) const { return order_[place]; }

  // Whether each example has a result or a pending trial.
  [[nodiscard]] bool spent(u32 arm) const {
    return arm < hands_.size() && reached(arm) == examples_ && hands_[arm].returned.empty();
  }

  // One past the last place that the arm has been handed.
  [[nodiscard]] u32 reached(u32 arm) const {
    return arm < hands_.size() ? static_cast<u32>(hands_[arm].slots.size()) : 0;
  }

  // For an arm that is not spent. An example that keeps failing waits behind the others, or it
  // would hold up every arm.
  [[nodiscard]] u32 next(u32 arm) const {
    if (arm >= hands_.size() || hands_[arm].returned.empty()) return reached(arm);
    const auto [failures, place] = *hands_[arm].returned.begin();
    return failures < 2 || reached(arm) == examples_ ? place : reached(arm);
  }

  // A pending trial claims its place until it is released, and a result claims it for good.
  void claim(u32 arm, u32 place) {
    if (arm >= hands_.size()) hands_.resize(arm + 1);
    auto& [slots, returned] = hands_[arm];
    for (u32 skipped = reached(arm); skipped < place; ++skipped) returned.emplace(0, skipped);
    if (place >= slots.size()) slots.resize(place + 1);
    ++slots[place].claims;
    returned.erase({slots[place].failures, place});
    if (place == order_.size()) {
      const u64 word = Stream(key_, 0, order_stream, place).next()[0];
      const u64 offset = multiply(word, examples_ - place).high;
      order_.push_back(deck_.swap(place, static_cast<u32>(place + offset)));
    }
  }

  void release(u32 arm, u32 place, bool failed) {
    Slot& slot = hands_[arm].slots[place];
    slot.failures += failed ? 1 : 0;
    if (--slot.claims == 0) hands_[arm].returned.emplace(slot.failures, place);
  }

  void forget(u32 arm) {
    if (arm < hands_.size()) hands_[arm] = {};
  }

 private:
  struct Slot {
    u32 claims = 0;
    u32 failures = 0;
  };

  struct Hand {
    std::vector<Slot> slots;
    std::set<std::pair<u32, u32>> returned;  // the failures and place of each unclaimed slot
  };

  static constexpr u64 order_stream = policy_streams - 1;

  u32 examples_;
  Key key_;
  Deck deck_;
  std::vector<u32> order_;
  std::vector<Hand> hands_;
};

}  // namespace manyarms
