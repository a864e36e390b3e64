// What the host computes from a divisor, in each scheme that parameter_roles.cpp finds.
#include <algorithm>
#include <bit>

#include "analyzer/kernel/parameter_roles.h"

namespace warplint::kernel {

uint64_t Divider::value_of(Part part, uint64_t divisor_value) const {
  if (part == Part::kCopy) return divisor_value;
  __extension__ using Wide = unsigned __int128;
  const Wide d = divisor_value;
  const unsigned log_down = std::bit_width(divisor_value) - 1;
  const unsigned log_up = std::bit_width(divisor_value - 1);
  const auto pick = [&](Wide multiplier, unsigned shift, uint64_t third) {
    return part == Part::kMultiplier ? static_cast<uint64_t>(multiplier) : part == Part::kShift ? shift : third;
  };
  const Wide fraction = ((((Wide{1} << log_up) - d) << bits) / d) + 1;
  const Wide scaled = Wide{1} << (bits + log_down);
  switch (scheme) {
    case Scheme::kRoundedUp:
      return d == 1 ? 0 : pick(((Wide{1} << (bits - 1 + log_up)) + d - 1) / d, log_up - 1, 0);
    case Scheme::kIncremented: {
      const Wide multiplier = log_down == log_up ? 0 : (scaled + (Wide{1} << log_down)) / d;
      return pick(multiplier, log_down, multiplier == scaled / d ? 1 : 0);
    }
    case Scheme::kAddedBack:
      return pick(fraction, log_up, 0);
    case Scheme::kHalfAddedBack:
      return pick(fraction, std::max(log_up, 1U) - 1, std::min(log_up, 1U));
    default:
      return log_down;
  }
}

}  // namespace warplint::kernel
