#include "policies/screen.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "engines/argmax.hpp"

namespace manyarms {
namespace {

constexpr float huge = std::numeric_limits<float>::infinity();

// A size that is NaN counts as infinite.
MANYARMS_INLINE float at_least(float size, float value) {
  return std::max(size, std::abs(value) < huge ? std::abs(value) : huge);
}

}  // namespace

Screen::Screen(const Formula& formula, const Lanes& lanes)
    : formula_(formula),
      parts_(formula.parts.value()),  // NOLINT(bugprone-unchecked-optional-access)
      lanes_(lanes),
      terms_(parts_.of_arm.results.size()),
      of_arm_(parts_.of_arm),
      of_round_(parts_.of_round) {}

void Screen::look_ahead(u64 round) {
  first_round_ = round;
  for (std::size_t i = 0; i < batch_size; ++i) {
    of_round_.input(low_end(Variable::t))[i] = formula_.t_in(round + i);
    if (formula_.uses(Variable::arms)) {
      of_round_.input(low_end(Variable::arms))[i] = formula_.arms_in(round + i);
    }
  }
  of_round_.run_batch(batch_size);
}

// The parts shrink as the arms are pulled, so a bound from long ago would be wider than need be. A
// tangent's range narrows as the gaps between the arms do, and lies ahead of the factor.
void Screen::open(u64 round, double factor) {
  last_round_ = 2 * round;
  reach_ = 0.2 / std::sqrt(real(round));
  centre_ = factor * (1 + reach_);
  sizes_.fill(filled(0x1p-60F));
  errors_.fill(0);
  for_each_arm(lanes_, formula_.uses(Variable::variance),
               [this](const Choice& arms, const MomentsBatch& records) { update(arms, records); });
}

// Replaces the two arguments, m and a, by the tangent to q = kl_upper(m, a f) at the centre of f.
//
// As a function of the budget, the gap g = q - m is concave and starts at 0. Its slope is
// s = q (1 - q) / g, and its curvature is s (s + 2 q - 1) / g. Within the range, g is at least
// 1 - reach of its value here, and the slope is largest where g is least.
MANYARMS_INLINE void Screen::take_tangents(std::array<Batch, Formula::most_terms>& parts) {
  const Batch means = parts[0];
  Batch budgets;
  for (std::size_t i = 0; i < batch_size; ++i) budgets[i] = parts[1][i] * centre_;
  Batch gaps;
  upper_gaps<true>(means.data(), budgets.data(), gaps);
  MANYARMS_KEEP_LOOP
  for (std::size_t i = 0; i < batch_size; ++i) {
    const double upper = kl_upper_from(means[i], budgets[i], gaps[i]);
    // Too small a gap has too few digits. An arm with a mean of 1 has none, and its index is 1.
    const double known = upper - means[i] > 0x1p-20 ? upper - means[i] : not_a_number;
    const double gap = means[i] == 1 ? 0x1p-60 : known;
    const double slope = upper * (1 - upper) / gap;
    const double least = gap * (1 - reach_);
    const double steepest = means[i] == 1 ? 0 : upper * (1 - upper + gap * reach_) / least;
    const double step = budgets[i] * reach_;
    const double error = steepest * (steepest + 1) / least * (step * step) / 2;
    errors_[i] = at_least(errors_[i], static_cast<float>(error + 0x1p-18 * (gap + slope * step)));
    parts[0][i] = upper - slope * budgets[i];
    parts[1][i] *= slope;
  }
}

// Short records whose sums are whole quarters are spelled out in the tag. Any other gets a tag that
// no other arm has.
MANYARMS_INLINE Screen::Tags Screen::tags_of(const Choice& arms,
                                             const MomentsBatch& records) const {
  const bool with_spread = formula_.uses(Variable::variance);
  const double quarter = with_spread || formula_.uses(Variable::mean) ? 4 : 0;
  const double spread_if_binary = with_spread ? 1 : 0;
  Tags tags;
  MANYARMS_KEEP_LOOP
  for (std::size_t i = 0; i < batch_size; ++i) {
    const Moments arm = records[i];
    const double quarters = quarter * arm.sum;
    const double spelled = arm.pulls * 0x1p17 + quarters;
    const bool fits = (quarters >= 0) & (quarters < 0x1p17) & (arm.pulls < 0x1p14) &
                      (quarters + 0x1p52 - 0x1p52 == quarters) &
                      (arm.spread == spread_if_binary * arm.sum * (arm.pulls - arm.sum));
    tags[i] = static_cast<int>(fits ? spelled : -1.0 - static_cast<int>(arms[i]));
  }
  return tags;
}

MANYARMS_INLINE void Screen::store(const Choice& arms, const MomentsBatch& records) {
  const std::size_t width = lanes_.width();
  formula_.load(of_arm_, [&](std::size_t i) { return records[i]; });
  of_arm_.run_batch(width);
  std::array<Batch, Formula::most_terms> parts;
  for (std::size_t term = 0; term < terms_; ++term) parts[term] = of_arm_.result(term);
  if (parts_.within_kl) take_tangents(parts);

  const Tags tags = tags_of(arms, records);
  std::array<Cells*, batch_size> batches;
  std::array<std::size_t, batch_size> places;
  for (std::size_t lane = 0; lane < width; ++lane) {
    const std::size_t cell = arms[lane] * width + lane;
    batches[lane] = &cells_[cell / batch_size];
    places[lane] = cell % batch_size;
    batches[lane]->tags[places[lane]] = tags[lane];
  }
  for (std::size_t term = 0; term < terms_; ++term) {
    Floats rounded;
    MANYARMS_KEEP_LOOP
    for (std::size_t i = 0; i < batch_size; ++i) {
      rounded[i] = static_cast<float>(parts[term][i]);
      sizes_[term][i] = at_least(sizes_[term][i], rounded[i]);
    }
    for (std::size_t lane = 0; lane < width; ++lane) {
      batches[lane]->parts[term][places[lane]] = rounded[lane];
    }
  }
}

void Screen::update(const Choice& arms, const MomentsBatch& records) {
  if (last_round_ == 0) return;
  if (arms[0] >= arms_) {
    arms_ = arms[0] + 1;
    cells_.resize(lanes_.batches(arms_));
    padding_.fill(-huge);
    std::fill_n(padding_.begin(), (lanes_.cell(arms_, 0) - 1) % batch_size + 1, 0);
  }
  dispatch([&] { store(arms, records); });
}

// A term is off by at most three roundings of single precision, and each addition by one more. For
// two arms and their threshold, that is under 2^-20 of the sum of the terms' sizes. The formula's
// own roundings are far smaller, except beside a large term that all arms share.
template <std::size_t terms>
MANYARMS_INLINE u32 Screen::scan(const Factors factors, float shared, Choice& arms) {
  using Reals = Pack<float>;
  using Whole = Pack<int>;
  constexpr std::size_t packs = sizeof(Floats) / sizeof(Reals);
  const std::size_t width = lanes_.width();
  const std::span<Cells> cells = cells_;

  Reals tops[packs];
  MANYARMS_UNROLL
  for (Reals& top : tops) top = Reals{} - huge;
  for (Cells& batch : cells) {
    MANYARMS_UNROLL
    for (std::size_t i = 0; i < packs; ++i) {
      Reals value = packs_of(batch.parts[0])[i] * factors[0];
      MANYARMS_UNROLL
      for (std::size_t term = 1; term < terms; ++term) {
        value += packs_of(batch.parts[term])[i] * factors[term];
      }
      if (&batch == &cells.back()) [[unlikely]]
        value += packs_of(padding_)[i];
      packs_of(batch.values)[i] = value;
      tops[i] = tops[i] > value ? tops[i] : value;
    }
  }

  Floats top;
  MANYARMS_UNROLL
  for (std::size_t i = 0; i < packs; ++i) packs_of(top)[i] = tops[i];
  fold(top, width, larger);
  Floats margins;
  MANYARMS_KEEP_LOOP
  for (u32 i = 0; i < batch_size; ++i) {
    float size = 0x1p-20F * shared;
    for (std::size_t term = 0; term < terms; ++term) {
      size += sizes_[term][i] * (std::abs(factors[term]) + 0x1p-60F);
    }
    const float margin = 0x1p-20F * size + 2.1F * errors_[i];
    const float known = margin < 0x1p80F ? margin : static_cast<float>(not_a_number);
    margins[i] = i < static_cast<u32>(width) ? known : 0;
  }
  fold(margins, width, std::plus<>());
  for (std::size_t i = 0; i < batch_size; ++i) thresholds_[i] = top[i] - margins[i];

  // The bits that are set in some near arm's tag, those that are clear in some, and how many
  // batches there are from the first near arm's on.
  Whole set[packs]{};
  Whole clear[packs]{};
  Whole firsts[packs]{};
  Whole left = Whole{} + static_cast<int>(cells.size());
  for (Cells& batch : cells) {
    MANYARMS_UNROLL
    for (std::size_t i = 0; i < packs; ++i) {
      const Whole mask =
          packs_of(batch.values)[i] >= packs_of(thresholds_)[i] ? Whole{} - 1 : Whole{};
      const Whole tag = packs_of(batch.tags)[i];
      const Whole first = mask & left;
      set[i] |= mask & tag;
      clear[i] |= mask & ~tag;
      firsts[i] = firsts[i] > first ? firsts[i] : first;
    }
    left -= 1;
  }

  Tags ones;
  Tags zeros;
  Tags batch_of;
  MANYARMS_UNROLL
  for (std::size_t i = 0; i < packs; ++i) {
    packs_of(ones)[i] = set[i];
    packs_of(zeros)[i] = clear[i];
    packs_of(batch_of)[i] = static_cast<int>(cells.size()) - firsts[i];
  }
  MANYARMS_KEEP_LOOP
  for (u32 i = 0; i < batch_size; ++i) arms[i] = arm_at(batch_of[i], i, width);
  fold(arms, width, lesser);
  fold(ones, width, std::bit_or<>());
  fold(zeros, width, std::bit_or<>());
  u32 doubts = 0;
  MANYARMS_KEEP_LOOP
  for (u32 i = 0; i < batch_size; ++i) doubts |= ones[i] == ~zeros[i] ? 0 : lane_bits[i];
  return doubts & ((1U << lanes_.count()) - 1);
}

u32 Screen::choose(u64 round, Choice& arms) {
  if (first_round_ == 0 || round >= first_round_ + batch_size) look_ahead(round);
  const auto of_round = [&](std::size_t part) {
    return of_round_.result(part)[round - first_round_];
  };
  const double last = of_round(terms_ - 1);
  if (round > last_round_ ||
      (parts_.within_kl && !(std::abs(last - centre_) <= reach_ * centre_))) {
    open(round, last);
  }
  Factors factors{};
  for (std::size_t term = 0; term < terms_; ++term) {
    factors[term] = static_cast<float>(of_round(term));
  }
  const auto shared = static_cast<float>(of_round(terms_));
  savings_ += static_cast<i64>(lanes_.cell(arms_, 0));
  return dispatch([&] {
    if (terms_ <= 2) return scan<2>(factors, shared, arms);
    return scan<Formula::most_terms>(factors, shared, arms);
  });
}

std::span<const u32> Screen::near_top(std::size_t lane) {
  near_.resize(arms_);
  std::size_t count = 0;
  for (u32 arm = 0; arm < arms_; ++arm) {
    const std::size_t cell = lanes_.cell(arm, lane);
    near_[count] = arm;
    count += cells_[cell / batch_size].values[cell % batch_size] < thresholds_[lane] ? 0 : 1;
  }
  savings_ -= static_cast<i64>(40 + arms_ / 2 + 4 * count);
  return std::span(near_).first(count);
}

}  // namespace manyarms
