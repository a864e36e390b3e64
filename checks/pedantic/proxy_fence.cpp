#include "checks/check.h"
#include "checks/finished_loads.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  for (const Conflict& conflict : run.conflicts()) {
    if (conflict.gap != Gap::kProxyFence) continue;
    if (conflict.first->agent != Agent::kCopy && !load_finishes_before_refill(run, conflict)) continue;
    Candidate& candidate = report_conflict(run, conflict, found);
    candidate.impact = Impact::kLocal;
    candidate.at_most(Level::kNote);
  }
}

}  // namespace

extern const RunCheck kPedanticProxyFence{
    {"pedantic-proxy-fence", "a proxy fence is missing where shipping code does without",
     "By the letter, fence.proxy.async must lie between an ordinary load and the copy that refills its buffer, and "
     "between a cp.async and the wgmma or tcgen05.mma that reads its data. Libraries leave it out, the first time "
     "where a barrier, a wgmma wait or a store of the value makes the load finish. async-proxy-fence reports the other "
     "cases.",
     false},
    check};

}  // namespace warplint::checks
