#include "rewards/rotting_tape.hpp"

#include <utility>

namespace manyarms {
namespace {

// The numbers that thin an arm's rewards of 1 lie beyond every place of its fresh tape.
constexpr u64 thinning_places = u64{1} << 62;

// One arm's mean as it wears. An arm that starts below the floor keeps its mean.
class Slope {
 public:
  Slope(double fresh, double floor) : fresh_(fresh), least_(std::min(fresh, floor)) {}

  [[nodiscard]] double mean(double lost) const { return std::max(fresh_ - lost, least_); }
  [[nodiscard]] double fall(double lost) const { return fresh_ - mean(lost); }

  // `lost` includes this loss.
  [[nodiscard]] bool allows(double loss, double lost) const {
    return loss >= 0 && mean(lost) >= Decay::lowest_mean;
  }

 private:
  double fresh_;
  double least_;
};

}  // namespace

RottingTape::RottingTape(const Draws& draws, u64 arms, const RunMonitor& monitor)
    : draws_(&draws),
      monitor_(&monitor),
      decay_(draws.reservoir().rewards.decay.get()),
      losses_(decay_->program),
      fresh_(std::in_place_index<0>, draws, arms, monitor),
      pieces_(std::clamp<u64>(4 * arms, 16, 1 << 11)) {
  if (std::holds_alternative<GaussianLaw>(draws.reservoir().rewards.law)) {
    fresh_.emplace<CountedTape<Gaussian>>(draws, arms, monitor);
  }
}

double RottingTape::mean(u32 arm, const Tally& tally) const {
  return Slope(draws_->mean(arm), decay_->floor).mean(tally.wear.lost);
}

void RottingTape::load(u32 arm, u64 pulls, Piece& piece) {
  if (auto* const gaussian = std::get_if<CountedTape<Gaussian>>(&fresh_)) {
    Gaussian::Leaf leaf;
    gaussian->load(arm, pulls, leaf);
    for (std::size_t i = 0; i < leaf_size; ++i) piece[i] = static_cast<double>(leaf.rewards[i]);
    return;
  }
  Bernoulli::Leaf ones = 0;
  std::get<CountedTape<Bernoulli>>(fresh_).load(arm, pulls, ones);
  const double unit = draws_->mean(arm) * 0x1p-32;
  draws_->at(arm, thinning_places + pulls / leaf_size, [&](Stream& stream) {
    for (std::size_t i = 0; i < leaf_size;) {
      for (const u64 word : stream.next()) {
        for (const u64 half : {word & 0xFFFFFFFF, word >> 32}) {
          piece[i] = real(ones >> i & 1) * (real(half) + 0.5) * unit;
          ++i;
        }
      }
    }
  });
}

MANYARMS_INLINE const RottingTape::Piece& RottingTape::piece_of(u32 arm, u64 pulls) {
  return pieces_.get(arm, pulls / leaf_size + 1, [&] {
    Piece piece;
    load(arm, pulls, piece);
    return piece;
  });
}

MANYARMS_INLINE i64 RottingTape::reward(double noise, double fall) const {
  if (std::holds_alternative<CountedTape<Gaussian>>(fresh_)) {
    return static_cast<i64>(noise) - nearest(fall * grid);
  }
  return static_cast<i64>(fall < noise) * i64{grid};
}

void RottingTape::read_one(u32 arm, Tally& tally) {
  add_next(arm, piece_of(arm, tally.pulls), tally);
}

void RottingTape::add_next(u32 arm, const Piece& piece, Tally& tally) {
  const Slope slope(draws_->mean(arm), decay_->floor);
  const double fall = slope.fall(tally.wear.lost);
  tally.add(reward(piece[tally.pulls % leaf_size], fall));
  losses_.input(Decay::pulls_input)[0] = real(tally.pulls);
  losses_.input(Decay::round_input)[0] = real(++rounds);
  const double loss = losses_.run();
  tally.wear = {tally.wear.lost + loss, tally.wear.missed + fall};
  if (!slope.allows(loss, tally.wear.lost)) decay_->refuse(loss, tally.pulls, rounds);
}

std::span<const i64> RottingTape::look_ahead(u32 arm, const Tally& tally, u64 size) {
  const auto noise = std::span(piece_of(arm, tally.pulls)).subspan(tally.pulls % leaf_size);
  const Slope slope(draws_->mean(arm), decay_->floor);
  const auto count_from = [this](u32 input, u64 first) {
    if (!decay_->program.reads(input)) return;
    for (std::size_t i = 0; i < batch_size; ++i) losses_.input(input)[i] = real(first + i);
  };
  const Batch& losses = losses_.result(0);
  double lost = tally.wear.lost;
  u64 good = 0;
  for (; good < size; ++good) {
    if (good % batch_size == 0) {
      count_from(Decay::pulls_input, tally.pulls + good + 1);
      count_from(Decay::round_input, rounds + good + 1);
      losses_.run_batch(std::min<u64>(size - good, batch_size));
    }
    const double loss = losses[good % batch_size];
    lost += loss;
    if (!slope.allows(loss, lost)) [[unlikely]] {
      if (good == 0) decay_->refuse(loss, tally.pulls + 1, rounds + 1);
      break;
    }
    wear_ahead_[good].lost = lost;
  }
  // In one loop the two sums would share a vector register, and each would wait for the other.
  double fall = slope.fall(tally.wear.lost);
  double missed = tally.wear.missed;
  for (u64 i = 0; i < good; ++i) {
    rewards_ahead_[i] = reward(noise[i], fall);
    missed += fall;
    wear_ahead_[i].missed = missed;
    fall = slope.fall(wear_ahead_[i].lost);
  }
  return std::span(rewards_ahead_).first(good);
}

}  // namespace manyarms
