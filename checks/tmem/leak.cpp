#include "checks/check.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  for (const machine::TmemAllocation& allocation : run.history().tmem_allocations) {
    if (!run.completed() || allocation.freed != kNoEvent) continue;
    Candidate& candidate = found.add(Impact::kLocal, allocation.allocated,
                                     cat("the block exits without freeing the ", allocation.columns, " columns that ",
                                         run.who(allocation.allocated).does("allocate"), " here"));
    for (size_t site = 0; site < run.subject().kernel().sites.size(); ++site) {
      const kernel::Site& free = run.subject().kernel().sites[site];
      if (free.op == SyncOp::kTmemFree && !simulate::was_visited(run.record().visits, site))
        candidate.note({{free.instructions.front(), "this tcgen05.dealloc is not reached"}});
    }
  }
}

}  // namespace

extern const RunCheck kTmemLeak{
    {"tmem-leak", "tensor memory is not freed before the block exits",
     "Every tcgen05.alloc needs a tcgen05.dealloc on every path to the exit, including early returns of blocks that "
     "have no work."},
    check};

}  // namespace warplint::checks
