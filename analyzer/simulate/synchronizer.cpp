#include "analyzer/simulate/synchronizer.h"

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/footprints.h"

namespace warplint::simulate {
namespace {

using kernel::Flag;
using kernel::Instruction;
using kernel::Mode;
using kernel::Role;
using kernel::SyncOp;
using machine::EventId;

}  // namespace

void Synchronizer::execute(Warp& warp, const Party& party) {
  Group& first = *party.front();
  const SyncOp op = run_.step_of(first).instruction.sync;
  if (MbarrierUnit::handles(op)) return mbarriers_.execute(warp, first);

  for (const Group* group : party) run_.visit(warp, *group);
  std::optional<Stall> stall;
  // mma.sync is frequent and touches only registers, so it leaves an event only where it has accesses to order.
  if (op != SyncOp::kWarpMma || warp.has_unordered_accesses) {
    const EventId event = run_.add_event(warp, first);
    for (const Group* group : party) run_.history.events[event].lanes |= group->lanes;
    const size_t faults = run_.history.faults.size();
    stall = begin(warp, party, event);
    if (run_.history.faults.size() > faults) return run_.stop(Ending::kFaulted);
    if (stall) stall->event = event;
    if (ptx::info(op).rendezvous != kernel::Rendezvous::kThread) order_lanes(warp, party, event);
    ++run_.changes;
  }
  for (Group* group : party) {
    group->polls.clear();
    if (stall) {
      group->state = Group::State::kWaiting;
      group->stall = *stall;
    } else {
      write_arbitrary_results(run_, warp, *group);
      group->continue_at(run_.step_of(*group).next);
    }
  }
}

std::optional<Stall> Synchronizer::begin(Warp& warp, const Party& party, EventId event) {
  const Group& group = *party.front();
  const Instruction& instruction = run_.step_of(group).instruction;
  const uint32_t count =
      instruction.has(Role::kCount) ? warp.operand(instruction, Role::kCount, first_lane(group.lanes)) : 0;
  machine::Machine& machine = run_.machine;
  switch (instruction.sync) {
    case SyncOp::kBarrierSync:
    case SyncOp::kBarrierArrive:
    case SyncOp::kBarrierReduce:
      return begin_barrier(warp, party, event);
    case SyncOp::kClusterArrive:
      machine.cluster.arrive(event, warp.releases(instruction) ? kAllLanes : 0);
      return std::nullopt;
    case SyncOp::kFence:
      if (instruction.has(Flag::kRelease) && !instruction.has(Flag::kInitOnly)) warp.has_unfenced_accesses = false;
      return std::nullopt;
    case SyncOp::kClusterWait:
      if (!machine.cluster.has_arrived(warp.id)) run_.fault({machine::FaultKind::kClusterWaitsUnarrived, event});
      return Stall{Obstacle::kCluster};
    case SyncOp::kWgmmaCommit:
      machine.wgmma.commit(warp.id);
      return std::nullopt;
    case SyncOp::kWgmmaWait:
      return Stall{.obstacle = Obstacle::kWarpgroup, .object = machine.wgmma.needed_by_wait(warp.id, count)};
    case SyncOp::kSetRegisters:
      machine.registers.request(event, instruction.mode == Mode::kUp, count);
      return Stall{.obstacle = Obstacle::kRegisters, .object = count};
    default:
      return begin_tensor_memory(warp, group, event);
  }
}

std::optional<Stall> Synchronizer::begin_barrier(const Warp& warp, const Party& party, EventId event) {
  const Instruction& instruction = run_.step_of(*party.front()).instruction;
  const unsigned lane = first_lane(party.front()->lanes);
  std::optional<machine::CtaBarriers::Votes> votes;
  if (instruction.sync == SyncOp::kBarrierReduce) {
    machine::CtaBarriers::Votes& tally = votes.emplace();
    for (const Group* group : party) {
      const kernel::Register vote = run_.step_of(*group).instruction.input(Role::kValue);
      tally.voters += lane_count(group->lanes);
      if (vote != kernel::kNone) tally.true_votes += lane_count(warp.registers[vote].true_lanes(group->lanes));
    }
  }
  const uint32_t threads = instruction.has(Role::kCount) ? warp.operand(instruction, Role::kCount, lane) : 0;
  const auto round =
      run_.machine.barriers.arrive(event, warp.operand(instruction, Role::kBarrier, lane), threads, votes);
  if (!round || instruction.sync == SyncOp::kBarrierArrive) return std::nullopt;
  return Stall{.obstacle = Obstacle::kRound, .object = *round};
}

std::optional<Stall> Synchronizer::begin_tensor_memory(const Warp& warp, const Group& group, EventId event) {
  const Instruction& instruction = run_.step_of(group).instruction;
  const auto operand = [&](Role role) { return warp.operand(instruction, role, first_lane(group.lanes)); };
  const bool is_paired = instruction.has(Flag::kPair);
  if (is_paired && (warp.cta ^ 1) >= run_.history.ctas) {
    reach_rank(run_, event, warp.cta ^ 1);
    return std::nullopt;
  }
  machine::TensorMemory& tmem = run_.machine.tmem;
  switch (instruction.sync) {
    case SyncOp::kTmemAllocate:
      tmem.request(event, operand(Role::kCount));
      log_operation(run_, warp, event);
      if (is_paired) return Stall{.obstacle = Obstacle::kTmemPeer, .object = tmem.begin_paired(warp.cta, false)};
      return Stall{.obstacle = Obstacle::kTmemRoom, .object = static_cast<uint32_t>(operand(Role::kCount))};
    case SyncOp::kTmemFree:
      tmem.free(event, tmem_column(operand(Role::kDestination)), operand(Role::kCount));
      if (is_paired) return Stall{.obstacle = Obstacle::kTmemPeer, .object = tmem.begin_paired(warp.cta, true)};
      break;
    case SyncOp::kTmemRelinquish:
      tmem.relinquish(event);
      break;
    default:
      log_operation(run_, warp, event);
  }
  return std::nullopt;
}

bool Synchronizer::resume(Warp& warp, Group& group) {
  if (group.stall.obstacle == Obstacle::kUninitialized) {
    if (!run_.machine.mbarriers.find(group.stall.object)) return false;
    group.continue_at(group.pc);
  } else {
    if (!finish(warp, group)) return false;
    group.continue_at(run_.step_of(group).next);
  }
  return true;
}

bool Synchronizer::finish(Warp& warp, Group& group) {
  machine::Machine& machine = run_.machine;
  Stall& stall = group.stall;
  switch (stall.obstacle) {
    case Obstacle::kRound: {
      const machine::Round& round = run_.history.rounds[stall.object];
      if (!round.complete) return false;
      group.clock.join(round.released);
      write_reduction(warp, group, round);
      return true;
    }
    case Obstacle::kCluster: {
      const machine::Clock* released = machine.cluster.try_wait(warp.id);
      if (released != nullptr) group.clock.join(*released);
      return released != nullptr;
    }
    case Obstacle::kWarpgroup:
      stall.awaited = machine.wgmma.laggards(warp.id, stall.object);
      if (!stall.awaited.empty()) return false;
      if (stall.object > 0) group.clock.join(machine.wgmma.completion(warp.id, stall.object));
      return true;
    case Obstacle::kRegisters:
      return machine.registers.try_set(warp.id, stall.object);
    default:
      return finish_tensor_memory(warp, group);
  }
}

bool Synchronizer::finish_tensor_memory(const Warp& warp, Group& group) {
  const Instruction& instruction = run_.step_of(group).instruction;
  const unsigned lane = first_lane(group.lanes);
  Stall& stall = group.stall;
  if (stall.obstacle == Obstacle::kTmemPeer) {
    const bool is_free = instruction.sync == SyncOp::kTmemFree;
    if (!run_.machine.tmem.peer_has_begun(warp.cta, is_free, stall.object)) return false;
    if (is_free) return true;
    stall.obstacle = Obstacle::kTmemRoom;
    stall.object = warp.operand(instruction, Role::kCount, lane);
  }
  const std::optional<uint32_t> first_column = run_.machine.tmem.try_allocate(stall.event, stall.object);
  if (!first_column) return false;
  const uint32_t result = in_rank(warp.operand(instruction, Role::kDestination, lane), warp.cta);
  run_.memory.write(window_of(kernel::Space::kShared) | result, sizeof(uint32_t), {*first_column});
  return true;
}

void Synchronizer::write_reduction(Warp& warp, const Group& group, const machine::Round& round) const {
  const Instruction& instruction = run_.step_of(group).instruction;
  if (instruction.results.empty()) return;
  uint64_t result = round.true_votes;
  if (instruction.mode != Mode::kAdd)
    result = round.true_votes >= (instruction.mode == Mode::kAnd ? round.voters : 1) ? 1 : 0;
  warp.registers.write(instruction.results.front(), group.lanes,
                       {result, warp.registers[instruction.input(Role::kValue)].origin});
}

void Synchronizer::exit(Warp& warp, const Group& group) {
  const EventId event = run_.history.exits.emplace_back(run_.add_event(warp, group));
  ++run_.changes;
  run_.machine.barriers.exit(event, warp.registers.live() == 0);
  run_.machine.cluster.exit(event, warp.registers.live() == 0);
}

}  // namespace warplint::simulate
