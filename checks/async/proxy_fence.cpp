#include "checks/check.h"
#include "checks/finished_loads.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  for (const Conflict& conflict : run.conflicts()) {
    if (conflict.gap != Gap::kProxyFence || conflict.first->agent == Agent::kCopy) continue;
    if (load_finishes_before_refill(run, conflict)) continue;
    Candidate& candidate = report_conflict(run, conflict, found);
    // Only a stale operand is known to corrupt results.
    if (conflict.second->writes) candidate.at_most(Level::kWarning);
  }
}

}  // namespace

extern const RunCheck kAsyncProxyFence{
    {"async-proxy-fence", "ordinary and asynchronous accesses to shared memory lack a proxy fence",
     "Bulk copies, wgmma and tcgen05 reach shared memory through another proxy than loads and stores do, and a "
     "barrier alone does not order the two. Execute fence.proxy.async after the ordinary access and ahead of the "
     "barrier. For a stage that is read and then refilled, a block barrier, a wgmma wait or a store of the value "
     "ahead of the release is taken to be enough."},
    check};

}  // namespace warplint::checks
