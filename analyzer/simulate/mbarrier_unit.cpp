#include "analyzer/simulate/mbarrier_unit.h"

#include <algorithm>

#include "analyzer/kernel/encodings.h"
#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/footprints.h"
#include "analyzer/simulate/global_unit.h"
#include "analyzer/simulate/polling.h"
#include "analyzer/simulate/special_registers.h"

namespace warplint::simulate {
namespace {

using kernel::Flag;
using kernel::Instruction;
using kernel::Role;
using kernel::SyncOp;
using machine::EventId;

machine::Transfer bytes_operand(const Warp& warp, const Instruction& instruction, EventId event, unsigned lane) {
  const WarpRegister& bytes = warp.registers[instruction.input(Role::kBytes)];
  const uint64_t invented = bytes.origin.is_invented() ? bytes.origin.inputs() : 0;
  return {event, static_cast<uint32_t>(bytes[lane]), invented | (bytes.origin.is_arbitrary() ? 1 : 0)};
}

LaneMask releasing_lanes(const Warp& warp, const Instruction& arrival, LaneMask lanes) {
  return warp.releases(arrival) ? lanes | ~warp.registers.live() : 0;
}

}  // namespace

bool MbarrierUnit::handles(SyncOp op) {
  return (op >= SyncOp::kMbarrierInit && op <= SyncOp::kMbarrierWait) || op == SyncOp::kCopyArrive ||
         op == SyncOp::kBulkLoad || op == SyncOp::kAsyncStore || op == SyncOp::kTryCancel || op == SyncOp::kTmemCommit;
}

void MbarrierUnit::execute(Warp& warp, Group& group) {
  const Step& step = run_.step_of(group);
  const Instruction& instruction = step.instruction;
  if (instruction.sync == SyncOp::kMbarrierWait) return wait(warp, group);
  if (instruction.sync != SyncOp::kMbarrierInit && !all_barriers_exist(warp, group)) return;

  run_.visit(warp, group);
  const EventId event = run_.add_event(warp, group);
  if (run_.global != nullptr) run_.global->synchronize(warp, group, event);
  if (instruction.sync == SyncOp::kTmemCommit) commit_ = run_.machine.tmem.enqueue(warp.id);
  LaneValues tokens{};
  for (const unsigned lane : Lanes(arrive_at_once(warp, instruction, event) ? 0 : group.lanes)) {
    if (!execute_lane(warp, instruction, event, lane, tokens)) return run_.stop(Ending::kFaulted);
  }
  if (!instruction.results.empty()) warp.registers.write(instruction.results.front(), group.lanes, tokens, {});
  group.polls.clear();
  ++run_.changes;
  group.continue_at(step.next);
}

/// The usual release, in which all lanes arrive on one barrier of their own CTA and fit into its phase.
bool MbarrierUnit::arrive_at_once(const Warp& warp, const Instruction& instruction, EventId event) {
  const LaneMask lanes = run_.history.events[event].lanes;
  const WarpRegister& address = warp.registers[instruction.input(Role::kBarrier)];
  const bool is_plain = instruction.sync == SyncOp::kMbarrierArrive && instruction.results.empty() &&
                        !instruction.has(Role::kCount) && !instruction.has(Role::kBytes) &&
                        !instruction.has(Role::kMask) && !instruction.has(Flag::kDrop) &&
                        !instruction.has(Flag::kNoComplete);
  if (!is_plain || !address.is_common(lanes)) return false;
  const std::optional<uint32_t> index = run_.machine.mbarriers.find(shared_address(warp, instruction, address.common));
  if (!index) return false;
  const machine::Mbarrier& barrier = run_.history.mbarriers[*index];
  if (barrier.cta != warp.cta || barrier.current().pending < lane_count(lanes)) return false;
  return run_.machine.mbarriers.arrive(*index, {.event = event, .count = lane_count(lanes)},
                                       {releasing_lanes(warp, instruction, lanes)});
}

/// A use that comes ahead of the initialization waits for it, so that a report can show both.
bool MbarrierUnit::all_barriers_exist(Warp& warp, Group& group) {
  const Instruction& instruction = run_.step_of(group).instruction;
  for (const unsigned lane : Lanes(lanes_with_own_barriers(warp, instruction, group.lanes))) {
    for (const Delivery& delivery : Deliveries(run_, warp, instruction, lane)) {
      const uint32_t rank = std::max(rank_of(delivery.barrier), rank_of(delivery.destination));
      if (rank >= run_.history.ctas) return reach_rank(run_, run_.add_event(warp, group, false), rank);
      if (run_.machine.mbarriers.find(delivery.barrier)) continue;
      group.state = Group::State::kWaiting;
      group.stall = {.obstacle = Obstacle::kUninitialized, .object = delivery.barrier};
      return false;
    }
  }
  return true;
}

void MbarrierUnit::wait(Warp& warp, Group& group) {
  const Step& step = run_.step_of(group);
  const Instruction& instruction = step.instruction;
  const WarpRegister& address = warp.registers[instruction.input(Role::kBarrier)];
  const WarpRegister& parity = warp.registers[instruction.input(Role::kCount)];
  // Lanes that ask the same question get the same answer. The others ask in their turn.
  const LaneMask odd = parity.true_lanes(group.lanes);
  const LaneMask same = address.agreeing(group.lanes) & (has_lane(odd, first_lane(group.lanes)) ? odd : ~odd);
  if (same != group.lanes) warp.split(group, group.lanes & ~same, step.next);

  const unsigned lane = first_lane(group.lanes);
  const Poll poll{group.pc, shared_address(warp, instruction, address[lane]), parity[lane] & 1};
  if (rank_of(poll.address) != warp.cta) {
    return run_.fault(machine::fault::MbarrierRemoteWait{run_.add_event(warp, group, false), poll.address});
  }
  const std::optional<uint32_t> index = run_.machine.mbarriers.find(poll.address);
  if (!index) {
    all_barriers_exist(warp, group);
    return;
  }
  const machine::Mbarrier& barrier = run_.history.mbarriers[*index];
  const bool is_certain =
      barrier.completed() == 0 || group.clock.knows(machine::Progress{barrier.counter, barrier.completed()});
  const bool fails_anyway = run_.scenario.tries_fail_first && !is_certain && !has_failed_before(group, poll);
  const bool passes = run_.machine.mbarriers.passes(*index, poll.seen) && !fails_anyway;
  if (passes) {
    run_.visit(warp, group);
    const machine::Clock* released = run_.machine.mbarriers.finish_wait(run_.add_event(warp, group), *index);
    if (released != nullptr && instruction.has(Flag::kRelaxed)) {
      group.clock.join(released->without_accesses());
      (warp.unacquired ? *warp.unacquired : warp.unacquired.emplace()).join(*released);
    } else if (released != nullptr) {
      group.clock.join(*released);
    }
    std::erase_if(group.polls, [&](const Poll& old) { return old.address == poll.address; });
    group.patience = 0;
  } else {
    ++failed_tries_;
    if (!fail_poll(group, poll)) return;
  }
  // Further results tell of a report, which no copy that is modelled makes.
  for (size_t i = 0; i < instruction.results.size(); ++i)
    warp.registers.write(instruction.results[i], group.lanes, {passes && i == 0 ? 1U : 0U});
  group.continue_at(step.next);
}

bool MbarrierUnit::execute_lane(Warp& warp, const Instruction& instruction, EventId event, unsigned lane,
                                LaneValues& tokens) {
  machine::Mbarriers& barriers = run_.machine.mbarriers;
  if (instruction.sync == SyncOp::kTryCancel) {
    response_ = next_cancel_response();
    if (response_.bits == 0) run_.history.failed_cancels.push_back(event);
  }
  if (instruction.has(Role::kBytes)) check_byte_count(warp, event, lane);
  for (const Delivery& delivery : Deliveries(run_, warp, instruction, lane)) {
    if (instruction.sync == SyncOp::kMbarrierInit) {
      place_barrier(warp, event, delivery.barrier);
      return barriers.initialize(event, delivery.barrier, warp.cta, warp.operand(instruction, Role::kCount, lane));
    }
    const std::optional<uint32_t> index = barriers.find(delivery.barrier);
    if (!index) continue;  // An earlier lane has invalidated it.
    const machine::Mbarrier& barrier = run_.history.mbarriers[*index];
    tokens[lane] = barrier.completed() | uint64_t{barrier.current().pending} << kernel::kTokenPendingShift;
    bool succeeded = true;
    switch (instruction.sync) {
      case SyncOp::kMbarrierInvalidate:
        return barriers.invalidate(event, *index);
      case SyncOp::kMbarrierExpect:
        barriers.expect(*index, bytes_operand(warp, instruction, event, lane));
        succeeded = reach_rank(run_, event, barrier.cta);
        break;
      case SyncOp::kMbarrierArrive:
      case SyncOp::kCopyArrive:
      case SyncOp::kTmemCommit:
        succeeded = reach_rank(run_, event, barrier.cta) && arrive(warp, instruction, event, lane, *index);
        break;
      default:
        succeeded = copy(warp, instruction, event, lane, delivery);
    }
    if (!succeeded) return false;
  }
  return true;
}

void MbarrierUnit::check_byte_count(Warp& warp, EventId event, unsigned lane) {
  AccessLog log(run_, warp, event);
  const uint32_t bytes = warp.operand(log.instruction, Role::kBytes, lane);
  if (bytes > machine::kMostMbarrierBytes)
    log.reject(log.instruction.input(Role::kBytes), AccessLog::Rule::kFewBytes, bytes, machine::kMostMbarrierBytes);
}

void MbarrierUnit::place_barrier(Warp& warp, EventId event, uint32_t address) {
  AccessLog(run_, warp, event).require_alignment(address, sizeof(uint64_t), AccessLog::Rule::kAlignedMbarrier);
  if (rank_of(address) == warp.cta && (address & kSharedOffsetMask) + sizeof(uint64_t) <= kLargestSharedMemory)
    run_.machine.written.write(address, sizeof(uint64_t));
}

bool MbarrierUnit::arrive(const Warp& warp, const Instruction& instruction, EventId event, unsigned lane,
                          uint32_t barrier) {
  machine::Mbarriers& barriers = run_.machine.mbarriers;
  machine::Arrival arrival{.event = event, .count = 1, .is_deferred = instruction.sync != SyncOp::kMbarrierArrive};
  if (instruction.has(Role::kCount)) arrival.count = warp.operand(instruction, Role::kCount, lane);
  if (instruction.has(Role::kBytes)) barriers.expect(barrier, bytes_operand(warp, instruction, event, lane));
  if (instruction.sync == SyncOp::kTmemCommit) arrival.queued = commit_;
  if (instruction.sync == SyncOp::kCopyArrive && !instruction.has(Flag::kNoIncrement)) barriers.raise_pending(barrier);
  if (instruction.sync == SyncOp::kCopyArrive) {
    run_.machine.groups.complete_on(warp.id, lane, run_.history.mbarriers[barrier].open_phase());
  }
  const LaneMask releasing = releasing_lanes(warp, instruction, run_.history.events[event].lanes);
  if (arrival.queued && steerer_.postpones(barrier, arrival, releasing)) return true;
  return barriers.arrive(barrier, arrival,
                         {releasing, instruction.has(Flag::kDrop), instruction.has(Flag::kNoComplete)});
}

bool MbarrierUnit::copy(Warp& warp, const Instruction& instruction, EventId event, unsigned lane,
                        const Delivery& delivery) {
  machine::Transfer transfer{.event = event};
  if (instruction.has(Role::kBytes)) {
    transfer = bytes_operand(warp, instruction, event, lane);
  } else if (instruction.has(Flag::kThroughMap)) {
    transfer.tensor_map = warp.operand(instruction, Role::kSecondSource, lane);
    transfer.bytes = tensor_copy(run_, warp, instruction, lane).bytes;
  } else {
    transfer.bytes = instruction.sync == SyncOp::kTryCancel ? kCancelResponseBytes : instruction.bytes;
  }

  const uint64_t destination = window_of(kernel::Space::kShared) | delivery.destination;
  if (run_.program.reads_shared_values && instruction.has(Role::kDestination)) {
    run_.memory.forget(destination, std::min(transfer.bytes.value_or(kFewestTensorBytes), kSharedOffsetMask));
    if (instruction.sync == SyncOp::kTryCancel) run_.memory.write(destination, sizeof(uint64_t), response_);
    const uint32_t size = instruction.type.bits / 8;
    for (size_t i = kernel::kRoleCount; i < instruction.inputs.size() && !instruction.has(Flag::kReduction); ++i) {
      if (instruction.inputs[i] == kernel::kNone) continue;
      const WarpRegister& value = warp.registers[instruction.inputs[i]];
      run_.memory.write(destination + ((i - kernel::kRoleCount) * size), std::min(size, 8U),
                        {value[lane], value.origin});
    }
  }
  const uint32_t index = run_.machine.mbarriers.find(delivery.barrier).value_or(0);
  AccessLog log(run_, warp, event);
  log_delivery(log, transfer, lane, delivery.destination, run_.history.mbarriers[index].open_phase());
  run_.machine.mbarriers.deliver(index, transfer);
  const bool tells_another = rank_of(delivery.barrier) != rank_of(delivery.destination);
  return reach_rank(run_, event, rank_of(delivery.destination)) &&
         (!tells_another || reach_rank(run_, event, rank_of(delivery.barrier)));
}

Value MbarrierUnit::next_cancel_response() {
  // In a run of the grid, the clusters that could be cancelled have started.
  if (run_.global != nullptr) return {};
  const Value successes = run_.memory.input(run_.inputs.launch(Input::Kind::kCancellations, 0));
  Value response{0, successes.origin};
  if (++cancel_requests_ > successes.bits) return response;
  response.bits = uint64_t{1} << kernel::kResponseValid.shift;
  for (unsigned axis = 0; axis < kernel::kResponseBlock.size(); ++axis) {
    const uint64_t cluster = cluster_index(run_, axis).bits + (axis == 0 ? cancel_requests_ : 0);
    const kernel::ResponseField& field = kernel::kResponseBlock[axis];
    response.bits |= low_bits(cluster * run_.scenario.cluster[axis], field.bits) << field.shift;
  }
  return response;
}

}  // namespace warplint::simulate
