#include "analyzer/kernel/slice.h"

#include <algorithm>
#include <set>
#include <utility>

namespace warplint::kernel {
namespace {

/// Whether the simulation needs an operand only to compute the instruction's results.
bool feeds_only_results(const Instruction& instruction, size_t input) {
  const bool exchanges = is_collective(instruction.sync) || instruction.sync == SyncOp::kBarrierReduce;
  return exchanges && input == static_cast<size_t>(Role::kValue);
}

/// Whether an operation orders no memory between warps, and touches none but shared and tensor memory.
bool only_computes(SyncOp op) {
  return (is_collective(op) && op != SyncOp::kWarpSync) || (op >= SyncOp::kWarpMma && op <= SyncOp::kWgmmaWait) ||
         (op >= SyncOp::kTmemLoad && op <= SyncOp::kTmemCopy) || op == SyncOp::kWmmaLoad || op == SyncOp::kWmmaStore;
}

class Slicer {
 public:
  Slicer(const Kernel& kernel, const ControlFlow& control, const DataFlow& data, SliceExtent extent)
      : kernel_(kernel), control_(control), data_(data), extent_(extent) {
    slice_.instructions.resize(kernel.code.size());
    slice_.sinks.resize(kernel.code.size());
    slice_.registers.resize(kernel.registers.size());
    slice_.map_edits = is_for_grid() ? std::vector<bool>(kernel.code.size()) : find_map_edits(kernel, control, data);
    slice_.global_parts =
        is_for_grid() ? find_global_parts(kernel, control, data) : std::vector<GlobalPart>(kernel.code.size());
  }

  Slice run(const Focus& focus) {
    for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
      if (control_.is_reachable(pc) && is_root(pc)) keep(pc);
    }
    keep(kernel_.code.size() - 1);
    for (const Pc store : focus.compared_stores) {
      for (const Register input : kernel_.code[store].inputs) need(input);
    }
    if (!focus.followed_reads.empty()) follow(focus.followed_reads);
    while (!pending_.empty() || !branches_.empty()) {
      if (!branches_.empty()) {
        const Pc branch = branches_.back();
        branches_.pop_back();
        keep(branch);
        continue;
      }
      const Register reg = pending_.back();
      pending_.pop_back();
      for (const Pc pc : data_.definitions(reg)) keep_for_result(pc);
    }
    return std::move(slice_);
  }

 private:
  bool is_for_grid() const { return extent_ == SliceExtent::kFlags || extent_ == SliceExtent::kGlobal; }

  bool is_root(Pc pc) const {
    const Instruction& instruction = kernel_.code[pc];
    if (extent_ == SliceExtent::kWhole) return instruction.op != Op::kBranch || instruction.is_conditional_branch();
    const GlobalPart part = slice_.global_parts[pc];
    if (slice_.map_edits[pc] ||
        (part != GlobalPart::kNothing && (part != GlobalPart::kData || extent_ == SliceExtent::kGlobal)))
      return true;
    if (instruction.accesses_memory())
      return data_.may_access(instruction, Space::kShared) && (!is_for_grid() || instruction.has(Flag::kStrong));
    if (instruction.op == Op::kBranch)
      return instruction.is_conditional_branch() && (control_.guards_trap(pc) || is_spin(pc));
    return instruction.op >= Op::kSync && !(is_for_grid() && only_computes(instruction.sync));
  }

  /// A loop that polls orders what follows it, although nothing there depends on it.
  bool is_spin(Pc branch) const {
    const uint32_t loop = control_.loop_of(branch);
    return loop != kNone && control_.loop_left_by(branch) != kNone && spin_loops_.contains(loop);
  }

  std::set<uint32_t> find_spin_loops() const {
    std::set<uint32_t> loops;
    for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
      if (data_.is_poll(pc) && (is_for_grid() || data_.may_access(kernel_.code[pc], Space::kShared)))
        loops.insert(control_.loop_of(pc));
    }
    return loops;
  }

  /// The registers that the results of `reads` flow into, also through local memory, up to any matrix instruction.
  std::vector<bool> derived_from(const std::set<Pc>& reads) const {
    std::vector<Register> seeds;
    for (const Pc pc : reads) std::ranges::copy(kernel_.code[pc].results, back_inserter(seeds));
    const auto passes = [&](Pc pc) {
      return !kernel_.code[pc].accesses_memory() && !yields_matrix_data(kernel_.code[pc].sync);
    };
    const auto is_local = [&](const Instruction& access, Op op) {
      return access.op == op && data_.may_access(access, Space::kLocal);
    };
    for (size_t known = 0;;) {
      const std::vector<bool> derived = data_.spread_forward(seeds, passes);
      if (const size_t count = std::ranges::count(derived, true); std::exchange(known, count) == count) return derived;
      const auto is_derived = [&](Register reg) { return reg != kNone && derived[reg]; };
      const bool is_spilled = std::ranges::any_of(kernel_.code, [&](const Instruction& store) {
        return is_local(store, Op::kStore) && std::ranges::any_of(store.inputs, is_derived);
      });
      for (const Instruction& instruction : kernel_.code) {
        if ((is_spilled && is_local(instruction, Op::kLoad)) ||
            (is_derived(instruction.guard) && !instruction.accesses_memory()))
          std::ranges::copy(instruction.results, back_inserter(seeds));
      }
    }
  }

  void follow(const std::set<Pc>& reads) {
    const std::vector<bool> derived = derived_from(reads);
    const auto is_derived = [&](Register reg) { return reg != kNone && derived[reg]; };
    for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
      const Instruction& use = kernel_.code[pc];
      const bool is_reached = is_derived(use.guard) || std::ranges::any_of(use.inputs, is_derived);
      // Arithmetic comes in with what needs its result.
      if (!is_reached || use.op <= Op::kOpaque || !control_.is_reachable(pc)) continue;
      slice_.sinks[pc] = true;
      keep(pc);
      for (const Register input : use.inputs) {
        if (is_derived(input)) need(input);
      }
    }
  }

  void need(Register reg) {
    if (reg == kNone || slice_.registers[reg]) return;
    slice_.registers[reg] = true;
    pending_.push_back(reg);
  }

  void keep(Pc pc) {
    if (slice_.instructions[pc]) return;
    slice_.instructions[pc] = true;
    const Instruction& instruction = kernel_.code[pc];
    std::ranges::copy(control_.controlling_branches(pc), back_inserter(branches_));
    need(instruction.guard);
    if (extent_ == SliceExtent::kWhole && instruction.op != Op::kSync) {
      for (const Register result : instruction.results) need(result);
    }
    if (slice_.global_parts[pc] != GlobalPart::kNothing) {
      for (const Register operand : global_operands_of_copy(instruction)) need(operand);
      if (may_set_flag(instruction)) std::ranges::for_each(instruction.inputs, [&](Register input) { need(input); });
    }
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      if (is_always_needed(instruction, i)) need(instruction.inputs[i]);
    }
  }

  bool is_always_needed(const Instruction& instruction, size_t input) const {
    if (instruction.op == Op::kSync) return input < kRoleCount && !feeds_only_results(instruction, input);
    return !instruction.accesses_memory() || input == 0 || extent_ == SliceExtent::kWhole;
  }

  /// Other values are computed once a run shows that something reads them.
  bool may_set_flag(const Instruction& write) const {
    if (write.op != Op::kStore && write.op != Op::kAtomic) return false;
    const auto is_constant = [&](Register value) { return kernel_.registers[value].is_constant; };
    const auto is_matrix_data = [&](Register value) { return data_.is_matrix_data(value); };
    const std::span values = std::span(write.inputs).subspan(1);
    return std::ranges::all_of(values, is_constant) ||
           (write.has(Flag::kStrong) && write.type.kind <= Type::Kind::kSigned && values.size() <= 2 &&
            std::ranges::none_of(values, is_matrix_data));
  }

  void keep_for_result(Pc pc) {
    if (!control_.is_reachable(pc)) return;
    keep(pc);
    const Instruction& instruction = kernel_.code[pc];
    if (instruction.op == Op::kSync) {
      need(instruction.input(Role::kValue));
      // Warps meet by id, so the other values may come from any other reduction.
      if (instruction.sync == SyncOp::kBarrierReduce) need_values_of(SyncOp::kBarrierReduce);
    } else if (instruction.accesses_memory()) {
      for (const Register input : instruction.inputs) need(input);
      for (const Space space : {Space::kShared, Space::kLocal}) {
        if (data_.may_access(instruction, space) && read_spaces_.insert(space).second) keep_writers(space);
      }
    }
  }

  void need_values_of(SyncOp op) {
    for (const Instruction& instruction : kernel_.code) {
      if (instruction.sync == op) need(instruction.input(Role::kValue));
    }
  }

  /// What matrix instructions computed is arbitrary anyway, so it is stored without being computed.
  void keep_writers(Space space) {
    for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
      const Instruction& writer = kernel_.code[pc];
      const bool stores = writer.accesses_memory() && writer.op != Op::kLoad && data_.may_access(writer, space);
      const bool stores_async = writer.sync == SyncOp::kAsyncStore && space == Space::kShared;
      if (!control_.is_reachable(pc) || (!stores && !stores_async)) continue;
      keep(pc);
      for (const Register input : writer.inputs) {
        if (input != kNone && !data_.is_matrix_data(input)) need(input);
      }
    }
  }

  const Kernel& kernel_;
  const ControlFlow& control_;
  const DataFlow& data_;
  SliceExtent extent_;
  std::set<uint32_t> spin_loops_ = find_spin_loops();
  std::set<Space> read_spaces_;
  std::vector<Register> pending_;
  std::vector<Pc> branches_;
  Slice slice_;
};

}  // namespace

Slice slice(const Kernel& kernel, const ControlFlow& control, const DataFlow& data, SliceExtent extent,
            const Focus& focus) {
  return Slicer(kernel, control, data, extent).run(focus);
}

}  // namespace warplint::kernel
