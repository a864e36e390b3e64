#include "checks/check.h"
#include "checks/finished_loads.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  for (const Conflict& conflict : run.conflicts()) {
    if (!lacks_only_load_wait(run, conflict)) continue;
    Candidate& candidate = report_conflict(run, conflict, found);
    candidate.impact = Impact::kLocal;
    candidate.at_most(Level::kNote);
  }
}

}  // namespace

extern const RunCheck kPedanticTmemLoadWait{
    {"pedantic-tmem-load-wait", "tensor memory is handed back with no tcgen05.wait::ld, after its values were used",
     "By the letter, only tcgen05.wait::ld ends a tcgen05.ld. Libraries leave it out where the warp has stored the "
     "loaded values before it lets the next writer go, since the load has finished by then. tmem-race reports the "
     "other cases.",
     false},
    check};

}  // namespace warplint::checks
