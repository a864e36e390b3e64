// How the lanes of one warp come together at an operation, and what the collectives compute.
#pragma once

#include <vector>

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

/// Groups of one warp that execute an operation as one, each at a different instruction.
using Party = std::vector<Group*>;

/// Fills in the party of `group`, itself first, and returns whether all the lanes that its operation needs have come.
/// If not, the group is left gathering, or the run has faulted.
bool gather(RunState& run, Warp& warp, Group& group, Party& party);

/// Executes __syncwarp, a shuffle, a vote, match, redux or elect.
void execute_collective(RunState& run, Warp& warp, const Party& party);

/// Orders the earlier memory accesses of the party's lanes among them.
void order_lanes(Warp& warp, const Party& party, machine::EventId event);

}  // namespace warplint::simulate
