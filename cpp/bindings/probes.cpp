// Direct access to parts of the core. Only the tests and the benchmarks use it.
#include <string>
#include <utility>

#include "bindings/bindings.hpp"
#include "engines/above_level.hpp"
#include "policies/formula_index.hpp"
#include "policies/growth.hpp"
#include "policies/kl_index.hpp"
#include "policies/moss_index.hpp"
#include "policies/ucbv_index.hpp"
#include "random/counts.hpp"
#include "rewards/tapes.hpp"

namespace manyarms {
namespace {

// An arm's mean, and the sums of `count` stretches of `stride` rewards that follow pull `start`.
std::pair<double, Array<double>> read_tape(const Reservoir& reservoir, const Key& key,
                                           u64 replication, u32 arm, u64 start, py::ssize_t count,
                                           u64 stride) {
  Draws draws(reservoir, key, replication, u64{arm} + 1);
  for (u32 earlier = 0; earlier <= arm; ++earlier) draws.open(earlier);
  Array<double> sums(count);
  with_tape(reservoir.rewards, [&]<class Tape>(std::type_identity<Tape>) {
    const RunMonitor monitor;
    Tape tape(draws, 1, monitor);
    typename Tape::Tally tally;
    ReadAll all;
    dispatch([&] {
      if (start > 0) tape.read(arm, tally, start, all);
      for (double& sum : mutable_view(sums)) {
        const auto before = tally;
        tape.read(arm, tally, tally.pulls + stride, all);
        sum = tally.sum_since(before);
      }
    });
  });
  return {draws.mean(arm), sums};
}

// Rewards, each with the number of times that it was paid.
using Outcomes = std::vector<std::pair<double, u64>>;

GridTally tally_of(const Outcomes& outcomes) {
  GridTally tally;
  for (const auto& [reward, times] : outcomes) tally.add(to_grid(reward), times);
  return tally;
}

// A formula's bounds at the largest horizon, with a growth of 0.5, from round `first` to `last`: on
// the arm's index, and whether it stays above `level` throughout the block.
std::tuple<double, double, bool> formula_bounds(const Postfix& tokens, u64 first, u64 last,
                                                const Outcomes& arm, const Outcomes& block,
                                                double stray, double level) {
  FormulaWorkspace workspace(std::make_shared<Formula>(
      tokens, FormulaSettings{.arrivals = Arrivals::growing(0.5), .horizon = max_horizon}));
  const FormulaIndex early{&workspace, &workspace.value, real(first)};
  const FormulaIndex late{&workspace, &workspace.value, real(last)};
  const Moments record = tally_of(arm).moments();
  return {early.least_until(late).value(record), early.most_until(late).value(record),
          early.least_until(late).above(level).survives(tally_of(arm), tally_of(block), stray)};
}

// NAME_index gives an arm's value, and NAME_survives whether its bound keeps it above `level`
// throughout the block. With no block, that is whether the engines find it above the level now.
template <HandBounded Index>
void bind_index(py::module_& module, const std::string& name) {
  module.def((name + "_index").c_str(),
             [](double exploration, const Outcomes& arm) {
               return Index{exploration}.value(tally_of(arm).moments());
             },
             "exploration"_a, "arm"_a);
  module.def((name + "_survives").c_str(),
             [](double exploration, double level, const Outcomes& arm, const Outcomes& block,
                double stray) {
               AboveLevel goal(Index{exploration}, level);
               return block.empty() ? goal.holds(tally_of(arm))
                                    : goal.survives(tally_of(arm), tally_of(block), stray);
             },
             "exploration"_a, "level"_a, "arm"_a, "block"_a, "stray"_a = infinity);
}

template <class Draw>
Array<i64> sample(py::ssize_t count, const Draw& draw) {
  Array<i64> values(count);
  Stream stream({1, 2}, 0, 0, 0);
  for (i64& value : mutable_view(values)) value = static_cast<i64>(draw(stream));
  return values;
}

}  // namespace

void bind_probes(py::module_& module) {
  module.def(
      "use_avx2", [](bool wanted) { use_avx2 = wanted && processor_has_avx2(); }, "wanted"_a);
  module.def("uses_avx2", [] { return use_avx2.load(); });
  module.def("philox", &philox, "counter"_a, "key"_a);
  module.def("ln1p", &ln1p, "x"_a);
  module.def(
      "entry", [](double growth, u64 arms) { return Growth(growth).entry(arms); }, "growth"_a,
      "arms"_a);
  module.def(
      "binomial",
      [](u64 trials, double chance, py::ssize_t count) {
        return sample(count, [&](Stream& stream) { return binomial(stream, trials, chance); });
      },
      "trials"_a, "chance"_a, "count"_a);
  module.def(
      "hypergeometric",
      [](u64 size, u64 marked, u64 taken, py::ssize_t count) {
        return sample(count,
                      [&](Stream& stream) { return hypergeometric(stream, size, marked, taken); });
      },
      "size"_a, "marked"_a, "taken"_a, "count"_a);
  module.def("most_stray", &most_stray, "size"_a);
  module.def("formula_bounds", &formula_bounds, "tokens"_a, "first"_a, "last"_a, "arm"_a, "block"_a,
             "stray"_a, "level"_a);
  module.def("read_tape", &read_tape, "reservoir"_a, "key"_a, "replication"_a, "arm"_a, "start"_a,
             "count"_a, "stride"_a);
  bind_index<UcbvIndex>(module, "ucbv");
  bind_index<MossIndex>(module, "moss");
  bind_index<KlIndex>(module, "kl");
}

}  // namespace manyarms
