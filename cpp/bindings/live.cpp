// Python code runs only where a policy written in Python chooses or recommends, so neither a thread
// nor Ctrl-C can see half of an event.
#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <tuple>

#include "bindings/bindings.hpp"
#include "contracts/policy.hpp"
#include "live/journal.hpp"
#include "live/margin.hpp"

namespace manyarms {
namespace {

static_assert(sizeof(Event) == 24 && std::endian::native == std::endian::little,
              "files hold events as they lie in memory");

using Candidate = std::optional<std::string_view>;
using Asked = std::tuple<u32, u32, bool, Candidate, std::optional<u32>>;

template <class T>
std::span<const T> slice(const std::vector<T>& items, std::size_t start,
                         std::size_t stop = SIZE_MAX) {
  stop = std::min(stop, items.size());
  return std::span(items).first(stop).subspan(std::min(start, stop));
}

Candidate candidate(const Journal& journal, u32 arm) {
  const std::optional<u32> number = journal.arms()[arm].candidate;
  return number ? Candidate(journal.candidates()[*number]) : std::nullopt;
}

Asked asked(const Journal& journal, u32 number) {
  const Journal::Trial& trial = journal.trial(number);
  return {number, trial.arm, trial.made_arm,
          trial.took_arm_back ? std::nullopt : candidate(journal, trial.arm),
          journal.example(trial)};
}

std::optional<Asked> asked_if_any(const Journal& journal, std::optional<u32> number) {
  return number ? std::optional(asked(journal, *number)) : std::nullopt;
}

void replay(Journal& journal, std::string_view bytes, const std::vector<std::string>& candidates) {
  std::vector<Event> events(bytes.size() / sizeof(Event));
  if (!events.empty()) std::memcpy(events.data(), bytes.data(), events.size() * sizeof(Event));
  journal.replay(events, candidates);
}

using Tally =
    std::tuple<u32, u64, double, double, double, u32, u32, bool, bool, bool, std::optional<u32>>;

Tally tally(const Journal& journal, u32 number) {
  const Journal::Arm& arm = journal.arms()[number];
  const ArmResults& results = arm.results;
  return std::tuple(number, results.count(), results.mean_reward(), results.mean_score(),
                    results.scatter(), arm.pending, journal.roster().failures(number),
                    journal.roster().set_aside(number), journal.was_handed_all(number), arm.retired,
                    arm.candidate);
}

// The lists are made in C++ first, since making a Python object can run any Python code.
auto arms(const Journal& journal) {
  std::vector<Tally> rows;
  for (u32 number = 0; number < journal.arms().size(); ++number) {
    if (journal.arms()[number].in_use) rows.push_back(tally(journal, number));
  }
  return rows;
}

auto leaders(const Journal& journal, std::size_t most) {
  std::vector<Tally> rows;
  for (const u32 number : journal.leaders(most)) rows.push_back(tally(journal, number));
  return rows;
}

// One more than the highest number in use.
std::size_t arm_limit(const Journal& journal) {
  std::size_t limit = journal.arms().size();
  while (limit > 0 && !journal.arms()[limit - 1].in_use) --limit;
  return limit;
}

auto trials(const Journal& journal, std::size_t start, std::size_t stop) {
  std::vector<
      std::tuple<u32, bool, std::optional<u32>, int, double, u64, double, std::optional<u32>>>
      rows;
  for (const Journal::Trial& trial : slice(journal.trials(), start, stop)) {
    rows.emplace_back(trial.arm, trial.made_arm,
                      trial.took_arm_back ? std::nullopt : journal.arms()[trial.arm].candidate,
                      static_cast<int>(trial.state), trial.reward, trial.count, trial.began,
                      journal.example(trial));
  }
  return rows;
}

auto candidates(const Journal& journal, std::size_t start) {
  std::vector<std::pair<u32, std::string>> rows;
  for (std::size_t number = start; number < journal.candidates().size(); ++number) {
    rows.emplace_back(journal.candidate_arms()[number], journal.candidates()[number]);
  }
  return rows;
}

void bind_changes(py::class_<Journal>& journal_class) {
  journal_class
      .def(
          "ask",
          [](Journal& journal, double now, std::optional<u64> arms_left, u64 owner,
             std::optional<double> tolerance, bool too_few) {
            return asked_if_any(
                journal, journal.ask(now, arms_left.value_or(never), owner, tolerance, too_few));
          },
          "now"_a, "arms_left"_a, "owner"_a, "tolerance"_a, "too_few"_a = false)
      .def(
          "ask_confirming",
          [](Journal& journal, double now, u64 count, u64 owner) {
            return asked_if_any(journal, journal.ask_confirming(now, count, owner));
          },
          "now"_a, "count"_a, "owner"_a)
      .def(
          "ask_new",
          [](Journal& journal, double now, const std::optional<std::string>& text, u64 owner) {
            return asked(journal, journal.ask_new(now, text, owner));
          },
          "now"_a, "candidate"_a, "owner"_a)
      .def("add", &Journal::add, "candidate"_a)
      .def("retire", &Journal::retire, "arm"_a)
      .def("attach", &Journal::attach, "trial"_a, "candidate"_a)
      .def("merge", &Journal::merge, "trial"_a, "arm"_a)
      .def("tell", &Journal::tell, "trial"_a, "reward"_a)
      .def("cancel", &Journal::cancel, "trial"_a, "failed"_a)
      .def("expire", &Journal::expire, "trial"_a, "failed"_a)
      .def("expire_old", &Journal::expire_old, "now"_a)
      .def("record", &Journal::record, "arm"_a, "reward"_a)
      .def("record_counts", &Journal::record_counts, "arm"_a, "ones"_a, "count"_a)
      .def("set_lifetime", &Journal::set_lifetime, "seconds"_a)
      .def("set_budget", &Journal::set_budget, "trials"_a)
      .def("replay", &replay, "events"_a, "candidates"_a)
      .def("follow", &Journal::follow, "other"_a, "stop"_a);
}

void bind_queries(py::class_<Journal>& journal_class) {
  journal_class.def("trial", &asked, "trial"_a)
      .def("arms", &arms)
      .def("trials", &trials, "start"_a, "stop"_a)
      .def("candidates", &candidates, "start"_a)
      .def("pending", [](const Journal& journal) { return journal.pending(); })
      .def(
          "began", [](const Journal& journal, u32 trial) { return journal.trial(trial).began; },
          "trial"_a)
      .def("rewards_too_small", &Journal::rewards_too_small)
      .def("lifetime", &Journal::lifetime)
      .def("told_count", &Journal::told)
      .def("owned_count", &Journal::owned)
      .def("event_count", [](const Journal& journal) { return journal.events().size(); })
      .def("trial_count", [](const Journal& journal) { return journal.trials().size(); })
      .def("candidate_count", [](const Journal& journal) { return journal.candidates().size(); })
      .def("arm_limit", &arm_limit)
      .def("leaders", &leaders, "most"_a)
      .def("margin", [](const Journal& journal) { return Margin(journal).value(); })
      .def(
          "unsettled",
          [](const Journal& journal, double tolerance, u32 start) {
            return Margin(journal, tolerance).unsettled(start);
          },
          "tolerance"_a, "start"_a)
      .def(
          "confirming_rewards",
          [](const Journal& journal, u32 arm) {
            const auto& chosen = journal.confirmation();
            return chosen && chosen->arm == arm ? std::optional(chosen->rewards) : std::nullopt;
          },
          "arm"_a)
      .def(
          "extremes",
          [](const Journal& journal, u32 arm) {
            const auto own = journal.arm(arm).results.extremes();
            return own.first < own.second ? own : journal.extremes();
          },
          "arm"_a)
      .def("noise",
           [](Journal& journal) {
             const Pooled::Noise noise = journal.noise();
             return std::tuple(noise.repeats, noise.scatter, noise.span, noise.distinct_means);
           })
      .def(
          "events",
          [](const Journal& journal, std::size_t start, std::size_t stop) {
            const auto part = slice(journal.events(), start, stop);
            return py::bytes(reinterpret_cast<const char*>(part.data()), part.size_bytes());
          },
          "start"_a, "stop"_a)
      .def(
          "candidate",
          [](const Journal& journal, std::size_t number) {
            return journal.candidates().at(number);
          },
          "number"_a);
}

}  // namespace

void bind_live(py::module_& module) {
  module.attr("EVENT_BYTES") = sizeof(Event);
  py::class_<Journal> journal_class(module, "Journal");
  journal_class.def(
      py::init([](const Policy* policy, const Key& key, double low, double high, bool maximize,
                  u32 examples) {
        const RewardScale scale{low, high, maximize};
        auto player =
            policy != nullptr ? policy->player({.key = key, .bounded = scale.bounded()}) : nullptr;
        return std::make_unique<Journal>(std::move(player), scale, examples, key);
      }),
      "policy"_a, "key"_a, "low"_a, "high"_a, "maximize"_a, "examples"_a, py::keep_alive<1, 2>());
  bind_changes(journal_class);
  bind_queries(journal_class);
}

}  // namespace manyarms
