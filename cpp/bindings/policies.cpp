#include "bindings/bindings.hpp"
#include "policies/index_policies.hpp"

namespace manyarms {
namespace {

std::unique_ptr<Policy> formula_policy(const Postfix& tokens, const Arrivals& arrivals,
                                       bool bounded, bool held, std::optional<u64> horizon,
                                       std::optional<u64> supply, const Postfix& new_arm,
                                       u64 initial_pulls, const Postfix& recommend) {
  return make_formula(tokens, {arrivals, held, bounded, horizon, supply.value_or(never)},
                      {new_arm, initial_pulls, recommend});
}

}  // namespace

void bind_policies(py::module_& module) {
  py::class_<Policy>(module, "Policy").def("expected_arms", &Policy::expected_arms, "horizon"_a);
  py::class_<Arrivals>(module, "Arrivals")
      .def_static("growing", &Arrivals::growing, "growth"_a)
      .def_static("fixed", &Arrivals::fixed, "arms"_a);

  const py::kw_only named;
  module.def("formula", &formula_policy, named, "tokens"_a, "arrivals"_a, "bounded"_a,
             "held"_a = false, "horizon"_a = py::none(), "supply"_a = py::none(),
             "new_arm"_a = Postfix(), "initial_pulls"_a = 1, "recommend"_a = Postfix());
  module.def("imoss", &make_imoss, named, "growth"_a, "held"_a);
  module.def("klair", &make_klair, named, "growth"_a);
  module.def("ucbv", &make_ucbv, named, "arrivals"_a, "held"_a, "log"_a, "values"_a,
             "recommend"_a = Postfix());
}

}  // namespace manyarms
