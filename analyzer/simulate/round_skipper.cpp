#include "analyzer/simulate/round_skipper.h"

#include "analyzer/simulate/bits.h"

namespace warplint::simulate {
namespace {

using kernel::Instruction;
using kernel::kNone;
using kernel::Op;

constexpr size_t kMostSamples = 1 << 20;
constexpr size_t kLongestPeriod = 512;
/// A skip stops this many periods short, so that the end of a loop is run as it is.
constexpr uint64_t kPeriodsKept = 1;
constexpr uint64_t kFewestPeriods = 4;
constexpr unsigned kMostDoublings = 40;

/// The part of an operand that says which barrier or shared address is meant.
uint64_t meaning_of(const Instruction& instruction, size_t index, uint64_t value) {
  if (instruction.sync == kernel::SyncOp::kMbarrierWait && index == static_cast<size_t>(kernel::Role::kCount))
    return value & 1;
  if (instruction.op == Op::kSync && index == static_cast<size_t>(kernel::Role::kValue)) return 0;
  const bool is_stored = instruction.accesses_memory() && index != 0;
  return is_stored || value >> 32 == 0 || space_of(value) == kernel::Space::kShared ? value : 0;
}

Operands extrapolated(const Operands& earlier, const Operands& later, uint64_t count) {
  Operands next;
  for (size_t i = 0; i < next.size(); ++i) next[i] = later[i] + ((later[i] - earlier[i]) * count);
  return next;
}

bool stays_linear(const Instruction& instruction, const Operands& earlier, const Operands& later, uint64_t count) {
  if (earlier == later) return true;
  const Operands last = extrapolated(earlier, later, count);
  const uint64_t result = evaluate(instruction, later);
  if (evaluate(instruction, last) != result + ((result - evaluate(instruction, earlier)) * count)) return false;
  if (instruction.op != Op::kCompare) return true;
  // Two sides that differ at both ends may still meet on the way.
  const auto order = [&](const Operands& sides) {
    const auto number = [&](uint64_t side) -> __int128 {
      return instruction.type.is_signed() ? __int128{sign_extended(side, instruction.type.bits)} : __int128{side};
    };
    return number(sides[0]) <=> number(sides[1]);
  };
  return order(last) == order(later);
}

}  // namespace

void RoundSkipper::note(const Glimpse& glimpse) {
  const Instruction& instruction = glimpse.instruction;
  uint64_t deed = scramble(scramble(glimpse.warp, glimpse.pc), glimpse.active);
  if (glimpse.active == 0) {
    // Only that it was passed counts.
  } else if (is_arithmetic(instruction.op)) {
    Sample& sample = samples_.emplace_back(&instruction);
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      const WarpRegister& input = glimpse.registers[instruction.inputs[i]];
      if (input.origin.has(Origin::Mark::kOpaque)) continue;
      sample.operands[0][i] = input[first_lane(glimpse.active)];
      sample.operands[1][i] = input[std::bit_width(glimpse.active) - 1];
    }
  } else if (instruction.op == Op::kAtomic && !instruction.results.empty()) {
    // What it counts is in memory, which no skip moves.
    deed = scramble(deed, run_.record.steps);
  } else if (instruction.op == Op::kSync || instruction.accesses_memory()) {
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      if (instruction.inputs[i] != kNone)
        deed = scramble(
            deed, meaning_of(instruction, i, glimpse.registers[instruction.inputs[i]][first_lane(glimpse.active)]));
    }
  }
  deeds_ += deed;
}

uint64_t RoundSkipper::state() const {
  uint64_t sum = 0;
  for (const Warp& warp : run_.warps) {
    for (const Group& group : warp.groups)
      sum = scramble(scramble(sum, group.pc), uint64_t{group.lanes} << 8 | static_cast<uint8_t>(group.state));
  }
  for (const machine::Mbarrier& barrier : run_.history.mbarriers) {
    if (barrier.ended == machine::kNoEvent)
      sum = scramble(sum, (2 * barrier.current().pending) + (barrier.completed() & 1));
  }
  return sum;
}

bool RoundSkipper::repeats(const std::vector<Moment>& moments, size_t period) {
  const Moment& last = moments.back();
  const Moment& middle = moments[moments.size() - 1 - period];
  const Moment& first = moments[moments.size() - 1 - (2 * period)];
  return last.state == middle.state && middle.state == first.state && last.samples != middle.samples &&
         last.deeds - middle.deeds == middle.deeds - first.deeds &&
         last.samples - middle.samples == middle.samples - first.samples;
}

bool RoundSkipper::goes_on(const Level& level, size_t period, uint64_t count) const {
  const size_t end = level.moments.back().samples;
  const size_t length = end - level.moments[level.moments.size() - 1 - period].samples;
  for (size_t index = end - length; index < end; ++index) {
    const Sample& earlier = samples_[index - length];
    const Sample& later = samples_[index];
    if (earlier.instruction != later.instruction) return false;
    for (size_t lane = 0; lane < later.operands.size(); ++lane) {
      if (!stays_linear(*later.instruction, earlier.operands[lane], later.operands[lane], count)) return false;
    }
  }
  return true;
}

std::vector<uint64_t> RoundSkipper::read_registers() const {
  std::vector<uint64_t> values;
  for (const Warp& warp : run_.warps) {
    for (kernel::Register reg = 0; reg < run_.program.registers.size(); ++reg) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) values.push_back(warp.registers[reg][lane]);
    }
  }
  return values;
}

void RoundSkipper::advance(const std::vector<uint64_t>& earlier, uint64_t count) {
  auto old = earlier.begin();
  for (Warp& warp : run_.warps) {
    for (kernel::Register reg = 0; reg < run_.program.registers.size(); ++reg, old += kWarpSize) {
      const WarpRegister now = warp.registers[reg];
      LaneValues values;
      bool has_changed = false;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        values[lane] = now[lane] + ((now[lane] - old[lane]) * count);
        has_changed |= now[lane] != old[lane] && has_lane(warp.registers.live(), lane);
      }
      if (!has_changed || now.origin.has(Origin::Mark::kOpaque)) continue;
      warp.registers.write(reg, warp.registers.live(), values, now.origin);
      warp.registers.mark_undefined(reg, now.undefined_lanes, now.undefined_since);
    }
  }
  run_.record.skipped_rounds = true;
}

void RoundSkipper::tick(size_t depth) {
  if (samples_.size() > kMostSamples) {
    samples_.clear();
    levels_ = {};
  }
  Level& level = levels_[depth];
  level.moments.push_back({state(), deeds_, samples_.size()});
  const size_t count = level.moments.size();
  if (level.period == 0 && count >= level.next_search) {
    level.next_search = count + (count / 16);
    for (size_t period = 1; period <= kLongestPeriod && 2 * period < count && level.period == 0; ++period) {
      if (!repeats(level.moments, period) || !goes_on(level, period, kFewestPeriods + 1)) continue;
      level.period = period;
      level.due = count + period;
      level.registers = read_registers();
    }
  }
  if (level.period == 0 || count != level.due) return;

  const size_t period = std::exchange(level.period, 0);
  if (!repeats(level.moments, period) || !goes_on(level, period, kFewestPeriods)) return;
  uint64_t periods = kFewestPeriods;
  unsigned doublings = 0;
  for (; doublings < kMostDoublings && goes_on(level, period, 2 * periods); ++doublings) periods *= 2;
  // Nothing counts toward an end, so there is none to skip to.
  if (doublings == kMostDoublings) return;
  for (uint64_t step = periods / 2; step > 0; step /= 2) periods += goes_on(level, period, periods + step) ? step : 0;
  advance(level.registers, periods - kPeriodsKept);
  for (size_t inner = 0; inner <= depth; ++inner) levels_[inner] = {};
  if (depth + 1 < levels_.size()) tick(depth + 1);
}

}  // namespace warplint::simulate
