// Finds out, by more runs, what a race in global memory lacks, and whether it matters.
#pragma once

#include <functional>

#include "analyzer/search/grid/grid_view.h"

namespace warplint::search {

using GridRunner = std::function<std::unique_ptr<simulate::GridRecord>(const simulate::GridPlan&)>;

/// Marks the loads, at the instructions of `races`, whose lanes never use their values: a compiler may as well sink
/// those into the branch that does. Returns whether there are any. `subjects` has the kernel of each launch.
bool mark_unused_loads(const std::vector<const Subject*>& subjects, simulate::GridPlan plan,
                       simulate::GridRecord& record, const std::vector<machine::GlobalRace>& races,
                       const GridRunner& run);

std::vector<DiagnosedRace> diagnose(const simulate::GridPlan& plan, const simulate::GridRecord& record,
                                    const std::vector<machine::GlobalRace>& races, const GridRunner& run);

}  // namespace warplint::search
