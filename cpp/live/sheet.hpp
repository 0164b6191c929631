// The arms' scores by example, and their comparison with a leader on the examples that they share.
#pragma once

#include <vector>

#include "contracts/run.hpp"

namespace manyarms {

// The size, mean and sum of squared deviations of a sample, by Welford's update.
struct Sample {
  double size = 0;
  double mean = 0;
  double scatter = 0;

  void add(double value) {
    const double gap = value - mean;
    mean += gap / ++size;
    scatter += gap * (value - mean);
  }
};

// Examples are known by their places in the shared order.
class Sheet {
 public:
  explicit Sheet(u32 examples) : examples_(examples) {}

  [[nodiscard]] u32 examples() const { return examples_; }
  [[nodiscard]] bool has(u32 arm, u32 place) const;
  // For a place at which the arm has no score.
  void write(u32 arm, u32 place, double score);
  // The arm can no longer lead.
  void retire(u32 arm);

  // A long record that no other long one beats on the examples that they share, or `no_arm`.
  [[nodiscard]] u32 leader() const { return leader_; }
  // The scores of an arm less those of another. It is quick if that is the leader.
  [[nodiscard]] Sample differences(u32 arm, u32 other) const;

  // The sum of the arm's scores, each less the first score that its example got. That cancels
  // between arms with the same examples, and allows for difficulty where a few of them differ.
  [[nodiscard]] double advantage(u32 arm) const { return rows_[arm].advantage; }
  // The standard deviation of the arms' scores on one example.
  [[nodiscard]] double noise() const { return noise_; }

 private:
  struct Row {
    std::vector<double> scores;  // NaN where there is none
    u64 count = 0;
    double advantage = 0;
    mutable Sample to_leader;
    mutable u64 reign = 0;  // in which `to_leader` was made, and while it lasts is kept up to date
    bool retired = false;
  };

  struct Column {
    std::vector<u32> arms;
    Sample scores;
  };

  Row& row(u32 arm);
  void compare(u32 arm, u32 place);
  [[nodiscard]] bool overtakes(u32 arm) const;
  void choose_leader();
  void measure_noise();

  u32 examples_;
  std::vector<Row> rows_;
  std::vector<Column> columns_;
  u32 leader_ = no_arm;
  u64 reign_ = 0;  // counts the leaders
  double noise_ = 0;
  u64 written_ = 0;
  u64 next_measure_ = 0;
};

}  // namespace manyarms
