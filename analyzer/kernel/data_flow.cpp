#include "analyzer/kernel/data_flow.h"

#include <algorithm>
#include <map>
#include <set>

namespace warplint::kernel {
namespace {

bool moves_values(const Instruction& instruction) {
  return is_arithmetic(instruction.op) || instruction.op == Op::kOpaque || instruction.sync == SyncOp::kShuffle;
}

/// Marks `seeds`, then follows `links` from each marked register to the `side` of the linked instructions.
std::vector<bool> spread(const Kernel& kernel, std::vector<Register> seeds, const std::vector<std::vector<Pc>>& links,
                         std::vector<Register> Instruction::* side, const std::function<bool(Pc)>& passes) {
  std::vector<bool> marked(kernel.registers.size());
  while (!seeds.empty()) {
    const Register reg = seeds.back();
    seeds.pop_back();
    if (reg == kNone || marked[reg]) continue;
    marked[reg] = true;
    for (const Pc pc : links[reg]) {
      if (passes(pc)) std::ranges::copy(kernel.code[pc].*side, back_inserter(seeds));
    }
  }
  return marked;
}

/// The registers that flow, within `loop`, into the conditions of its exits.
std::set<Register> exit_deciders(const Kernel& kernel, const ControlFlow& control, const DataFlow& data, uint32_t loop,
                                 std::vector<Register> pending) {
  std::set<Register> deciders;
  while (!pending.empty()) {
    const Register reg = pending.back();
    pending.pop_back();
    if (reg == kNone || !deciders.insert(reg).second) continue;
    for (const Pc step : data.definitions(reg)) {
      if (control.is_in_loop(step, loop)) std::ranges::copy(kernel.code[step].inputs, back_inserter(pending));
      // A value may also decide by choosing which of two definitions runs.
      for (const Pc branch : control.controlling_branches(step)) {
        if (control.loop_of(step) == loop && control.loop_of(branch) == loop)
          pending.push_back(kernel.code[branch].guard);
      }
    }
  }
  return deciders;
}

/// Whether a loop may end by a count of its rounds or by the clock, given the registers that decide its exits.
bool counts_rounds(const Kernel& kernel, const ControlFlow& control, const DataFlow& data, uint32_t loop,
                   const std::set<Register>& deciders) {
  const auto is_step = [&](Pc pc) { return control.is_in_loop(pc, loop) && is_arithmetic(kernel.code[pc].op); };
  for (const Register reg : deciders) {
    for (const Pc pc : data.definitions(reg)) {
      const Instruction& step = kernel.code[pc];
      if (!control.is_in_loop(pc, loop)) continue;
      if (step.reads(Special::kClock) != nullptr) return true;
      if ((step.op == Op::kAdd || step.op == Op::kSubtract) && data.spread_backward(step.inputs, is_step)[reg])
        return true;
    }
  }
  return false;
}

}  // namespace

DataFlow::DataFlow(const Kernel& kernel, const ControlFlow& control)
    : kernel_(kernel), definitions_(kernel.registers.size()), uses_(kernel.registers.size()) {
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    for (const Register result : kernel.code[pc].results) {
      if (result != kNone) definitions_[result].push_back(pc);
    }
    for (const Register input : kernel.code[pc].inputs) {
      if (input != kNone) uses_[input].push_back(pc);
    }
  }
  points_to_shared_ = find_generic_pointers(Space::kShared);
  points_to_local_ = find_generic_pointers(Space::kLocal);
  find_matrix_data();
  find_address_bases();
  find_polls(control);
}

std::vector<bool> DataFlow::spread_forward(std::vector<Register> seeds, const std::function<bool(Pc)>& passes) const {
  return spread(kernel_, std::move(seeds), uses_, &Instruction::results, passes);
}

std::vector<bool> DataFlow::spread_backward(std::vector<Register> seeds, const std::function<bool(Pc)>& passes) const {
  return spread(kernel_, std::move(seeds), definitions_, &Instruction::inputs, passes);
}

std::vector<bool> DataFlow::find_generic_pointers(Space space) const {
  std::vector<Register> seeds;
  for (const Instruction& instruction : kernel_.code) {
    if (instruction.op == Op::kToGeneric && instruction.space == space) seeds.push_back(instruction.results.front());
  }
  const auto passes = [&](Pc pc) {
    const Op op = kernel_.code[pc].op;
    return moves_values(kernel_.code[pc]) && op != Op::kCompare && op != Op::kFromGeneric;
  };
  std::vector<bool> pointers = spread_forward(seeds, passes);
  const bool escapes = std::ranges::any_of(kernel_.code, [&](const Instruction& instruction) {
    return instruction.op == Op::kStore && std::any_of(instruction.inputs.begin() + 1, instruction.inputs.end(),
                                                       [&](Register value) { return pointers[value]; });
  });
  if (!escapes) return pointers;
  for (const Instruction& instruction : kernel_.code) {
    const bool may_reload = instruction.space != Space::kParameter && instruction.space != Space::kGlobal;
    if (instruction.op == Op::kLoad && instruction.type.bits == 64 && may_reload) {
      std::ranges::copy(instruction.results, back_inserter(seeds));
    }
  }
  return spread_forward(seeds, passes);
}

bool DataFlow::may_access(const Instruction& access, Space space) const {
  if (access.space != Space::kGeneric) return access.space == space;
  return (space == Space::kShared ? points_to_shared_ : points_to_local_)[access.inputs.front()];
}

bool DataFlow::is_global(const Instruction& access) const {
  if (access.space != Space::kGeneric) return access.space == Space::kGlobal;
  return !may_access(access, Space::kShared) && !may_access(access, Space::kLocal);
}

void DataFlow::find_matrix_data() {
  std::vector<Register> seeds;
  for (const Instruction& instruction : kernel_.code) {
    if (yields_matrix_data(instruction.sync)) std::ranges::copy(instruction.results, back_inserter(seeds));
  }
  matrix_data_ = spread_forward(
      seeds, [&](Pc pc) { return moves_values(kernel_.code[pc]) && kernel_.code[pc].op != Op::kCompare; });
}

void DataFlow::find_address_bases() {
  std::vector<Register> seeds;
  for (const Instruction& instruction : kernel_.code) {
    const bool is_global = instruction.space == Space::kGlobal || instruction.space == Space::kGeneric;
    if ((instruction.accesses_memory() || instruction.op == Op::kFromGeneric) && is_global) {
      seeds.push_back(instruction.inputs.front());
    } else if (isa::is_load_copy(instruction.sync) || instruction.sync == SyncOp::kBulkStore) {
      seeds.push_back(instruction.has(Flag::kThroughMap) ? instruction.input(Role::kSecondSource)
                                                         : instruction.inputs.back());
    } else if (instruction.sync == SyncOp::kTensorMapFence || instruction.sync == SyncOp::kTensorMapCopy) {
      seeds.insert(seeds.end(), {instruction.input(Role::kDestination), instruction.input(Role::kSecondSource)});
    }
  }
  address_base_ = spread_backward(seeds, [&](Pc pc) {
    const Op op = kernel_.code[pc].op;
    return op == Op::kMove || op == Op::kAdd || op == Op::kSelect || op == Op::kToGeneric || op == Op::kFromGeneric;
  });
}

bool DataFlow::is_pointer(Register reg) const {
  const auto is_used_as_number = [&](Pc pc) {
    const Instruction& use = kernel_.code[pc];
    const bool orders = use.op == Op::kCompare && use.mode != Mode::kEqual && use.mode != Mode::kNotEqual;
    return orders || use.op == Op::kMultiply || use.op == Op::kDivide || use.op == Op::kRemainder ||
           use.op == Op::kShiftLeft;
  };
  return address_base_[reg] && std::ranges::none_of(uses_[reg], is_used_as_number);
}

void DataFlow::find_polls(const ControlFlow& control) {
  std::map<uint32_t, std::vector<Register>> exit_conditions;
  for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
    if (kernel_.code[pc].op == Op::kBranch && control.loop_of(pc) != kNone && control.loop_left_by(pc) != kNone)
      exit_conditions[control.loop_of(pc)].push_back(kernel_.code[pc].guard);
  }
  std::set<uint32_t> loops_with_fence;
  for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
    if (kernel_.code[pc].sync == SyncOp::kFence) loops_with_fence.insert(control.loop_of(pc));
  }
  polls_.resize(kernel_.code.size());
  endless_polls_.resize(kernel_.code.size());
  std::map<uint32_t, std::set<Register>> decides_exit;
  std::map<uint32_t, bool> is_endless;
  for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
    const Instruction& access = kernel_.code[pc];
    const uint32_t loop = control.loop_of(pc);
    if (!access.accesses_memory() || access.results.empty() || loop == kNone) continue;
    // Older code makes a weak load happen again by a cache operator or a fence.
    const bool is_reloaded = is_global(access) && (access.has(Flag::kPastL1) || loops_with_fence.contains(loop)) &&
                             std::ranges::none_of(definitions_[access.inputs.front()],
                                                  [&](Pc step) { return control.is_in_loop(step, loop); });
    if (!access.has(Flag::kStrong) && !is_reloaded) continue;
    const auto [entry, is_new] = decides_exit.try_emplace(loop);
    if (is_new) entry->second = exit_deciders(kernel_, control, *this, loop, exit_conditions[loop]);
    if (std::ranges::none_of(access.results, [&](Register reg) { return entry->second.contains(reg); })) continue;
    if (!is_endless.contains(loop))
      is_endless[loop] =
          exit_conditions[loop].size() == 1 && !counts_rounds(kernel_, control, *this, loop, entry->second);
    endless_polls_[pc] = is_endless[loop];
    polls_[pc] = access.has(Flag::kStrong) || is_endless[loop];
  }
}

}  // namespace warplint::kernel
