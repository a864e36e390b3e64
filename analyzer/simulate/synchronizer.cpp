#include "analyzer/simulate/synchronizer.h"

#include <stdexcept>

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/footprints.h"
#include "analyzer/simulate/global_unit.h"
#include "analyzer/simulate/matrix_footprints.h"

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
  EventId event = machine::kNoEvent;
  // mma.sync is frequent and touches only registers, so it leaves an event only where it has accesses to order.
  if (op != SyncOp::kWarpMma || warp.has_unordered_accesses) {
    event = run_.add_event(warp, first);
    for (const Group* group : party) run_.history.events[event].lanes |= group->lanes;
    const size_t faults = run_.history.faults.size();
    stall = begin(warp, party, event);
    if (run_.history.faults.size() > faults) return run_.stop(Ending::kFaulted);
    if (stall) stall->event = event;
    if (run_.global != nullptr) run_.global->synchronize(warp, first, event);
    if (isa::is_cta_barrier(op) || op == SyncOp::kClusterArrive) warp.has_unfenced_weak_accesses = false;
    if (isa::info(op).rendezvous != kernel::Rendezvous::kThread) order_lanes(warp, party, event);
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
  if (op != SyncOp::kLoadMatrix) return;
  AccessLog log(run_, warp, event);
  mark_unwritten_fragments(log);
}

std::optional<Stall> Synchronizer::begin(Warp& warp, const Party& party, EventId event) {
  using Queue = machine::CommitGroups::Kind;
  AccessLog log(run_, warp, event);
  const Instruction& instruction = log.instruction;
  const uint32_t count = instruction.has(Role::kCount) ? log.operand(Role::kCount) : 0;
  machine::Machine& machine = run_.machine;
  if (instruction.has(Flag::kPair) && (warp.cta ^ 1) >= run_.history.ctas) {
    reach_rank(run_, event, warp.cta ^ 1);
    return std::nullopt;
  }
  switch (instruction.sync) {
    case SyncOp::kBarrierSync:
    case SyncOp::kBarrierArrive:
    case SyncOp::kBarrierReduce:
      return begin_barrier(warp, party, event);
    case SyncOp::kClusterArrive:
      machine.cluster.arrive(event, warp.releases(instruction) ? kAllLanes : 0);
      break;
    case SyncOp::kClusterWait:
      if (!machine.cluster.has_arrived(warp.id)) run_.fault(machine::fault::ClusterWaitsUnarrived{event});
      return Stall{Obstacle::kCluster};
    case SyncOp::kProxyFence:
      if (instruction.space != kernel::Space::kGlobal) run_.history.proxy_fences.push_back(event);
      [[fallthrough]];
    case SyncOp::kFence:
      fence(warp, *party.front());
      break;
    case SyncOp::kTensorMapFence:
      log_tensor_map_fence(log);
      break;
    case SyncOp::kTensorMapCopy:
      log_tensor_map_copy(log);
      break;
    case SyncOp::kFill:
      log_fill(log);
      break;
    case SyncOp::kCopy:
      log_copy(log);
      break;
    case SyncOp::kCopyCommit:
      machine.groups.commit(Queue::kCopy, event);
      break;
    case SyncOp::kCopyWait:
      if (instruction.has(Flag::kWaitAll)) machine.groups.commit(Queue::kCopy, event);
      machine.groups.wait(Queue::kCopy, event, count);
      break;
    case SyncOp::kBulkStore:
      log_bulk_store(log);
      break;
    case SyncOp::kBulkCommit:
      machine.groups.commit(Queue::kBulk, event);
      break;
    case SyncOp::kBulkWait:
      machine.groups.wait(Queue::kBulk, event, count);
      break;
    case SyncOp::kLoadMatrix:
    case SyncOp::kStoreMatrix:
      log_matrix_rows(log);
      break;
    case SyncOp::kWmmaLoad:
    case SyncOp::kWmmaStore:
      log_wmma_tile(log);
      break;
    case SyncOp::kWgmma:
      log_wgmma(log);
      break;
    case SyncOp::kWgmmaCommit:
      machine.wgmma.commit(warp.id);
      break;
    case SyncOp::kWgmmaWait:
      return Stall{.obstacle = Obstacle::kWarpgroup, .object = machine.wgmma.needed_by_wait(warp.id, count)};
    case SyncOp::kSetRegisters:
      machine.registers.request(event, instruction.mode == Mode::kUp, count);
      return Stall{.obstacle = Obstacle::kRegisters, .object = count};
    case SyncOp::kTmemAllocate:
      machine.tmem.request(event, count, instruction.has(Flag::kExclusive));
      log_tmem_allocation(log);
      if (!instruction.has(Flag::kPair)) return Stall{.obstacle = Obstacle::kTmemRoom, .object = count};
      return Stall{.obstacle = Obstacle::kTmemPeer, .object = machine.tmem.begin_paired(warp.cta, false)};
    case SyncOp::kTmemFree:
      machine.tmem.free(event, tmem_column(log.operand(Role::kDestination)), count);
      if (!instruction.has(Flag::kPair)) break;
      return Stall{.obstacle = Obstacle::kTmemPeer, .object = machine.tmem.begin_paired(warp.cta, true)};
    case SyncOp::kTmemRelinquish:
      machine.tmem.relinquish(event);
      break;
    case SyncOp::kTmemLoad:
    case SyncOp::kTmemStore:
      log_tmem_transfer(log);
      break;
    case SyncOp::kTmemWaitStore:
      // Stores are as a rule computed from the loads before them, which have then finished too.
      machine.groups.drain(Queue::kTmemStore, event);
      [[fallthrough]];
    case SyncOp::kTmemWaitLoad:
      machine.groups.drain(Queue::kTmemLoad, event);
      break;
    case SyncOp::kTmemMma:
      log_tmem_mma(log);
      break;
    case SyncOp::kTmemCopy:
      log_tmem_copy(log);
      break;
    // Their event is all that the checks need.
    case SyncOp::kWarpMma:
    case SyncOp::kWgmmaFence:
    case SyncOp::kTmemFence:
    case SyncOp::kGridWait:
    case SyncOp::kGridLaunch:
      break;
    // execute_collective and MbarrierUnit have their rules, and the first two are never decoded.
    case SyncOp::kNone:
    case SyncOp::kUnknown:
    case SyncOp::kWarpSync:
    case SyncOp::kShuffle:
    case SyncOp::kVote:
    case SyncOp::kMatch:
    case SyncOp::kRedux:
    case SyncOp::kElect:
    case SyncOp::kMbarrierInit:
    case SyncOp::kMbarrierInvalidate:
    case SyncOp::kMbarrierArrive:
    case SyncOp::kMbarrierExpect:
    case SyncOp::kMbarrierComplete:
    case SyncOp::kMbarrierWait:
    case SyncOp::kCopyArrive:
    case SyncOp::kBulkLoad:
    case SyncOp::kAsyncStore:
    case SyncOp::kTryCancel:
    case SyncOp::kTmemCommit:
      throw std::logic_error("an operation was sent past its rule");
  }
  return std::nullopt;
}

void Synchronizer::fence(Warp& warp, Group& group) const {
  const Instruction& instruction = run_.step_of(group).instruction;
  if (instruction.has(Flag::kRelease) && !instruction.has(Flag::kInitOnly))
    warp.has_unfenced_accesses = warp.has_unfenced_weak_accesses = false;
  if (instruction.has(Flag::kAcquire) && warp.unacquired) group.clock.join(*warp.unacquired);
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

bool Synchronizer::resume(Warp& warp, Group& group) {
  if (group.stall.obstacle == Obstacle::kUninitialized) {
    if (!run_.machine.mbarriers.find(group.stall.object)) return false;
    group.continue_at(group.pc);
  } else if (group.stall.obstacle == Obstacle::kGlobalFlag) {
    if (!run_.global->polls().wakes(warp, group)) return false;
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
    case Obstacle::kTmemRoom:
    case Obstacle::kTmemPeer:
      return finish_tensor_memory(warp, group);
    // The group is gathering or polling, and does not wait in an operation.
    case Obstacle::kLanes:
    case Obstacle::kMbarrier:
    case Obstacle::kUninitialized:
    case Obstacle::kSharedFlag:
    case Obstacle::kGlobalFlag:
      break;
  }
  return false;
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
