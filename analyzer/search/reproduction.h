#pragma once

#include "analyzer/search/triage.h"

namespace warplint::search {

/// A scenario's block, cluster and arguments, with no grid and no delay.
Reproduction launch_to_reproduce(const Subject& subject, simulate::InputCatalog& inputs, const Scenario& scenario);

/// The launch and the delay that should show a case on a GPU.
Reproduction reproduction_of(Judge& judge, const Case& found);

}  // namespace warplint::search
