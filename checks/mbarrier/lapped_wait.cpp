#include "checks/check.h"
#include "checks/mbarrier/phases.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  bool has_bystander = false;
  for (const PassedWait& wait : lappable_waits(run)) {
    // A spare warp of a role has nothing to slow it down, so shipping kernels get away with this.
    const bool is_spare = is_bystander(run, wait);
    if (is_spare && has_bystander) continue;
    Candidate& candidate =
        found.add(is_spare ? Impact::kLocal : Impact::kDisrupts, wait.event,
                  cat(run.who(wait.event).name, " can be lapped at this wait: nothing keeps ",
                      run.mbarrier_name(wait.barrier->address), " from completing its next phase first"));
    candidate.note(arrivals(run, wait.barrier->phases[wait.completed], "here for the next phase"))
        .note({initialization(run, *wait.barrier)})
        .hazard = lapping(run, wait);
    if (!is_spare) continue;
    has_bystander = true;
    candidate.at_most(Level::kWarning);
    candidate.note({{kernel::kNone, "this warp signals nothing; if it needs no data either, let it skip the wait"}});
  }
  for (const Root& root : run.roots(Obstacle::kMbarrier)) {
    const Mbarrier& barrier = barrier_of(run, root);
    if (!has_run_ahead(barrier)) continue;
    found
        .add(Impact::kExplainsHang, root.stall->event,
             cat(run.waits_for_ever(*root.stall),
                 ": the phase that it waits for and the next one have both completed already"))
        .note(arrivals(run, barrier.phases[barrier.completed() - 1]))
        .note({initialization(run, barrier)});
  }
}

}  // namespace

extern const RunCheck kMbarrierLappedWait{
    {"mbarrier-lapped-wait", "a barrier can run two phases ahead of a wait",
     "A wait passes only while its phase is the last one completed. If the next phase can complete first, a slow "
     "waiter misses its own and blocks. The role that signals must wait for a release from every waiter before it "
     "signals again. A spare warp that waits beside the working one, and signals nothing, can be lapped too; that is "
     "only a warning."},
    check};

}  // namespace warplint::checks
