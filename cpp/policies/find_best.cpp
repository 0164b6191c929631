// FindBest: tests challengers against a leader, and draws a new arm when none can rival it.

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "engines/ranking.hpp"
#include "policies/crowd.hpp"
#include "policies/noise_scale.hpp"
#include "policies/player_policy.hpp"

namespace manyarms {
namespace {

// Until one arm has given two different results there is no scale, and arms rank by their means.
//
// Effort is counted in moves, so that results recorded in bulk do not count as a large budget.
class FindBest final : public LivePlayer {
 public:
  FindBest(const PlayerSetup& /*setup*/, u64 expected_arms) {
    reserve(expected_arms);
    estimates_.reserve(expected_arms);
  }

  Move choose(const Turn& turn) override {
    const u32 leader = ranking(lower_bound).first().arm;
    if (turn.may_enter() && (leader == no_arm || tried_ < first_arms)) return {no_arm};
    if (leader == no_arm) return {ranking(index).first().arm};
    const u32 arm =
        scale_ ? choose_with_noise(turn, leader, *scale_) : choose_without_noise(turn, leader);
    if (arm == no_arm) return {no_arm};
    // Late in a long run, a long record grows by a sixteenth at a time.
    const u64 more = std::min(whole(arms()[arm].results.pulls) / 16, extra_pulls(turn.round));
    return {arm, std::min(1 + more, rounds_left(turn))};
  }

  void enter(u32 arm) override {
    note_change(arm);
    LivePlayer::enter(arm);
    if (arm == estimates_.size()) estimates_.emplace_back();
  }

  void offer(u32 arm, bool offered) override {
    note_change(arm);
    LivePlayer::offer(arm, offered);
  }

  void begin(u32 arm, u64 pulls) override {
    note_change(arm);
    if (!arms()[arm].tried()) ++tried_;
    LivePlayer::begin(arm, pulls);
    ++moves_;
    effort_ += std::min(pulls, 1 + extra_pulls(effort_ + 1));
  }

  void cancel(u32 arm) override {
    note_change(arm);
    LivePlayer::cancel(arm);
    --moves_;
    --effort_;
    if (!arms()[arm].tried()) --tried_;
  }

  void finish(u32 arm, const Outcome& outcome) override {
    note_change(arm);
    auto& [mean, deviations] = estimates_[arm];
    const Moments& all = outcome.record;
    // Equal results keep their mean exactly, which dividing their sum might not.
    if (arms()[arm].results.pulls == 0 || all.spread > 0) mean = all.mean();
    deviations = std::max(all.spread / all.pulls, deviations);
    LivePlayer::finish(arm, outcome);
    ++finished_;
    crowd_.add(outcome);
    worst_mean_ = std::min(worst_mean_, mean);
    if (scale_ ? finished_ >= next_rescale_ : deviations > 0) rescale();
  }

  // The best lower bound, which is the wider the fewer results an arm has beside the longest
  // record.
  [[nodiscard]] u32 recommend() const override {
    double longest = 0;
    for (const ArmState& arm : arms()) longest = std::max(longest, arm.results.pulls);
    Contender first{lowest_level, no_arm};
    Contender second = first;
    const auto ahead = [&](const Contender& a, const Contender& b) {
      return a.value == b.value ? evidence(a.arm).results > evidence(b.arm).results
                                : a.value > b.value;
    };
    for (u32 number = 0; number < arms().size(); ++number) {
      const Evidence arm = evidence(number);
      if (arm.results == 0) continue;  // an arm that is set aside may still be the best
      const Contender next{scale_ ? scale_->lower(arm, 2 + ln(longest / arm.results)) : arm.mean,
                           number};
      if (ahead(next, second)) second = next;
      if (ahead(second, first)) std::swap(first, second);
    }
    // A single result may be luck, unless the search has looked for noise and found none.
    const bool noiseless = !scale_ && tried_ > first_arms;
    const bool doubtful = !noiseless && second.arm != no_arm && evidence(first.arm).results == 1;
    return doubtful && evidence(second.arm).results > 1 ? second.arm : first.arm;
  }

 private:
  // The lower bound names the leader, and the index its challenger.
  enum Order : u8 { lower_bound, index, wide_index };

  struct Estimate {
    double mean = 0;
    double deviations = 0;
  };

  static constexpr u64 first_arms = 4;

  [[nodiscard]] Evidence evidence(u32 arm) const {
    const auto [mean, deviations] = estimates_[arm];
    return {arms()[arm].results.pulls, mean, deviations, arms()[arm].pending};
  }

  static u64 extra_pulls(u64 round) { return round >> 14; }
  static u64 rounds_left(const Turn& turn) { return turn.horizon - turn.round + 1; }

  // Repeats only serve to look for noise. Different rewards rarely agree by chance, so one repeat
  // of a new leader is enough. Ties at the top suggest rewards such as 0 and 1, which often do.
  [[nodiscard]] u32 choose_without_noise(const Turn& turn, u32 leader) {
    const Evidence best = evidence(leader);
    if (!turn.may_enter()) {
      const u32 least_tried = ranking(index).first().arm;
      return arms()[least_tried].trials() < best.trials() ? least_tried : leader;
    }
    if (best.mean == worst_mean_) return no_arm;
    const u64 repeats = moves_ - tried_;
    if (ranking(lower_bound).first_but(leader).value == best.mean) {
      return repeats * repeats < 9 * moves_ ? leader : no_arm;
    }
    const bool just_enough_for_all = repeats > 0 && turn.arms_left == rounds_left(turn);
    const bool due = best.trials() == 1 && std::cmp_less_equal(2 * repeats, std::bit_width(moves_));
    return due && !just_enough_for_all ? leader : no_arm;
  }

  [[nodiscard]] u32 choose_with_noise(const Turn& turn, u32 leader, const NoiseScale& scale) {
    const Evidence best = evidence(leader);
    const Ranking& by_index = ranking(index);
    Contender challenger = by_index.first_but(leader);
    const bool has_budget = turn.horizon < never;
    // Near the end, too little is left to test a new arm as well as the others.
    const bool late = has_budget && 4 * rounds_left(turn) < moves_ - tried_;
    const bool may_draw = turn.may_enter() && !late;

    // The arms that any search of this length needs come first, so that no tests are spent on arms
    // that only look good beside a few others.
    const double length = real(moves_ + (has_budget ? rounds_left(turn) : 1));
    const double tried = real(tried_);
    const bool too_few = cube(tried) < 3 * length * length;
    const bool unrivalled = best.trials() > 1 && challenger.value < scale.lower(best, 4);
    if (may_draw && (too_few || unrivalled)) return no_arm;

    // While not even the leader stands out, the arms may all be alike, and telling them apart
    // would gain nothing. Only one that could be far better is then worth more than a new arm.
    // This bet has a limit, since moves are needed to confirm a find or to rank close arms.
    const bool alike = !crowd_.empty() && !scale.clearly_above(best, crowd_.level());
    const bool enough = 5 * tried >= 3 * length || cube(tried) >= 128 * length * length;
    if (may_draw && alike && !enough) {
      const Contender first = by_index.first();
      return first.value < scale.score(crowd_.hope(scale.pooled_variance())) ? no_arm : first.arm;
    }

    // Trials that are pending when a leader falls are wasted, so it gets few at a time.
    const bool has_room = 4.0 * best.pending <= best.results;
    // Every other arm is measured against the leader, so it gets a share of all repeats.
    const double own = best.trials() - 1;
    const double others = std::max(real(effort_) - tried - own, 0.0);
    if (has_room && own < others / 10 + 1.5 * std::sqrt(others)) return leader;

    if (!late && challenger.value < by_index.score(leader)) {
      // A leader that does not stand out may owe its index to one wild result.
      if (turn.may_enter()) return alike && has_room ? leader : no_arm;
      // With no arm left to draw, the move gives an unlucky one another chance.
      challenger = ranking(wide_index).first_but(leader);
    }
    if (challenger.arm == no_arm) return leader;
    return has_room && best.trials() <= arms()[challenger.arm].trials() ? leader : challenger.arm;
  }

  static double cube(double value) { return value * value * value; }

  // Scoring all arms again each time the results have grown by a quarter costs a few scores a move.
  void rescale() {
    next_rescale_ = finished_ + finished_ / 4 + 1;
    scale_.emplace(
        static_cast<u32>(arms().size()), [&](u32 arm) { return evidence(arm); }, real(tried_));
    wide_exploration_ = 2 * ln(real(finished_));
    rankings_ = {};
  }

  [[nodiscard]] double score(Order order, u32 number) const {
    if (!arms()[number].offered) return lowest_level;
    const Evidence arm = evidence(number);
    if (order == lower_bound) {
      if (arm.results == 0) return lowest_level;
      // A leader that waits for results gives way to one that is nearly as good.
      const double errors = 1 + 2.0 * arm.pending / arm.results;
      return scale_ ? scale_->lower(arm, errors * errors) : arm.mean;
    }
    if (!scale_) return -arm.trials();
    constexpr double below_any_score = -1e280;
    if (arm.results == 0) return below_any_score * arm.pending;
    return scale_->upper(arm, order == wide_index ? wide_exploration_ : 0.5);
  }

  // The rankings are only caches of the scores, so making one changes no later answer.
  const Ranking& ranking(Order order) {
    rank_changed_arm();
    std::optional<Ranking>& kept = rankings_[order];
    if (kept) return *kept;
    return kept.emplace(static_cast<u32>(arms().size()),
                        [&](u32 arm) { return score(order, arm); });
  }

  // A move changes its arm several times, so the rankings wait until they are needed.
  void note_change(u32 arm) {
    if (arm != changed_) rank_changed_arm();
    changed_ = arm;
  }

  void rank_changed_arm() {
    if (changed_ == no_arm) return;
    for (const Order order : {lower_bound, index, wide_index}) {
      if (auto& kept = rankings_[order]) kept->set(changed_, score(order, changed_));
    }
    changed_ = no_arm;
  }

  std::vector<Estimate> estimates_;
  std::optional<NoiseScale> scale_;
  Crowd crowd_;
  double wide_exploration_ = 0;
  std::array<std::optional<Ranking>, 3> rankings_;
  u32 changed_ = no_arm;
  u64 tried_ = 0;   // arms with a result or a pending trial
  u64 moves_ = 0;   // finished or pending
  u64 effort_ = 0;  // their pulls, where a bulk record counts no more than a move could pull
  u64 finished_ = 0;
  u64 next_rescale_ = 0;
  double worst_mean_ = infinity;
};

}  // namespace

std::unique_ptr<Policy> make_find_best(u64 expected_arms) {
  return player_policy<FindBest>(expected_arms, expected_arms);
}

}  // namespace manyarms
