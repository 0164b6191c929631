// The areas of manyarms._core. Arguments are checked in Python, which is the only caller.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

namespace manyarms {

namespace py = pybind11;
using namespace pybind11::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

void bind_math(py::module_& module);
void bind_reservoirs(py::module_& module);
void bind_policies(py::module_& module);
void bind_players(py::module_& module);
void bind_python_players(py::module_& module);
void bind_compiled_players(py::module_& module);
void bind_runner(py::module_& module);
void bind_live(py::module_& module);
void bind_block(py::module_& module);
void bind_probes(py::module_& module);
void bind_gaussian_probes(py::module_& module);
void bind_engine_probes(py::module_& module);
void bind_shutdown();

}  // namespace manyarms
