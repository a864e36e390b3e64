#pragma once

#include "analyzer/simulate/inputs.h"

namespace warplint::search {

/// What the host computes the grid from.
simulate::Origin grid_inputs(simulate::InputCatalog& inputs, const Scenario& scenario);

/// Raises the launcher's arguments just far enough to give the grid at least `fewest` clusters, and more than one along
/// each of them, as far as they can.
Scenario with_several_blocks(simulate::InputCatalog& inputs, Scenario scenario, uint64_t fewest);

}  // namespace warplint::search
