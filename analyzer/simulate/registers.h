#pragma once

#include <array>
#include <deque>
#include <vector>

#include "analyzer/kernel/kernel.h"
#include "analyzer/machine/history.h"
#include "analyzer/simulate/origin.h"

namespace warplint::simulate {

using LaneValues = std::array<uint64_t, kWarpSize>;

/// One register of a warp. A value that lanes share is stored once.
struct WarpRegister {
  uint64_t common = 0;
  LaneValues* each = nullptr;
  Origin origin;
  LaneMask common_lanes = kAllLanes;
  LaneMask undefined_lanes = 0;  ///< They hold what a shuffle read from a lane that did not take part.
  machine::EventId undefined_since = machine::kNoEvent;

  uint64_t operator[](unsigned lane) const { return has_lane(common_lanes, lane) ? common : (*each)[lane]; }
  bool is_common(LaneMask lanes) const { return (lanes & ~common_lanes) == 0; }

  /// The lanes among `lanes` that hold the same value as the first of them.
  LaneMask agreeing(LaneMask lanes) const {
    if (is_common(lanes)) return lanes;
    LaneMask same = 0;
    for (const unsigned lane : Lanes(lanes)) same |= (*this)[lane] == (*this)[first_lane(lanes)] ? lane_bit(lane) : 0;
    return same;
  }

  /// The lanes among `lanes` in which this predicate holds.
  LaneMask true_lanes(LaneMask lanes) const {
    LaneMask holding = (common & 1) != 0 ? lanes & common_lanes : 0;
    for (const unsigned lane : Lanes(lanes & ~common_lanes)) holding |= ((*each)[lane] & 1) << lane;
    return holding;
  }
};

class RegisterFile {
 public:
  RegisterFile(const std::vector<kernel::RegisterInfo>& registers, uint32_t rank, LaneMask lanes)
      : registers_(registers.size()), live_(lanes) {
    for (size_t i = 0; i < registers.size() && registers[i].is_constant; ++i) {
      registers_[i].common = registers[i].value | (registers[i].is_shared_address ? rank << kRankShift : 0);
    }
  }

  const WarpRegister& operator[](kernel::Register reg) const { return registers_[reg]; }

  /// The lanes that have not exited.
  LaneMask live() const { return live_; }
  void retire(LaneMask lanes) { live_ &= ~lanes; }

  void write(kernel::Register reg, LaneMask lanes, const Value& value) {
    if (reg == kernel::kNone) return;
    WarpRegister& target = begin_write(reg, lanes, value.origin);
    if (target.common == value.bits) {
      target.common_lanes |= lanes;
      return;
    }
    for (const unsigned lane : Lanes(target.common_lanes & live_ & ~lanes)) storage(target)[lane] = target.common;
    target.common = value.bits;
    target.common_lanes = lanes | ~live_;
  }

  void write(kernel::Register reg, LaneMask lanes, const LaneValues& values, const Origin& origin) {
    if (reg == kernel::kNone || lanes == 0) return;
    const uint64_t first = values[first_lane(lanes)];
    uint64_t differences = 0;
    if (lanes == kAllLanes) {
      for (const uint64_t value : values) differences |= value ^ first;
    } else {
      for (const unsigned lane : Lanes(lanes)) differences |= values[lane] ^ first;
    }
    if (differences == 0) return write(reg, lanes, {first, origin});
    WarpRegister& target = begin_write(reg, lanes, origin);
    LaneValues& each = storage(target);
    if (lanes == kAllLanes) {
      each = values;
    } else {
      for (const unsigned lane : Lanes(lanes)) each[lane] = values[lane];
    }
    target.common_lanes &= ~lanes;
  }

  void mark_undefined(kernel::Register reg, LaneMask lanes, machine::EventId since) {
    if (reg == kernel::kNone || lanes == 0) return;
    registers_[reg].undefined_lanes |= lanes;
    registers_[reg].undefined_since = since;
  }

 private:
  WarpRegister& begin_write(kernel::Register reg, LaneMask lanes, const Origin& origin) {
    WarpRegister& target = registers_[reg];
    target.origin = (live_ & ~lanes) == 0 ? origin : target.origin | origin;
    target.undefined_lanes &= ~lanes;
    return target;
  }

  LaneValues& storage(WarpRegister& target) {
    if (target.each == nullptr) target.each = &storage_.emplace_back();
    return *target.each;
  }

  std::vector<WarpRegister> registers_;
  std::deque<LaneValues> storage_;
  LaneMask live_;
};

}  // namespace warplint::simulate
