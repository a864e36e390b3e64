// The instructions that touch a wgmma's registers are not simulated. A run gives the order of a warp's wgmma
// instructions, and the kernel form what lies between each two.
#pragma once

#include <vector>

#include "checks/check.h"

namespace warplint::checks {

/// The wgmma, fences, commits and waits of one warp, and its exit.
using WgmmaTimeline = std::vector<EventId>;

/// One for each different sequence of instructions in the run.
std::vector<WgmmaTimeline> wgmma_timelines(const RunView& run);

/// The instructions that may run between two neighbours of a timeline.
std::vector<kernel::Pc> code_between(const kernel::Kernel& kernel, kernel::Pc from, kernel::Pc to);
/// Whether every way between the two leads through `pc`.
bool is_unavoidable(const kernel::Kernel& kernel, kernel::Pc from, kernel::Pc pc, kernel::Pc to);

/// Whether an instruction only moves a value, which leaves no trace once registers are allocated.
bool only_moves(const search::Subject& subject, const Instruction& instruction);

/// The registers that hold a wgmma's first operand, if that is not in shared memory.
std::vector<kernel::Register> operand_registers(const Instruction& wgmma);

}  // namespace warplint::checks
