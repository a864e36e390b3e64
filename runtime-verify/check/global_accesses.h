// What is kept of a launch to look for races in global memory, once its clusters have been checked one by one.
#pragma once

#include <memory>
#include <vector>

#include "runtime-verify/check/trace.h"

namespace warplint::verify {

/// Neighbouring lanes of one event, whose addresses follow one another or are all the same.
struct GlobalAccess {
  uint64_t address = 0;
  uint64_t order = 0;
  const Site* site = nullptr;
  uint32_t cluster = 0;      ///< An index into the clusters of the launch.
  uint32_t index = 0;        ///< In its warp's log.
  uint32_t first_value = 0;  ///< Of a store, in the values of its cluster.
  uint16_t warp = 0;
  uint8_t first_lane = 0;
  uint8_t lane_count : 6 = 1;
  uint8_t is_broadcast : 1 = 0;
  uint8_t is_return : 1 = 0;  ///< Then it only stands for what an atomic has read.

  uint64_t end() const { return address + (uint64_t{site->amount} * (is_broadcast ? 1 : lane_count)); }
  LaneMask lanes() const { return kAllLanes >> (kWarpSize - lane_count) << first_lane; }
  /// Which of its addresses holds a byte.
  uint32_t element_at(uint64_t byte) const { return (byte - address) / site->amount; }
  LaneMask lanes_at(uint64_t byte) const { return is_broadcast ? lanes() : lane_bit(first_lane + element_at(byte)); }
};

struct GlobalTrace {
  uint32_t cluster = 0;
  std::shared_ptr<const Trace> twin;  ///< A trace with the same digest, and so the same order among its events.
  std::vector<GlobalAccess> accesses;
  std::vector<uint32_t> values;

  size_t bytes() const { return (accesses.size() * sizeof(GlobalAccess)) + (values.size() * sizeof(uint32_t)); }
};

/// Leaves `twin` to the caller.
GlobalTrace global_part_of(const Trace& trace);

}  // namespace warplint::verify
