// Which values the runs of a grid try.
#pragma once

#include "analyzer/search/grid/grid_judge.h"

namespace warplint::search {

/// The numbers and tables among `origin` that the search is free to choose.
std::vector<InputId> searched_inputs(const simulate::InputCatalog& inputs, const simulate::Origin& origin);

/// A value so large, and so unlike that of any other input, that addresses which meet with it are meant to.
uint64_t spread_value(const simulate::InputCatalog& inputs, InputId id);

/// Runs scenarios in which ever more threads come to ever more accesses, starting from those that suit one cluster.
void explore_grid(GridJudge& judge, const Exploration& exploration);

}  // namespace warplint::search
