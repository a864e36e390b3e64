// Kernels skip the steps whose mask is minus infinity throughout. No ladder of sizes has that value, and the solver
// follows no data through shared memory.
#pragma once

#include <vector>

#include "analyzer/search/judge.h"

namespace warplint::search {

/// `base` with a table full of minus infinity, wherever that turns a branch around synchronization.
std::vector<Scenario> with_masked_data(Judge& judge, const Trial& base, const simulate::Origin& open_inputs);

}  // namespace warplint::search
