#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

void check(const GridView& run, std::vector<GridCandidate>& found) {
  for (const DiagnosedRace& race : run.races()) {
    if (!breaks_only_the_letter(run, race) && !is_past_a_flag(run, race) && !is_with_launch_before(run, race))
      found.push_back(report_global_race(run, race));
  }
}

}  // namespace

extern const GridCheck kRaceGlobalMemory{
    {"race-global-memory", "two threads access the same global memory with nothing between them",
     "Two accesses to the same bytes of global memory, one of them a write, need a barrier between them within a "
     "block, and a flag or a grid barrier across blocks. Otherwise both must be atomic, at a scope that holds both "
     "threads. What a kernel writes must not be read through __ldg or a const __restrict__ pointer. Stores of one "
     "value are harmless."},
    check};

}  // namespace warplint::checks
