// Thompson sampling: each round goes to the arm with the largest sample from its posterior.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "policies/every_sample.hpp"
#include "policies/largest_sample.hpp"
#include "policies/player_policy.hpp"
#include "policies/players.hpp"
#include "policies/posteriors.hpp"

namespace manyarms {
namespace {

// A chance of exp(-45) is below 2^-64, and so finer than the random numbers can express.
constexpr double negligible = 45;

// How far the centre must be above `level`, for a sample below it to have a negligible chance.
double clearance(const auto& posterior, double level) {
  return std::sqrt(2 * negligible * posterior.largest_variance(level) / posterior.weight());
}

// A level that leaves the centre some room to sink before it is too close to it. The variance is
// taken further down still. For a mean next to 1, it is in proportion to the distance from there.
double far_below(const auto& posterior) {
  const double centre = posterior.centre();
  const double further = 4 * (clearance(posterior, centre) + negligible / posterior.weight());
  return centre - 1.2 * clearance(posterior, centre - further);
}

// With a proper prior and a fixed number of arms, an untried arm is sampled like any other.
// Otherwise each arm is pulled as it enters.
template <class Posterior>
u64 arms_from_prior(const Arrivals& arrivals) {
  return Posterior::has_prior && arrivals.most() < never ? arrivals.most() : 0;
}

template <class Posterior>
class Thompson final : public LivePlayer {
 public:
  Thompson(const PlayerSetup& setup, const Arrivals& arrivals, double sd)
      : setup_(setup),
        arrivals_(arrivals),
        sd_(sd),
        from_prior_(arms_from_prior<Posterior>(arrivals)),
        samples_(*setup.monitor) {}

  Move choose(const Turn& turn) override {
    const u64 entry = turn.may_enter() && from_prior_ == 0 ? next_entry_ : never;
    if (entry <= turn.round || undrawn_arm_wins(turn)) return {};
    if (turn.checkpoint > 0) {
      if (const std::optional<Move> run = leaders_run(entry - turn.round)) return *run;
    }
    const u32 arm = draw().winner.arm;
    return {arm == no_arm ? least_busy() : arm};
  }

  void enter(u32 arm) override {
    LivePlayer::enter(arm);
    next_entry_ = arrivals_.entry(arms_in_play());
  }
  void withdraw(u32 arm) override {
    LivePlayer::withdraw(arm);
    next_entry_ = arms_in_play() > 0 ? arrivals_.entry(arms_in_play()) : 0;
  }
  void offer(u32 arm, bool offered) override {
    LivePlayer::offer(arm, offered);
    refresh(arm);
  }

  // The level follows the draws. A search that is being restored makes them here, to the same end.
  void begin(u32 arm, u64 pulls) override {
    if ((arms()[arm].tried() || from_prior_ > 0) && !running_) {
      learn(draw());
      point_.reset();
    }
    ++moves_;
    drawn_.reset();
    LivePlayer::begin(arm, pulls);
  }

  void finish(u32 arm, const Outcome& outcome) override {
    LivePlayer::finish(arm, outcome);
    if (std::exchange(running_, false)) {
      point_ = std::max(point_.value_or(0) - real(outcome.pulls) * samples_.hazard(), 0.0);
    }
    refresh(arm);
  }

 private:
  using Draw = LargestSample<Posterior>::Draw;

  void refresh(u32 number) {
    const ArmState& arm = arms()[number];
    drawn_.reset();
    if (arm.offered && (arm.results.pulls > 0 || Posterior::has_prior)) {
      samples_.set(number, Posterior(arm.results, sd_));
    } else {
      samples_.remove(number);
    }
  }

  // For when no arm on offer has a posterior yet.
  [[nodiscard]] u32 least_busy() const {
    u32 best = no_arm;
    for (u32 arm = 0; arm < arms().size(); ++arm) {
      if (arms()[arm].offered && (best == no_arm || arms()[arm].pending < arms()[best].pending))
        best = arm;
    }
    return best;
  }

  // A live search draws its candidates only as they are needed. The largest sample of those that
  // are still to come is the largest of that many uniform numbers.
  bool undrawn_arm_wins(const Turn& turn) {
    if (arms_in_play() >= from_prior_ || !turn.may_enter()) return false;
    const double undrawn = real(std::min(from_prior_ - arms_in_play(), turn.arms_left));
    const double u = uniform(setup_.stream(2 * moves_).next()[1]);
    return exponential(ln(u) / undrawn) > draw().winner.value;
  }

  [[nodiscard]] double first_point() const {
    return point_ ? *point_ : -ln(uniform(setup_.stream(2 * moves_).next()[0]));
  }

  const Draw& draw() {
    if (!drawn_) {
      drawn_ = dispatch([&] {
        Stream stream = setup_.stream(2 * moves_ + 1);
        return samples_.draw(stream, first_point());
      });
    }
    return *drawn_;
  }

  // Setting the level costs about a sample an arm, so it waits until the draws have cost much more.
  // The lowest of n winning samples is undercut about once in n rounds, which then balances the
  // cost of such rounds against that of the others. A clear leader gets a level for `leaders_run`.
  void learn(const Draw& latest) {
    if (latest.winner.arm == no_arm) return;
    lowest_winner_ = std::min(lowest_winner_, latest.winner.value);
    work_ += latest.work;
    if (work_ < 16 * arms().size() + 256) return;
    const double level = far_below(samples_.posterior(latest.winner.arm));
    const bool clear = samples_.seldom_exceeded(level, latest.winner.arm, 0.5);
    samples_.set_level(clear ? level : lowest_winner_);
    lowest_winner_ = infinity;
    work_ = 0;
  }

  // If the only regular is sure to exceed the level, it wins each round until another arm fires. In
  // a simulation those rounds are one move, which ends early if the leader's mean sinks. The
  // Poisson process runs on through them, and `point_` carries its next point to the round that
  // follows.
  std::optional<Move> leaders_run(u64 most) {
    if (samples_.regulars().size() != 1 || samples_.hazard() > 0.5) return {};
    const u32 arm = samples_.regulars().front();
    const Posterior& leader = samples_.posterior(arm);
    const double floor = samples_.level() + clearance(leader, samples_.level());
    if (!(floor < leader.centre())) return {};
    point_ = first_point();
    if (*point_ < samples_.hazard()) return {};
    running_ = true;
    const double quiet =
        *point_ < real(most) * samples_.hazard() ? *point_ / samples_.hazard() : real(most);
    return Move{arm, whole(quiet), {floor, (leader.centre() - floor) * leader.weight()}};
  }

  PlayerSetup setup_;
  Arrivals arrivals_;
  double sd_;
  u64 from_prior_;
  LargestSample<Posterior> samples_;
  u64 next_entry_ = 0;
  u64 moves_ = 0;              // the place of the next move's random numbers
  std::optional<Draw> drawn_;  // for the next move, once it is known
  std::optional<double> point_;
  bool running_ = false;  // whether the present move is a leader's run
  double lowest_winner_ = infinity;
  u64 work_ = 0;
};

// A replication is played in lockstep for as long as sampling every arm is the quicker way. The two
// ways use their random numbers differently, so that is decided from the records alone.
template <class Posterior>
class ThompsonPolicy final : public PlayerPolicy<Thompson<Posterior>, Arrivals, double> {
 public:
  ThompsonPolicy(u64 expected_arms, const Arrivals& arrivals, double sd)
      : ThompsonPolicy::PlayerPolicy(expected_arms, arrivals, sd),
        arms_(expected_arms),
        arrivals_(arrivals),
        sd_(sd) {}

  [[nodiscard]] u64 arms_at_start() const override { return arms_from_prior<Posterior>(arrivals_); }
  [[nodiscard]] u64 expected_arms(u64 horizon) const override {
    return arms_at_start() > 0 ? arms_ : std::min(arms_, horizon);
  }

  [[nodiscard]] bool has_chooser() const override { return true; }
  [[nodiscard]] std::unique_ptr<Chooser> chooser(const Lanes& lanes) const override {
    return std::make_unique<EverySample<Posterior>>(lanes, arrivals_, sd_);
  }

  [[nodiscard]] InLockstep in_lockstep(const Ledger& ledger) const override {
    const u64 coming = arrivals_.arms_by(std::max(2 * ledger.done, first_stage));
    const u64 arms = std::min(std::max(coming, arms_at_start()), ledger.draws.supply());
    const bool skips = arms > Posterior::few_arms || (ledger.done > 0 && has_few_rivals(ledger));
    return skips ? InLockstep::no : InLockstep::yes;
  }

 private:
  // Whether the leader's rivals would so seldom interrupt its runs that those are quicker, or so
  // few of them come near it that LargestSample is. `few_arms` stands for about 25 of its samples.
  [[nodiscard]] bool has_few_rivals(const Ledger& ledger) const {
    LargestSample<Posterior> samples(idle_monitor);
    u32 leader = 0;
    for (u32 arm = 0; arm < ledger.arms(); ++arm) {
      samples.set(arm, Posterior(ledger.moments(arm, false), sd_));
      if (samples.posterior(arm).weight() > samples.posterior(leader).weight()) leader = arm;
    }
    const Posterior& best = samples.posterior(leader);
    const double near = best.centre() - clearance(best, best.centre()) / 3;
    const double cost = real(ledger.arms()) / real(Posterior::few_arms);
    return samples.seldom_exceeded(far_below(best), leader, std::min(3 * cost, 0.5)) ||
           samples.seldom_exceeded(near, leader, 25 * cost - 2);
  }

  u64 arms_;
  Arrivals arrivals_;
  double sd_;
};

}  // namespace

std::unique_ptr<Policy> make_thompson(const Arrivals& arrivals, std::optional<double> sd,
                                      u64 expected_arms) {
  if (sd) return std::make_unique<ThompsonPolicy<NormalPosterior>>(expected_arms, arrivals, *sd);
  return std::make_unique<ThompsonPolicy<BetaPosterior>>(expected_arms, arrivals, 0.0);
}

}  // namespace manyarms
