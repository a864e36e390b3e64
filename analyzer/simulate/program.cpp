#include "analyzer/simulate/program.h"

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/kernel/parameter_roles.h"
#include "analyzer/kernel/shared_objects.h"

namespace warplint::simulate {
namespace {

using namespace kernel;

constexpr uint64_t kTensorMapAlignment = 64;

/// For each place, the first instruction of the slice that a lane comes to from there.
std::vector<Pc> find_landings(const Kernel& kernel, const ControlFlow& control, const Slice& kept) {
  const Pc exit = kernel.code.size() - 1;
  const auto successor = [&](Pc pc) {
    const Instruction& instruction = kernel.code[pc];
    if (instruction.op != Op::kBranch) return pc + 1;
    if (!instruction.is_conditional_branch() || control.meeting_point(pc) == kNone) return instruction.targets.front();
    return control.meeting_point(pc);
  };
  std::vector<Pc> landings(kernel.code.size(), kNone);
  for (Pc start = exit + 1; start-- > 0;) {
    std::vector<Pc> path;
    Pc pc = start;
    for (; landings[pc] == kNone; pc = successor(pc)) {
      if (kept.instructions[pc] && (kernel.code[pc].op != Op::kBranch || kernel.code[pc].is_conditional_branch())) {
        landings[pc] = pc;
        break;
      }
      // Should the path come back here, it is an endless loop that does nothing, and this place lands on itself.
      landings[pc] = pc;
      path.push_back(pc);
    }
    for (const Pc passed : path) landings[passed] = landings[pc];
  }
  return landings;
}

std::vector<bool> find_sync_steering(const Kernel& kernel, const ControlFlow& control) {
  std::vector<bool> steers(kernel.code.size());
  std::vector<Pc> pending;
  for (const Site& site : kernel.sites)
    pending.insert(pending.end(), site.instructions.begin(), site.instructions.end());
  while (!pending.empty()) {
    const Pc pc = pending.back();
    pending.pop_back();
    for (const Pc branch : control.controlling_branches(pc)) {
      if (!steers[branch]) pending.push_back(branch);
      steers[branch] = true;
    }
  }
  return steers;
}

/// Those that steer synchronization, and those that set a flag or a count by which others steer it.
std::vector<bool> find_work_deciders(const Kernel& kernel, const ControlFlow& control, const DataFlow& data,
                                     const std::vector<bool>& steers_sync) {
  std::vector<Register> guards;
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    if (steers_sync[pc] && kernel.code[pc].guard != kNone) guards.push_back(kernel.code[pc].guard);
  }
  const std::vector<bool> steering = data.spread_backward(guards, [](Pc) { return true; });
  std::vector<bool> decides = steers_sync;
  for (Register reg = 0; reg < kernel.registers.size(); ++reg) {
    if (!steering[reg] || data.definitions(reg).size() < 2) continue;
    for (const Pc definition : data.definitions(reg)) {
      for (const Pc branch : control.controlling_branches(definition)) decides[branch] = true;
    }
  }
  return decides;
}

std::vector<Register> renumber_registers(const Kernel& kernel, const Slice& kept, Program& program) {
  std::vector<Register> numbers(kernel.registers.size(), kNone);
  for (const bool constants : {true, false}) {
    for (Register reg = 0; reg < kernel.registers.size(); ++reg) {
      if (!kept.registers[reg] || kernel.registers[reg].is_constant != constants) continue;
      numbers[reg] = program.registers.size();
      program.registers.push_back(kernel.registers[reg]);
    }
  }
  return numbers;
}

/// Compilers may load two neighbouring words as one and take them apart.
bool is_taken_apart(const Kernel& kernel, const DataFlow& data, Register reg) {
  return std::ranges::any_of(data.uses(reg), [&](Pc pc) {
    const Instruction& use = kernel.code[pc];
    if (use.op == Op::kMove && data.definitions(use.results.front() == kNone ? reg : use.results.front()).size() == 1) {
      return use.results.front() != kNone && use.results.front() != reg &&
             is_taken_apart(kernel, data, use.results.front());
    }
    return (use.op == Op::kShiftRight || use.op == Op::kExtractBits) && kernel.registers[use.inputs[1]].value == 32;
  });
}

void describe_results(const Kernel& kernel, const DataFlow& data, const Instruction& load, Step& step) {
  for (size_t i = 0; i < load.results.size() && load.type.bits == 64; ++i) {
    if (load.results[i] == kNone) continue;
    step.pointer_results |= static_cast<unsigned>(data.is_pointer(load.results[i])) << i;
    step.packed_results |= static_cast<unsigned>(is_taken_apart(kernel, data, load.results[i])) << i;
  }
}

void name_objects(const std::vector<uint32_t>& objects, const Instruction& instruction, Step& step) {
  if (instruction.accesses_memory()) {
    (instruction.op == Op::kLoad ? step.read_object : step.written_object) = objects[instruction.inputs.front()];
  } else if (instruction.op == Op::kSync) {
    if (instruction.has(Role::kSource)) step.read_object = objects[instruction.input(Role::kSource)];
    if (instruction.has(Role::kDestination)) step.written_object = objects[instruction.input(Role::kDestination)];
  }
}

void number_sites(const Kernel& kernel, const DataFlow& data, Program& program) {
  const uint32_t elsewhere = kernel.sites.size();
  std::map<std::pair<uint32_t, Op>, uint32_t> accesses;
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    const Instruction& instruction = kernel.code[pc];
    program.steps[pc].site = std::min(instruction.site, elsewhere);
    const bool is_shared = instruction.accesses_memory() && data.may_access(instruction, Space::kShared);
    const bool is_global = program.steps[pc].edits_map || program.steps[pc].global_part != GlobalPart::kNothing;
    if (instruction.op == Op::kSync || (!is_shared && !is_global)) continue;
    program.steps[pc].site =
        accesses.try_emplace({instruction.chain, instruction.op}, elsewhere + 1 + accesses.size()).first->second;
  }
  program.site_count = elsewhere + 1 + accesses.size();
}

void find_flag_reads(const Kernel& kernel, Program& program) {
  std::set<uint32_t> sites;
  std::set<std::pair<Register, int64_t>> addresses;
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    if (!program.steps[pc].polls) continue;
    sites.insert(program.steps[pc].site);
    addresses.emplace(kernel.code[pc].inputs.front(), kernel.code[pc].offset);
  }
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    const Instruction& read = kernel.code[pc];
    program.steps[pc].reads_flag =
        read.accesses_memory() && !read.results.empty() && read.has(Flag::kStrong) &&
        (sites.contains(program.steps[pc].site) || addresses.contains({read.inputs.front(), read.offset}));
  }
}

void find_relays(const Kernel& kernel, const ControlFlow& control, const DataFlow& data, Program& program) {
  std::set<uint32_t> polling_loops;
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    if (data.is_poll(pc)) polling_loops.insert(control.loop_of(pc));
  }
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    const Instruction& read = kernel.code[pc];
    program.steps[pc].relays = read.op == Op::kLoad && read.has(Flag::kStrong) && data.is_global(read) &&
                               polling_loops.contains(control.loop_of(pc));
  }
}

/// The registers that change in the loops around `loop`, and not in it.
std::vector<Register> context_of(uint32_t loop, const ControlFlow& control, const Program& program) {
  uint32_t outermost = loop;
  while (control.parent_loop(outermost) != kNone) outermost = control.parent_loop(outermost);
  std::set<Register> inside;
  std::set<Register> around;
  for (Pc pc = 0; pc < program.steps.size() && outermost != loop; ++pc) {
    const std::vector<Register>& results = program.steps[pc].instruction.results;
    if (!results.empty() && control.is_in_loop(pc, outermost))
      (control.is_in_loop(pc, loop) ? inside : around).insert(results.begin(), results.end());
  }
  inside.insert(kNone);
  std::vector<Register> context;
  std::ranges::set_difference(around, inside, back_inserter(context));
  return context;
}

}  // namespace

Program make_program(const Kernel& kernel, const ControlFlow& control, const DataFlow& data, SliceExtent extent,
                     const Focus& focus) {
  const Slice kept = slice(kernel, control, data, extent, focus);
  const std::vector<Pc> landings = find_landings(kernel, control, kept);
  const std::vector<bool> steers_sync = find_sync_steering(kernel, control);
  const std::vector<bool> decides_work = find_work_deciders(kernel, control, data, steers_sync);
  const std::vector<uint32_t> objects = find_shared_objects(kernel, data);
  Program program{.steps = std::vector<Step>(kernel.code.size()), .entry = landings.front()};
  const std::vector<Register> numbers = renumber_registers(kernel, kept, program);
  const Register zero = program.registers.size();
  program.registers.emplace_back();
  const auto renumber = [&](Register& reg) { reg = reg != kNone ? numbers[reg] : kNone; };

  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    Step& step = program.steps[pc];
    const Instruction& original = kernel.code[pc];
    if (!kept.instructions[pc] || (original.op == Op::kBranch && !original.is_conditional_branch())) {
      step.instruction = {.op = Op::kBranch, .targets = {landings[pc]}};
      continue;
    }
    Instruction& instruction = step.instruction = original;
    renumber(instruction.guard);
    std::ranges::for_each(instruction.results, renumber);
    std::ranges::for_each(instruction.inputs, renumber);
    for (Pc& target : instruction.targets) target = landings[target];
    const bool has_no_results = std::ranges::count(instruction.results, kNone) == std::ssize(instruction.results);
    if (has_no_results && (instruction.op == Op::kSync || instruction.accesses_memory())) instruction.results.clear();
    step.is_followed = focus.followed_reads.contains(pc);
    step.is_compared = focus.compared_stores.contains(pc);
    const bool has_data = instruction.sync == SyncOp::kAsyncStore || step.is_compared || kept.sinks[pc] ||
                          kept.global_parts[pc] != GlobalPart::kNothing;
    if (instruction.op == Op::kSync && !has_data) instruction.inputs.resize(kRoleCount);

    step.next = landings[std::min<Pc>(pc + 1, kernel.code.size() - 1)];
    step.polls = data.is_poll(pc);
    step.polls_for_ever = data.is_endless_poll(pc);
    step.edits_map = kept.map_edits[pc];
    step.steers_sync = steers_sync[pc];
    step.decides_work = decides_work[pc];
    step.global_part = kept.global_parts[pc];
    name_objects(objects, original, step);
    program.edits_tensor_maps |=
        step.edits_map || original.sync == SyncOp::kTensorMapFence || original.sync == SyncOp::kTensorMapCopy;
    if (instruction.op == Op::kBranch) {
      const Pc meeting = control.meeting_point(pc);
      if (meeting != kNone && !control.only_exit_follows(meeting)) step.meeting_point = landings[meeting];
    } else if (is_arithmetic(instruction.op)) {
      step.result = instruction.results.front();
      for (size_t i = 0; i < step.operands.size(); ++i)
        step.operands[i] = i < instruction.inputs.size() ? instruction.inputs[i] : zero;
    } else if (instruction.accesses_memory()) {
      describe_results(kernel, data, original, step);
      if (original.op == Op::kStore && original.inputs.size() > 1 && original.inputs[1] != kNone) {
        const std::optional<Field> field = field_in(kernel, data, original.inputs[1]);
        if (field && field->address % kTensorMapAlignment == 0) step.stored_parameter = field->address;
      }
      step.stores_matrix_data = std::any_of(original.inputs.begin() + 1, original.inputs.end(),
                                            [&](Register value) { return data.is_matrix_data(value); });
      program.reads_shared_values |= !instruction.results.empty() && data.may_access(original, Space::kShared);
    }
  }
  number_sites(kernel, data, program);
  find_flag_reads(kernel, program);
  find_relays(kernel, control, data, program);
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    if (program.steps[pc].polls && program.steps[pc].global_part != GlobalPart::kNothing)
      program.poll_contexts[pc] = context_of(control.loop_of(pc), control, program);
  }
  return program;
}

}  // namespace warplint::simulate
