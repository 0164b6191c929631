#include "bindings/bindings.hpp"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The compiled core of manyarms. It is not a public interface.";
  manyarms::bind_math(module);
  manyarms::bind_reservoirs(module);
  manyarms::bind_policies(module);
  manyarms::bind_players(module);
  manyarms::bind_python_players(module);
  manyarms::bind_compiled_players(module);
  manyarms::bind_runner(module);
  manyarms::bind_live(module);
  manyarms::bind_block(module);
  manyarms::bind_probes(module);
  manyarms::bind_gaussian_probes(module);
  manyarms::bind_engine_probes(module);
  manyarms::bind_shutdown();
}
