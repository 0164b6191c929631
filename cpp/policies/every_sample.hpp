// Thompson sampling in lockstep, by its definition: every arm is sampled in every round.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engines/argmax.hpp"
#include "policies/arrivals.hpp"
#include "policies/posteriors.hpp"
#include "random/sfc.hpp"

namespace manyarms {

// A batch of cells, with a pair of normal variates for each.
class alignas(64) NormalPairs {
 public:
  void seed(std::size_t i, const Words& words) { generator_.seed(i, words); }

  // Takes words number `count` and `count` + 1. Each step is a loop of its own over all the
  // batches, so that the processor can overlap its iterations.
  template <class Cells>
  MANYARMS_INLINE static void draw(std::span<Cells> batches, u64 count) {
    for (NormalPairs& batch : batches) {
      MANYARMS_KEEP_LOOP
      for (std::size_t i = 0; i < batch_size; ++i) {
        batch.first_[i] = normal_radius(uniform(batch.generator_.next(i, count)));
      }
    }
    for (NormalPairs& batch : batches) {
      MANYARMS_KEEP_LOOP
      for (std::size_t i = 0; i < batch_size; ++i) {
        const NormalPair unit = direction(batch.generator_.next(i, count + 1));
        batch.second_[i] = batch.first_[i] * unit.second;
        batch.first_[i] *= unit.first;
      }
    }
  }

 protected:
  Sfc<batch_size> generator_;
  Batch first_{};
  Batch second_{};
};

// The same with each cell's posterior. `sample` may take word number `count`, and `retry(i)` is a
// stream for the rare sample that needs more.
template <class Posterior>
class Posteriors;

template <>
class Posteriors<NormalPosterior> : public NormalPairs {
 public:
  static constexpr u64 samples_in_a_pair = 2;

  MANYARMS_INLINE void set(std::size_t i, const NormalPosterior& posterior) {
    means_[i] = posterior.centre();
    errors_[i] = posterior.error();
  }

  MANYARMS_INLINE void sample(u64 /*count*/, Batch& samples, const auto& /*retry*/) {
    MANYARMS_KEEP_LOOP
    for (std::size_t i = 0; i < batch_size; ++i) {
      samples[i] = means_[i] + errors_[i] * first_[i];
      first_[i] = second_[i];
    }
  }

 private:
  Batch means_{};
  Batch errors_{};
};

template <>
class Posteriors<BetaPosterior> : public NormalPairs {
 public:
  static constexpr u64 samples_in_a_pair = 1;

  MANYARMS_INLINE void set(std::size_t i, const BetaPosterior& posterior) {
    x_[i] = posterior.gammas()[0];
    y_[i] = posterior.gammas()[1];
  }

  // This is `gamma_pair`, with a first proposal that is nearly always accepted by its squeeze.
  MANYARMS_INLINE void sample(u64 count, Batch& samples, const auto& retry) {
    Batch uniforms;
    u64 doubts = 0;
    MANYARMS_KEEP_LOOP
    for (std::size_t i = 0; i < batch_size; ++i) {
      const Gamma::Proposal x = x_[i].squeeze(first_[i]);
      const Gamma::Proposal y = y_[i].squeeze(second_[i]);
      samples[i] = x.value / (x.value + y.value);
      uniforms[i] = uniform(generator_.next(i, count));
      doubts |= u64{lane_bits[i]} & (uniforms[i] - 1 < x.log_chance + y.log_chance ? 0 : ~u64{0});
    }
    for (; doubts != 0; doubts &= doubts - 1) {
      const int i = std::countr_zero(doubts);
      const double log_chance =
          x_[i].propose(first_[i]).log_chance + y_[i].propose(second_[i]).log_chance;
      if (ln(uniforms[i]) < log_chance) continue;
      Stream stream = retry(i);
      const auto [x, y] = gamma_pair(stream, x_[i], y_[i]);
      samples[i] = x / (x + y);
    }
  }

 private:
  std::array<Gamma, batch_size> x_;
  std::array<Gamma, batch_size> y_;
};

// Each cell has a generator of its own, seeded by its replication, its arm and the round in which
// the stage began. So its samples do not depend on which other replications are beside it.
template <class Posterior>
class EverySample final : public Chooser {
 public:
  EverySample(const Lanes& lanes, const Arrivals& arrivals, double sd)
      : lanes_(lanes), arrivals_(arrivals), sd_(sd), start_(lanes[0].done) {
    for_each_arm(lanes, false, [this](const Choice& arms, const MomentsBatch& records) {
      update(arms, records);
    });
  }

  [[nodiscard]] u64 entry(u64 arms) const override { return arrivals_.entry(arms); }
  [[nodiscard]] bool reads_spread() const override { return false; }

  void choose(u64 round, Choice& arms) override {
    dispatch([&] {
      if (unused_ == 0) {
        NormalPairs::draw(std::span(cells_), count_);
        unused_ = Cells::samples_in_a_pair;
      }
      argmax(
          lanes_.width(), cells_.size(),
          [&](std::size_t batch) MANYARMS_INLINE_LAMBDA -> Batch& { return sample(batch, round); },
          arms);
    });
    count_ += 3;
    --unused_;
  }

  void update(const Choice& arms, const MomentsBatch& records) override {
    if (arms[0] == arms_) enter();
    dispatch([&] {
      std::array<Posterior, batch_size> posteriors;
      for (std::size_t i = 0; i < batch_size; ++i) posteriors[i] = Posterior(records[i], sd_);
      for (std::size_t lane = 0; lane < lanes_.width(); ++lane) {
        const std::size_t cell = lanes_.cell(arms[lane], lane);
        cells_[cell / batch_size].set(cell % batch_size, posteriors[lane]);
      }
    });
  }

 private:
  using Cells = Posteriors<Posterior>;

  // Place 2r seeds a stage that begins after round r, and place 2r + 1 serves a retry in round r.
  [[nodiscard]] Stream stream(std::size_t cell, u64 place) const {
    const u64 arm = cell / lanes_.width();
    return lanes_[cell % lanes_.width()].draws.stream(policy_streams + 1 + arm, place);
  }

  void enter() {
    cells_.resize(lanes_.batches(++arms_));
    for (std::size_t cell = lanes_.cell(arms_ - 1, 0); cell < lanes_.cell(arms_, 0); ++cell) {
      cells_[cell / batch_size].seed(cell % batch_size, stream(cell, 2 * start_).next());
    }
    unused_ = 0;
  }

  MANYARMS_INLINE Batch& sample(std::size_t batch, u64 round) {
    const std::size_t first = batch * batch_size;
    cells_[batch].sample(count_ + 2, samples_,
                         [&](std::size_t i) { return stream(first + i, 2 * round + 1); });
    for (std::size_t i = lanes_.cell(arms_, 0) - first; i < batch_size; ++i)
      samples_[i] = -infinity;
    return samples_;
  }

  const Lanes& lanes_;
  Arrivals arrivals_;
  double sd_;
  u64 start_;
  u32 arms_ = 0;
  u64 count_ = 1;   // of the generators
  u64 unused_ = 0;  // samples that are left in the normal pairs
  std::vector<Cells> cells_;
  alignas(64) Batch samples_{};
};

}  // namespace manyarms
