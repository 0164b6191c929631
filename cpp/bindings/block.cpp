// `with Block(generator)`, which is contextlib's contextmanager without any Python code of its own.
//
// Ctrl-C can end a Python `__exit__` before its first line, which would leave a search locked. Here
// it can only land inside the generator. This uses the C API, since pybind11's calls cost more than
// a `tell`, and its destructors must not be unwound in a daemon thread: see shutdown.hpp.
#include <array>

#include "bindings/bindings.hpp"

namespace manyarms {
namespace {

struct Block {
  PyObject head;
  PyObject* steps;  // a generator that yields once, and swallows no exception
};

PyObject*& steps(PyObject* self) { return reinterpret_cast<Block*>(self)->steps; }

PyObject* make(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* generator = nullptr;
  if (PyArg_ParseTuple(arguments, "O!", &PyGen_Type, &generator) == 0) return nullptr;
  PyObject* self = type->tp_alloc(type, 0);
  if (self != nullptr) steps(self) = Py_NewRef(generator);
  return self;
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_DECREF(steps(self));
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* enter(PyObject* self, PyObject* /*unused*/) { return PyIter_Next(steps(self)); }

PyObject* leave(PyObject* self, PyObject* arguments) {
  PyObject* error = PyTuple_GetItem(arguments, 1);
  if (error == nullptr) return nullptr;
  Py_XDECREF(error == Py_None ? PyIter_Next(steps(self))
                              : PyObject_CallMethod(steps(self), "throw", "O", error));
  return PyErr_Occurred() != nullptr ? nullptr : Py_NewRef(Py_False);
}

}  // namespace

void bind_block(py::module_& module) {
  static std::array<PyMethodDef, 3> methods{
      {{"__enter__", enter, METH_NOARGS, nullptr}, {"__exit__", leave, METH_VARARGS, nullptr}, {}}};
  std::array<PyType_Slot, 4> slots{{{Py_tp_new, reinterpret_cast<void*>(make)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                                    {Py_tp_methods, methods.data()},
                                    {}}};
  PyType_Spec spec{"manyarms._core.Block", sizeof(Block), 0, Py_TPFLAGS_DEFAULT, slots.data()};
  module.attr("Block") = py::reinterpret_steal<py::object>(PyType_FromSpec(&spec));
}

}  // namespace manyarms
