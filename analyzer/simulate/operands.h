// What the addresses in an instruction mean in a cluster.
#pragma once

#include <array>

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

/// The cluster-wide address that `address` stands for in `instruction`.
inline uint32_t shared_address(const Warp& warp, const kernel::Instruction& instruction, uint64_t address) {
  return instruction.has(kernel::Flag::kClusterWide) ? static_cast<uint32_t>(address) : in_rank(address, warp.cta);
}

/// One CTA that an operation reaches: where its data lands, and the mbarrier that is told.
struct Delivery {
  uint32_t destination = 0;
  uint32_t barrier = 0;
};

/// One delivery, or one for each CTA of a multicast.
class Deliveries {
 public:
  Deliveries(const RunState& run, const Warp& warp, const kernel::Instruction& instruction, unsigned lane);

  const Delivery* begin() const { return list_.data(); }
  const Delivery* end() const { return list_.data() + count_; }

 private:
  std::array<Delivery, kMostBlocksPerCluster> list_;
  size_t count_ = 0;
};

/// Enough of `lanes` to name all the mbarriers that they name.
inline LaneMask lanes_with_own_barriers(const Warp& warp, const kernel::Instruction& instruction, LaneMask lanes) {
  const bool is_same_in_all = !instruction.has(kernel::Role::kMask) &&
                              warp.registers[instruction.input(kernel::Role::kBarrier)].is_common(lanes);
  return is_same_in_all ? lane_bit(first_lane(lanes)) : lanes;
}

/// What is known of one copy through a tensor map.
struct TensorCopy {
  std::optional<uint32_t> bytes;
  std::optional<TensorBox> box;
};

TensorCopy tensor_copy(RunState& run, const Warp& warp, const kernel::Instruction& copy, unsigned lane);

/// Notes that `event` touches the CTA of that rank. Returns false, after a fault, if there is none.
bool reach_rank(RunState& run, machine::EventId event, uint32_t rank);

}  // namespace warplint::simulate
