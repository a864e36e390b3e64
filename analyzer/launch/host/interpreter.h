// Interprets host code. Nothing of it is ever executed.
#pragma once

#include "analyzer/launch/host/outside.h"
#include "analyzer/launch/path.h"

namespace warplint::launch {

/// What the device side fixes for a kernel; 0 where it does not.
struct KernelLimits {
  uint32_t most_threads = 0;
  uint32_t fewest_blocks = 0;
  uint32_t cluster_size = 0;
  uint32_t static_shared_bytes = 0;
};

/// What all runs of a unit's host code share.
struct World {
  std::shared_ptr<const HostCode> code;
  unsigned target = 0;               ///< 90 for sm_90a.
  std::vector<KernelLimits> limits;  ///< By kernel.
  Outside outside;
  symbolic::Terms terms;
};

/// One run from an entry, with `values` for the symbols. It takes a bounded number of steps.
Path interpret(World& world, uint32_t entry, const symbolic::Assignment& values);

}  // namespace warplint::launch
