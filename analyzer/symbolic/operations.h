// Arithmetic on words of up to 128 bits, as LLVM defines it, but with a result for all operands.
#pragma once

#include <cstdint>

namespace warplint::symbolic {

using Bits = unsigned __int128;

enum class Op : uint8_t {
  kConstant,
  kSymbol,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kSignedDivide,
  kRemainder,
  kSignedRemainder,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kSignedShiftRight,
  kEqual,
  kLess,
  kSignedLess,
  kSelect,  ///< The second operand if the first is 1, and else the third.
  kZeroExtend,
  kSignExtend,
  kExtract,  ///< From the bit that the second operand names.
  kConcat,   ///< The first operand is the low part.
  kLeadingZeros,
  kTrailingZeros,
  kPopulationCount,
  // The solver knows nothing of the rest, whose operands or results are floats or doubles.
  kRealAdd,
  kRealSubtract,
  kRealMultiply,
  kRealDivide,
  kRealEqual,
  kRealLess,
  kRealUnordered,
  kRealFromSigned,
  kRealFromUnsigned,
  kRealToInteger,
  kRealResize,
  kFloor,
  kCeiling,
  kRound,
  kSquareRoot,
  kLog,
  kLog2,
  kPower,
};

constexpr bool is_real(Op op) { return op >= Op::kRealAdd; }
constexpr bool divides(Op op) { return op >= Op::kDivide && op <= Op::kSignedRemainder; }

constexpr Bits truncated(Bits value, unsigned width) { return width >= 128 ? value : value & ((Bits{1} << width) - 1); }

constexpr __int128 as_signed(Bits value, unsigned width) {
  return static_cast<__int128>(value << (128 - width)) >> (128 - width);
}

/// `first_width` is that of `a`. No operand has bits beyond its width, and neither has the result.
Bits compute(Op op, unsigned width, unsigned first_width, Bits a, Bits b, Bits c);

}  // namespace warplint::symbolic
