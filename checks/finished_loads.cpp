#include "checks/finished_loads.h"

namespace warplint::checks {
namespace {

bool stores_value_before(const RunView& run, EventId read, kernel::Pc release) {
  const std::vector<Instruction>& code = run.subject().kernel().code;
  const std::vector<bool> derived =
      run.subject().data().spread_forward(run.instruction(read).results, [](kernel::Pc) { return true; });
  const auto is_derived = [&](kernel::Register input) { return input != kernel::kNone && derived[input]; };
  for (kernel::Pc pc = run.event(read).instruction; pc < release; ++pc) {
    const bool stores = code[pc].op == kernel::Op::kStore || code[pc].sync == SyncOp::kStoreMatrix ||
                        code[pc].sync == SyncOp::kTmemStore;
    if (stores && std::ranges::any_of(code[pc].inputs, is_derived)) return true;
  }
  return false;
}

/// Whether the warp of an arrival also waits for that phase, which makes the mbarrier a block barrier.
bool arrives_and_waits(const RunView& run, EventId arrival) {
  const auto is_own = [&](EventId wait) { return run.event(wait).warp == run.event(arrival).warp; };
  return std::ranges::any_of(run.history().mbarriers, [&](const machine::Mbarrier& barrier) {
    return std::ranges::any_of(barrier.phases, [&](const machine::Phase& phase) {
      return std::ranges::count(phase.arrivals, arrival, &machine::Arrival::event) > 0 &&
             std::ranges::any_of(phase.waits, is_own);
    });
  });
}

}  // namespace

bool load_finishes_before_refill(const RunView& run, const Conflict& conflict) {
  // The address that tcgen05.alloc stores has been read back, and so has landed, before its place is used again.
  if (conflict.first->writes) return run.instruction(conflict.first->event).sync == SyncOp::kTmemAllocate;
  const EventId read = conflict.first->event;
  kernel::Pc release = 0;
  for (const EventId id : run.between(read, conflict.second->event, run.event(read).warp)) {
    const SyncOp op = run.instruction(id).sync;
    if (isa::is_cta_barrier(op) || op == SyncOp::kClusterArrive || op == SyncOp::kWgmmaWait) return true;
    if (op == SyncOp::kMbarrierArrive && arrives_and_waits(run, id)) return true;
    release = run.event(id).instruction;
  }
  return stores_value_before(run, read, std::max(release, run.event(read).instruction));
}

bool is_stored_ahead_of(const RunView& run, const machine::Access& load, EventId later) {
  if (load.agent != Agent::kTmemTransfer || load.writes) return false;
  const WarpId warp = run.event(load.event).warp;
  kernel::Pc release = run.event(later).warp == warp ? run.event(later).instruction : 0;
  for (const EventId id : run.between(load.event, later, warp)) release = std::max(release, run.event(id).instruction);
  return stores_value_before(run, load.event, release);
}

}  // namespace warplint::checks
