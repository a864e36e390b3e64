#pragma once

#include "analyzer/search/grid/grid_check.h"
#include "checks/check.h"

namespace warplint::checks {

using search::DiagnosedRace;
using search::GridCandidate;
using search::GridCheck;
using search::GridView;

/// Whether a race does no harm on the hardware.
bool breaks_only_the_letter(const GridView& run, const DiagnosedRace& race);
/// Whether the first access is in a launch that the second may overlap until its griddepcontrol.wait.
bool is_with_launch_before(const GridView& run, const DiagnosedRace& race);
/// Whether a flag passes between the two accesses, and fails to order them.
bool is_past_a_flag(const GridView& run, const DiagnosedRace& race);

/// A candidate that shows both accesses and the flag between them, and says what is missing.
GridCandidate report_global_race(const GridView& run, const DiagnosedRace& race);

}  // namespace warplint::checks
