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

/// Reads the low bits of a register as a number of a type, in 64 bits and without a branch.
struct Extension {
  explicit Extension(kernel::Type type)
      : mask(low_bits(~uint64_t{0}, type.bits)), sign(type.is_signed() ? uint64_t{1} << (type.bits - 1) : 0) {}
  uint64_t operator()(uint64_t bits) const { return ((bits & mask) ^ sign) - sign; }
  /// Numbers of the type are in the order of their ranks.
  uint64_t rank(uint64_t bits) const { return (bits & mask) ^ sign; }

  uint64_t mask;
  uint64_t sign;
};

/// What addresses and their bounds are made of, as loops that a compiler can vectorize. Returns false for all else.
bool evaluate_all(const kernel::Instruction& instruction, const RegisterFile& registers, LaneValues& values) {
  const bool selects = instruction.op == Op::kSelect;
  if (instruction.inputs.size() > (selects ? 3 : 2) || instruction.type.is_float()) return false;
  std::array<LaneValues, 3> room;
  const WarpRegister& second = registers[instruction.inputs[instruction.inputs.size() > 1 ? 1 : 0]];
  const LaneValues& a = spread(registers[instruction.inputs.front()], room[0]);
  const LaneValues& b = spread(second, room[1]);
  const Extension number(instruction.type);
  uint64_t mask = number.mask;
  const auto apply = [&](const auto& operation) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = operation(a[lane], b[lane]) & mask;
    return true;
  };
  const uint64_t shift = second.is_common(kAllLanes) ? second.common : instruction.type.bits;
  switch (instruction.op) {
    case Op::kMove:
      return apply([](uint64_t x, uint64_t) { return x; });
    case Op::kSelect: {
      const LaneValues& choice = spread(registers[instruction.inputs.back()], room[2]);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = ((choice[lane] & 1) != 0 ? a : b)[lane] & mask;
      return true;
    }
    case Op::kConvert: {
      const Extension source(instruction.source_type);
      mask = ~uint64_t{0};
      return !instruction.source_type.is_float() && !instruction.has(kernel::Flag::kClamp) &&
             apply([&](uint64_t x, uint64_t) { return number(source(x)); });
    }
    case Op::kAdd:
      return apply(std::plus());
    case Op::kSubtract:
      return apply(std::minus());
    case Op::kMultiply:
      return apply(std::multiplies());
    case Op::kMultiplyWide:
      mask = low_bits(~uint64_t{0}, 2 * instruction.type.bits);
      return apply([&](uint64_t x, uint64_t y) { return number(x) * number(y); });
    case Op::kMinimum:
      return apply([&](uint64_t x, uint64_t y) { return number.rank(x) < number.rank(y) ? x : y; });
    case Op::kMaximum:
      return apply([&](uint64_t x, uint64_t y) { return number.rank(x) < number.rank(y) ? y : x; });
    case Op::kCompare: {
      const std::array outcomes{evaluate(instruction, {0, 1}), evaluate(instruction, {0, 0}),
                                evaluate(instruction, {1, 0})};
      return instruction.type.bits > 1 && apply([&](uint64_t x, uint64_t y) {
               return outcomes[(number.rank(x) >= number.rank(y) ? 1 : 0) + (number.rank(x) > number.rank(y) ? 1 : 0)];
             });
    }
    case Op::kAnd:
      return apply(std::bit_and());
    case Op::kOr:
      return apply(std::bit_or());
    case Op::kXor:
      return apply(std::bit_xor());
    case Op::kShiftLeft:
      return shift < instruction.type.bits && apply([&](uint64_t x, uint64_t) { return x << shift; });
    case Op::kShiftRight:
      return shift < instruction.type.bits &&
             apply([&](uint64_t x, uint64_t) { return (number.rank(x) >> shift) - (number.sign >> shift); });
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
