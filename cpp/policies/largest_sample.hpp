// The largest of one sample from each arm's posterior, with few of them drawn.
//
// A level is kept that the largest sample nearly always exceeds. An arm that is likely to exceed it
// is a regular, and is sampled every time. For any other, the density above the level is covered by
// an envelope of mass p. The arm fires with chance p, draws a point under the envelope, and has
// that as its sample if it is also under the density. Otherwise its sample is below the level, and
// need not be known. The arms that fire are the points of a Poisson process on a line on which each
// arm has a length of -ln(1 - p), its hazard. If nothing exceeds the level, the rest are sampled on
// that condition. So the level affects only the time, and never the law.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "contracts/run.hpp"
#include "engines/contender.hpp"
#include "random/philox.hpp"

namespace manyarms {

// Lengths laid end to end, in a tree of partial sums.
class Line {
 public:
  [[nodiscard]] double length() const { return sums_[1]; }

  void set(u32 item, double length) {
    while (item >= size()) grow();
    std::size_t at = size() + item;
    if (sums_[at] == length) return;
    for (sums_[at] = length; at > 1; at /= 2) sums_[at / 2] = length += sums_[at ^ 1];
  }

  // The item that covers this place.
  [[nodiscard]] MANYARMS_INLINE u32 find(double place) const {
    std::size_t at = 1;
    while (at < size()) {
      const double left = sums_[2 * at];
      const bool right = place >= left;
      place -= left * static_cast<double>(right);
      at = 2 * at + static_cast<std::size_t>(right);
    }
    // Rounding can lead to an item with no length.
    return sums_[at] > 0 ? static_cast<u32>(at - size()) : no_arm;
  }

 private:
  [[nodiscard]] std::size_t size() const { return sums_.size() / 2; }

  void grow() {
    std::vector<double> sums(2 * sums_.size());
    std::ranges::copy(sums_.begin() + std::ssize(sums_) / 2, sums_.end(),
                      sums.begin() + std::ssize(sums_));
    for (std::size_t at = sums_.size() - 1; at > 0; --at)
      sums[at] = sums[2 * at] + sums[2 * at + 1];
    sums_ = std::move(sums);
  }

  std::vector<double> sums_{0, 0};
};

template <class Posterior>
class LargestSample {
 public:
  struct Draw {
    Contender winner;  // `no_arm` if there are no arms
    u64 work;          // in samples
  };

  explicit LargestSample(const RunMonitor& monitor) : monitor_(&monitor) {}

  void set(u32 arm, const Posterior& posterior) {
    if (arm >= arms_.size()) arms_.resize(std::size_t{arm} + 1);
    arms_[arm].posterior = posterior;
    arms_[arm].present = true;
    place(arm);
  }

  void remove(u32 arm) {
    if (arm >= arms_.size()) return;
    arms_[arm].present = false;
    place(arm);
  }

  void set_level(double level) {
    level_ = std::min(level, just_below(Posterior::top));
    regulars_.clear();
    for (u32 arm = 0; arm < arms_.size(); ++arm) {
      monitor_->check();
      arms_[arm].regular = false;
      place(arm);
    }
  }

  // Whether fewer than `most` of the other arms' samples would exceed this level, on average.
  [[nodiscard]] bool seldom_exceeded(double level, u32 leader, double most) const {
    for (u32 arm = 0; arm < arms_.size() && most > 0; ++arm) {
      if (!arms_[arm].present || arm == leader) continue;
      most -= std::min(envelope(arms_[arm].posterior, level).mass, 1.0);
    }
    return most > 0;
  }

  [[nodiscard]] double level() const { return level_; }
  [[nodiscard]] double hazard() const { return hazards_.length(); }
  [[nodiscard]] const std::vector<u32>& regulars() const { return regulars_; }
  [[nodiscard]] const Posterior& posterior(u32 arm) const { return arms_[arm].posterior; }

  // `point` is the first point of the Poisson process: a standard exponential variate.
  [[nodiscard]] MANYARMS_INLINE Draw draw(Stream& stream, double point) const {
    Draw result{{-infinity, no_arm}, regulars_.size() + 1};
    Contender& best = result.winner;
    for (const u32 arm : regulars_) best = std::max(best, {posterior(arm).sample(stream), arm});
    for (u32 fired = no_arm; point < hazard(); ++result.work) {
      const u32 arm = hazards_.find(point);
      const Words words = stream.next();
      point -= ln(uniform(words[0]));
      if (arm == no_arm || arm == fired) continue;
      fired = arm;
      if (const double sample = fire(arms_[arm], words, best.value); sample > best.value)
        best = {sample, arm};
    }
    if (best.value < level_) result.work += sample_below_level(stream, best);
    return result;
  }

 private:
  // At a distance d above the level, it is the density there times exp(lift + slope d).
  struct Envelope {
    double mass = 1;
    double slope = 0;
    double lift = 0;
  };

  struct Arm {
    Posterior posterior;
    Envelope envelope;
    bool present = false;
    bool regular = false;
  };

  // The tangent to the log density or, where that falls little before the top, its highest point.
  static Envelope envelope(const Posterior& posterior, double level) {
    if (!(level > posterior.centre())) return {};
    const double slope = posterior.slope(level);
    const double room = Posterior::top - level;
    const double log_density = posterior.log_density(level);
    if (slope * room <= -1) return {exponential(log_density - ln(-slope)), slope, 0};
    const double lift = std::max(slope * room, 0.0);
    return {exponential(log_density + lift) * room, 0, lift};
  }

  void place(u32 number) {
    Arm& arm = arms_[number];
    if (arm.present) arm.envelope = envelope(arm.posterior, level_);
    const bool regular = arm.present && !(arm.envelope.mass < 0.4);
    if (regular && !arm.regular) regulars_.push_back(number);
    if (!regular && arm.regular) std::erase(regulars_, number);
    arm.regular = regular;
    hazards_.set(number, arm.present && !regular ? -ln1p(-arm.envelope.mass) : 0);
  }

  // The arm's sample, or -infinity if that is below the level or below `best`.
  [[nodiscard]] MANYARMS_INLINE double fire(const Arm& arm, const Words& words, double best) const {
    const Envelope& cover = arm.envelope;
    const double room = Posterior::top - level_;
    const double u = uniform(words[1]);
    const double step = cover.slope < 0 ? ln(u) / cover.slope : u * room;
    if (step >= room || level_ + step <= best) return -infinity;
    const double log_chance =
        arm.posterior.log_ratio(level_, step) - cover.slope * step - cover.lift;
    return ln(uniform(words[2])) < log_chance ? level_ + step : -infinity;
  }

  u64 sample_below_level(Stream& stream, Contender& best) const {
    for (u32 arm = 0; arm < arms_.size(); ++arm) {
      if (!arms_[arm].present || arms_[arm].regular) continue;
      monitor_->check();
      double sample = infinity;
      while (sample > level_) sample = posterior(arm).sample(stream);
      best = std::max(best, {sample, arm});
    }
    return arms_.size();
  }

  const RunMonitor* monitor_;
  std::vector<Arm> arms_;
  std::vector<u32> regulars_;
  Line hazards_;
  double level_ = -infinity;
};

}  // namespace manyarms
