#pragma once

#include <array>
#include <cstdint>

#include "analyzer/kernel/instruction.h"

namespace warplint::simulate {

/// A generic address is a window in the high word, and the address within its space in the low word.
constexpr uint64_t window_of(kernel::Space space) {
  switch (space) {
    case kernel::Space::kShared:
      return uint64_t{0x7f01} << 48;
    case kernel::Space::kLocal:
      return uint64_t{0x7f02} << 48;
    case kernel::Space::kParameter:
      return uint64_t{0x7f03} << 48;
    default:
      return 0;
  }
}

constexpr kernel::Space space_of(uint64_t generic) {
  for (const kernel::Space space : {kernel::Space::kShared, kernel::Space::kLocal, kernel::Space::kParameter}) {
    if (generic >> 48 == window_of(space) >> 48) return space;
  }
  return kernel::Space::kGlobal;
}

using Operands = std::array<uint64_t, 4>;

/// The result, in one lane, of an instruction for which `is_arithmetic` holds.
uint64_t evaluate(const kernel::Instruction& instruction, const Operands& in);

/// What a register holds once `bits` have been loaded into it.
uint64_t extended(uint64_t bits, kernel::Type type);

/// Applies the operation of an atomic or of redux.sync.
uint64_t combine(kernel::Mode mode, kernel::Type type, uint64_t old, uint64_t operand, uint64_t replacement = 0);

}  // namespace warplint::simulate
