#include "analyzer/kernel/global_protocol.h"

#include <algorithm>

namespace warplint::kernel {
namespace {

/// Whether a store passes on what was read from shared memory, as the copy of a map that was edited there does.
bool copies_from_shared(const Kernel& kernel, const DataFlow& data, const Instruction& store) {
  if (store.op != Op::kStore || store.inputs.size() < 2) return false;
  return std::ranges::any_of(data.definitions(store.inputs[1]), [&](Pc pc) {
    return kernel.code[pc].op == Op::kLoad && data.may_access(kernel.code[pc], Space::kShared);
  });
}

bool has_result_among(const Instruction& instruction, const std::vector<bool>& registers) {
  return std::ranges::any_of(instruction.results, [&](Register reg) { return reg != kNone && registers[reg]; });
}

}  // namespace

std::span<const Register> global_operands_of_copy(const Instruction& instruction) {
  const bool is_copy = isa::is_load_copy(instruction.sync) || instruction.sync == SyncOp::kBulkStore;
  if (!is_copy || instruction.data().empty()) return {};
  return instruction.has(Flag::kThroughMap) ? instruction.data() : instruction.data().first(1);
}

bool writes_global(const Instruction& instruction, GlobalPart part) {
  return part != GlobalPart::kNothing && instruction.op != Op::kLoad && !isa::is_load_copy(instruction.sync);
}

std::vector<GlobalPart> find_global_parts(const Kernel& kernel, const ControlFlow& control, const DataFlow& data) {
  std::vector<Register> guards;
  std::vector<Register> expected;
  for (const Instruction& instruction : kernel.code) {
    guards.push_back(instruction.guard);
    if (instruction.op == Op::kAtomic && instruction.mode == Mode::kCompareAndSwap)
      expected.push_back(instruction.inputs[1]);
  }
  const auto stays_in_registers = [&](Pc pc) { return !kernel.code[pc].accesses_memory(); };
  const std::vector<bool> decides = data.spread_backward(guards, stays_in_registers);
  const std::vector<bool> is_tried = data.spread_backward(expected, stays_in_registers);

  std::vector<GlobalPart> parts(kernel.code.size());
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    const Instruction& access = kernel.code[pc];
    if (!control.is_reachable(pc)) continue;
    if (!global_operands_of_copy(access).empty()) parts[pc] = GlobalPart::kData;
    if (!access.accesses_memory() || !data.is_global(access) || access.has(Flag::kEditsMap)) continue;
    if (data.is_poll(pc) || (access.has(Flag::kStrong) && has_result_among(access, decides))) {
      parts[pc] = GlobalPart::kFlagRead;
    } else if (access.has(Flag::kStrong)) {
      parts[pc] = GlobalPart::kStrong;
    } else {
      parts[pc] = has_result_among(access, is_tried) ? GlobalPart::kGuess : GlobalPart::kData;
    }
  }
  return parts;
}

std::vector<bool> find_map_edits(const Kernel& kernel, const ControlFlow& control, const DataFlow& data) {
  const auto is_edit = [](const Instruction& store) { return store.op == Op::kStore && store.has(Flag::kEditsMap); };
  std::vector<bool> edits(kernel.code.size());
  if (std::ranges::none_of(kernel.code, is_edit)) return edits;
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    const Instruction& store = kernel.code[pc];
    edits[pc] = control.is_reachable(pc) && (is_edit(store) || copies_from_shared(kernel, data, store)) &&
                data.is_global(store);
  }
  return edits;
}

}  // namespace warplint::kernel
