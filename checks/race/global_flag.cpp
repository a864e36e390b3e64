#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

void check(const GridView& run, std::vector<GridCandidate>& found) {
  for (const DiagnosedRace& race : run.races()) {
    if (!breaks_only_the_letter(run, race) && is_past_a_flag(run, race)) found.push_back(report_global_race(run, race));
  }
}

}  // namespace

extern const GridCheck kRaceGlobalFlag{
    {"race-global-flag", "a flag in global memory does not order the data that it announces",
     "A release, or __threadfence() and a write, publishes only what is ordered before it: the thread's own accesses, "
     "and those of threads that it has met at a barrier since. The reader needs an acquire, or __threadfence() after "
     "its read, and then a barrier for the rest of its block. The scopes of all of these must hold both threads. A "
     "bulk store must have been awaited in full, without .read."},
    check};

}  // namespace warplint::checks
