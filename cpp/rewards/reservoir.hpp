// A reservoir's description, and the arms that one replication draws from it.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "random/deck.hpp"
#include "random/philox.hpp"
#include "rewards/law.hpp"

namespace manyarms {

// Row r pays rewards[i], in grid steps, for offsets[r] <= i < offsets[r + 1]. `running` adds up
// the row's observations as far as i. A plain list of arms has only `means`.
struct Table {
  struct Row {
    std::span<const u32> rewards;
    std::span<const u64> running;
  };

  std::vector<double> means;
  std::vector<u64> offsets;
  std::vector<u32> rewards;
  std::vector<u64> running;

  [[nodiscard]] Row row(u64 r) const {
    const u64 size = offsets[r + 1] - offsets[r];
    return {std::span(rewards).subspan(offsets[r], size),
            std::span(running).subspan(offsets[r], size)};
  }
};

// How new arms are taken from a table.
enum class Order : u8 { with_replacement, listed, shuffled };

inline constexpr u64 endless = ~u64{0};

// Bounded rewards and their means are scaled to [0, 1].
struct Reservoir {
  using Transform = std::function<void(std::span<double>)>;  // works in place

  Rewards rewards;
  double best_mean = 1;
  u64 supply = endless;  // how many arms there are
  Table table;
  Order order = Order::with_replacement;
  // Without a table: turns uniform numbers into the arms' locations.
  Transform to_locations;
  // Turns locations into true means. Without it, an arm's location is its mean.
  Transform to_means;

  // Whether each replication has its own set of arms.
  [[nodiscard]] bool is_pool() const { return supply != endless && supply != table.means.size(); }
};

Reservoir power_reservoir(double beta, double best_mean, Rewards rewards = {});
Reservoir table_reservoir(Table table);
// These arms, each once and in this order.
Reservoir list_reservoir(std::vector<double> means, Rewards rewards = {});

class Draws {
 public:
  Draws(const Reservoir& reservoir, const Key& key, u64 replication, u64 arm_limit);

  void reserve(u64 arms) { drawn_.reserve(arms + largest_batch); }

  // Arms are opened in order. Opening one again changes nothing.
  void open(u32 arm) {
    if (arm >= arm_limit_) {
      throw std::length_error("the run needs more than " + std::to_string(arm_limit_) +
                              " arms, the most that fit in memory");
    }
    if (arm >= known()) draw_batch();
  }

  [[nodiscard]] const Reservoir& reservoir() const { return *reservoir_; }
  [[nodiscard]] u64 replication() const { return replication_; }
  template <class Law>
  [[nodiscard]] const Law& law() const {
    return std::get<Law>(reservoir_->rewards.law);
  }

  // How many arms there are to open, and the best mean among them.
  [[nodiscard]] u64 supply() const { return reservoir_->supply; }
  [[nodiscard]] double best_mean() const { return best_mean_; }

  // How many arms have been drawn, which is at least as many as are open.
  [[nodiscard]] u64 known() const { return drawn_.size(); }
  [[nodiscard]] u64 row(u32 arm) const { return whole(drawn_[arm]); }
  // The number that the reservoir drew for the arm, which a user's law may take for other than its
  // mean.
  [[nodiscard]] double location(u32 arm) const {
    const std::vector<double>& rows = reservoir_->table.means;
    return rows.empty() ? drawn_[arm] : rows[row(arm)];
  }
  [[nodiscard]] double mean(u32 arm) const { return means_.empty() ? location(arm) : means_[arm]; }

  // Place 0 is taken by the means.
  [[nodiscard]] Stream stream(u64 arm, u64 place) const { return {key_, replication_, arm, place}; }

  // What `draw` makes of that stream.
  template <class Draw>
  [[nodiscard]] MANYARMS_INLINE auto at(u32 arm, u64 place, const Draw& draw) const {
    return dispatch([&] {
      Stream words = stream(arm, place);
      return draw(words);
    });
  }

 private:
  static constexpr std::size_t largest_batch = 4096;

  void draw_batch();
  [[nodiscard]] u64 pick_row(u64 arm, u64 word);

  const Reservoir* reservoir_;
  Key key_;
  u64 replication_;
  u64 arm_limit_;
  double best_mean_;
  std::vector<double> drawn_;  // each arm's location or, from a table, its row
  std::vector<double> means_;  // where they differ from the locations
  Deck deck_;                  // the rows of a shuffled table; those not yet drawn come last
};

}  // namespace manyarms
