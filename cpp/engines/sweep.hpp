// The engine for an index that is held or rising. It makes the definition's pulls, though not in
// their order. docs/internals/engines.md has the whole argument.
//
// At the first moment when no index exceeds a level, every arm stands where its own index, taken at
// that moment, first fell to the level. An attempt brings the arms there one after another. A
// rising index is taken at the round reached so far, so the arms are passed over until none moves.
// If an attempt takes more rounds than remain, it is undone, and an arm that stays at or below that
// level cannot be pulled in those rounds. Plain steps finish.
//
// The choice of levels, and between attempts and steps, affects only the speed.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "engines/contenders.hpp"
#include "engines/step.hpp"

namespace manyarms {

template <ArmIndex Index, RewardTape Tape>
class Sweep final : public Step<Index, Tape> {
  using Base = Step<Index, Tape>;
  using Tally = Tape::Tally;
  using Base::arms, Base::done_, Base::pull, Base::monitor_, Base::tallies_;
  using Base::enter, Base::held_, Base::index_in, Base::next_entry_, Base::players_;

 public:
  Sweep(const Setup& setup, Ledger& ledger, std::unique_ptr<Schedule<Index>> schedule)
      : Base(setup, ledger, std::move(schedule)),
        contenders_(tallies_, *setup.monitor),
        jumps_at_entries_(this->schedule_->jumps_at_entries()) {
    // A formula's programs and a drawn law's batches cannot be shared among threads.
    if constexpr (!SelfBounded<Index> && !Tape::reads_every_pull) {
      spare_tapes_.resize(setup.spare_threads, Tape(ledger.draws, setup.expected_arms, *monitor_));
    }
  }

  void advance(u64 round) override {
    try {
      play_to(round);
    } catch (const BadDecay& error) {
      // An attempt may make pulls that the definition never does. The step engine will tell.
      throw UndefinedIndex(error.what());
    }
  }

 private:
  enum class Attempt : u8 { reached, too_far, unsure };

  void play_to(u64 round) {
    while (done_ < round) {
      this->open_span_if_due();
      // Levels are easier to guess over at most a doubling of time.
      target_ = std::min({round, this->span_end_, 2 * done_ + 16});
      if (const u64 owed = this->ledger_.pulls_owed(this->initial_pulls_); owed > 0) {
        this->take_turn(arms() - 1, std::min(owed, target_ - done_), ReadAll{});
        monitor_->reach(done_);
      } else if ((jumps_at_entries_ || this->initial_pulls_ > 1) && next_entry_ <= done_ + 1) {
        this->take_turn(enter(), 1, ReadAll{});
      } else {
        if (jumps_at_entries_) target_ = std::min(target_, next_entry_ - 1);
        land();
      }
    }
  }

  // Plays until the target.
  void land() {
    if (arms() > 64 && target_ > shortlist_.last) make_shortlist();
    begin_landing();
    if (contenders_.all.empty()) return step(never);
    double drop = first_guess();
    std::size_t rank = 4;
    while (done_ < target_) {
      if (Tape::reads_every_pull && held_) step_while_turns_are_long();
      const u64 remaining = target_ - done_;
      if (remaining <= contenders_.all.size() / 16 + 4) return step(never);
      const double level = std::fmax(ceiling_ - drop, 0.4 * floor_ + 0.6 * ceiling_);
      drop = ceiling_ - level;
      // After an attempt that gains little or fails, steps get a like amount of time. So a landing
      // never costs much more than the better of the two methods would.
      effort_ = contenders_.all.size() / 8;
      const Attempt outcome = std::isfinite(level) ? attempt(level) : Attempt::unsure;
      if (outcome == Attempt::reached) {
        const u64 gained = remaining - (target_ - done_);
        ceiling_ = level;
        drop *= std::min(1.5, aim * real(target_ - done_) / real(gained + 1));
        if (16 * gained >= remaining) continue;
        if (!Tape::reads_every_pull && std::isnan(floor_) && rank < contenders_.all.size()) {
          // The guess is far too short. The arms' own values show the scale.
          drop = std::max(drop, ceiling_ - contenders_.value_of_rank(rank));
          rank *= 4;
        } else {
          owe_steps(effort_ / 2 + 1);
        }
      } else if (outcome == Attempt::too_far) {
        floor_ = level;
        drop_those_below_floor();
        owe_steps(effort_ / 5 + 1);
        drop = infinity;
      } else {
        step(contenders_.all.size() + 8 + (stalled_ ? patience_ : 0));
        if (stalled_) patience_ *= 2;
        drop = std::isfinite(drop) ? 1.25 * drop : 0;
      }
    }
  }

  void begin_landing() {
    first_ = index_in(done_ + 1);
    last_ = index_in(target_ + 1);
    most_ = held_ ? first_ : most_between(first_, last_);
    patience_ = 256 + arms();  // a stall costs about a turn for each arm
    if (target_ <= shortlist_.last) {
      floor_ = shortlist_.floor;
      contenders_.restart(shortlist_.arms, shortlist_.first_other);
    } else {
      floor_ = no_floor;
      contenders_.restart();
    }
    rate_active();
  }

  // Where checkpoints are close, looking at every arm for each of them would take most of the time.
  // An attempt at a level that is not reached for many of them leaves few arms to look at.
  void make_shortlist() {
    const u64 far = std::min({done_ + 32 * (target_ - done_), done_ + done_ / 8, this->span_end_});
    if (jumps_at_entries_ || Tape::reads_every_pull || far - done_ < 4 * (target_ - done_)) return;
    const u64 near = std::exchange(target_, far);
    begin_landing();
    double drop = first_guess();
    for (int tries = 0; tries < 8 && std::isfinite(ceiling_ - drop); ++tries) {
      const double level = ceiling_ - (drop *= 2);
      if (attempt(level, false) != Attempt::too_far) continue;
      floor_ = level;
      drop_those_below_floor();
      break;
    }
    shortlist_ = {contenders_.all, arms(), floor_, far};
    target_ = near;
  }

  // The most-pulled arm is near the level, which falls about as its index does when its record
  // grows in step with time. Every guess aims short, since a failed attempt is wasted.
  double first_guess() {
    const auto pulls = [this](const Contender& each) { return tallies_[each.arm].pulls; };
    const Moments anchor = tallies_[std::ranges::max(contenders_.all, {}, pulls).arm].moments();
    const double growth = real(target_ + 1) / real(done_ + 1);
    const Moments grown{anchor.pulls * growth, anchor.sum * growth,
                        anchor.spread * growth * growth};
    ceiling_ = first_.value(anchor);
    return (Tape::reads_every_pull ? aim : 0.6) * std::abs(ceiling_ - most_.value(grown));
  }

  // Moves to the first moment when no index exceeds `level`, unless that lies past the target.
  // Unless it is to `stay`, it only finds out.
  Attempt attempt(double level, bool stay = true) {
    const u32 arms_before = arms();
    const std::size_t contenders_before = contenders_.all.size();
    const u64 entry_before = next_entry_;
    contenders_.activate_above(level);
    saved_slots_ = contenders_.active;
    saved_tallies_.clear();
    saved_tallies_.reserve(tallies_.capacity());
    for (const u32 slot : saved_slots_)
      saved_tallies_.push_back(tallies_[contenders_.all[slot].arm]);
    now_ = done_;
    stalled_ = false;
    const Attempt outcome = held_ ? pass_once(level) : pass_until_still(level);
    if (outcome == Attempt::reached && stay) {
      done_ = now_;
      monitor_->reach(done_, effort_ + 8);
      return outcome;
    }
    for (std::size_t i = 0; i < saved_slots_.size(); ++i) {
      tallies_[contenders_.all[saved_slots_[i]].arm] = saved_tallies_[i];
    }
    contenders_.active = saved_slots_;
    tallies_.resize(arms_before);
    contenders_.all.resize(contenders_before);
    if (!held_ || outcome == Attempt::reached) rate_active();
    next_entry_ = entry_before;
    if (Tape::reads_every_pull) effort_ += (now_ - done_) / 32;
    monitor_->reach(done_, effort_ + 8);
    return outcome;
  }

  Attempt pass_once(double level) {
    const auto goal = goal_above(first_, level);
    run_to_level(contenders_.active, goal);
    admit_due_arms(goal);
    if (now_ > target_) return Attempt::too_far;
    if (stalled_) return Attempt::unsure;
    rate_active();
    return Attempt::reached;
  }

  Attempt pass_until_still(double level) {
    for (bool first_pass = true;; first_pass = false) {
      const u64 before = now_;
      contenders_.for_batches([&](std::span<const u32> slots) {
        if (now_ > target_) return;
        const Index least = least_between(index_in(now_ + 1), last_);
        const auto goal = goal_above(least, level);
        const Batch values = contenders_.values(least, slots);
        for (std::size_t i = 0; i < slots.size() && now_ <= target_; ++i) {
          if (values[i] > level) run_to_level(slots.subspan(i, 1), goal);
        }
      });
      if (now_ >= next_entry_ - 1 && now_ <= target_) {
        admit_due_arms(goal_above(least_between(index_in(now_ + 1), last_), level));
      }
      if (now_ > target_) return Attempt::too_far;
      if (stalled_) return Attempt::unsure;
      if (first_pass || now_ == before) {
        rate_active();
        std::erase_if(contenders_.active,
                      [&](u32 slot) { return contenders_.all[slot].value <= level; });
      }
      if (now_ == before) return all_rested(level) ? Attempt::reached : Attempt::unsure;
    }
  }

  // The passes used a lower bound. Where that leaves room for rounding, or is NaN, an arm may have
  // stopped short.
  bool all_rested(double level) const {
    bool rested = true;
    if constexpr (SelfBounded<Index>) {
      contenders_.for_values(most_between(first_, index_in(now_ + 1)),
                             [&](u32 /*slot*/, double value) { rested &= value <= level; });
    }
    return rested;
  }

  // The passages are independent, so spare threads take a share of many.
  void run_to_level(std::span<const u32> slots, const auto& goal) {
    constexpr std::size_t share = 64;
    effort_ += slots.size();
    if (spare_tapes_.empty() || slots.size() < 32 * share) {
      now_ += passages(this->ledger_.tape, slots, now_, goal);
      return;
    }
    std::atomic<std::size_t> next = 0;
    std::atomic<u64> now = now_;
    const auto work = [&](Tape* tape) {
      for (std::size_t first = next.fetch_add(share); first < slots.size();
           first = next.fetch_add(share)) {
        now +=
            passages(*tape, slots.subspan(first, std::min(share, slots.size() - first)), now, goal);
      }
    };
    std::vector<std::future<void>> others;  // each joins its thread when destroyed
    others.reserve(spare_tapes_.size());
    for (Tape& tape : spare_tapes_) others.push_back(std::async(std::launch::async, work, &tape));
    work(&this->ledger_.tape);
    for (auto& other : others) other.get();
    now_ = now;
  }

  // Returns the pulls made. Reading stops one pull past the target, since an arm may never fall to
  // the level. It also stops if an arm stays so close to the level that nothing can be skipped, as
  // a long record can within rounding. That is the level's fault, and steps may not meet it.
  u64 passages(Tape& tape, std::span<const u32> slots, u64 start, const auto& goal) {
    u64 now = start;
    for (std::size_t i = 0; i < slots.size() && now <= target_; ++i) {
      if constexpr (!Tape::reads_every_pull) tape.patience = patience_;
      now += pull(tape, contenders_.all[slots[i]].arm, target_ + 1 - now, goal);
      if constexpr (!Tape::reads_every_pull) {
        if (std::exchange(tape.patience, never) == 0) stalled_ = true;
      }
    }
    return now - start;
  }

  void admit_due_arms(const auto& goal) {
    while (now_ <= target_ && next_entry_ <= std::min(now_ + 1, target_)) {
      const std::size_t first = contenders_.active.size();
      while (next_entry_ <= std::min(now_ + 1, target_)) contenders_.add_active(enter());
      run_to_level(std::span(contenders_.active).subspan(first), goal);
    }
  }

  void rate_active() {
    contenders_.for_values(most_, [&](u32 slot, double bound) {
      Contender& contender = contenders_.all[slot];
      contender.value = held_ && std::isnan(bound) ? value(contender.arm) : bound;
    });
  }

  void drop_those_below_floor() {
    std::erase_if(contenders_.all, [&](const Contender& c) { return c.value <= floor_; });
  }

  // Steps waste no rewards, and cost little while each turn draws many.
  void step_while_turns_are_long() {
    const u64 turns = contenders_.all.size() / 4 + 1;
    for (bool long_turns = true; long_turns;) {
      const u64 before = done_;
      step(turns);
      long_turns = done_ - before >= 32 * turns;
    }
  }

  // A heap or a tournament takes time to set up, so the turns are saved up.
  void owe_steps(u64 turns) {
    owed_ += turns;
    const std::size_t count = contenders_.all.size();
    if (owed_ >= (held_ ? count / 4 : 3 * count / 4 + 8)) step(std::exchange(owed_, 0));
  }

  // The definition itself, among the contenders.
  void step(u64 turns) {
    if (held_) {
      step_on_heap(turns);
    } else {
      step_in_tournament(turns);
    }
  }

  void step_in_tournament(u64 turns) {
    // Fewer arms can rise above the floor in a part of the remaining rounds than in all of them.
    const u64 parts = turns == never ? 1 : std::min<u64>(contenders_.all.size() / 8 + 1, parts_);
    const u64 last = done_ + (target_ - done_ + parts - 1) / parts;
    contenders_.activate_all();
    std::size_t kept = 0;
    contenders_.for_values(most_between(first_, index_in(last)), [&](u32 slot, double value) {
      if (!(value <= floor_)) contenders_.active[kept++] = slot;
    });
    contenders_.active.resize(kept);
    players_.clear();
    for (const u32 slot : contenders_.active) players_.push_back(contenders_.all[slot].arm);
    require_an_arm(kept);
    // A large tournament takes the memory of the sweep's own lists, which are then made again.
    const bool large = kept > 1 << 15;
    if (large) {
      contenders_ = {tallies_, *monitor_};
      saved_slots_ = std::vector<u32>();
      saved_tallies_ = std::vector<Tally>();
    }
    this->restart_tournament();
    const u64 played = this->play(last, turns);
    if (large) this->free_tournament();
    // Tied arms stay in however short the part is, and then the time goes into starting afresh.
    if (parts > 1 && 8 * played < kept) parts_ = std::max<u64>(parts / 2, 1);
    if (turns != never && 2 * played > kept) parts_ = std::min<u64>(2 * parts_, 16);
    if (done_ == target_) return;
    if (large) {
      contenders_.restart();
    } else {
      for (const u32 arm : std::span(players_).subspan(kept)) contenders_.add_active(arm);
    }
    ceiling_ = std::fmax(floor_, lowest_level);
    contenders_.for_values(index_in(done_ + 1),
                           [&](u32, double value) { ceiling_ = std::max(ceiling_, value); });
    rate_active();
    drop_those_below_floor();
  }

  // In each turn, the preferred arm runs until it loses that place.
  void step_on_heap(u64 turns) {
    std::make_heap(contenders_.all.begin(), contenders_.all.end());
    for (; turns > 0 && done_ < target_; --turns) {
      u32 arm = 0;
      if (next_entry_ <= done_ + 1) {
        arm = enter();
      } else {
        require_an_arm(contenders_.all.size());
        std::pop_heap(contenders_.all.begin(), contenders_.all.end());
        arm = contenders_.all.back().arm;
        contenders_.all.pop_back();
      }
      const double level = contenders_.all.empty() ? std::fmax(floor_, lowest_level)
                                                   : contenders_.all.front().level_for(arm);
      const u64 last = std::min(target_, std::max(next_entry_ - 1, done_ + 1));
      this->take_turn(arm, last - done_, goal_above(first_, level));
      monitor_->reach(done_);
      if (const double index = value(arm); !(index <= floor_)) {
        contenders_.all.push_back({index, arm});
        std::push_heap(contenders_.all.begin(), contenders_.all.end());
      }
    }
    if (!contenders_.all.empty()) ceiling_ = contenders_.all.front().value;
  }

  // A failed attempt shows that some arm stays above the floor, if the tape can be read twice.
  void require_an_arm(std::size_t above_floor) const {
    if (above_floor > 0 || next_entry_ <= done_ + 1) return;
    if (!this->ledger_.draws.reservoir().rewards.custom) {
      throw std::logic_error("the sweep lost its leading arm: this is a fault in manyarms");
    }
    throw std::invalid_argument(
        "an arm's rewards changed when they were drawn again: ppf(u, m) must depend on u and m "
        "alone");
  }

  [[nodiscard]] double value(u32 arm) const {
    return checked_value(first_, arm, tallies_[arm].moments());
  }

  // The share of the remaining rounds that an attempt aims to play. Where every reward must be
  // drawn, one that fails wastes them all.
  static constexpr double aim = Tape::reads_every_pull ? 0.1 : 0.45;

  // An index may be -infinity, but none is at or below NaN.
  static constexpr double no_floor = not_a_number;

  Contenders<Index, Tally> contenders_;
  bool jumps_at_entries_;
  u64 owed_ = 0;                   // turns of `step`
  u64 parts_ = 16;                 // of the remaining rounds; a tournament plays one of them
  std::vector<Tape> spare_tapes_;  // one for each spare thread

  // No arm from before `first_other` but these is above the floor by round `last`.
  struct {
    std::vector<Contender> arms;
    u32 first_other = 0;
    double floor = no_floor;
    u64 last = 0;
  } shortlist_;

  // The state of one landing.
  u64 target_ = 0;
  Index first_{};       // in its first round
  Index last_{};        // in the round after its last
  Index most_{};        // an upper bound for all its rounds
  double floor_ = 0;    // a level that is not reached by the target
  double ceiling_ = 0;  // about the level reached so far
  u64 patience_ = 0;    // the leaves of blocks that one passage may read

  // The state of one attempt.
  u64 now_ = 0;
  std::atomic<bool> stalled_ = false;  // whether a passage ran out of patience
  u64 effort_ = 0;                     // what it has cost, in turns of `step`
  std::vector<u32> saved_slots_;
  std::vector<Tally> saved_tallies_;
};

}  // namespace manyarms
