#include "analyzer/simulate/lookahead.h"

#include "analyzer/simulate/mbarrier_unit.h"

namespace warplint::simulate {

void Lookahead::execute(Warp& warp, const Party& party) {
  for (Group* group : party) {
    const kernel::Instruction& instruction = run_.step_of(*group).instruction;
    if (MbarrierUnit::handles(instruction.sync)) {
      for (const unsigned lane : Lanes(lanes_with_own_barriers(warp, instruction, group->lanes))) {
        for (const Delivery& delivery : Deliveries(run_, warp, instruction, lane))
          note({warp.id, group->pc, delivery.barrier});
      }
    } else {
      const bool has_id = instruction.has(kernel::Role::kBarrier);
      const uint32_t id = has_id ? warp.operand(instruction, kernel::Role::kBarrier, first_lane(group->lanes)) : 0;
      note({warp.id, group->pc, id});
    }
    pass(warp, *group);
  }
}

bool Lookahead::resume(Warp& warp, Group& group) {
  if (group.stall.obstacle == Obstacle::kUninitialized) {
    group.continue_at(group.pc);
  } else {
    pass(warp, group);
  }
  return true;
}

void Lookahead::note(const FutureStep& step) {
  if (noted_.insert(step).second) run_.record.future.push_back(step);
}

void Lookahead::pass(Warp& warp, Group& group) const {
  const Step& step = run_.step_of(group);
  if (kernel::yields_matrix_data(step.instruction.sync)) {
    write_arbitrary_results(run_, warp, group);
  } else if (!step.instruction.results.empty()) {
    warp.registers.write(step.instruction.results.front(), group.lanes, {1, Origin::of(Origin::Mark::kOpaque)});
  }
  group.continue_at(step.next);
}

}  // namespace warplint::simulate
