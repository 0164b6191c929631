// A running replication's link to whoever waits for it: progress out, cancellation in.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>

#include "portable.hpp"

namespace manyarms {

struct Cancelled : std::exception {};
struct Overdue : std::exception {};

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// One for each thread, on a cache line of its own.
class alignas(64) RunMonitor {
 public:
  // While it lives, `reach` throws Overdue if the rounds after `start` have taken more than `pace`
  // seconds each and `slack` in all, unless round `end` is done.
  class Limit {
   public:
    Limit(RunMonitor& monitor, u64 start, u64 end, double pace, double slack)
        : monitor_(&monitor), start_(start), end_(end), pace_(pace), slack_(slack) {
      monitor.limit_ = this;
    }
    Limit(const Limit&) = delete;
    Limit& operator=(const Limit&) = delete;
    ~Limit() { monitor_->limit_ = nullptr; }

    MANYARMS_NOINLINE void check(u64 round) const {
      const double allowed = slack_ + pace_ * static_cast<double>(round - start_);
      if (round < end_ && watch_.seconds() > allowed) throw Overdue{};
    }

   private:
    RunMonitor* monitor_;
    u64 start_;
    u64 end_;
    double pace_;
    double slack_;
    Stopwatch watch_;
  };

  // Every loop that can run long calls this.
  MANYARMS_INLINE void check() const {
    if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  }

  // The ledger must stand where the definition does after this round, so that another engine can
  // take over. `turns` is about how much work was done since the last call. Reading the clock
  // takes as long as a turn, so it is not read after each.
  void reach(u64 round, u64 turns = 1) {
    round_.store(round, std::memory_order_relaxed);
    if (limit_ == nullptr) return;
    turns_ += turns;
    if (turns_ < 32) return;
    turns_ = 0;
    limit_->check(round);
  }
  void finish(u64 horizon) {
    round_.store(0, std::memory_order_relaxed);
    finished_.store(finished_.load(std::memory_order_relaxed) + static_cast<double>(horizon),
                    std::memory_order_relaxed);
  }

  void cancel() { cancelled_ = true; }
  [[nodiscard]] double pulls() const { return finished_ + static_cast<double>(round_); }

 private:
  std::atomic<bool> cancelled_{false};
  std::atomic<u64> round_{0};
  std::atomic<double> finished_{0};
  const Limit* limit_ = nullptr;
  u64 turns_ = 0;
};

}  // namespace manyarms
