#include "bindings/bindings.hpp"
#include "policies/policy.hpp"

namespace manyarms {

void bind_live(py::module_& module) {
  module.attr("NO_ARM") = no_arm;
  py::class_<Live>(module, "Live")
      .def(py::init([](const Policy& policy) { return policy.live(); }), "policy"_a)
      .def("choose", &Live::choose, "may_enter"_a)
      .def("enter", &Live::enter)
      .def("withdraw", &Live::withdraw, "arm"_a)
      .def("offer", &Live::offer, "arm"_a, "offered"_a)
      .def("begin", &Live::begin, "arm"_a)
      .def("cancel", &Live::cancel, "arm"_a)
      .def("finish", &Live::finish, "arm"_a, "reward"_a);
}

}  // namespace manyarms
