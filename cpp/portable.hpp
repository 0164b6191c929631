// Everything that depends on the compiler or the processor.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define MANYARMS_INLINE __forceinline
#define MANYARMS_INLINE_LAMBDA
#define MANYARMS_NOINLINE __declspec(noinline)
#else
#define MANYARMS_INLINE __attribute__((always_inline)) inline
#define MANYARMS_INLINE_LAMBDA __attribute__((always_inline))
#define MANYARMS_NOINLINE __attribute__((noinline))
#endif

// GCC would unroll a short loop before it could vectorise it.
#if defined(__GNUC__) && !defined(__clang__)
#define MANYARMS_KEEP_LOOP _Pragma("GCC unroll 1")
#else
#define MANYARMS_KEEP_LOOP
#endif

// An array of packs stays in registers only if every loop over it is unrolled early.
#ifdef __GNUC__
#define MANYARMS_UNROLL _Pragma("GCC unroll 16")
#else
#define MANYARMS_UNROLL
#endif

#if defined(__x86_64__) && defined(__GNUC__)
#define MANYARMS_HAS_AVX2
#endif

namespace manyarms {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

// As many numbers as one vector instruction takes, or a single one where the compiler has no such
// type. Arithmetic, comparisons and ?: work on either. It may alias an array of numbers. It must
// not be passed to a function by value, since the way to do so depends on the instruction set.
template <class T>
struct PackOf {
#if defined(MANYARMS_HAS_AVX2)
  using Type [[gnu::vector_size(32), gnu::aligned(alignof(T))]] = T;
#elif defined(__GNUC__)
  using Type [[gnu::vector_size(16), gnu::aligned(alignof(T))]] = T;
#else
  using Type = T;
#endif
};
template <class T>
using Pack = PackOf<T>::Type;

template <class T, std::size_t size>
MANYARMS_INLINE Pack<T>* packs_of(std::array<T, size>& numbers) {
  return reinterpret_cast<Pack<T>*>(numbers.data());
}

struct U128 {
  u64 low = 0;
  u64 high = 0;
};

MANYARMS_INLINE U128 multiply(u64 a, u64 b) {
#ifdef __SIZEOF_INT128__
  const auto product = static_cast<__uint128_t>(a) * b;
  return {static_cast<u64>(product), static_cast<u64>(product >> 64)};
#else
  return {a * b, __umulh(a, b)};
#endif
}

inline bool processor_has_avx2() {
#ifdef MANYARMS_HAS_AVX2
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("popcnt");
#else
  return false;
#endif
}

// Cleared to force the portable path. Both paths are one source, so their results are the same.
inline std::atomic<bool> use_avx2{processor_has_avx2()};

#ifdef MANYARMS_HAS_AVX2
// Inlining the whole kernel here compiles a second copy of it, and no AVX2 code leaks out.
template <class Kernel>
__attribute__((target("avx2,bmi,bmi2,popcnt"), flatten)) auto run_with_avx2(const Kernel& kernel) {
  return kernel();
}
#endif

template <class Kernel>
MANYARMS_NOINLINE auto run_portably(const Kernel& kernel) {
  return kernel();
}

// Runs `kernel` with the best instructions that this processor has.
template <class Kernel>
MANYARMS_INLINE auto dispatch(const Kernel& kernel) {
#ifdef MANYARMS_HAS_AVX2
  if (use_avx2.load(std::memory_order_relaxed)) return run_with_avx2(kernel);
#endif
  return run_portably(kernel);
}

}  // namespace manyarms
