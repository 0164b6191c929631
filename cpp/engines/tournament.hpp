// The arm with the largest index, as arms are pulled and exploration moves either way.
//
// Each node holds the winner of a duel between its children's winners, and the range of exploration
// over which that duel is sure to end the same way. A pull reopens the duels on one path, and a
// move of exploration reopens those whose range it leaves.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "contracts/index.hpp"
#include "contracts/run.hpp"
#include "engines/contender.hpp"

namespace manyarms {

// `Source` maps an arm to its Moments. An arm with no pulls beats all others.
template <ArmIndex Index, class Source>
class Tournament {
 public:
  // With `held`, exploration seldom moves, and no ranges are worked out.
  Tournament(Source source, bool held, const RunMonitor& monitor)
      : source_(std::move(source)), held_(held), monitor_(&monitor) {}

  void reserve(u64 arms) { values_.reserve(arms); }

  // Starts afresh with this many arms, all present.
  void restart(std::size_t arms) {
    values_.assign(arms, {});
    present_.assign(arms, true);
    nodes_.assign(arms + arms / 4 + 2, {});
  }

  void add() {
    const std::size_t arm = values_.size();
    values_.emplace_back();
    present_.push_back(true);
    if (arm < nodes_.size()) return update(static_cast<u32>(arm));
    nodes_ = std::vector<Node>();  // freed first, to keep the peak low
    nodes_.resize(arm + arm / 4 + 2);
  }

  // Call when the arm's moments have changed.
  void update(u32 arm) {
    values_[arm] = {};
    bool reached = true;
    for (std::size_t at = (nodes_.size() + arm) / 2; at > 0; at /= 2) {
      Node& node = nodes_[at];
      if (reached) node.duel = {};
      node.subtree = {};
      reached = node.winner == arm;
    }
  }

  void set_present(u32 arm, bool present) {
    present_[arm] = present;
    update(arm);
  }

  // `no_arm` when none is present. If an index is undefined it throws, and stays sound.
  u32 winner(const Index& index) {
    if (nodes_.empty()) return no_arm;
    index_.exploration = index.exploration;
    if (index_ != index) {  // more than its exploration has changed
      index_ = index;
      std::ranges::fill(nodes_, Node{});
      std::ranges::fill(values_, Value{});
    }
    settle(1);
    // An arm with no duel to fight must still have an index.
    if (SelfBounded<Index> && nodes_[1].winner != no_arm) rate(nodes_[1].winner);
    return nodes_[1].winner;
  }

  // As of the last call to `winner`.
  double value(u32 arm) { return rate(arm).value; }

  // The best of the arms other than `arm`, as of the last call to `winner`. An `index` from a later
  // round gives a bound on the best of them in all the rounds until then.
  Contender rival(u32 arm, const Index& index) {
    const Index most = most_between(index_, index);
    Contender best{lowest_level, no_arm};
    for (std::size_t at = nodes_.size() + arm; at > 1; at /= 2) {
      include_best(at ^ 1, most, index.exploration, best);
    }
    return best;
  }

 private:
  static constexpr Interval always{-infinity, infinity};

  struct Node {
    Interval duel;
    Interval subtree;  // where every duel from here down is sure
    u32 winner = no_arm;
  };

  struct Value {
    double index = 0;
    double exploration = -infinity;
  };

  // Nodes are numbered from 1, and the arms follow them as leaves.
  [[nodiscard]] u32 winner_at(std::size_t at) const {
    if (at < nodes_.size()) return nodes_[at].winner;
    const std::size_t arm = at - nodes_.size();
    return arm < values_.size() && present_[arm] ? static_cast<u32>(arm) : no_arm;
  }
  [[nodiscard]] Interval subtree_at(std::size_t at) const {
    return at < nodes_.size() ? nodes_[at].subtree : always;
  }

  Contender rate(u32 arm) {
    Value& value = values_[arm];
    if (value.exploration != index_.exploration) {
      const Moments record = source_(arm);
      value = {record.pulls > 0 ? checked_value(index_, arm, record) : infinity,
               index_.exploration};
    }
    return {value.index, arm};
  }

  // Raises `best` to the best under this node, at any exploration from the present one to `last`.
  void include_best(std::size_t at, const Index& most, double last, Contender& best) {
    if (!subtree_at(at).contains(last)) {
      include_best(2 * at, most, last, best);
      include_best(2 * at + 1, most, last, best);
    } else if (const u32 arm = winner_at(at); arm != no_arm) {
      const Contender found =
          last == index_.exploration ? rate(arm) : Contender{most.value(source_(arm)), arm};
      best = std::max(best, std::isnan(found.value) ? Contender{infinity, 0} : found);
    }
  }

  MANYARMS_INLINE void settle(std::size_t at) {
    if (!subtree_at(at).contains(index_.exploration)) repair(at);
  }

  MANYARMS_NOINLINE void repair(std::size_t at) {
    monitor_->check();
    settle(2 * at);
    settle(2 * at + 1);
    Node& node = nodes_[at];
    if (!node.duel.contains(index_.exploration)) {
      const u32 before = node.winner;
      const u32 left = winner_at(2 * at);
      const u32 right = winner_at(2 * at + 1);
      if (left == no_arm || right == no_arm) {
        node.winner = std::min(left, right);
        node.duel = always;
      } else {
        Contender first = rate(left);
        Contender second = rate(right);
        if (first < second) std::swap(first, second);
        node.winner = first.arm;
        node.duel = sure_range(first, second);
      }
      if (node.winner != before) nodes_[at / 2].duel = {};
    }
    node.subtree = node.duel & subtree_at(2 * at) & subtree_at(2 * at + 1);
  }

  [[nodiscard]] Interval sure_range(const Contender& winner, const Contender& loser) const {
    const double now = index_.exploration;
    // Among a few arms it is quicker to hold every duel again than to work out ranges.
    if (held_ || values_.size() <= 24) return {now, now};
    const Moments a = source_(winner.arm);
    const Moments b = source_(loser.arm);
    if (a == b) return always;
    if (a.pulls == 0 && winner.arm < loser.arm) return always;
    if (a.pulls == 0 || b.pulls == 0) return SelfBounded<Index> ? Interval{now, now} : always;
    if constexpr (FindsLeads<Index>) {
      return index_.lead({a, b, winner.value, loser.value, winner.arm < loser.arm});
    } else {
      return {now, now};
    }
  }

  Source source_;
  bool held_;
  const RunMonitor* monitor_;
  Index index_{};
  std::vector<Node> nodes_;
  std::vector<Value> values_;
  std::vector<bool> present_;
};

}  // namespace manyarms
