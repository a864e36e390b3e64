// The part that each instruction plays in global memory.
#pragma once

#include <vector>

#include "analyzer/kernel/data_flow.h"

namespace warplint::kernel {

enum class GlobalPart : uint8_t {
  kNothing,
  kData,      ///< A weak access, or a copy.
  kStrong,    ///< A volatile, relaxed or atomic access whose result, if it has one, decides nothing.
  kFlagRead,  ///< A strong read that decides where its thread goes on, or a poll in any spelling.
  kGuess,     ///< A weak read that only gives a compare-and-swap its first value to try.
};

/// One entry for each instruction.
std::vector<GlobalPart> find_global_parts(const Kernel& kernel, const ControlFlow& control, const DataFlow& data);

/// The stores that may change a tensor map in global memory.
std::vector<bool> find_map_edits(const Kernel& kernel, const ControlFlow& control, const DataFlow& data);

/// Where a copy goes in global memory: its address, or the coordinates of its box. Empty for anything else.
std::span<const Register> global_operands_of_copy(const Instruction& instruction);

bool writes_global(const Instruction& instruction, GlobalPart part);

}  // namespace warplint::kernel
