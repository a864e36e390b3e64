#pragma once

#include <map>
#include <vector>

#include "analyzer/machine/history.h"

namespace warplint::machine {

/// A wgmma is one operation of four warps. It completes after all four have issued it, in issue order.
class WgmmaQueues {
 public:
  explicit WgmmaQueues(History& history) : history_(history), warps_(size_t{history.ctas} * history.warps_per_cta) {}

  /// Returns what a clock knows once this operation has completed.
  Progress issue(EventId event);
  void commit(WarpId warp) { warps_[warp].groups.push_back(warps_[warp].issues.size()); }

  /// How many operations must have completed for `wait_group newest` to pass.
  uint32_t needed_by_wait(WarpId warp, uint32_t newest) const;
  /// The warps of the warpgroup that have issued fewer than `count`, whether or not the block has them.
  std::vector<WarpId> laggards(WarpId warp, uint32_t count) const;
  /// What the completion of the first `count` operations orders: the issuers' earlier waits, not their accesses.
  /// There must be no laggards.
  const Clock& completion(WarpId warp, uint32_t count);

 private:
  struct Issuer {
    std::vector<EventId> issues;
    std::vector<uint32_t> groups;  ///< The number issued at each commit.
  };
  struct Queue {
    CounterId counter = 0;
    uint32_t completed = 0;  ///< What was last asked for; the warps of a warpgroup ask in turn.
    Clock completion;
  };

  History& history_;
  std::vector<Issuer> warps_;
  std::map<WarpId, Queue> queues_;
};

}  // namespace warplint::machine
