// A fixed-size cache of parts of the tapes. A miss costs time and never changes a value.
#pragma once

#include <bit>
#include <vector>

#include "portable.hpp"

namespace manyarms {

template <class Value>
class Memo {
 public:
  explicit Memo(u64 size) : mask_(std::bit_ceil(size) - 1) {}

  // Places start at 1.
  MANYARMS_INLINE const Value* find(u32 arm, u64 place) {
    const Slot& slot = slot_of(arm, place);
    return slot.place == place && slot.arm == arm ? &slot.value : nullptr;
  }

  template <class Make>
  MANYARMS_INLINE const Value& get(u32 arm, u64 place, const Make& make) {
    Slot& slot = slot_of(arm, place);
    if (slot.place != place || slot.arm != arm) slot = {place, arm, make()};
    return slot.value;
  }

 private:
  struct Slot {
    u64 place = 0;
    u32 arm = 0;
    Value value{};
  };

  // Clearing them takes longer than a short run, which may never need them.
  MANYARMS_NOINLINE void make_slots() { slots_.resize(mask_ + 1); }

  MANYARMS_INLINE Slot& slot_of(u32 arm, u64 place) {
    if (slots_.empty()) [[unlikely]]
      make_slots();
    return slots_[(arm + (place * 0x9E3779B97F4A7C15 >> 44)) & mask_];
  }

  std::vector<Slot> slots_;
  u64 mask_;
};

}  // namespace manyarms
