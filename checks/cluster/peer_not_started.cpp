#include "checks/check.h"

namespace warplint::checks {
namespace {

bool has_started(const History& history, uint32_t cta, EventId event) {
  for (WarpId warp = cta * history.warps_per_cta; history.cta_of(warp) == cta; ++warp) {
    if (history.events[event].before.knows(warp, 0)) return true;
  }
  return false;
}

void check(const RunView& run, Candidates& found) {
  const History& history = run.history();
  for (const machine::RemoteOperation& remote : history.remote_operations) {
    if (has_started(history, remote.target, remote.event)) continue;
    found.add(Impact::kLocal, remote.event,
              cat(run.who(remote.event).does("reach"), " into the shared memory of CTA ", remote.target,
                  ", which may not have started; pass a cluster barrier first"));
    return;
  }
  for (const machine::TmemAllocation& allocation : history.tmem_allocations) {
    const EventId request = allocation.allocated;
    if (!run.instruction(request).has(kernel::Flag::kPair) || has_started(history, allocation.cta ^ 1, request))
      continue;
    found
        .add(Impact::kLocal, request,
             cat(run.who(request).does("allocate"), " tensor memory together with CTA ", allocation.cta ^ 1,
                 ", which may not have started; pass a cluster barrier first"))
        .at_most(Level::kWarning);
    return;
  }
}

}  // namespace

extern const RunCheck kClusterPeerNotStarted{
    {"cluster-peer-not-started", "another CTA's shared memory is used before that CTA is known to run",
     "The CTAs of a cluster need not start together, and one that has not started has no shared memory. Pass a "
     "cluster barrier before the first remote load, store, arrive or multicast, and before a tcgen05.alloc with "
     "cta_group::2."},
    check};

}  // namespace warplint::checks
