#include "analyzer/search/masked_data.h"

#include <algorithm>

namespace warplint::search {
namespace {

/// In half, bfloat16 and single precision.
constexpr std::array<uint32_t, 3> kMinusInfinity{0xfc00, 0xff80, 0xff800000};

/// For each branch around synchronization that has gone one way only, whether it was taken. What `a && b` makes of a
/// table has no origin, so each of them may rest on one.
std::map<kernel::Pc, bool> one_way_branches(const Trial& trial) {
  std::map<kernel::Pc, bool> ways;
  for (const auto& [pc, branch] : trial.branches) {
    if (branch.taken != branch.passed && trial.program->steps[pc].steers_sync) ways[pc] = branch.taken;
  }
  return ways;
}

}  // namespace

std::vector<Scenario> with_masked_data(Judge& judge, const Trial& base, const simulate::Origin& open_inputs) {
  const simulate::InputCatalog& inputs = judge.inputs();
  const std::map<kernel::Pc, bool> ways = one_way_branches(base);
  const auto is_turned = [&](const auto& entry) {
    const auto way = ways.find(entry.first);
    return way != ways.end() && (way->second ? entry.second.passed : entry.second.taken);
  };
  std::vector<Scenario> scenarios;
  // As an index it is absurd, so a run counts only if it turns a branch and stays in bounds.
  const auto is_kept = [&](const Scenario& scenario) {
    if (ways.empty() || !judge.has_budget_left()) return false;
    const Trial trial = judge.run_aside(scenario);
    if (trial.misses_its_data || std::ranges::none_of(trial.branches, is_turned)) return false;
    scenarios.push_back(scenario);
    return true;
  };
  bool has_mask = false;
  for (InputId table = 0; table < inputs.size(); ++table) {
    if (!inputs[table].is_per_thread || inputs[table].is_declared || !open_inputs.has(table) ||
        inputs.holds_offsets(table))
      continue;
    has_mask = true;
    for (const uint32_t bits : kMinusInfinity) {
      if (is_kept(inputs.with(base.scenario, table, TableFill{TableFill::Shape::kConstant, bits}.encode()))) break;
    }
  }
  // Arithmetic on halves is not simulated, so the float that a mask becomes is made up.
  if (has_mask && scenarios.empty() && open_inputs.has(simulate::Origin::Mark::kOpaque)) {
    Scenario scenario = base.scenario;
    scenario.made_up = kMinusInfinity.back();
    is_kept(scenario);
  }
  return scenarios;
}

}  // namespace warplint::search
