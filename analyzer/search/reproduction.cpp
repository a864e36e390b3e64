#include "analyzer/search/reproduction.h"

#include <algorithm>

namespace warplint::search {
namespace {

std::optional<Reproduction::Delay> delay_of(const RunView& run, const Candidate& candidate) {
  const std::vector<machine::Event>& events = run.history().events;
  auto held = candidate.delayed != machine::kNoEvent ? events.begin() + candidate.delayed : events.end();
  if (const std::optional<Turn> turn = candidate.hazard ? candidate.hazard->steering.held_turn : std::nullopt) {
    held = std::ranges::find_if(events, [&](const machine::Event& event) {
      return event.warp == turn->warp && event.ordinal == turn->ordinal;
    });
  }
  if (held == events.end()) return std::nullopt;
  const kernel::Kernel& kernel = run.subject().kernel();
  return Reproduction::Delay{held->warp, std::string(isa::info(kernel.code[held->instruction].sync).name),
                             kernel.chain_of(held->instruction), std::max(held->occurrence, 1U) - 1};
}

}  // namespace

Reproduction launch_to_reproduce(const Subject& subject, simulate::InputCatalog& inputs, const Scenario& scenario) {
  Reproduction result{.symbol = subject.kernel().symbol,
                      .launch = {.block = scenario.block,
                                 .cluster = scenario.cluster,
                                 .dynamic_shared_bytes = scenario.dynamic_shared_bytes,
.arguments = inputs.arguments(scenario)}};
  result.launch.is_programmatic = scenario.host && inputs.host().launch(*scenario.host).is_programmatic;
  for (const kernel::Instruction& instruction : subject.kernel().code) {
    const bool is_copy =
        instruction.sync == kernel::SyncOp::kBulkLoad || instruction.sync == kernel::SyncOp::kBulkStore;
    const bool loads_global = instruction.op == kernel::Op::kLoad && instruction.space == kernel::Space::kGlobal;
    const auto is_pointer = [&](kernel::Register reg) {
      return reg != kernel::kNone && subject.data().is_pointer(reg);
    };
    result.uses_tensor_maps |= is_copy && instruction.has(kernel::Flag::kThroughMap);
    result.follows_pointer_tables |=
        loads_global && instruction.type.bits == 64 && std::ranges::any_of(instruction.results, is_pointer);
  }
  return result;
}

Reproduction reproduction_of(Judge& judge, const Case& found) {
  const Subject& subject = judge.subject();
  const Scenario& scenario = found.witness->scenario;
  simulate::InputCatalog& inputs = judge.inputs();
  const simulate::Record record = judge.replay(scenario);
  Reproduction result = launch_to_reproduce(subject, inputs, scenario);
  result.delay = delay_of(RunView(subject, record), found.sighting().candidate);

  Dim3& grid = result.launch.grid.emplace();
  for (unsigned axis = grid.size(); axis-- > 0;) {
    const InputId count = inputs.launch(Input::Kind::kGridSize, axis);
    uint64_t index = inputs.value(inputs.launch(Input::Kind::kClusterIndex, axis), scenario);
    if (inputs[count].is_declared) index = std::min(index, inputs[count].initial - 1);
    const uint64_t clusters = std::max(inputs.value(count, scenario), index + 1);
    grid[axis] = clusters * scenario.cluster[axis];
    result.cluster_index = (result.cluster_index * clusters) + index;
  }
  return result;
}

}  // namespace warplint::search
