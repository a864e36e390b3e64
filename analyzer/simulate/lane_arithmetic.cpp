#include "analyzer/simulate/lane_arithmetic.h"

#include <functional>

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"

namespace warplint::simulate {
namespace {

using kernel::Op;

const LaneValues& spread(const WarpRegister& reg, LaneValues& room) {
  if (reg.common_lanes == 0) return *reg.each;
  room.fill(reg.common);
  for (const unsigned lane : Lanes(~reg.common_lanes)) room[lane] = (*reg.each)[lane];
  return room;
}

/// The operations that addresses are made of, as loops that a compiler can vectorize. Returns false for any other.
bool evaluate_all(const kernel::Instruction& instruction, const RegisterFile& registers, LaneValues& values) {
  if (instruction.inputs.size() > 2 || instruction.type.is_float()) return false;
  std::array<LaneValues, 2> room;
  const WarpRegister& last = registers[instruction.inputs.back()];
  const LaneValues& a = spread(registers[instruction.inputs.front()], room[0]);
  const LaneValues& b = spread(last, room[1]);
  const uint64_t mask = low_bits(~uint64_t{0}, instruction.type.bits);
  const auto apply = [&](const auto& operation) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = operation(a[lane], b[lane]) & mask;
    return true;
  };
  const uint64_t shift = last.is_common(kAllLanes) ? last.common : instruction.type.bits;
  switch (instruction.op) {
    case Op::kMove:
      return apply([](uint64_t x, uint64_t) { return x; });
    case Op::kAdd:
      return apply(std::plus());
    case Op::kSubtract:
      return apply(std::minus());
    case Op::kMultiply:
      return apply(std::multiplies());
    case Op::kAnd:
      return apply(std::bit_and());
    case Op::kOr:
      return apply(std::bit_or());
    case Op::kXor:
      return apply(std::bit_xor());
    case Op::kShiftLeft:
      return shift < instruction.type.bits && apply([&](uint64_t x, uint64_t) { return x << shift; });
    case Op::kShiftRight:
      return shift < instruction.type.bits && !instruction.type.is_signed() &&
             apply([&](uint64_t x, uint64_t) { return (x & mask) >> shift; });
    default:
      return false;
  }
}

}  // namespace

LaneValues evaluate_lanes(const kernel::Instruction& instruction, const RegisterFile& registers, LaneMask lanes) {
  LaneValues values;
  if (evaluate_all(instruction, registers, values)) return values;
  std::array<Operands, kWarpSize> operands{};
  for (size_t i = 0; i < instruction.inputs.size(); ++i) {
    const WarpRegister& input = registers[instruction.inputs[i]];
    for (const unsigned lane : Lanes(lanes)) operands[lane][i] = input[lane];
  }
  for (const unsigned lane : Lanes(lanes)) values[lane] = evaluate(instruction, operands[lane]);
  return values;
}

}  // namespace warplint::simulate
