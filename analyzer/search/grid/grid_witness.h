#pragma once

#include "analyzer/search/grid/grid_judge.h"

namespace warplint::search {

/// All that triage and the report need of a candidate, once its run is gone.
GridSighting sighting_of(const GridView& run, GridCandidate candidate);

}  // namespace warplint::search
