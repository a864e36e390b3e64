#include "analyzer/search/launch_registers.h"

#include <algorithm>

#include "analyzer/machine/register_pools.h"

namespace warplint::search {

uint32_t largest_register_request(const kernel::Kernel& kernel) {
  uint64_t largest = 0;
  for (const kernel::Instruction& instruction : kernel.code) {
    if (instruction.sync == kernel::SyncOp::kSetRegisters)
      largest = std::max(largest, kernel.registers[instruction.input(kernel::Role::kCount)].value);
  }
  return largest;
}

uint32_t launch_registers(const kernel::Kernel& kernel, const LaunchFacts& given, const Dim3& block) {
  if (!given.arguments.empty() && given.register_limit) return (*given.register_limit + 7) / 8 * 8;
  // ptxas takes no more than setmaxnreg ever asks for, and ignores -maxrregcount beside a launch bound.
  const auto within = [&](uint32_t limit) { return (std::min(limit, largest_register_request(kernel)) + 7) / 8 * 8; };
  if (kernel.register_limit) return within(*kernel.register_limit);
  if (!kernel.fewest_blocks_per_sm)
    return kernel.largest_block || kernel.required_block ? 0 : within(given.register_limit.value_or(0));
  const uint32_t threads = volume(kernel.largest_block.value_or(kernel.required_block.value_or(block)));
  return machine::registers_at_launch((threads + kWarpSize - 1) / kWarpSize, *kernel.fewest_blocks_per_sm,
                                      largest_register_request(kernel));
}

}  // namespace warplint::search
