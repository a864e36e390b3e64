#include "analyzer/simulate/special_registers.h"

#include "analyzer/simulate/global_unit.h"

namespace warplint::simulate {
namespace {

using kernel::Special;

constexpr uint64_t kLargestSharedSize = uint64_t{227} * 1024;
constexpr uint64_t kTicksPerRead = 100;

/// A grid that was not declared grows to hold the cluster that is simulated.
Value cluster_count(RunState& run, unsigned axis) {
  if (run.global != nullptr)
    return {run.global->launch().clusters[axis], Origin::of(run.inputs.launch(Input::Kind::kGridSize, axis))};
  Value count = run.memory.input(run.inputs.launch(Input::Kind::kGridSize, axis));
  count.bits = std::max(count.bits, cluster_index(run, axis).bits + 1);
  return count;
}

std::optional<Value> common_value(RunState& run, Warp& warp, Special special, unsigned axis) {
  const Dim3& cluster = run.scenario.cluster;
  const auto scaled = [&](Value value, uint64_t plus) {
    return Value{(value.bits * cluster[axis]) + plus, value.origin};
  };
  switch (special) {
    case Special::kBlockSize:
      return Value{run.scenario.block[axis]};
    case Special::kBlockIndex:
      return scaled(cluster_index(run, axis), coordinates(warp.cta, cluster)[axis]);
    case Special::kGridSize:
      return scaled(cluster_count(run, axis), 0);
    case Special::kClusterIndex:
      return cluster_index(run, axis);
    case Special::kClusterCount:
      return cluster_count(run, axis);
    case Special::kIndexInCluster:
      return Value{coordinates(warp.cta, cluster)[axis]};
    case Special::kClusterSize:
      return Value{cluster[axis]};
    case Special::kRank:
      return Value{warp.cta};
    case Special::kRankCount:
      return Value{volume(cluster)};
    case Special::kWarp:
      return Value{warp.id % run.history.warps_per_cta};
    case Special::kDynamicSharedSize:
      if (run.history.dynamic_shared_bytes) return Value{*run.history.dynamic_shared_bytes};
      [[fallthrough]];
    case Special::kTotalSharedSize:
      return Value{kLargestSharedSize, Origin::of(Origin::Mark::kOpaque)};
    case Special::kClock:
      return Value{warp.ticks += kTicksPerRead, Origin::of(Origin::Mark::kOpaque)};
    case Special::kGridWorkspace:
      if (run.global != nullptr) return Value{static_cast<uint32_t>(run.global->workspace() >> (axis == 0 ? 32 : 0))};
      [[fallthrough]];
    case Special::kEnvironment:
      return Value{run.make_up(1), Origin::of(Origin::Mark::kOpaque)};
    default:
      return std::nullopt;
  }
}

uint64_t lane_value(const RunState& run, const Warp& warp, Special special, unsigned axis, unsigned lane) {
  const LaneMask below = lane_bit(lane) - 1;
  switch (special) {
    case Special::kThreadIndex:
      return coordinates((warp.id % run.history.warps_per_cta * kWarpSize) + lane, run.scenario.block)[axis];
    case Special::kLanesEqual:
      return lane_bit(lane);
    case Special::kLanesBelow:
      return below;
    case Special::kLanesBelowOrEqual:
      return below | lane_bit(lane);
    case Special::kLanesAbove:
      return ~(below | lane_bit(lane));
    case Special::kLanesAboveOrEqual:
      return ~below;
    default:
      return lane;
  }
}

}  // namespace

Value cluster_index(RunState& run, unsigned axis) {
  if (run.global != nullptr) return {run.global->index()[axis], Origin::of(Origin::Mark::kBlockIndex)};
  Value index = run.memory.input(run.inputs.launch(Input::Kind::kClusterIndex, axis));
  index.origin |= Origin::of(Origin::Mark::kBlockIndex);
  return index;
}

void read_special_register(RunState& run, Warp& warp, const kernel::Instruction& instruction, LaneMask lanes) {
  const auto [special, axis] = std::get<kernel::SpecialRead>(instruction.detail);
  if (const std::optional<Value> value = common_value(run, warp, special, axis)) {
    return warp.registers.write(instruction.results.front(), lanes, *value);
  }
  LaneValues values{};
  for (const unsigned lane : Lanes(lanes)) values[lane] = lane_value(run, warp, special, axis, lane);
  warp.registers.write(instruction.results.front(), lanes, values, {});
}

}  // namespace warplint::simulate
