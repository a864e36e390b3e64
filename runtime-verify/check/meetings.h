#pragma once

#include <array>
#include <vector>

#include "runtime-verify/check/wording.h"

namespace warplint::verify {

/// The lanes of a warp record an operation in whichever groups they come to it. This puts those groups together again,
/// and throws a Fault where they cannot meet.
class Meetings {
 public:
  explicit Meetings(const Trace& trace);

  /// Comes first for every event: its lanes must not be ones that wait for others.
  void require_free(const Step& step, const Event& event) const;

  /// `index` is the event's place in the warp's log. True once the last lanes of the mask have come.
  bool collective(const Step& step, const Event& event, size_t index);
  void barrier(const Step& step, const Event& event, size_t index);
  /// The barrier at which the warp arrives ahead of `next`, now that its lanes have gathered, or null.
  const Event* take_barrier(uint32_t warp, const Event* next);

  void exit(uint32_t warp, LaneMask lanes) { warps_[warp].live &= ~lanes; }
  LaneMask live(uint32_t warp) const { return warps_[warp].live; }

 private:
  /// Lanes that wait for the rest of their mask.
  struct Gathering {
    Step step;
    uint32_t operand = 0;
    LaneMask lanes = 0;
    LaneMask needed = 0;
    const Event* event = nullptr;
  };

  struct Warp {
    LaneMask live = 0;
    std::array<size_t, kWarpSize> meets_until{};  ///< From this event on, a lane only makes its way to the exit.
    std::vector<Gathering> gatherings;
  };

  static bool is_at_barrier(const Gathering& gathering);
  uint32_t operand(const Step& step, const Event& event) const { return trace_.warps[step.warp].operand(event, 0); }
  LaneMask lanes_to_come(uint32_t warp, size_t index) const;

  const Trace& trace_;
  Wording words_;
  std::vector<Warp> warps_;
};

/// For what a hook found by itself.
Finding explain_lane_fault(const LaneFault& fault, const Site& site);

}  // namespace warplint::verify
