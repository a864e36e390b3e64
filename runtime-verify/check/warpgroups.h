#pragma once

#include <map>
#include <vector>

#include "runtime-verify/check/meetings.h"
#include "runtime-verify/check/shared_memory.h"

namespace warplint::verify {

/// What the four warps of a warpgroup do together: wgmma and setmaxnreg. A fault is thrown.
class Warpgroups {
 public:
  Warpgroups(Order& order, SharedMemory& memory);

  /// Whether `next` waits for a wgmma that another warp has yet to commit.
  bool is_blocked(uint32_t warp, const Event& next) const;
  /// Ignores an event of another kind.
  void perform(const Step& step, const Event& event);
  /// For the end of a trace: no warp has exited without doing its part.
  void require_whole(const Meetings& meetings) const;

 private:
  struct Warp {
    uint32_t commits = 0;
    uint32_t register_changes = 0;
    Step last_commit;
    Step last_register_change;
  };

  /// A wgmma is one operation of four warps: its end follows all four issues.
  struct Group {
    uint32_t slot = 0;
    std::map<uint32_t, Knowledge> issues;  ///< By commit.
  };

  uint32_t first_of(uint32_t warp) const { return warp - (warp % order_.shape().warps() % kWarpsPerWarpgroup); }
  uint32_t end_of(uint32_t warp) const;
  uint32_t awaited_commit(uint32_t warp, const Site& wait) const;

  Order& order_;
  SharedMemory& memory_;
  std::vector<Warp> warps_;
  std::map<uint32_t, Group> groups_;  ///< By their first warp.
};

}  // namespace warplint::verify
