// Gets daemon threads out of the core before Python shuts down.
//
// Before version 3.14, Python ends a thread that takes the GIL during its shutdown by unwinding
// that thread's stack. Our destructors would then run without the GIL, or ask for it and abort.
#pragma once

namespace manyarms {

// Marks work that gives up the GIL or runs Python code. Python's exit waits for it to end. It is
// made, checked and destroyed with the GIL.
class Visit {
 public:
  Visit();
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  // Raises SystemExit, which ends a thread silently, once another thread has begun Python's exit.
  static void check();
};

}  // namespace manyarms
