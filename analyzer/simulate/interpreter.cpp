#include "analyzer/simulate/interpreter.h"

#include <algorithm>
#include <utility>

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/lane_arithmetic.h"
#include "analyzer/simulate/special_registers.h"
#include "analyzer/simulate/undefined_values.h"

namespace warplint::simulate {
namespace {

using kernel::Instruction;
using kernel::kNone;
using kernel::Op;
using kernel::Pc;

/// After this many instructions a group lets the others run.
constexpr unsigned kTimeSlice = 4096;

/// Whether a real run need not have this operand. The search chooses arguments so that waits and stages vary, but it
/// cannot know which count, size or mask a host passes that it has not seen.
bool is_made_up(const Instruction& instruction, kernel::Role role, const Origin& origin) {
  using kernel::Role;
  const bool is_amount = role == Role::kBytes || role == Role::kMask || role == Role::kShape ||
                         (role == Role::kCount && instruction.sync != kernel::SyncOp::kMbarrierWait);
  return role != Role::kValue && (origin.has(Origin::Mark::kOpaque) || (is_amount && origin.is_invented()));
}

}  // namespace

Interpreter::Interpreter(RunState& run, const Steerer& steerer)
    : run_(run),
      steerer_(steerer),
      load_store_(run),
      branches_(run.program.steps.size()),
      comparisons_(run.program.steps.size()) {}

bool Interpreter::run(Warp& warp, Group& group) {
  Pc meeting_point = warp.next_meeting_point(group);
  for (unsigned budget = kTimeSlice; budget > 0 && !run_.is_stopped; --budget, ++run_.record.steps) {
    if (group.pc == meeting_point) {
      group.state = Group::State::kParked;
      return false;
    }
    const Step& step = run_.step_of(group);
    const Instruction& instruction = step.instruction;
    LaneMask lanes = group.lanes;
    if (instruction.guard != kNone) {
      run_.record.tape.fix(warp.registers[instruction.guard].term);
      const LaneMask holding = warp.registers[instruction.guard].true_lanes(lanes);
      lanes = instruction.guard_negated ? lanes & ~holding : holding;
    }
    if (run_.watch && !run_.is_looking_ahead) {
      run_.watch({warp.id, group.pc, group.lanes, lanes, static_cast<machine::EventId>(run_.history.events.size()),
                  instruction, warp.registers});
    }
    if (run_.has_undefined_values && !run_.is_looking_ahead) check_uses(run_, warp, group, lanes);
    if (instruction.op == Op::kBranch) {
      const LaneMask before = group.lanes;
      branch(warp, group, lanes);
      if (group.lanes != before) meeting_point = warp.next_meeting_point(group);
      continue;
    }
    if (lanes != 0 && !is_arithmetic(instruction.op)) fix_inputs(warp, instruction);
    if (lanes == 0) {
      // The guard turned every lane off.
    } else if (is_arithmetic(instruction.op)) {
      compute(warp, group.pc, lanes);
    } else if (instruction.accesses_memory()) {
      if (steerer_.holds(warp, group)) return true;
      if (!load_store_.execute(warp, group, lanes)) return false;
    } else if (instruction.op == Op::kOpaque) {
      compute_opaque(warp, instruction, lanes);
    } else if (instruction.op == Op::kSpecial) {
      read_special_register(run_, warp, instruction, lanes);
    } else if (instruction.op == Op::kActiveMask) {
      warp.registers.write(instruction.results.front(), lanes, {lanes});
    } else {
      if (instruction.op == Op::kSync && !run_.is_looking_ahead) note_made_up_operands(warp, group.pc);
      return true;
    }
    group.pc = step.next;
  }
  return false;
}

void Interpreter::fix_inputs(const Warp& warp, const Instruction& instruction) const {
  for (const kernel::Register input : instruction.inputs) {
    if (input != kNone) run_.record.tape.fix(warp.registers[input].term);
  }
}

[[gnu::always_inline]] inline void Interpreter::compute(Warp& warp, Pc pc, LaneMask lanes) {
  const Step& step = run_.program.steps[pc];
  const Instruction& instruction = step.instruction;
  RegisterFile& registers = warp.registers;
  const WarpRegister& a = registers[step.operands[0]];
  const WarpRegister& b = registers[step.operands[1]];
  const WarpRegister& c = registers[step.operands[2]];
  const WarpRegister& d = registers[step.operands[3]];
  Origin origin = a.origin | b.origin | c.origin | d.origin;
  if (instruction.guard != kNone) origin |= registers[instruction.guard].origin;
  if (instruction.op == Op::kCompare && (origin.inputs() != 0 || origin.has(Origin::Mark::kPolled))) {
    note_comparison(warp, pc, lanes);
    origin.remove(Origin::Mark::kPolled);
  }
  const Undefined undefined = run_.has_undefined_values ? undefined_result(registers, instruction, lanes) : Undefined{};

  if ((lanes & ~(a.common_lanes & b.common_lanes & c.common_lanes & d.common_lanes)) == 0) {
    const Operands operands{a.common, b.common, c.common, d.common};
    const uint64_t bits = evaluate(instruction, operands);
    TermId term = kNoTerm;
    if ((a.term | b.term | c.term | d.term) != kNoTerm) {
      term = run_.record.tape.add_arithmetic(pc, {a.term, b.term, c.term, d.term}, operands, bits);
      // The record says how each comparison came out, whether or not anything rests on it.
      if (instruction.op == Op::kCompare) run_.record.tape.fix(std::exchange(term, kNoTerm));
    }
    registers.write(step.result, lanes, bits, origin, term);
  } else {
    compute_each(warp, instruction, lanes, origin);
  }
  registers.mark_undefined(step.result, undefined.lanes, undefined.since);
}

void Interpreter::compute_each(Warp& warp, const Instruction& instruction, LaneMask lanes, Origin origin) const {
  fix_inputs(warp, instruction);
  warp.registers.write(instruction.results.front(), lanes, evaluate_lanes(instruction, warp.registers, lanes), origin);
}

void Interpreter::compute_opaque(Warp& warp, const Instruction& instruction, LaneMask lanes) const {
  Origin origin = Origin::of(Origin::Mark::kOpaque);
  LaneValues seeds;
  const auto [seed, commutes] = std::get<kernel::OpaqueFunction>(instruction.detail);
  seeds.fill(seed);
  const bool is_common = std::ranges::all_of(
      instruction.inputs, [&](kernel::Register input) { return warp.registers[input].is_common(lanes); });
  const LaneMask distinct = is_common ? lane_bit(first_lane(lanes)) : lanes;
  for (const kernel::Register input : instruction.inputs) {
    origin |= warp.registers[input].origin;
    for (const unsigned lane : Lanes(distinct)) {
      const uint64_t value = warp.registers[input][lane];
      seeds[lane] = commutes ? seeds[lane] + scramble(seed, value) : scramble(seeds[lane], value);
    }
  }
  const Undefined undefined = undefined_result(warp.registers, instruction, lanes);
  for (size_t i = 0; i < instruction.results.size(); ++i) {
    const kernel::Register result = instruction.results[i];
    if (result == kNone) continue;
    LaneValues values;
    for (const unsigned lane : Lanes(distinct))
      values[lane] = low_bits(run_.make_up(scramble(seeds[lane], i)), run_.program.registers[result].bits);
    if (is_common) {
      warp.registers.write(result, lanes, {values[first_lane(lanes)], origin});
    } else {
      warp.registers.write(result, lanes, values, origin);
    }
    warp.registers.mark_undefined(result, undefined.lanes, undefined.since);
  }
}

void Interpreter::note_comparison(const Warp& warp, Pc pc, LaneMask lanes) {
  const Instruction& compare = run_.program.steps[pc].instruction;
  const auto side = [&](size_t index) {
    const WarpRegister& input = warp.registers[compare.inputs[index]];
    return Value{input[first_lane(lanes)], input.origin};
  };
  const Value left = side(0);
  const Value right = side(1);
  const bool left_is_polled = left.origin.has(Origin::Mark::kPolled);
  if (left_is_polled != right.origin.has(Origin::Mark::kPolled)) {
    fix_inputs(warp, compare);
    load_store_.expect_from_outside(left_is_polled ? right.bits : left.bits);
  }

  std::optional<Comparison>& seen = comparisons_[pc];
  if (!seen) {
    seen = Comparison{left, right, compare.type};
    const auto term = [&](size_t index) {
      const WarpRegister& input = warp.registers[compare.inputs[index]];
      return has_lane(input.common_lanes, first_lane(lanes)) ? input.term : kNoTerm;
    };
    run_.record.tape.add_comparison({pc, term(0), term(1)});
  }
  (evaluate(compare, {left.bits, right.bits}) != 0 ? seen->held : seen->failed) = true;
}

LaneMask Interpreter::forced_lanes(const Warp& warp, const Group& group, LaneMask taking) {
  // Twice shows what one round leaves to the next, and lets every loop end.
  constexpr unsigned kTimes = 2;
  const auto forced = run_.scenario.forced_branches.find(group.pc);
  if (forced == run_.scenario.forced_branches.end() || ++times_forced_[{group.pc, warp.id}] > kTimes) return taking;
  return forced->second ? group.lanes : 0;
}

void Interpreter::branch(Warp& warp, Group& group, LaneMask taking) {
  const Step& step = run_.step_of(group);
  const Instruction& jump = step.instruction;
  if (!jump.is_conditional_branch()) {
    group.pc = jump.targets.front();
    return;
  }
  if (!run_.scenario.forced_branches.empty()) taking = forced_lanes(warp, group, taking);
  const WarpRegister& decider = warp.registers[jump.guard];
  group.last_decision = decider.origin;
  BranchRecord& seen = branches_[group.pc];
  seen.origin |= decider.origin;
  if (decider.origin.has(Origin::Mark::kOpaque) && !run_.is_looking_ahead) {
    run_.record.decided_on_made_up = true;
    if (step.steers_sync) run_.history.approximate(Approximation::kMadeUpValue, group.pc);
  }
  seen.taken |= taking != 0;
  seen.passed |= taking != group.lanes;
  if (step.decides_work && run_.history.ctas > 1 && decider.origin.has(Origin::Mark::kBlockIndex)) {
    work_decisions_[{group.pc, warp.id}].push_back(taking != 0);
  }

  if (taking == group.lanes) {
    group.pc = jump.targets.front();
  } else {
    if (taking != 0) warp.split(group, taking, step.meeting_point).pc = jump.targets.front();
    group.pc = step.next;
  }
}

void Interpreter::note_made_up_operands(const Warp& warp, Pc pc) const {
  const Instruction& instruction = run_.program.steps[pc].instruction;
  for (size_t role = 0; role < kernel::kRoleCount; ++role) {
    if (instruction.inputs[role] == kNone) continue;
    const Origin& origin = warp.registers[instruction.inputs[role]].origin;
    if (!is_made_up(instruction, static_cast<kernel::Role>(role), origin)) continue;
    run_.record.made_up_operands.insert(pc);
    if (origin.has(Origin::Mark::kOpaque)) run_.history.approximate(Approximation::kMadeUpValue, pc);
  }
}

void Interpreter::report_coverage() const {
  for (Pc pc = 0; pc < branches_.size(); ++pc) {
    if (branches_[pc].taken || branches_[pc].passed)
      run_.record.branches.emplace_hint(run_.record.branches.end(), pc, branches_[pc]);
    if (const std::optional<Comparison>& seen = comparisons_[pc])
      run_.record.comparisons.emplace_hint(run_.record.comparisons.end(), pc, *seen);
  }
}

bool Interpreter::saw_unequal_work() const {
  return std::ranges::any_of(work_decisions_, [&](const auto& entry) {
    const auto& [place, decisions] = entry;
    const auto in_first_cta = work_decisions_.find({place.first, place.second % run_.history.warps_per_cta});
    if (in_first_cta == work_decisions_.end()) return false;
    const auto [here, there] = std::ranges::mismatch(decisions, in_first_cta->second);
    return here != decisions.end() && there != in_first_cta->second.end();
  });
}

}  // namespace warplint::simulate
