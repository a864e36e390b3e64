#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

void check(const GridView& run, std::vector<GridCandidate>& found) {
  for (const DiagnosedRace& race : run.races()) {
    if (breaks_only_the_letter(run, race))
      found.emplace_back(report_global_race(run, race)).highest_level = Level::kNote;
  }
}

}  // namespace

extern const GridCheck kPedanticGlobalOrder{
    {"pedantic-global-order", "accesses to global memory are in order on the hardware, but not by the memory model",
     "The PTX memory model wants an acquire behind every flag, a release ahead of it, a strong store to set it, and "
     "__syncwarp() between lanes. Libraries leave these out where the hardware keeps the order anyway: the data is "
     "read past L1, by a volatile or .cg load or a copy, or in the writer's own block; the flag only says that a "
     "buffer has been read; or a lane writes what its warp has just read together.",
     false},
    check};

}  // namespace warplint::checks
