#include "live/sheet.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

namespace manyarms {

bool Sheet::has(u32 arm, u32 place) const {
  return arm < rows_.size() && place < rows_[arm].scores.size() &&
         !std::isnan(rows_[arm].scores[place]);
}

void Sheet::write(u32 arm, u32 place, double score) {
  Row& own = row(arm);
  if (place >= own.scores.size()) {
    own.scores.resize(place + 1, std::numeric_limits<double>::quiet_NaN());
  }
  if (place >= columns_.size()) columns_.resize(place + 1);
  Column& column = columns_[place];
  own.scores[place] = score;
  ++own.count;
  column.arms.push_back(arm);
  column.scores.add(score);
  own.advantage += score - rows_[column.arms.front()].scores[place];
  if (++written_ >= next_measure_) measure_noise();

  if (arm == leader_) {
    for (const u32 other : column.arms) compare(other, place);
    if (std::ranges::any_of(column.arms, [&](u32 other) { return overtakes(other); })) {
      choose_leader();
    }
  } else {
    if (has(leader_, place)) compare(arm, place);
    if (overtakes(arm)) choose_leader();
  }
}

void Sheet::retire(u32 arm) {
  row(arm).retired = true;
  if (arm != leader_) return;
  leader_ = no_arm;
  choose_leader();
}

// Most arms have short records and are never asked about, so a new leader leaves them as they are.
Sample Sheet::differences(u32 arm, u32 other) const {
  const Row& own = rows_[arm];
  if (other == leader_ && own.reign == reign_) return own.to_leader;
  Sample found;
  for (u32 place = 0; place < own.scores.size(); ++place) {
    if (has(arm, place) && has(other, place)) {
      found.add(own.scores[place] - rows_[other].scores[place]);
    }
  }
  if (other == leader_) std::tie(own.to_leader, own.reign) = std::pair(found, reign_);
  return found;
}

Sheet::Row& Sheet::row(u32 arm) {
  if (arm >= rows_.size()) rows_.resize(arm + 1);
  return rows_[arm];
}

void Sheet::compare(u32 arm, u32 place) {
  rows_[arm].to_leader.add(rows_[arm].scores[place] - rows_[leader_].scores[place]);
}

// A record that is much longer than the leader's takes over, as does one that is nearly as long
// and better by more than the noise of the leader's other examples. Without that allowance, close
// arms would trade the lead all the time, and each change reads their records.
bool Sheet::overtakes(u32 arm) const {
  const Row& own = rows_[arm];
  if (own.retired || own.count == 0) return false;
  if (leader_ == no_arm) return true;
  const u64 count = rows_[leader_].count;
  if (3 * own.count > 4 * count) return true;
  if (4 * own.count < 3 * count) return false;
  const Sample lead = differences(arm, leader_);
  // The small term is for rounding, since a running mean of differences that cancel is not 0.
  const double allowance =
      noise_ * std::sqrt(real(count) - lead.size) + 0x1p-30 * std::sqrt(lead.scatter);
  return lead.mean * lead.size > allowance;
}

// Records of different lengths can beat each other in a circle, so the rounds are limited.
void Sheet::choose_leader() {
  for (int round = 0; round < 3; ++round) {
    u32 next = no_arm;
    const auto rank = [&](u32 arm) { return std::pair(rows_[arm].count, rows_[arm].advantage); };
    for (u32 arm = 0; arm < rows_.size(); ++arm) {
      if (overtakes(arm) && (next == no_arm || rank(arm) > rank(next))) next = arm;
    }
    if (next == no_arm) return;
    leader_ = next;
    ++reign_;
  }
}

// Examples with a wild spread are left out. They are those on which a hopeless arm was tried, and
// would make all differences between the good ones look like nothing.
void Sheet::measure_noise() {
  next_measure_ = written_ + written_ / 16 + 1;
  std::vector<double> variances;
  for (const auto& [arms, scores] : columns_) {
    if (scores.scatter > 0) variances.push_back(scores.scatter / (scores.size - 1));
  }
  if (variances.empty()) return;
  const auto median = variances.begin() + ((std::ssize(variances) - 1) / 2);
  std::ranges::nth_element(variances, median);
  double scatter = 0;
  double freedom = 0;
  for (const auto& [arms, scores] : columns_) {
    if (scores.size < 2 || scores.scatter > 25 * *median * (scores.size - 1)) continue;
    scatter += scores.scatter;
    freedom += scores.size - 1;
  }
  noise_ = std::sqrt(scatter / freedom);
}

}  // namespace manyarms
