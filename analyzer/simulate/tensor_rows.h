// The bytes of global memory that a copy through a tensor map covers.
#pragma once

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

/// The rows of a box, as far as they are inside the tensor.
struct TensorRows {
  std::vector<uint64_t> starts;
  uint32_t bytes = 0;
  Origin origin;
};

/// Nothing unless the host has encoded the map, and the kernel edits none.
std::optional<TensorRows> tensor_rows(RunState& run, const Warp& warp, const kernel::Instruction& copy, unsigned lane);

}  // namespace warplint::simulate
