#include "analyzer/search/exploration.h"

#include <algorithm>

#include "analyzer/model/error.h"
#include "analyzer/search/guessed/shape_search.h"
#include "analyzer/search/launch_registers.h"
#include "analyzer/search/solving/forced_branches.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

/// All launches of a kernel together may spend this many budgets.
constexpr size_t kBudgetsOfKernel = 3;

void check_size(const Subject& subject, const std::optional<Dim3>& dim, uint32_t most, std::string_view what) {
  if (!dim || (volume(*dim) != 0 && std::ranges::max(*dim) <= most && volume(*dim) <= most)) return;
  throw InputError(
      cat("kernel '", subject.name(), "' has a ", what, " of ", dim_text(*dim), "; its size must be from 1 to ", most));
}

/// Those of one site that have one cluster and nearly one block are explored together.
std::vector<std::vector<Scenario>> group_launches(const std::vector<Scenario>& launches) {
  std::map<std::tuple<uint32_t, Dim3, uint32_t>, size_t> places;
  std::vector<std::vector<Scenario>> groups;
  for (const Scenario& launch : launches) {
    const auto [entry, is_new] = places.try_emplace(
        {launch.host->site, launch.cluster, std::bit_width(volume(launch.block) / kWarpSize)}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(launch);
  }
  return groups;
}

Exploration explore_launches(const Subject& subject, const Checks& checks, const LaunchFacts& given,
                             const Budget& budget, simulate::InputCatalog& inputs) {
  const std::vector<std::vector<Scenario>> groups = group_launches(inputs.admission().launches());
  const Scenario& first = groups.front().front();
  if (given.grid) declare_grid(subject, *given.grid, first.cluster, true, inputs);
  Exploration exploration;
  exploration.judge = std::make_unique<Judge>(
      subject, checks, inputs, Judge::Launch{false, launch_registers(subject.kernel(), given, first.block)}, budget);
  exploration.explorer = std::make_unique<Explorer>(*exploration.judge, groups.front());
  for (const std::vector<Scenario>& group : groups) {
    exploration.judge->renew_budget((groups.size() + kBudgetsOfKernel - 1) / kBudgetsOfKernel);
    exploration.explorer->restart(group);
    exploration.explorer->deepen();
    exploration.explorer->widen();
    exploration.explorer->finish();
  }
  return exploration;
}

}  // namespace

Exploration explore(const Subject& subject, const Checks& checks, const LaunchFacts& given, const Budget& budget,
                    simulate::InputCatalog& inputs) {
  const kernel::Kernel& kernel = subject.kernel();
  check_size(subject,
             given.block             ? given.block
             : kernel.required_block ? kernel.required_block
                                     : kernel.largest_block,
             kMostThreadsPerBlock, "block");
  check_size(subject, given.cluster ? given.cluster : kernel.required_cluster, kMostBlocksPerCluster, "cluster");
  for (const TensorMapSize& map : given.tensor_maps) inputs.declare(map);
  for (const TensorMapSize& map : subject.facts().launch.tensor_maps)
    inputs.declare(map, simulate::InputCatalog::Speaker::kSource);
  simulate::Admission& admission = inputs.admission();
  admission.take(given, kernel.required_cluster, kernel::find_parameter_roles(kernel, subject.data()));

  Exploration exploration = !admission.launches().empty() && admission.knows_cluster()
                                ? explore_launches(subject, checks, given, budget, inputs)
                                : explore_guessed_shape(subject, checks, given, budget, inputs);
  exploration.forced_sites = reach_by_force(*exploration.judge, exploration.explorer->undecided_sites());
  if (largest_register_request(kernel) != 0 && exploration.judge->launch().registers == 0) {
    exploration.assumptions.record(Approximation::kRegisterBound,
                                   "ptxas drops setmaxnreg, as the kernel has no bound on its registers");
  }
  return exploration;
}

void declare_grid(const Subject& subject, const Dim3& blocks, const Dim3& cluster, bool is_cluster_known,
                  simulate::InputCatalog& inputs) {
  Dim3 clusters = blocks;
  for (size_t axis = 0; axis < clusters.size(); ++axis) {
    if (is_cluster_known && clusters[axis] % cluster[axis] != 0) {
      throw InputError(cat("--grid=", dim_text(blocks), " is no multiple of the cluster of '", subject.name(), "', ",
                           dim_text(cluster)));
    }
    clusters[axis] = std::max(clusters[axis] / cluster[axis], 1U);
  }
  inputs.declare_grid(clusters);
}

}  // namespace warplint::search
