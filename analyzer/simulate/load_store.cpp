#include "analyzer/simulate/load_store.h"

#include <utility>

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/footprints.h"
#include "analyzer/simulate/global_unit.h"
#include "analyzer/simulate/operands.h"
#include "analyzer/simulate/polling.h"

namespace warplint::simulate {
namespace {

using kernel::Flag;
using kernel::Instruction;
using kernel::kNone;
using kernel::Op;
using kernel::Space;

uint32_t element_size(const Instruction& access) { return access.type.bits / 8; }

/// For lanes that name the same address.
void access_local(Warp& warp, const Instruction& access, LaneMask lanes, uint32_t address, const Origin& of_address) {
  const uint32_t size = element_size(access);
  for (size_t i = 0; i < access.results.size(); ++i) {
    if (access.results[i] == kNone) continue;
    LaneValues values;
    Origin origin = of_address;
    if (warp.local.read(address + (i * size), size, lanes, values, origin)) {
      warp.registers.write(access.results[i], lanes, {extended(values[first_lane(lanes)], access.type), origin});
    } else {
      for (const unsigned lane : Lanes(lanes)) values[lane] = extended(values[lane], access.type);
      warp.registers.write(access.results[i], lanes, values, origin);
    }
    const auto [undefined, since] = warp.local.undefined_at(address + (i * size));
    warp.registers.mark_undefined(access.results[i], undefined & lanes, since);
  }
  for (size_t i = 1; i < access.inputs.size(); ++i, address += size) {
    if (access.op == Op::kStore && access.inputs[i] != kNone) {
      warp.local.write(address, size, lanes, warp.registers[access.inputs[i]]);
    } else {
      warp.local.forget(address, size, lanes);
    }
  }
}

/// Serves the lanes whose address is in local memory, and returns the others.
LaneMask serve_local_lanes(Warp& warp, const Instruction& access, LaneMask lanes) {
  const WarpRegister& base = warp.registers[access.inputs.front()];
  const Origin of_address = base.origin;
  LaneMask others = 0;
  while (lanes != 0) {
    const LaneMask same = base.agreeing(lanes);
    const uint64_t address = base[first_lane(lanes)] + access.offset;
    if (access.space == Space::kLocal || space_of(address) == Space::kLocal) {
      access_local(warp, access, same, address, of_address);
    } else {
      others |= same;
    }
    lanes &= ~same;
  }
  return others;
}

LaneMask lanes_in_global(const LaneValues& addresses, LaneMask lanes) {
  LaneMask global = 0;
  for (const unsigned lane : Lanes(lanes)) global |= space_of(addresses[lane]) == Space::kGlobal ? lane_bit(lane) : 0;
  return global;
}

bool may_be_local(const Warp& warp, const Instruction& access, LaneMask lanes) {
  if (access.space != Space::kGeneric) return access.space == Space::kLocal;
  const WarpRegister& base = warp.registers[access.inputs.front()];
  for (const unsigned lane : Lanes(base.is_common(lanes) ? lane_bit(first_lane(lanes)) : lanes)) {
    if (space_of(base[lane]) == Space::kLocal) return true;
  }
  return false;
}

}  // namespace

LaneValues LoadStoreUnit::addresses_of(const Warp& warp, const Instruction& access, LaneMask lanes) const {
  const WarpRegister& base = warp.registers[access.inputs.front()];
  LaneValues addresses;
  for (const unsigned lane : Lanes(lanes)) {
    const uint64_t address = base[lane] + access.offset;
    const Space space = access.space == Space::kGeneric ? space_of(address) : access.space;
    uint64_t within = space == Space::kGlobal ? address : low_bits(address, 32);
    if (space == Space::kShared) within = shared_address(warp, access, address);
    addresses[lane] = window_of(space) | within;
  }
  return addresses;
}

bool LoadStoreUnit::execute(Warp& warp, Group& group, LaneMask lanes) {
  const Step& step = run_.step_of(group);
  const Instruction& access = step.instruction;
  if (may_be_local(warp, access, lanes)) lanes = serve_local_lanes(warp, access, lanes);
  if (lanes == 0) return true;
  const LaneValues addresses = addresses_of(warp, access, lanes);
  if (const LaneMask global = run_.global != nullptr ? lanes_in_global(addresses, lanes) : 0; global != 0) {
    if (!run_.global->execute(warp, group, global, addresses, awaited_from_outside_)) return false;
    lanes &= ~global;
    if (lanes == 0) return true;
  }
  const uint64_t first = addresses[first_lane(lanes)];
  if (step.polls && !run_.is_looking_ahead && space_of(first) == Space::kGlobal)
    answer_walk(warp, group, lanes, addresses);
  if (step.polls && !run_.is_looking_ahead && !poll(warp, group, first)) return false;
  const bool is_logged = space_of(first) == Space::kShared && !run_.is_looking_ahead;
  const machine::EventId event = is_logged ? order_shared_access(warp, group, lanes, addresses) : machine::kNoEvent;
  if (step.edits_map && !run_.is_looking_ahead)
    run_.history.global_operands.push_back({global_event(warp, group, lanes), first});

  if (access.op == Op::kLoad) {
    load(warp, group.pc, lanes, addresses);
  } else if (access.op == Op::kAtomic) {
    atomic(warp, step, lanes, addresses);
  } else {
    store(warp, access, lanes, addresses);
    if (step.stored_parameter && run_.program.edits_tensor_maps)
      run_.copy_map(window_of(Space::kParameter) | *step.stored_parameter, first);
  }
  if (event != machine::kNoEvent && access.op != Op::kStore) {
    AccessLog log(run_, warp, event);
    mark_unwritten_results(log);
  }
  return true;
}

machine::EventId LoadStoreUnit::global_event(Warp& warp, const Group& group, LaneMask lanes) {
  run_.visit(warp, group);
  const machine::EventId event = run_.add_event(warp, group);
  run_.history.events[event].lanes = lanes;
  warp.has_unordered_accesses = true;
  return event;
}

bool LoadStoreUnit::poll(Warp& warp, Group& group, uint64_t address) {
  const uint32_t size = element_size(run_.step_of(group).instruction);
  const auto [seen, origin] = run_.memory.read(address, size, {});
  const bool is_relayed = run_.global == nullptr && origin.has(Origin::Mark::kPolled) && origin.is_arbitrary();
  if (space_of(address) == Space::kGlobal || is_relayed) answer_from_outside(warp, group, address, seen);
  if (space_of(address) != Space::kShared || is_relayed) return true;
  std::erase_if(group.polls, [&](const Poll& old) { return old.pc == group.pc && old.seen != seen; });
  return fail_poll(group, {group.pc, static_cast<uint32_t>(address), seen, size});
}

/// A spin on global memory, or on a copy that another warp keeps of it, waits for other blocks or the host. They are
/// played by trying likely values in turn.
void LoadStoreUnit::answer_from_outside(const Warp& warp, const Group& group, uint64_t address, uint64_t seen) {
  GlobalPoll& last = global_polls_[{warp.id, group.pc}];
  if (last.address != address || last.seen != seen) {
    last = {address, seen, 0};
    return;
  }
  const uint32_t size = element_size(run_.step_of(group).instruction);
  last.seen = low_bits(guess_from_outside(awaited_from_outside_, last.repeats++), 8 * size);
  Origin origin = Origin::of(Origin::Mark::kOpaque);
  if (space_of(address) == Space::kShared) origin |= Origin::of(Origin::Mark::kPolled);
  answer(run_.step_of(group).instruction, address, {last.seen, origin});
}

/// The flag may be any element of a vector.
void LoadStoreUnit::answer(const Instruction& poll, uint64_t address, const Value& guess) {
  const uint32_t size = element_size(poll);
  for (size_t element = 0; element < poll.results.size(); ++element)
    run_.memory.write(address + (element * size), size, guess);
}

/// A look-back does not spin on one word. It walks over the states of other blocks until it meets a certain one.
void LoadStoreUnit::answer_walk(const Warp& warp, const Group& group, LaneMask lanes, const LaneValues& addresses) {
  constexpr uint32_t kStepsAhead = 2;
  const kernel::Instruction& access = run_.step_of(group).instruction;
  auto& [last, steps] = global_walks_[{warp.id, group.pc}];
  const uint64_t first = addresses[first_lane(lanes)];
  if (std::exchange(last, first) == first || ++steps <= kStepsAhead || access.op != kernel::Op::kLoad) return;
  const uint32_t size = element_size(access);
  const Value guess{low_bits(guess_from_outside(awaited_from_outside_, steps - kStepsAhead - 1), 8 * size),
                    Origin::of(Origin::Mark::kOpaque)};
  for (const unsigned lane : Lanes(lanes)) answer(access, addresses[lane], guess);
}

machine::EventId LoadStoreUnit::order_shared_access(Warp& warp, Group& group, LaneMask lanes,
                                                    const LaneValues& addresses) {
  const Instruction& access = run_.step_of(group).instruction;
  run_.visit(warp, group);
  uint64_t other_ranks = 0;
  for (const unsigned lane : Lanes(access.has(Flag::kClusterWide) ? lanes : 0)) {
    const uint32_t rank = rank_of(addresses[lane]);
    if (rank != warp.cta) other_ranks |= uint64_t{1} << std::min(rank, kWarpSize - 1);
  }
  // An index from invented data that leaves the cluster is out of bounds like any other.
  if (warp.registers[access.inputs.front()].origin.is_arbitrary())
    other_ranks = low_bits(other_ranks, run_.history.ctas);
  const machine::EventId event = run_.add_event(warp, group);
  for (const unsigned rank : Lanes(other_ranks)) {
    if (!reach_rank(run_, event, rank)) return machine::kNoEvent;
  }
  AccessLog log(run_, warp, event);
  log_plain_access(log, lanes, addresses);
  const bool reads_flag = log.step.reads_flag;
  const bool acquires = !access.results.empty() && (reads_flag || log.access().strength == machine::Strength::kAtomic);
  // Strong accesses to shared memory stay in order, but a compiler may move a weak one past a relaxed flag.
  warp.has_unfenced_weak_accesses =
      !access.has(Flag::kStrong) || (warp.has_unfenced_weak_accesses && !access.has(Flag::kRelease));
  if (run_.global != nullptr && access.has(Flag::kStrong) && access.op != Op::kLoad)
    run_.global->synchronize(warp, group, event);
  const LaneMask releasing = warp.has_unfenced_weak_accesses ? 0 : lanes;
  for (const unsigned lane : Lanes(access.has(Flag::kStrong) ? lanes : 0)) {
    const auto address = static_cast<uint32_t>(addresses[lane]);
    if (lane != first_lane(lanes) && addresses[lane] == addresses[first_lane(lanes)]) continue;
    if (reads_flag) run_.history.flags.insert(address);
    if (const auto flag = flags_.find(address); flag != flags_.end() && acquires) group.clock.join(flag->second);
    if (access.op != Op::kLoad && run_.program.reads_shared_values)
      run_.history.release(event, releasing, flags_[address]);
  }
  return event;
}

Origin LoadStoreUnit::origin_of_read(const Warp& warp, const Step& step, uint64_t address) const {
  Origin origin;
  // Which element of a table is read matters less than what the table holds; elsewhere the address decides the value.
  if (space_of(address) != Space::kGlobal) origin = warp.registers[step.instruction.inputs.front()].origin;
  if (step.polls || step.relays) origin |= Origin::of(Origin::Mark::kPolled);
  if (run_.is_looking_ahead && space_of(address) == Space::kShared) origin |= Origin::of(Origin::Mark::kOpaque);
  return origin;
}

void LoadStoreUnit::load(Warp& warp, kernel::Pc pc, LaneMask lanes, const LaneValues& addresses) {
  const Step& step = run_.program.steps[pc];
  const Instruction& access = step.instruction;
  const uint64_t first = addresses[first_lane(lanes)];
  const bool is_common = warp.registers[access.inputs.front()].is_common(lanes);
  const Origin base_origin = origin_of_read(warp, step, first);
  const uint32_t size = element_size(access);
  for (size_t i = 0; i < access.results.size(); ++i) {
    if (access.results[i] == kNone) continue;
    const Memory::Use use{(step.pointer_results >> i & 1) != 0, (step.packed_results >> i & 1) != 0, !is_common};
    const uint64_t address = first + (i * size);
    if (is_common && run_.record.tape.has_room(pc) && run_.memory.holds_input(address)) {
      const Value value = run_.memory.read_for_tape(address, size, use);
      const uint64_t bits = extended(value.bits, access.type);
      warp.registers.write(access.results[i], lanes, bits, base_origin | value.origin,
                           run_.record.tape.add_load(pc, address, use, bits));
      continue;
    }
    LaneValues values;
    Origin origin = base_origin;
    for (const unsigned lane : Lanes(is_common ? lane_bit(first_lane(lanes)) : lanes)) {
      const Value value = run_.memory.read(addresses[lane] + (i * size), size, use);
      values[lane] = extended(value.bits, access.type);
      origin |= value.origin;
    }
    if (is_common) {
      warp.registers.write(access.results[i], lanes, {values[first_lane(lanes)], origin});
    } else {
      warp.registers.write(access.results[i], lanes, values, origin);
    }
  }
}

void LoadStoreUnit::store(const Warp& warp, const Instruction& access, LaneMask lanes, const LaneValues& addresses) {
  const uint32_t size = element_size(access);
  for (const unsigned lane : Lanes(run_.program.reads_shared_values ? lanes : 0)) {
    if (space_of(addresses[lane]) != Space::kShared) continue;
    for (size_t i = 1; i < access.inputs.size(); ++i) {
      const uint64_t address = addresses[lane] + ((i - 1) * size);
      if (access.inputs[i] == kNone) {
        run_.memory.forget(address, size);
      } else {
        const WarpRegister& value = warp.registers[access.inputs[i]];
        run_.memory.write(address, size, {value[lane], value.origin});
      }
    }
  }
}

void LoadStoreUnit::atomic(Warp& warp, const Step& step, LaneMask lanes, const LaneValues& addresses) {
  const Instruction& access = step.instruction;
  const uint32_t size = element_size(access);
  const auto operand = [&](size_t index, unsigned lane) {
    if (index >= access.inputs.size()) return Value{};
    if (access.inputs[index] == kNone) return Value{0, Origin::of(Origin::Mark::kOpaque)};
    return Value{warp.registers[access.inputs[index]][lane], warp.registers[access.inputs[index]].origin};
  };
  LaneValues results;
  Origin origin = origin_of_read(warp, step, addresses[first_lane(lanes)]);
  for (const unsigned lane : Lanes(lanes)) {
    const Value old = run_.memory.read(addresses[lane], size, {});
    const Value first = operand(1, lane);
    const Value second = operand(2, lane);
    const uint64_t bits = combine(access.mode, access.type, old.bits, first.bits, second.bits);
    run_.memory.write(addresses[lane], size, {bits, old.origin | first.origin | second.origin});
    results[lane] = extended(old.bits, access.type);
    origin |= old.origin;
  }
  if (!access.results.empty()) warp.registers.write(access.results.front(), lanes, results, origin);
}

}  // namespace warplint::simulate
