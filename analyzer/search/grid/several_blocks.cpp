#include "analyzer/search/grid/several_blocks.h"

#include "analyzer/search/grid/chain.h"
#include "analyzer/search/grid/grid_inputs.h"
#include "analyzer/search/grid/grid_shapes.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using simulate::InputCatalog;

constexpr uint64_t kLargestSize = 1 << 22;

uint64_t cluster_count(InputCatalog& inputs, const Scenario& scenario) {
  return volume(known_grid(inputs, scenario).value_or(kUnitDim));
}

Scenario raised_in_turn(InputCatalog& inputs, Scenario scenario, uint64_t fewest) {
  for (const InputId input : searched_inputs(inputs, grid_inputs(inputs, scenario))) {
    const uint64_t before = cluster_count(inputs, scenario);
    if (before >= kMostClustersOfSmallGrid) break;
    for (uint64_t value = 2 * std::max<uint64_t>(inputs.value(input, scenario), 1); value <= kLargestSize; value *= 2) {
      const Scenario larger = inputs.with(scenario, input, value);
      if (cluster_count(inputs, larger) > cluster_count(inputs, scenario)) scenario = larger;
      if (cluster_count(inputs, scenario) >= std::max(fewest, 2 * before)) break;
    }
  }
  return scenario;
}

/// A grid that is the smaller of the work and a limit grows with neither alone.
Scenario raised_together(InputCatalog& inputs, const Scenario& start, uint64_t fewest) {
  std::vector<InputId> sizes;
  for (InputId id = 0; id < inputs.size(); ++id) {
    const Input& input = inputs[id];
    if (input.is_of_launcher && input.type == Input::Type::kInteger && input.size > 1 && !input.is_declared)
      sizes.push_back(id);
  }
  for (const uint64_t value : {8, 128, 2048}) {
    Scenario scenario = start;
    for (const InputId id : sizes) {
      if (inputs.value(id, scenario) < value) scenario = inputs.with(scenario, id, value);
    }
    if (cluster_count(inputs, scenario) < fewest) continue;
    for (const InputId id : sizes) {
      const Scenario smaller = inputs.with(scenario, id, inputs.value(id, start));
      if (cluster_count(inputs, smaller) >= fewest) scenario = smaller;
    }
    return scenario;
  }
  return start;
}

}  // namespace

simulate::Origin grid_inputs(InputCatalog& inputs, const Scenario& scenario) {
  simulate::Origin origin;
  for (unsigned axis = 0; axis < kUnitDim.size(); ++axis) {
    if (const std::optional<symbolic::Word> side = inputs.host_grid(scenario, axis))
      origin |= inputs.symbols().origin_of(side->term);
  }
  return origin;
}

Scenario with_several_blocks(InputCatalog& inputs, Scenario scenario, uint64_t fewest) {
  scenario = raised_in_turn(inputs, std::move(scenario), fewest);
  const bool is_short = inputs.host().are_real() && scenario.host && cluster_count(inputs, scenario) < fewest;
  return is_short ? raised_together(inputs, scenario, fewest) : scenario;
}

}  // namespace warplint::search
