// An index policy in lockstep. Every arm is compared in every round, in the cheapest of three ways:
// by its kept index where that is held, by a screen where the formula has one, and otherwise by its
// index computed afresh.
#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "contracts/schedule.hpp"
#include "engines/argmax.hpp"
#include "engines/contender.hpp"
#include "policies/screen.hpp"

namespace manyarms {

template <class Plan>
class IndexChooser final : public Chooser {
  using Index = Plan::Index;

 public:
  // `formula` may be null. Otherwise it equals the plan's index, apart from rounding.
  IndexChooser(Plan plan, const Formula* formula, const Lanes& lanes)
      : plan_(std::move(plan)),
        lanes_(lanes),
        held_(plan_.trend() == Trend::held),
        with_spread_(formula == nullptr ? Index::reads_spread : formula->uses(Variable::variance)),
        jumps_(plan_.jumps_at_entries()) {
    if (!held_ && formula != nullptr && formula->parts) screen_.emplace(*formula, lanes);
  }

  [[nodiscard]] u64 entry(u64 arms) const override { return plan_.entry(arms); }
  [[nodiscard]] u64 initial_pulls() const override { return plan_.initial_pulls(); }
  [[nodiscard]] bool reads_spread() const override { return with_spread_; }

  void choose(u64 round, Choice& arms) override {
    if (screen_ && !screen_->pays()) {
      screen_.reset();
      stale_ = true;
    }
    if (stale_ || round > span_end_) open(round);
    if (screen_) {
      Screen& screen = *screen_;
      for (u32 doubts = screen.choose(round, arms); doubts != 0; doubts &= doubts - 1) {
        const int lane = std::countr_zero(doubts);
        arms[lane] = best_of(screen.near_top(lane), lanes_[lane], plan_.index(round, arms_));
      }
    } else if (held_) {
      dispatch([&] {
        largest([&](std::size_t batch) MANYARMS_INLINE_LAMBDA -> Batch& { return values_[batch]; },
                arms);
      });
    } else {
      index_ = plan_.index(round, arms_);
      dispatch([&] {
        largest([&](std::size_t batch) MANYARMS_INLINE_LAMBDA -> Batch& { return rate(batch); },
                arms);
      });
    }
  }

  void update(const Choice& arms, const MomentsBatch& records) override {
    if (arms[0] >= arms_) {
      arms_ = arms[0] + 1;
      stale_ |= held_ && jumps_;
      if (held_) values_.resize(lanes_.batches(arms_), no_arms);
    }
    if (screen_) return screen_->update(arms, records);
    if (!stale_) dispatch([&] { store(arms, records); });
  }

 private:
  static constexpr Batch no_arms = filled(-infinity);

  void open(u64 round) {
    while (span_end_ < round) span_end_ = plan_.open(span_end_ + 1, {});
    arms_ = lanes_.arms();
    stale_ = false;
    if (screen_) return;
    index_ = plan_.index(round, arms_);
    if (held_) values_.resize(lanes_.batches(arms_), no_arms);
    for_each_arm(lanes_, with_spread_, [this](const Choice& arms, const MomentsBatch& records) {
      update(arms, records);
    });
  }

  MANYARMS_INLINE void store(const Choice& arms, const MomentsBatch& records) {
    const std::size_t width = lanes_.width();
    if (held_) {
      evaluate(index_, records, width, latest_);
    } else if (records_.size() < lanes_.batches(arms_)) {
      records_.resize(lanes_.batches(arms_), MomentsBatch::of_one_pull());
    }
    for (std::size_t lane = 0; lane < width; ++lane) {
      const std::size_t cell = arms[lane] * width + lane;
      if (held_) {
        values_[cell / batch_size][cell % batch_size] = latest_[lane];
      } else {
        records_[cell / batch_size].set(cell % batch_size, records[lane]);
      }
    }
  }

  MANYARMS_INLINE void largest(const auto& values, Choice& arms) {
    argmax(lanes_.width(), lanes_.batches(arms_), values, arms);
  }

  MANYARMS_INLINE Batch& rate(std::size_t batch) {
    const std::size_t count = std::min(batch_size, lanes_.cell(arms_, 0) - batch * batch_size);
    evaluate(index_, records_[batch], count, latest_);
    for (std::size_t i = count; i < batch_size; ++i) latest_[i] = -infinity;
    return latest_;
  }

  // The step engine then plays the replication again, and names the arm if it is ever ranked.
  MANYARMS_INLINE static void evaluate(const Index& index, const MomentsBatch& records,
                                       std::size_t count, Batch& values) {
    values_of(index, records, count, values);
    if constexpr (SelfBounded<Index>) {
      u64 undefined = 0;
      for (std::size_t i = 0; i < count; ++i) undefined |= std::isnan(values[i]) ? 1 : 0;
      if (undefined != 0) throw UndefinedIndex("the formula gives NaN");
    }
  }

  // Of these arms, which are in rising order.
  u32 best_of(std::span<const u32> arms, const Ledger& ledger, const Index& index) {
    Contender best{lowest_level, arms[0]};
    MomentsBatch records = MomentsBatch::of_one_pull();
    for (std::size_t count = 0; !arms.empty(); arms = arms.subspan(count)) {
      count = std::min(batch_size, arms.size());
      for (std::size_t i = 0; i < count; ++i) records.set(i, ledger.moments(arms[i], with_spread_));
      evaluate(index, records, count, latest_);
      for (std::size_t i = 0; i < count; ++i) best = std::max(best, {latest_[i], arms[i]});
    }
    return best.arm;
  }

  Plan plan_;
  const Lanes& lanes_;
  bool held_;
  bool with_spread_;
  bool jumps_;
  bool stale_ = true;  // whether every cell has to be read again before the next choice
  u64 span_end_ = 0;
  u32 arms_ = 0;
  Index index_{};
  Batch latest_{};
  std::optional<Screen> screen_;
  std::vector<Batch> values_;          // of the cells, where the index is held
  std::vector<MomentsBatch> records_;  // where it is computed afresh
};

}  // namespace manyarms
