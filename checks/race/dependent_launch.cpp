#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

void check(const GridView& run, std::vector<GridCandidate>& found) {
  for (const DiagnosedRace& race : run.races()) {
    if (is_with_launch_before(run, race)) found.push_back(report_global_race(run, race));
  }
}

}  // namespace

extern const GridCheck kRaceDependentLaunch{
    {"race-dependent-launch", "a kernel that starts early touches what the kernel before it still uses",
     "With programmatic stream serialization, the kernel before may run until griddepcontrol.wait, or "
     "cudaGridDependencySynchronize(), returns. Each thread must wait, or meet a thread that has, before it reads "
     "what that kernel writes or writes what it uses. Other data, such as weights, may be read early. The compiler may "
     "move a load through __ldg or a const __restrict__ pointer ahead of the wait, so such data needs a plain load."},
    check};

}  // namespace warplint::checks
