#pragma once

#include <map>

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

/// Executes loads, stores and atomics.
class LoadStoreUnit {
 public:
  explicit LoadStoreUnit(RunState& run) : run_(run) {}

  /// Returns false if the group sleeps on a poll instead.
  bool execute(Warp& warp, Group& group, LaneMask lanes);

  /// Tells what a value polled from global memory was compared with, which is likely what the kernel waits for.
  void expect_from_outside(uint64_t value) { awaited_from_outside_ = value; }

 private:
  struct GlobalPoll {
    uint64_t address = 0;
    uint64_t seen = 0;
    uint32_t repeats = 0;
  };

  LaneValues addresses_of(const Warp& warp, const kernel::Instruction& access, LaneMask lanes) const;
  machine::EventId global_event(Warp& warp, const Group& group, LaneMask lanes);
  bool poll(Warp& warp, Group& group, uint64_t address);
  void answer_from_outside(const Warp& warp, const Group& group, uint64_t address, uint64_t seen);
  void answer(const kernel::Instruction& poll, uint64_t address, const Value& guess);
  void answer_walk(const Warp& warp, const Group& group, LaneMask lanes, const LaneValues& addresses);
  /// Returns its event, or kNoEvent after a fault.
  machine::EventId order_shared_access(Warp& warp, Group& group, LaneMask lanes, const LaneValues& addresses);
  void load(Warp& warp, kernel::Pc pc, LaneMask lanes, const LaneValues& addresses);
  void store(const Warp& warp, const kernel::Instruction& access, LaneMask lanes, const LaneValues& addresses);
  void atomic(Warp& warp, const Step& step, LaneMask lanes, const LaneValues& addresses);
  Origin origin_of_read(const Warp& warp, const Step& step, uint64_t address) const;

  RunState& run_;
  std::map<uint32_t, machine::Clock> flags_;  ///< What strong writes to each shared address have released.
  std::map<std::pair<machine::WarpId, kernel::Pc>, GlobalPoll> global_polls_;
  std::map<std::pair<machine::WarpId, kernel::Pc>, std::pair<uint64_t, uint32_t>>
      global_walks_;  ///< The latest address, and how many there were.
  uint64_t awaited_from_outside_ = 0;
};

}  // namespace warplint::simulate
