// FindBest: tests challengers against a leader, and draws a new arm when none can rival it.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "engines/ranking.hpp"
#include "policies/crowd.hpp"
#include "policies/noise_scale.hpp"
#include "policies/player_policy.hpp"

namespace manyarms {
namespace {

// An arm's results, with the highest kept apart in case it is a stray. Taking it out of a sum later
// would leave nothing of the others if it were huge.
struct Estimate {
  double highest = 0;
  double mean = 0;  // of the others
  double deviations = 0;

  void add(const Outcome& outcome) {
    const Moments& all = outcome.record;
    if (outcome.pulls > 1 || all.pulls == 1) {
      // Results that come in bulk cannot be told apart, so their mean stands in for the highest.
      *this = {all.mean(), all.mean(), all.spread / all.pulls};
      return;
    }
    const double result = same_but_for_rounding(highest, outcome.gain) ? highest : outcome.gain;
    const double other = std::min(result, highest);
    highest = std::max(result, highest);
    if (all.pulls == 2) mean = other;
    *this = with(other, all.pulls - 1);
  }

  // Welford's update, for one more result that brings the others to `count`.
  [[nodiscard]] Estimate with(double result, double count) const {
    const double gap = result - mean;
    const double shift = gap / count;
    return {highest, mean + shift, deviations + gap * (gap - shift)};
  }
};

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
    LivePlayer::finish(arm, outcome);
    estimates_[arm].add(outcome);
    ++finished_;
    crowd_.add(outcome);
    worst_result_ = std::min(worst_result_, estimates_[arm].mean);
    if (scale_ ? finished_ >= next_rescale_ : evidence(arm).noisy()) rescale();
  }

  [[nodiscard]] u32 recommend() const override {
    // A player is not told when an arm is retired, so such arms leave the ranking here.
    for (Ranking& by_merit = ranking(merit);;) {
      const u32 arm = by_merit.first().arm;
      if (arm == no_arm || !arms()[arm].retired) return arm;
      by_merit.set(arm, lowest_level);
    }
  }

 private:
  // The lower bound names the leader, the index its challenger, and merit the recommendation.
  enum Order : u8 { lower_bound, index, wide_index, merit };

  static constexpr u64 first_arms = 4;
  static constexpr double sure = 3;  // standard errors, squared

  [[nodiscard]] Evidence evidence(u32 arm) const {
    const ArmState& state = arms()[arm];
    const double results = state.results.pulls;
    Estimate all = estimates_[arm];
    if (results > 1) all = all.with(std::min(all.highest, crowd_.cap(all.mean)), results);
    return {results, all.mean, all.deviations, state.pending};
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
    const u64 repeats = moves_ - tried_;
    // A list that the budget covers is finished. But a long one first gets a few looks for noise,
    // which cost it little, since one result of each would be a poor way to choose among so many.
    const u64 shortfall = turn.arms_left - rounds_left(turn);
    const u64 looks = tried_ + turn.arms_left > 256 ? 16 : 0;
    const bool must_finish = turn.horizon < never && turn.arms_left >= rounds_left(turn) &&
                             shortfall <= repeats && repeats >= looks;
    if (must_finish || best.mean == worst_result_) return no_arm;
    if (ranking(lower_bound).first_but(leader).value == best.mean) {
      return repeats * repeats < 9 * moves_ ? leader : no_arm;
    }
    const bool due = best.trials() == 1 && std::cmp_less_equal(2 * repeats, std::bit_width(moves_));
    return due ? leader : no_arm;
  }

  [[nodiscard]] u32 choose_with_noise(const Turn& turn, u32 leader, const NoiseScale& scale) {
    const Evidence best = evidence(leader);
    const Ranking& by_index = ranking(index);
    Contender challenger = by_index.first_but(leader);
    const bool has_budget = turn.horizon < never;
    // Near the end, too little is left to test a new arm as well as the others.
    const bool late = has_budget && 6 * rounds_left(turn) < moves_ - tried_;
    const bool may_draw = turn.may_enter() && !late;

    // The arms that any search of this length needs come first, so that no tests are spent on arms
    // that only look good beside a few others. A short list is needed whole.
    const double length = real(moves_ + (has_budget ? rounds_left(turn) : 1));
    const double tried = real(tried_);
    const bool too_few =
        cube(tried) < 3 * length * length || 2 * (tried + real(turn.arms_left)) <= length;
    const bool unrivalled = best.trials() > 1 && challenger.value < scale.lower(best, 4);
    if (may_draw && (too_few || unrivalled)) return no_arm;

    // While not even the leader stands out, the arms may all be alike, and telling them apart
    // would gain nothing. Only one that could be far better is then worth more than a new arm.
    // This bet has a limit, since moves are needed to confirm a find or to rank close arms.
    const double variance = scale.pooled_variance();
    const bool alike = scale.lower(best, sure) < scale.score(crowd_.level(variance));
    const bool enough = tried >= 0.72 * length || cube(tried) >= 320 * length * length;
    if (may_draw && alike && !enough) {
      const Contender first = by_index.first();
      return first.value < scale.score(crowd_.hope(variance)) ? no_arm : first.arm;
    }

    // Trials that are pending when a leader falls are wasted, so it gets few at a time.
    const bool has_room = 4.0 * best.pending <= best.results;
    // Every other arm is measured against the leader, so it gets a share of all repeats. It gets a
    // few in any case, or one stray result could leave it with an index that no challenger reaches.
    const double own = best.trials() - 1;
    const double others = std::max(real(effort_) - tried - own, 0.0);
    if (has_room && own < others / 10 + 2 * std::sqrt(others + 2)) return leader;

    if (!late && challenger.value < by_index.score(leader)) {
      if (turn.may_enter()) return no_arm;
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
    std::vector<double> means;
    std::vector<double> peaks;
    for (u32 arm = 0; arm < arms().size(); ++arm) {
      if (arms()[arm].results.pulls == 0) continue;
      means.push_back(
          estimates_[arm].with(estimates_[arm].highest, arms()[arm].results.pulls).mean);
      peaks.push_back(estimates_[arm].highest);
    }
    crowd_.measure(std::move(means), std::move(peaks));
    scale_.emplace(
        static_cast<u32>(arms().size()), [&](u32 arm) { return evidence(arm); }, real(tried_));
    wide_exploration_ = 2 * ln(real(finished_));
    rankings_ = {};
  }

  [[nodiscard]] double score(Order order, u32 number) const {
    const Evidence arm = evidence(number);
    if (order == merit) return merit_of(arm);  // an arm that is set aside may still be the best
    if (!arms()[number].offered) return lowest_level;
    if (order == lower_bound) {
      if (arm.results == 0) return lowest_level;
      // A leader that waits for results gives way to one that is nearly as good.
      const double errors = 0.75 + 2.0 * arm.pending / arm.results;
      return scale_ ? scale_->lower(arm, errors * errors) : arm.mean;
    }
    if (!scale_) return -arm.trials();
    constexpr double below_any_score = -1e280;
    if (arm.results == 0) return below_any_score * arm.pending;
    return scale_->upper(arm, order == wide_index ? wide_exploration_ : 0.5);
  }

  [[nodiscard]] double merit_of(const Evidence& arm) const {
    if (arm.results == 0) return lowest_level;
    // A single result far above the crowd may be a stray, until it is repeated.
    if (arm.results == 1 && crowd_.is_wild(arm.mean)) return lowest_level;
    if (scale_) return scale_->lower(arm, sure);
    // Among equal means, the last bits favour the longer record.
    double mean = arm.mean;
    for (u64 left = whole(arm.results); left > 1; left /= 2) mean = std::nextafter(mean, infinity);
    return mean;
  }

  // The rankings are only caches of the scores, so making one changes no later answer.
  Ranking& ranking(Order order) const {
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

  void rank_changed_arm() const {
    if (changed_ == no_arm) return;
    for (const Order order : {lower_bound, index, wide_index, merit}) {
      if (auto& kept = rankings_[order]) kept->set(changed_, score(order, changed_));
    }
    changed_ = no_arm;
  }

  std::vector<Estimate> estimates_;
  std::optional<NoiseScale> scale_;
  Crowd crowd_;
  double wide_exploration_ = 0;
  mutable std::array<std::optional<Ranking>, 4> rankings_;
  mutable u32 changed_ = no_arm;
  u64 tried_ = 0;   // arms with a result or a pending trial
  u64 moves_ = 0;   // finished or pending
  u64 effort_ = 0;  // their pulls, where a bulk record counts no more than a move could pull
  u64 finished_ = 0;
  u64 next_rescale_ = 0;
  double worst_result_ = infinity;  // only used until there is noise
};

}  // namespace

std::unique_ptr<Policy> make_find_best(u64 expected_arms) {
  return player_policy<FindBest>(expected_arms, expected_arms);
}

}  // namespace manyarms
