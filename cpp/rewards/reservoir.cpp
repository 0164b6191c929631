#include "rewards/reservoir.hpp"

#include <utility>

#include "rewards/ratings.hpp"
#include "rewards/samples.hpp"

namespace manyarms {

Reservoir power_reservoir(double beta, double best_mean, Rewards rewards) {
  Reservoir reservoir;
  reservoir.rewards = std::move(rewards);
  reservoir.best_mean = best_mean;
  reservoir.to_locations = [exponent = 1 / beta, best_mean](std::span<double> values) {
    for (double& value : values) value = best_mean * (1 - power(value, exponent));
  };
  return reservoir;
}

Reservoir table_reservoir(Table table) {
  u64 widest = 0;
  for (std::size_t row = 0; row < table.means.size(); ++row) {
    widest = std::max(widest, table.offsets[row + 1] - table.offsets[row]);
  }
  Reservoir reservoir;
  if (std::ranges::any_of(table.rewards, [](u32 reward) { return reward % grid != 0; })) {
    reservoir.rewards =
        widest <= Ratings::most_outcomes ? Rewards{RatingsLaw{}} : in_batches(Samples(table));
  }
  reservoir.best_mean = std::ranges::max(table.means);
  reservoir.table = std::move(table);
  return reservoir;
}

Reservoir list_reservoir(std::vector<double> means, Rewards rewards) {
  Reservoir reservoir;
  reservoir.rewards = std::move(rewards);
  reservoir.best_mean = std::ranges::max(means);
  reservoir.supply = means.size();
  reservoir.order = Order::listed;
  reservoir.table.means = std::move(means);
  return reservoir;
}

Draws::Draws(const Reservoir& reservoir, const Key& key, u64 replication, u64 arm_limit)
    : reservoir_(&reservoir),
      key_(key),
      replication_(replication),
      arm_limit_(arm_limit),
      best_mean_(reservoir.best_mean),
      deck_(reservoir.table.means.size()) {
  if (!reservoir.is_pool()) return;
  // A pool's best arm differs between replications, and may be one that is never opened.
  reserve(supply());
  while (known() < supply()) draw_batch();
  best_mean_ = mean(0);
  for (u32 arm = 1; arm < supply(); ++arm) best_mean_ = std::max(best_mean_, mean(arm));
}

u64 Draws::pick_row(u64 arm, u64 word) {
  const u64 rows = reservoir_->table.means.size();
  if (reservoir_->order == Order::with_replacement) return multiply(word, rows).high;
  if (reservoir_->order == Order::listed) return arm;
  return deck_.swap(static_cast<u32>(arm), static_cast<u32>(arm + multiply(word, rows - arm).high));
}

void Draws::draw_batch() {
  const u64 first = known();
  if (first == supply()) {
    throw std::length_error("all " + std::to_string(first) + " arms have been drawn");
  }
  // Batches grow with the run, so that a call into Python is rare and a short run draws little.
  const u64 end = std::min(supply(), first + std::clamp<u64>(first / 8 * 4, 64, largest_batch));
  const bool listed = !reservoir_->table.means.empty();
  drawn_.resize(end);
  for (u64 arm = first; arm < end;) {
    for (const u64 word : stream(arm, 0).next()) {
      if (arm < end) drawn_[arm] = listed ? real(pick_row(arm, word)) : uniform(word);
      ++arm;
    }
  }
  if (!listed) reservoir_->to_locations(std::span(drawn_).subspan(first));
  if (!reservoir_->to_means) return;
  for (u64 arm = first; arm < end; ++arm) means_.push_back(location(static_cast<u32>(arm)));
  reservoir_->to_means(std::span(means_).subspan(first));
}

}  // namespace manyarms
