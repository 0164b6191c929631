#include "math/program.hpp"

namespace manyarms {
namespace {

template <Operation operation, std::size_t width>
MANYARMS_INLINE void operate_on_lanes(double* __restrict target, const double* left,
                                      const double* right) {
  if constexpr (operation == Operation::kl_upper) {
    std::array<double, width> gaps;
    upper_gaps(left, right, gaps);
    for (std::size_t i = 0; i < width; ++i) target[i] = kl_upper_from(left[i], right[i], gaps[i]);
  } else {
    for (std::size_t i = 0; i < width; ++i) target[i] = operate<operation>(left[i], right[i]);
  }
}

}  // namespace

Interpreter::Interpreter(const Program& program)
    : program_(&program), registers_(program.registers) {
  for (const auto& [number, value] : program.constants) registers_[number].lanes.fill(value);
}

MANYARMS_INLINE void Interpreter::execute(const std::vector<Program::Instruction>& code,
                                          std::size_t lane) {
  Register* const registers = registers_.data();
  for (const Program::Instruction& step : code) {
    const double left = registers[step.left].lanes[lane];
    const double right = registers[step.right].lanes[lane];
    double& target = registers[step.target].lanes[lane];
    with_operation(step.operation, [&](auto known) { target = operate<known()>(left, right); });
  }
}

template <std::size_t width>
MANYARMS_INLINE void Interpreter::execute_batch() {
  Register* const registers = registers_.data();
  for (const Program::Instruction& step : program_->body) {
    with_operation(step.operation, [&](auto known) {
      operate_on_lanes<known(), width>(registers[step.target].lanes.data(),
                                       registers[step.left].lanes.data(),
                                       registers[step.right].lanes.data());
    });
  }
}

void Interpreter::set_up() {
  execute(program_->setup, 0);
  for (const u32 number : program_->carried) input(number).fill(double{input(number)[0]});
}

double Interpreter::run() {
  execute(program_->body, 0);
  return result(0)[0];
}

const Batch& Interpreter::run_batch(std::size_t count) {
  if (count == 1) {
    execute(program_->body, 0);
  } else if (count <= batch_size / 2) {
    dispatch([this] { execute_batch<batch_size / 2>(); });
  } else {
    dispatch([this] { execute_batch<batch_size>(); });
  }
  return result(0);
}

}  // namespace manyarms
