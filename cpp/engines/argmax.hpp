// In each lane, the arm with the largest value, and the earliest such arm on a tie.
#pragma once

#include <array>
#include <bit>

#include "contracts/chooser.hpp"

namespace manyarms {

// With fewer than 16 lanes, each has several places in a batch. This combines them, in all of them.
template <std::size_t half = batch_size / 2, class T>
MANYARMS_INLINE void fold(std::array<T, batch_size>& places, std::size_t width,
                          const auto& combine) {
  if (half < width) return;
  const std::array<T, batch_size> before = places;
  MANYARMS_UNROLL
  for (std::size_t i = 0; i < batch_size; ++i) places[i] = combine(before[i], before[i ^ half]);
  if constexpr (half > 1) fold<half / 2>(places, width, combine);
}

inline constexpr auto larger = [](auto a, auto b) MANYARMS_INLINE_LAMBDA { return a > b ? a : b; };
inline constexpr auto lesser = [](auto a, auto b) MANYARMS_INLINE_LAMBDA { return a < b ? a : b; };

// The arm at place i of a batch.
MANYARMS_INLINE u32 arm_at(int batch, u32 i, std::size_t width) {
  return (static_cast<u32>(batch) * u32{batch_size} + i) >> std::countr_zero(width);
}

// `values(b)` gives batch number b of the cells. Those past the last arm must be -infinity.
MANYARMS_INLINE void argmax(std::size_t width, std::size_t batches, const auto& values,
                            Choice& arms) {
  using Doubles = Pack<double>;
  constexpr std::size_t packs = sizeof(Batch) / sizeof(Doubles);
  Doubles tops[packs];
  Doubles places[packs]{};
  MANYARMS_UNROLL
  for (Doubles& top : tops) top = Doubles{} - infinity;
  Doubles place{};
  for (std::size_t batch = 0; batch < batches; ++batch, place += 1) {
    const Doubles* const next = packs_of(values(batch));
    MANYARMS_UNROLL
    for (std::size_t i = 0; i < packs; ++i) {
      const Doubles value = next[i];
      places[i] = value > tops[i] ? place : places[i];
      tops[i] = tops[i] > value ? tops[i] : value;
    }
  }

  Batch top;
  Batch batch_of;
  MANYARMS_UNROLL
  for (std::size_t i = 0; i < packs; ++i) {
    packs_of(top)[i] = tops[i];
    packs_of(batch_of)[i] = places[i];
  }
  Batch best = top;
  fold(best, width, larger);
  MANYARMS_KEEP_LOOP
  for (u32 i = 0; i < batch_size; ++i) {
    arms[i] = arm_at(static_cast<int>(batch_of[i]), i, width) | (top[i] == best[i] ? 0 : no_arm);
  }
  fold(arms, width, lesser);
}

}  // namespace manyarms
