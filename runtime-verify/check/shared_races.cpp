#include "runtime-verify/check/judges.h"

namespace warplint::verify {
namespace {

using isa::SyncOp;
using machine::Access;
using machine::Agent;
using machine::Conflict;
using Gap = Conflict::Gap;

const char* verb(const Access& access) { return access.writes ? "writes" : "reads"; }

/// Shipping code leaves the proxy fence out where the earlier access is sure to have finished: after cp.async, and for
/// a load, after a barrier, a wait for wgmma, or a store, which may be that of its value.
bool does_without_fence(const FirstFault& first, const Conflict& conflict) {
  if (conflict.first->writes) return conflict.first->agent == Agent::kCopy;
  const machine::History& history = first.history;
  const uint32_t warp = history.events[conflict.first->event].warp;
  const auto waits_for_own_arrival = [&](machine::EventId arrival) {
    const auto is_own = [&](machine::EventId wait) { return history.events[wait].warp == warp; };
    return std::ranges::any_of(history.mbarriers, [&](const machine::Mbarrier& barrier) {
      return std::ranges::any_of(barrier.phases, [&](const machine::Phase& phase) {
        return std::ranges::count(phase.arrivals, arrival, &machine::Arrival::event) > 0 &&
               std::ranges::any_of(phase.waits, is_own);
      });
    });
  };
  for (machine::EventId id = conflict.first->event + 1; id < conflict.second->event; ++id) {
    const Site* const site = first.playback.sites[id];
    if (site == nullptr || history.events[id].warp != warp || !history.ordered(id, conflict.second->event)) continue;
    if (is_cta_barrier(site->op) || site->op == SyncOp::kClusterArrive || site->op == SyncOp::kWgmmaWait ||
        site->op == SyncOp::kTmemStore || site->writes() ||
        (site->op == SyncOp::kMbarrierArrive && waits_for_own_arrival(id)))
      return true;
  }
  return false;
}

Finding explain(const FirstFault& first, const Conflict& conflict) {
  const Access& earlier = *conflict.first;
  const Access& later = *conflict.second;
  const std::string other = first.playback.sites[earlier.event]->name();
  const std::string action =
      cat(verb(later), " shared memory at ", hex(in_rank(conflict.address, 0)),
          rank_text(rank_of(conflict.address), first.trace.shape), " by ", first.playback.sites[later.event]->name());
  if (&earlier == &later)
    return first.at(later.event, "race-between-lanes", action + ", with different values in several lanes at once");
  const std::vector notes{first.note(earlier.event, cat(verb(earlier), " it here"))};
  if (conflict.gap == Gap::kProxyFence)
    return first.at(later.event, "async-proxy-fence", cat(action, ", with no fence.proxy.async since a ", other),
                    notes);

  const bool is_one_warp = first.playback.step(earlier.event).warp == first.playback.step(later.event).warp;
  const char* const between_threads = is_one_warp ? "race-between-lanes" : "race-between-warps";
  const char* const asynchronous = later.writes ? "async-buffer-reused" : "async-data-not-ready";
  const std::string lack =
      conflict.gap == Gap::kCompletion  ? cat(" while a ", other, " that ", verb(earlier), " it may be in flight")
      : conflict.gap == Gap::kLaneOrder ? cat(", and no __syncwarp() orders that after another lane's ", other)
                                        : cat(", and nothing orders that after another warp's ", other);
  return first.at(later.event, conflict.is_between_threads() ? between_threads : asynchronous, action + lack, notes);
}

}  // namespace

void judge_races(const machine::Races& races, FirstFault& first) {
  for (const Conflict& conflict : races.conflicts) {
    if (conflict.gap == Gap::kProxyFence && does_without_fence(first, conflict)) continue;
    first.offer(conflict.second->event, [&] { return explain(first, conflict); });
  }
}

}  // namespace warplint::verify
