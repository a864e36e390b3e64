#pragma once

#include "analyzer/search/analyze.h"

namespace warplint::search {

/// Runs several clusters together, once the search of one has settled their shape. Adds what the checks over grids
/// find, and what those runs assume. Returns whether they had the launch before each one that may start early.
bool check_grid(const Exploration& exploration, const Checks& checks, const Options& options, Analysis& analysis);

}  // namespace warplint::search
