#include "analyzer/simulate/access_log.h"

#include <algorithm>

#include "analyzer/simulate/bits.h"

namespace warplint::simulate {
namespace {

using kernel::Flag;
using machine::Basis;
using machine::Strength;

Strength strength_of(const kernel::Instruction& instruction, bool writes) {
  // A reduction reads its source like any copy.
  if (instruction.op == kernel::Op::kSync)
    return writes && instruction.has(Flag::kReduction) ? Strength::kAtomic : Strength::kWeak;
  if (instruction.op == kernel::Op::kAtomic || instruction.has(Flag::kAcquire) || instruction.has(Flag::kRelease))
    return Strength::kAtomic;
  return instruction.has(Flag::kStrong) ? Strength::kVolatile : Strength::kWeak;
}

}  // namespace

AccessLog::AccessLog(RunState& its_run, Warp& its_warp, machine::EventId its_event)
    : run(its_run),
      warp(its_warp),
      event(its_event),
      pc(run.history.events[event].instruction),
      step(run.program.steps[pc]),
      instruction(step.instruction),
      lanes(run.history.events[event].lanes) {}

Basis AccessLog::basis_of(kernel::Register reg) const {
  const Origin& origin = warp.registers[reg].origin;
  if (origin.has(Origin::Mark::kOpaque)) return Basis::kMadeUp;
  return !origin.is_invented() ? Basis::kFixed : origin.has(Origin::Mark::kData) ? Basis::kData : Basis::kArguments;
}

machine::Access& AccessLog::begin(machine::Agent agent, bool writes, kernel::Register address) {
  address_ = address;
  bounds_ = bounds_of(writes ? step.written_object : step.read_object);
  // Ahead of the variables lies what the driver reserves, and only registers that are not simulated lead there.
  if (!bounds_.object && basis_of(address) == Basis::kMadeUp)
    bounds_.start = run.kernel.shared.empty() ? bounds_.end : static_cast<uint32_t>(run.kernel.shared.front().address);
  run.record.memory_inputs |= warp.registers[address].origin;
  return run.history.accesses.emplace_back(machine::Access{.event = event,
                                                           .agent = agent,
                                                           .writes = writes,
                                                           .strength = strength_of(instruction, writes),
                                                           .is_warp_wide = instruction.has(Flag::kAligned),
                                                           .basis = basis_of(address),
                                                           .values = machine::StoredValues::kUnknown});
}

AccessLog::Bounds AccessLog::bounds_of(uint32_t index) const {
  if (index == kernel::kNone) return {};
  const kernel::MemoryObject& object = run.kernel.shared[index];
  const std::optional<uint64_t> size =
      object.size != 0 ? object.size : std::optional<uint64_t>(run.history.dynamic_shared_bytes);
  if (!size || object.address + *size > kLargestSharedMemory) return {};
  return {index, static_cast<uint32_t>(object.address), static_cast<uint32_t>(object.address + *size)};
}

void AccessLog::add_overrun(uint32_t offset, uint32_t size) {
  if (size == 0 || !run.record.stray_sites.insert(step.site).second) return;
  const Basis basis =
      access().extent == machine::Extent::kFromInputs ? std::max(access().basis, Basis::kArguments) : access().basis;
  if (basis != Basis::kFixed || !bounds_.object) approximate(Approximation::kAddressRange);
  if (basis > Basis::kArguments) return;
  run.history.overruns.push_back({event, access().writes, basis, bounds_.object,
                                  sign_extended(offset - bounds_.start, kRankShift), size,
                                  bounds_.end - bounds_.start});
}

void AccessLog::write_open_ended(uint32_t address) {
  const uint32_t offset = address & kSharedOffsetMask;
  if (offset < bounds_.end && (run.open_ended_writes.insert(address).second || run.machine.written.erasures() != 0))
    run.machine.written.write(address, bounds_.end - offset);
}

void AccessLog::misaligned(uint32_t address, uint32_t alignment, Rule rule) {
  const uint32_t offset = address & kSharedOffsetMask;
  uint64_t certain = alignment;
  for (const kernel::MemoryObject& object : run.kernel.shared) {
    if (object.address <= offset) certain = std::min<uint64_t>(object.alignment, alignment);
  }
  // Beyond the alignment that its variable declares, an address is right or wrong by where ptxas puts that.
  if (offset % certain == 0) return approximate(Approximation::kPlacement);
  reject(rule == Rule::kAlignedMbarrier ? instruction.input(kernel::Role::kBarrier) : address_, rule, address,
         alignment);
}

void AccessLog::require_same_in_all_lanes(kernel::Role role) {
  if (instruction.has(role) && warp.registers[instruction.input(role)].agreeing(lanes) != lanes)
    reject(instruction.input(role), Rule::kSameInAllLanes, 0);
}

void AccessLog::reject(kernel::Register reg, Rule rule, uint64_t value, uint32_t bound) {
  if (basis_of(reg) != Basis::kFixed) return approximate(Approximation::kAddressRange);
  const auto is_here = [&](const machine::BadOperand& old) { return run.history.events[old.event].site == step.site; };
  if (std::ranges::none_of(run.history.bad_operands, is_here))
    run.history.bad_operands.push_back({event, rule, value, bound});
}

}  // namespace warplint::simulate
