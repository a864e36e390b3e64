#include "analyzer/simulate/operands.h"

#include <algorithm>

#include "analyzer/isa/tensor_map.h"
#include "analyzer/simulate/bits.h"

namespace warplint::simulate {

using kernel::Flag;
using kernel::Role;

Deliveries::Deliveries(const RunState& run, const Warp& warp, const kernel::Instruction& instruction, unsigned lane) {
  const bool is_pair_copy = instruction.sync == kernel::SyncOp::kBulkLoad && instruction.has(Flag::kPair);
  const uint64_t named = warp.operand(instruction, Role::kBarrier, lane);
  const uint32_t barrier = is_pair_copy ? static_cast<uint32_t>(named) : shared_address(warp, instruction, named);
  const uint32_t destination =
      instruction.has(Role::kDestination)
          ? shared_address(warp, instruction, warp.operand(instruction, Role::kDestination, lane))
          : barrier;
  const bool to_all = instruction.sync == kernel::SyncOp::kTryCancel && instruction.mode == kernel::Mode::kAll;
  if (!to_all && !instruction.has(Role::kMask)) {
    list_[count_++] = {destination, barrier};
    return;
  }

  const uint64_t ranks = to_all ? low_bits(kAllLanes, run.history.ctas) : warp.operand(instruction, Role::kMask, lane);
  for (const unsigned rank : Lanes(low_bits(ranks, kMostBlocksPerCluster))) {
    // In each pair, the CTA that is told is the even or the odd one, like the CTA of the named barrier.
    const uint32_t told = is_pair_copy ? (rank & ~1U) | (rank_of(barrier) & 1) : rank;
    list_[count_++] = {in_rank(destination, rank), in_rank(barrier, told)};
  }
}

TensorCopy tensor_copy(RunState& run, const Warp& warp, const kernel::Instruction& copy, unsigned lane) {
  const std::optional<TensorMapSize>& map =
      run.memory.tensor_map(run.original_map(warp.operand(copy, Role::kSecondSource, lane)));
  if (!map) return {};
  if (!map->box) return {map->bytes};
  const auto mode = copy.shape<isa::TensorMode>();
  const TensorBox box =
      isa::copied_box(*map->box, mode, copy.has(Role::kCount) ? warp.operand(copy, Role::kCount, lane) : 0);
  if (box.stored_row_bytes != 0) return {box.bytes(), box};
  // A halo is counted in rows, which a launch record does not have.
  return mode <= isa::TensorMode::kFourRows ? TensorCopy{box.bytes()} : TensorCopy{};
}

bool reach_rank(RunState& run, machine::EventId event, uint32_t rank) {
  if (rank >= run.history.ctas) {
    const machine::Event& at = run.history.events[event];
    const auto rests_on_input = [&](kernel::Register input) {
      return input != kernel::kNone && run.warps[at.warp].registers[input].origin.is_invented();
    };
    const std::vector<kernel::Register>& inputs = run.program.steps[at.instruction].instruction.inputs;
    run.fault(machine::fault::NoSuchRank{event, rank, std::ranges::any_of(inputs, rests_on_input)});
    return false;
  }
  if (rank != run.history.cta_of_event(event)) run.history.remote_operations.push_back({event, rank});
  return true;
}

}  // namespace warplint::simulate
