#include <algorithm>
#include <utility>

#include "bindings/bindings.hpp"
#include "contracts/rewards.hpp"
#include "rewards/beta.hpp"
#include "rewards/decay.hpp"
#include "rewards/quantile_source.hpp"

namespace manyarms {
namespace {

// Replaces `values` by what a Python function makes of them and of the `other` arrays. It is called
// from worker threads.
void replace(const py::function& function, std::span<double> values, auto... other) {
  const py::gil_scoped_acquire gil;
  const auto size = static_cast<py::ssize_t>(values.size());
  const py::object answer =
      function(Array<double>(size, values.data()), Array<double>(size, other.data())...);
  const auto results = answer.cast<Array<double>>();
  if (results.size() != size) throw py::value_error("one result is needed for each value");
  std::ranges::copy(view(results), values.begin());
}

Reservoir::Transform transform_by(py::function function) {
  return [function = std::move(function)](std::span<double> values) { replace(function, values); };
}

// Makes a law from its settings, in the order of its fields.
template <RewardLaw Law, class... Settings>
Rewards drawn_law(Settings... settings) {
  return in_batches(Law{settings...});
}

Rewards listed_gaussian(const Array<double>& sds) {
  return {GaussianLaw{0, {view(sds).begin(), view(sds).end()}}};
}

Rewards custom_law(py::function ppf, bool bounded) {
  Quantiles quantiles = [ppf = std::move(ppf)](auto values, auto locations) {
    replace(ppf, values, locations);
  };
  return bounded ? from_quantile_function<GridTally>(std::move(quantiles))
                 : from_quantile_function<SignedTally>(std::move(quantiles));
}

Reservoir from_quantiles(py::function quantiles, double best_mean, Rewards rewards) {
  Reservoir reservoir;
  reservoir.rewards = std::move(rewards);
  reservoir.best_mean = best_mean;
  reservoir.to_locations = transform_by(std::move(quantiles));
  return reservoir;
}

Reservoir from_list(const Array<double>& means, Rewards rewards) {
  return list_reservoir({view(means).begin(), view(means).end()}, std::move(rewards));
}

Reservoir from_table(const Array<double>& means, const Array<i64>& offsets,
                     const Array<double>& rewards, const Array<i64>& counts) {
  Table table;
  table.means.assign(view(means).begin(), view(means).end());
  table.offsets.assign(view(offsets).begin(), view(offsets).end());
  for (const double reward : view(rewards)) {
    table.rewards.push_back(static_cast<u32>(to_grid(reward)));
  }
  for (std::size_t row = 0; row < table.means.size(); ++row) {
    u64 running = 0;
    for (u64 i = table.offsets[row]; i < table.offsets[row + 1]; ++i) {
      table.running.push_back(running += view(counts)[i]);
    }
  }
  return table_reservoir(std::move(table));
}

void set_means(Reservoir& reservoir, py::function means, double best_mean) {
  reservoir.to_means = transform_by(std::move(means));
  reservoir.best_mean = best_mean;
}

// Takes a copy, since a table's own reservoir is kept for later runs.
Reservoir with_supply(Reservoir reservoir, u64 size, bool shuffled) {
  reservoir.supply = size;
  reservoir.order = shuffled ? Order::shuffled : Order::listed;
  return reservoir;
}

Reservoir with_decay(Reservoir reservoir, const Decay& decay) {
  reservoir.rewards.decay = std::make_shared<const Decay>(decay);
  return reservoir;
}

}  // namespace

void bind_reservoirs(py::module_& module) {
  module.attr("TAPE_VERSION") = tape_version;
  module.attr("MAX_HORIZON") = max_horizon;
  module.attr("GRID_STEP") = grid_step;
  module.attr("LARGEST_REWARD") = largest_reward;
  module.attr("MOST_RATINGS") = Ratings::most_outcomes;
  py::class_<Rewards>(module, "Rewards")
      .def_static("bernoulli", [] { return Rewards{BernoulliLaw{}}; })
      .def_static(
          "gaussian", [](double sd) { return Rewards{GaussianLaw{sd}}; }, "sd"_a)
      .def_static("listed_gaussian", &listed_gaussian, "sds"_a)
      .def_static("beta", &drawn_law<Beta, double>, "concentration"_a)
      .def_static("custom", &custom_law, "ppf"_a, "bounded"_a);
  py::class_<Decay>(module, "Decay").def(py::init<const Postfix&, double>(), "tokens"_a, "floor"_a);
  py::class_<Reservoir>(module, "Reservoir")
      .def_static("from_power", &power_reservoir, "beta"_a, "best_mean"_a, "rewards"_a)
      .def_static("from_quantiles", &from_quantiles, "quantiles"_a, "best_mean"_a, "rewards"_a)
      .def_static("from_list", &from_list, "means"_a, "rewards"_a)
      .def_static("from_table", &from_table, "means"_a, "offsets"_a, "rewards"_a, "counts"_a)
      .def("set_means", &set_means, "means"_a, "best_mean"_a)
      .def("with_supply", &with_supply, "size"_a, "shuffled"_a)
      .def("with_decay", &with_decay, "decay"_a);
}

}  // namespace manyarms
