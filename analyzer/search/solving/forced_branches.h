// The last resort for a site that the solver can neither reach nor rule out.
#pragma once

#include <map>

#include "analyzer/search/judge.h"

namespace warplint::search {

/// Repeats sound runs with the branches ahead of `sites` forced the other way. No input need give such a run, so it
/// yields no finding: a site counts only if its run ends and no check objects. Gives those, each with its branch.
std::map<kernel::SiteId, kernel::Pc> reach_by_force(Judge& judge, const std::vector<kernel::SiteId>& sites);

}  // namespace warplint::search
