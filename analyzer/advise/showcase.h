// Chooses the run that shows a kernel's steady state. The search stops as soon as each ring has wrapped twice, where
// prologues and epilogues still take most of the time.
#pragma once

#include "analyzer/search/exploration.h"

namespace warplint::advise {

/// The deepest scenario, with more rounds of the main loop and fewer tiles, where inputs give that.
Scenario with_long_main_loop(const search::Exploration& exploration);

/// The search leaves sizes at 1 that the protocol does not depend on. This raises those among `sizes`.
Scenario with_ordinary_sizes(const search::Exploration& exploration, Scenario scenario, const simulate::Origin& sizes);

}  // namespace warplint::advise
