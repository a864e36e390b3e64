#include "checks/check.h"
#include "checks/finished_loads.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  for (const Conflict& conflict : run.conflicts()) {
    if (conflict.is_in_tmem() && !lacks_only_load_wait(run, conflict)) report_conflict(run, conflict, found);
  }
}

}  // namespace

extern const RunCheck kTmemRace{
    {"tmem-race", "tensor memory is accessed while other work on the same columns may be in flight",
     "An accumulator may be read only after tcgen05.commit and a wait on that mbarrier. Columns may be handed to "
     "another warp only after tcgen05.wait::ld or tcgen05.wait::st. A load whose value has been stored by then has "
     "finished, and is left to pedantic-tmem-load-wait."},
    check};

}  // namespace warplint::checks
