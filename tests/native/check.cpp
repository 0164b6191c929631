// Checks the core without Python, so that it can run under sanitizers and on other processors.
#include <algorithm>
#include <bit>
#include <iostream>
#include <set>
#include <stdexcept>

#include "cases.hpp"
#include "engines/runner.hpp"
#include "live/journal.hpp"

namespace manyarms {
namespace {

// Of every run below, on every platform. It changes only with the cases, a policy or the tape.
constexpr u64 known_digest = 0x1432a3e1c9715da7;

constexpr Key key{1, 2};

void expect(bool holds, const std::string& claim) {
  if (!holds) throw std::logic_error("not true: " + claim);
}

template <class Error>
bool throws(const auto& action) {
  try {
    action();
  } catch (const Error&) {
    return true;
  }
  return false;
}

struct Digest {
  u64 value = 0;

  void add(u64 word) { value = philox({value, word, 0, 0}, key)[0]; }
  void add(double number) { add(std::bit_cast<u64>(number)); }
  void add(const std::vector<ArmSummary>& arms) {
    for (const ArmSummary& arm : arms) {
      add(arm.pulls);
      add(arm.mean);
      add(arm.observed_mean);
    }
  }
};

void no_progress(double /*pulls*/) {}

Job job_of(const Policy& policy, const Reservoir& reservoir, u64 horizon) {
  return {.policy = &policy,
          .reservoir = &reservoir,
          .key = key,
          .first_replication = 0,
          .times = {1, 64, horizon / 3, horizon},
          .arm_limit = 1'000'000,
          .engine = Engine::quickest,
          .threads = 3};
}

// The digest of all that a job reports.
u64 run(const Job& job, const Poll& poll = no_progress) {
  constexpr std::size_t replications = 3;
  const std::size_t cells = replications * job.times.size();
  std::vector<double> regret(cells);
  std::vector<double> simple_regret(cells);
  std::vector<i64> arms(cells);
  std::vector<i64> stopped(replications);
  std::vector<std::vector<ArmSummary>> final_arms(replications);
  simulate(job, {regret, simple_regret, arms, stopped, final_arms}, poll);

  Digest digest;
  for (const double value : regret) digest.add(value);
  for (const double value : simple_regret) digest.add(value);
  for (const i64 count : arms) digest.add(static_cast<u64>(count));
  for (const i64 round : stopped) digest.add(static_cast<u64>(round));
  for (const auto& records : final_arms) digest.add(records);
  return digest.value;
}

u64 check_engines(Job job, const std::string& name) {
  const u64 digest = run(job);
  use_avx2 = false;
  expect(run(job) == digest, name + ": the portable path agrees");
  use_avx2 = processor_has_avx2();
  for (const Engine engine : {Engine::step, Engine::sweep}) {
    job.engine = engine;
    expect(run(job) == digest, name + ": the engines agree");
  }
  // One thread has all the replications side by side.
  job.threads = 0;
  job.engine = Engine::lockstep;
  expect(run(job) == digest, name + ": lockstep agrees");
  use_avx2 = false;
  expect(run(job) == digest, name + ": so does its portable path");
  use_avx2 = processor_has_avx2();
  job.engine = Engine::quickest;
  expect(run(job) == digest, name + ": one thread agrees with several");
  return digest;
}

u64 check_trace(const Job& job, const std::string& name) {
  std::vector<i64> arms(job.times.back());
  std::vector<double> rewards(arms.size());
  const std::vector<ArmSummary> records = trace(job, {arms, rewards}, no_progress);
  std::vector<u64> pulls(records.size());
  for (const i64 arm : arms) ++pulls.at(arm);
  expect(std::ranges::equal(pulls, records, {}, {}, &ArmSummary::pulls),
         name + ": the trace adds up to the arms' pulls");
  Digest digest;
  for (const double reward : rewards) digest.add(reward);
  return digest.value;
}

// Left alone, these runs would take days.
void check_stopping(const Policy& policy, const Reservoir& reservoir, const std::string& name) {
  struct Interrupt : std::exception {};
  Job job = job_of(policy, reservoir, 100'000'000'000'000);
  job.arm_limit = 10'000'000;
  expect(throws<Interrupt>([&] { run(job, [](double) { throw Interrupt{}; }); }),
         name + ": an interrupt stops the workers");
  job.arm_limit = 2;
  expect(throws<std::length_error>([&] { run(job); }), name + ": a worker's error is passed on");
}

// Answers come late and out of order, or never. Some trials are cancelled and some arms retired.
u64 check_live(const Policy* policy, const std::string& name, u32 examples) {
  const auto start = [&] {
    return Journal(policy != nullptr ? policy->player({}) : nullptr, {0, 1}, examples, key);
  };
  Journal journal = start();
  journal.set_lifetime(20);
  journal.add("given");
  std::vector<u32> open;
  for (u64 round = 0; round < 2'000; ++round) {
    const Words luck = philox({round, 0, 0, 0}, key);
    const std::optional<u32> known =
        journal.ask(real(round), never, 0, round < 1'500 ? std::nullopt : std::optional(0.3));
    const auto candidate = luck[0] % 2 ? std::optional(std::to_string(round)) : std::nullopt;
    open.push_back(known ? *known : journal.ask_new(real(round), candidate));
    if (open.size() < 8) continue;
    std::swap(open[luck[1] % open.size()], open.back());
    const u32 trial = open.back();
    const u32 arm = journal.trial(trial).arm;
    open.pop_back();
    if (luck[2] % 10 == 0) {
      journal.cancel(trial, true);
    } else {
      const double reward = uniform(luck[3]) * (arm % 7 + 1) / 7;
      journal.tell(trial, reward);
      if (luck[2] % 100 == 3 && journal.arm(arm).candidate && examples == 0) {
        journal.record_counts(arm, 3, 40);
      }
      if (luck[2] % 200 == 1) journal.retire(arm);
    }
  }

  Digest digest;
  for (const Event& event : journal.events()) digest.add(u64{event.subject});
  Journal copy = start();
  copy.replay(journal.events(), journal.candidates());
  for (int i = 0; i < 20; ++i) {
    expect(copy.ask(2'000, 0) == journal.ask(2'000, 0) &&
               copy.trials().back().arm == journal.trials().back().arm,
           name + ": a replayed search chooses alike");
  }
  return digest.value;
}

u64 check_all() {
  const auto reservoirs = reservoir_cases();
  const auto restricted = restricted_cases();
  std::set<std::size_t> kinds;
  for (const auto& [name, reservoir] : reservoirs) kinds.insert(reservoir.rewards.law.index());
  for (const auto& [name, reservoir] : restricted) kinds.insert(reservoir.rewards.law.index());
  expect(kinds.size() == std::variant_size_v<decltype(Rewards::law)>, "every tape has a case");

  Digest digest;
  for (const PolicyCase& entry : policy_cases()) {
    const auto& policy = entry.policy;
    for (const auto& [rewards, reservoir] : reservoirs) {
      const std::string name = entry.name + " on " + rewards;
      digest.add(check_engines(job_of(*policy, reservoir, entry.horizon), name));
      digest.add(check_trace(job_of(*policy, reservoir, 1'000), name));
    }
    for (const auto& [rewards, reservoir] : restricted) {
      if (entry.name != "ucbv" && entry.name != "greedy") continue;
      const std::string name = entry.name + " on " + rewards;
      digest.add(check_engines(job_of(*policy, reservoir, entry.horizon), name));
    }
    check_stopping(*policy, reservoirs.at("beta"), entry.name);
    if (!entry.live) continue;
    for (const u32 examples : {0, 40}) digest.add(check_live(policy.get(), entry.name, examples));
  }
  digest.add(check_live(nullptr, "the race", 40));

  // Only the sweep gets this far, where the tapes draw the counts of large blocks.
  const auto few_arms = make_ucbv(Arrivals::fixed(50), true, false, {});
  for (const char* rewards : {"bernoulli", "bernoulli below 1", "ratings"}) {
    digest.add(run(job_of(*few_arms, reservoirs.at(rewards), 10'000'000'000)));
  }
  digest.add(run(job_of(*few_arms, restricted.at("gaussian"), 10'000'000'000)));
  return digest.value;
}

}  // namespace
}  // namespace manyarms

int main() {
  try {
    const auto digest = manyarms::check_all();
    std::cout << "digest 0x" << std::hex << digest
              << (manyarms::use_avx2 ? ", with and without AVX2\n" : ", without AVX2\n");
    manyarms::expect(digest == manyarms::known_digest, "the digest is the known one");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
