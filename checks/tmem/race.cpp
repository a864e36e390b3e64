#include "checks/check.h"
#include "checks/finished_loads.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  for (const Conflict& conflict : run.conflicts()) {
    if (!conflict.is_in_tmem()) continue;
    Candidate& candidate = report_conflict(run, conflict, found);
    if (is_stored_ahead_of(run, *conflict.first, conflict.second->event)) candidate.at_most(Level::kWarning);
  }
}

}  // namespace

extern const RunCheck kTmemRace{
    {"tmem-race", "tensor memory is accessed while other work on the same columns may be in flight",
     "An accumulator may be read only after tcgen05.commit and a wait on that mbarrier. Columns may be handed to "
     "another warp only after tcgen05.wait::ld or tcgen05.wait::st. A load whose value has been stored by then has "
     "most likely finished, and gives only a warning."},
    check};

}  // namespace warplint::checks
