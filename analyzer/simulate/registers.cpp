#include "analyzer/simulate/registers.h"

namespace warplint::simulate {

RegisterFile::RegisterFile(const std::vector<kernel::RegisterInfo>& registers, uint32_t rank, LaneMask lanes,
                           InputTape& tape)
    : registers_(registers.size()), live_(lanes), tape_(tape) {
  for (size_t i = 0; i < registers.size() && registers[i].is_constant; ++i) {
    registers_[i].common = registers[i].value | (registers[i].is_shared_address ? rank << kRankShift : 0);
  }
}

void RegisterFile::write(kernel::Register reg, LaneMask lanes, const LaneValues& values, const Origin& origin) {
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

void RegisterFile::write_some(kernel::Register reg, LaneMask lanes, uint64_t bits, Origin origin, TermId term) {
  WarpRegister& target = begin_write(reg, lanes, origin);
  const LaneMask others = target.common_lanes & live_ & ~lanes;
  // A register has room for one term, so where lanes would need two, the values have to stand for them.
  if (others != 0 && target.term != term) {
    tape_.fix(target.term);
    if (target.common == bits) tape_.fix(term);
  }
  target.term = term;
  if (target.common == bits) {
    target.common_lanes |= lanes;
    return;
  }
  for (const unsigned lane : Lanes(others)) storage(target)[lane] = target.common;
  target.common = bits;
  target.common_lanes = lanes | ~live_;
}

WarpRegister& RegisterFile::begin_write(kernel::Register reg, LaneMask lanes, const Origin& origin) {
  WarpRegister& target = registers_[reg];
  target.origin = (live_ & ~lanes) == 0 ? origin : target.origin | origin;
  target.undefined_lanes &= ~lanes;
  return target;
}

LaneValues& RegisterFile::storage(WarpRegister& target) {
  if (target.each == nullptr) target.each = &storage_.emplace_back();
  return *target.each;
}

}  // namespace warplint::simulate
