#pragma once

#include <array>
#include <map>
#include <vector>

#include "runtime-verify/check/order.h"

namespace warplint::verify {

/// Where the lanes of a warp meet, and the warps of a block or cluster. A fault is thrown.
class Meetings {
 public:
  Meetings(Order& order, const Trace& trace);

  bool is_blocked(uint32_t warp, const Event& next) const;

  /// Comes first for every event: its lanes must not be ones that wait for others.
  void require_free(const Step& step, const Event& event) const;

  /// `index` is the event's place in the warp's log.
  void collective(const Step& step, const Event& event, size_t index);
  void barrier(const Step& step, const Event& event, size_t index);
  void cluster_wait(uint32_t warp) { order_.of(warp).learn(cluster_released_); }
  void exit(uint32_t warp, LaneMask lanes);

  bool has_exited(uint32_t warp) const { return warps_[warp].live == 0; }

 private:
  /// Lanes that wait for the rest of their mask.
  struct Gathering {
    Step step;
    uint32_t operand = 0;
    LaneMask lanes = 0;
    LaneMask needed = 0;
  };

  struct Warp {
    LaneMask live = 0;
    std::array<size_t, kWarpSize> meets_until{};  ///< From this event on, a lane only makes its way to the exit.
    std::vector<Gathering> gatherings;
    bool waits_at_barrier = false;
    uint32_t cluster_arrivals = 0;
  };

  struct Barrier {
    uint32_t threads = 0;  ///< 0 for the whole block.
    std::vector<Step> arrivals;
    std::vector<Step> last_round;
    Knowledge released;
  };

  LaneMask lanes_to_come(uint32_t warp, size_t index) const;
  void arrive(const Step& step, uint32_t id, uint32_t threads);
  void settle(uint32_t rank, Barrier& barrier);
  void settle_cluster();

  Order& order_;
  std::vector<Warp> warps_;
  std::map<std::pair<uint32_t, uint32_t>, Barrier> barriers_;  ///< By rank and id.
  uint32_t cluster_rounds_ = 0;
  Knowledge cluster_arrived_;
  Knowledge cluster_released_;
};

/// For what a hook found by itself, in any block.
Finding explain_lane_fault(const LaneFault& fault, const Site& site);

}  // namespace warplint::verify
