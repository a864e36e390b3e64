#pragma once

#include <map>
#include <set>

#include "analyzer/machine/global_order.h"
#include "analyzer/simulate/origin.h"

namespace warplint::simulate {

/// The values that strong writes have replaced in global memory. Coherence lets a thread read one until it is ordered
/// after the write, or after a read that has seen the write.
class OldValues {
 public:
  struct Version {
    Value value;
    machine::GlobalOrder::Message message;
    /// The write that replaced it, and the reads of what that wrote.
    std::vector<machine::GridEvent> outdated_by;
    uint32_t size = 0;
  };

  explicit OldValues(const machine::GridHistory& history) : history_(history) {}

  void add(uint64_t address, Version version);
  /// For a write that no reader may miss, since it would race with one that could.
  void forget(uint64_t address, uint32_t size);
  void note_read(uint64_t address, const machine::GridEvent& at);
  /// The oldest that a read may get, or null. A warp that reads again gets the newest, so that its loops end.
  const Version* take_oldest(uint64_t address, uint32_t size, const machine::GridEvent& at);

 private:
  const machine::GridHistory& history_;
  std::map<uint64_t, std::vector<Version>> versions_;  ///< By address, the oldest first.
  std::set<std::tuple<uint64_t, uint32_t, machine::WarpId, uint32_t>> readers_;
};

}  // namespace warplint::simulate
