// The ranks of a kernel that each process launches for itself.
#pragma once

#include "analyzer/model/peers.h"
#include "analyzer/search/subject.h"
#include "analyzer/simulate/grid.h"

namespace warplint::search {

/// A copy of `launch` for each rank, on a device of its own. Throws InputError if the names do not fit the kernel.
std::vector<simulate::GridLaunch> launches_of_ranks(const simulate::GridLaunch& launch, const Peers& peers,
                                                    const Subject& subject);

}  // namespace warplint::search
