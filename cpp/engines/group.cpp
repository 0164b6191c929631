// Which engine is quicker depends on the policy, the rewards, the round and the processor, so they
// are raced. The time of a round in lockstep is steady, and is measured. One replication then tries
// to beat that pace by itself. The pulls are the same on either engine, so the clock decides only
// how long the job takes.
#include "engines/group.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "engines/ledger.hpp"
#include "engines/lockstep.hpp"

namespace manyarms {
namespace {

// The seconds of lockstep before the first race. They double after each race that it wins.
constexpr double first_heat = 1e-4;

using Members = std::vector<std::unique_ptr<Ledger>>;

std::vector<ArmSummary> records(const Ledger& ledger) {
  std::vector<ArmSummary> arms(ledger.arms());
  for (u32 arm = 0; arm < arms.size(); ++arm) arms[arm] = ledger.record(arm);
  return arms;
}

class Group {
 public:
  // With no report, nothing is recorded.
  Group(const Job& job, const Setup& setup, const Report* report)
      : job_(job), policy_(*job.policy), setup_(setup), report_(report) {}

  [[nodiscard]] std::unique_ptr<Ledger> open(u64 row) const {
    auto ledger = open_ledger(setup_, job_.first_replication + row);
    const u64 arms = std::min(policy_.arms_at_start(), ledger->draws.supply());
    while (ledger->arms() < arms) ledger->enter();
    return ledger;
  }

  // From the first round to the horizon.
  void play(std::vector<Ledger*> members) {
    if (policy_.in_lockstep(*members[0]) != InLockstep::if_quicker) {
      play_in_stages(std::move(members));
    } else if (setup_.engine == Engine::quickest) {
      // Before anything is measured, this is about the least that a round of one lane takes.
      race(members, 4e-8 + 5e-11 * real(setup_.expected_arms));
    } else if (setup_.engine == Engine::lockstep) {
      advance(*lockstep(setup_, policy_, members), members, setup_.horizon);
    } else {
      for (Ledger* member : members) play_alone(*member);
    }
  }

 private:
  // For a policy that decides by itself how long each replication stays in lockstep.
  void play_in_stages(std::vector<Ledger*> members) {
    for (u64 end = first_stage; !members.empty() && !finished(*members[0]); end *= 2) {
      std::erase_if(members, [&](Ledger* member) {
        if (policy_.in_lockstep(*member) == InLockstep::yes) return false;
        play_alone(*member);
        return true;
      });
      if (!members.empty()) advance(*lockstep(setup_, policy_, members), members, end);
    }
  }

  // `pace` is the seconds of a round in lockstep. One replication tries by itself first. Several
  // begin together, and all leave once one of them has been quicker alone.
  void race(const std::vector<Ledger*>& members, double pace) {
    Ledger& runner = *members[0];
    if (members.size() == 1) {
      for (double heat = first_heat; !keeps_pace(runner, pace, heat / 4); heat *= 2) {
        pace = time_rounds(*lockstep(setup_, policy_, members), members, heat);
      }
      return;
    }
    auto run = lockstep(setup_, policy_, members);
    // The first pull of each arm takes longer than later ones do.
    while (!finished(runner) && runner.done < 2 * u64{runner.arms()} + 256) {
      advance(*run, members, runner.done + 64);
    }
    const double share = 1 / real(members.size());
    for (double heat = first_heat;; heat *= 2) {
      const double measured = time_rounds(*run, members, heat);
      const u64 start = runner.done;
      if (finished(runner)) return;
      if (measured * real(setup_.horizon - start) < 2 * first_heat) continue;
      runner.mark();
      if (keeps_pace(runner, measured * share, heat * share / 4) || runner.done > 4 * start) {
        pace = std::max(pace, measured);
        break;
      }
      runner.rewind();
    }
    run.reset();
    for (Ledger* member : members) race({member}, pace);
  }

  // Plays in lockstep for about this long, or to the horizon. Returns the seconds of a round.
  double time_rounds(Run& run, std::span<Ledger* const> members, double seconds) {
    const Ledger& first = *members[0];
    const u64 start = first.done;
    const Stopwatch watch;
    while (!finished(first) && watch.seconds() < seconds) advance(run, members, first.done + 64);
    return watch.seconds() / real(std::max<u64>(first.done - start, 1));
  }

  // Plays alone to the horizon, or gives up once it is `slack` seconds behind this pace.
  bool keeps_pace(Ledger& member, double pace, double slack) {
    const RunMonitor::Limit limit(*setup_.monitor, member.done, setup_.horizon, pace, slack);
    try {
      play_alone(member);
    } catch (const Overdue&) {
      return false;
    }
    return true;
  }

  void play_alone(Ledger& member) {
    if (finished(member)) return;
    // A decay in t needs the rounds in order, as lockstep and the step engine play them.
    Setup alone = setup_;
    const auto& decay = setup_.reservoir->rewards.decay;
    if (decay && decay->uses_round()) alone.engine = Engine::step;
    advance(*policy_.start(alone, member), {{&member}}, setup_.horizon);
  }

  [[nodiscard]] bool finished(const Ledger& member) const { return member.done == setup_.horizon; }

  // Plays on to this round or the horizon, and records each checkpoint on the way.
  void advance(Run& run, std::span<Ledger* const> members, u64 round) {
    round = std::min(round, setup_.horizon);
    // A run that was overdue may have reached a checkpoint without recording it.
    auto time = std::ranges::lower_bound(job_.times, members[0]->done);
    for (; time != job_.times.end() && *time <= round; ++time) {
      run.advance(*time);
      for (const Ledger* member : members) record(run, *member, time - job_.times.begin());
    }
    run.advance(round);
  }

  void record(const Run& run, const Ledger& member, std::size_t column) {
    if (report_ == nullptr) return;
    const u64 row = member.draws.replication() - job_.first_replication;
    const u32 own = run.recommend();
    const Standing standing = member.standing(own == no_arm ? policy_.recommend(member) : own);
    report_->record(row * job_.times.size() + column, standing);
    if (!finished(member)) return;
    report_->stopped[row] = static_cast<i64>(run.stopped());
    if (!report_->final_arms.empty()) report_->final_arms[row] = records(member);
    setup_.monitor->finish(setup_.horizon);
  }

  const Job& job_;
  const Policy& policy_;
  const Setup& setup_;
  const Report* report_;
};

}  // namespace

void play_group(const Job& job, Setup setup, const Report& report, u64 first, u64 count) {
  try {
    Group group(job, setup, &report);
    Members ledgers;
    std::vector<Ledger*> members;
    for (u64 row = first; row < first + count; ++row) {
      members.push_back(ledgers.emplace_back(group.open(row)).get());
    }
    group.play(std::move(members));
  } catch (const UndefinedIndex&) {
    // The other engines also look at states that the policy never ranks. The step engine does not.
    if (std::exchange(setup.engine, Engine::step) == Engine::step) throw;
    for (u64 row = first; row < first + count; ++row) play_group(job, setup, report, row, 1);
  }
}

std::vector<ArmSummary> play_traced(const Job& job, Setup setup, const Rounds& rounds) {
  setup.engine = Engine::step;
  Group group(job, setup, nullptr);
  const auto ledger = group.open(0);
  ledger->trace = rounds.arms.data();
  group.play({ledger.get()});
  ledger->replay(rounds);
  return records(*ledger);
}

}  // namespace manyarms
