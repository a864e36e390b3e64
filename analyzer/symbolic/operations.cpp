#include "analyzer/symbolic/operations.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace warplint::symbolic {
namespace {

double real(Bits bits, unsigned width) {
  return width == 32 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                     : std::bit_cast<double>(static_cast<uint64_t>(bits));
}

Bits real_bits(double value, unsigned width) {
  return width == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value);
}

Bits compute_real(Op op, unsigned width, unsigned first_width, Bits first, Bits second) {
  constexpr double kBeyondAllIntegers = 1e30;
  const double a = real(first, first_width);
  const double b = real(second, first_width);
  switch (op) {
    case Op::kRealAdd:
      return real_bits(a + b, width);
    case Op::kRealSubtract:
      return real_bits(a - b, width);
    case Op::kRealMultiply:
      return real_bits(a * b, width);
    case Op::kRealDivide:
      return real_bits(a / b, width);
    case Op::kRealEqual:
      return a == b ? 1 : 0;
    case Op::kRealLess:
      return a < b ? 1 : 0;
    case Op::kRealUnordered:
      return std::isunordered(a, b) ? 1 : 0;
    case Op::kRealFromSigned:
      return real_bits(static_cast<double>(as_signed(first, first_width)), width);
    case Op::kRealFromUnsigned:
      return real_bits(static_cast<double>(first), width);
    case Op::kRealToInteger:
      return std::fabs(a) < kBeyondAllIntegers ? static_cast<__int128>(a) : 0;
    case Op::kFloor:
      return real_bits(std::floor(a), width);
    case Op::kCeiling:
      return real_bits(std::ceil(a), width);
    case Op::kRound:
      return real_bits(std::round(a), width);
    case Op::kSquareRoot:
      return real_bits(std::sqrt(a), width);
    case Op::kLog:
      return real_bits(std::log(a), width);
    case Op::kLog2:
      return real_bits(std::log2(a), width);
    case Op::kPower:
      return real_bits(std::pow(a, b), width);
    default:
      return real_bits(a, width);
  }
}

Bits compute_whole(Op op, unsigned width, Bits a, Bits b, Bits c) {
  const auto low = static_cast<uint64_t>(a);
  const auto high = static_cast<uint64_t>(a >> 64);
  // The smallest number divided by -1 would overflow.
  const bool is_by_minus_one = b == truncated(~Bits{0}, width);
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return b != 0 ? a / b : ~Bits{0};
    case Op::kSignedDivide:
      return b == 0 ? ~Bits{0} : is_by_minus_one ? -a : static_cast<Bits>(as_signed(a, width) / as_signed(b, width));
    case Op::kRemainder:
      return b != 0 ? a % b : a;
    case Op::kSignedRemainder:
      return b == 0 ? a : is_by_minus_one ? 0 : static_cast<Bits>(as_signed(a, width) % as_signed(b, width));
    case Op::kAnd:
      return a & b;
    case Op::kOr:
      return a | b;
    case Op::kXor:
      return a ^ b;
    case Op::kShiftLeft:
      return b < width ? a << b : 0;
    case Op::kShiftRight:
    case Op::kExtract:
      return b < width ? a >> b : 0;
    case Op::kSignedShiftRight:
      return as_signed(a, width) >> std::min<Bits>(b, width - 1);
    case Op::kEqual:
      return a == b ? 1 : 0;
    case Op::kLess:
      return a < b ? 1 : 0;
    case Op::kSignedLess:
      return as_signed(a, width) < as_signed(b, width) ? 1 : 0;
    case Op::kSelect:
      return a != 0 ? b : c;
    case Op::kSignExtend:
      return as_signed(a, width);
    case Op::kConcat:
      return a | b << width;
    case Op::kLeadingZeros:
      return width - (high != 0 ? 64 + std::bit_width(high) : std::bit_width(low));
    case Op::kTrailingZeros:
      return std::min<unsigned>(width, low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high));
    case Op::kPopulationCount:
      return std::popcount(low) + std::popcount(high);
    default:
      return a;
  }
}

}  // namespace

Bits compute(Op op, unsigned width, unsigned first_width, Bits a, Bits b, Bits c) {
  return truncated(is_real(op) ? compute_real(op, width, first_width, a, b) : compute_whole(op, first_width, a, b, c),
                   width);
}

}  // namespace warplint::symbolic
