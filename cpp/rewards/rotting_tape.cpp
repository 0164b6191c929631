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

  [[nodiscard]] double mean(const Wear& wear) const { return std::max(fresh_ - wear.lost, least_); }
  [[nodiscard]] double fall(const Wear& wear) const { return fresh_ - mean(wear); }

  // Returns whether the loss is one that is allowed.
  bool pull(Wear& wear, double loss) const {
    wear = {wear.lost + loss, wear.missed + fall(wear)};
    return loss >= 0 && mean(wear) >= Decay::lowest_mean;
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
  return Slope(draws_->mean(arm), decay_->floor).mean(tally.wear);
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
  tally.add(reward(piece[tally.pulls % leaf_size], slope.fall(tally.wear)));
  losses_.input(Decay::pulls_input)[0] = real(tally.pulls);
  losses_.input(Decay::round_input)[0] = real(++rounds);
  const double loss = losses_.run();
  if (!slope.pull(tally.wear, loss)) decay_->refuse(loss, tally.pulls, rounds);
}

std::span<const i64> RottingTape::look_ahead(u32 arm, const Tally& tally, u64 size) {
  const auto noise = std::span(piece_of(arm, tally.pulls)).subspan(tally.pulls % leaf_size);
  const Slope slope(draws_->mean(arm), decay_->floor);
  const auto count_from = [this](u32 input, u64 first) {
    if (!decay_->program.reads(input)) return;
    for (std::size_t i = 0; i < batch_size; ++i) losses_.input(input)[i] = real(first + i);
  };
  Wear wear = tally.wear;
  for (u64 done = 0; done < size;) {
    count_from(Decay::pulls_input, tally.pulls + done + 1);
    count_from(Decay::round_input, rounds + done + 1);
    const u64 count = std::min<u64>(size - done, batch_size);
    for (const double loss : std::span(losses_.run_batch(count)).first(count)) {
      rewards_ahead_[done] = reward(noise[done], slope.fall(wear));
      if (!slope.pull(wear, loss)) [[unlikely]] {
        if (done == 0) decay_->refuse(loss, tally.pulls + 1, rounds + 1);
        return std::span(rewards_ahead_).first(done);
      }
      wear_ahead_[done++] = wear;
    }
  }
  return std::span(rewards_ahead_).first(size);
}

}  // namespace manyarms
