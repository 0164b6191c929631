// Straight-line arithmetic, and the interpreter that runs it on one set of inputs or on a batch.
#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "math/operation.hpp"

namespace manyarms {

inline constexpr std::size_t batch_size = 16;
using Batch = std::array<double, batch_size>;

template <class T>
constexpr std::array<T, batch_size> filled(T value) {
  std::array<T, batch_size> batch{};
  batch.fill(value);
  return batch;
}

inline constexpr std::array<u32, batch_size> lane_bits{
    1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

// The first registers hold the inputs. Every other one is written by one instruction or constant.
struct Program {
  struct Instruction {
    Operation operation;
    u32 target;
    u32 left;
    u32 right;
  };

  std::vector<std::pair<u32, double>> constants;
  std::vector<Instruction> setup;  // depends only on the inputs that seldom change
  std::vector<Instruction> body;
  std::vector<u32> carried;  // what the body takes from the setup and from those inputs
  u32 registers = 0;
  std::vector<u32> results;
  u32 inputs_read = 0;  // a bit for each

  [[nodiscard]] bool reads(u32 input) const { return (inputs_read >> input & 1) != 0; }
};

// Each register has a lane for each member of a batch. All lanes round alike.
class Interpreter {
 public:
  explicit Interpreter(const Program& program);

  [[nodiscard]] const Program& program() const { return *program_; }
  Batch& input(u32 number) { return registers_[number].lanes; }

  [[nodiscard]] const Batch& result(std::size_t number) const {
    return registers_[program_->results[number]].lanes;
  }

  // Runs the setup on the first lane's inputs, for all lanes.
  void set_up();
  // Runs the first lane, and returns its first result.
  double run();
  // Runs the first `count` lanes.
  const Batch& run_batch(std::size_t count);

 private:
  struct alignas(32) Register {
    Batch lanes;
  };

  void execute(const std::vector<Program::Instruction>& code, std::size_t lane);
  template <std::size_t width>
  void execute_batch();

  const Program* program_;
  std::vector<Register> registers_;
};

}  // namespace manyarms
