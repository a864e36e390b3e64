#pragma once

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

constexpr uint64_t kMostBytesOfRun = uint64_t{2} << 30;

/// About how much memory a run holds. It counts what the run did, not what the allocator gave, so results repeat.
uint64_t bytes_held(const RunState& run);

}  // namespace warplint::simulate
