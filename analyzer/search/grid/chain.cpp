#include "analyzer/search/grid/chain.h"

#include <algorithm>
#include <ranges>

#include "analyzer/model/text.h"
#include "analyzer/search/grid/grid_shapes.h"
#include "analyzer/search/grid/launch_order.h"
#include "analyzer/search/launch_registers.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using simulate::GridLaunch;
using Order = machine::GridHistory::Launch;

constexpr size_t kMostOverlappingLaunches = 8;
constexpr size_t kMostLaunchesThatSetUp = 2;

bool ends_before(const Order& later, uint32_t earlier) {
  return later.follows.contains(earlier) || later.awaits.contains(earlier);
}

std::set<uint32_t> renumbered(const std::set<uint32_t>& launches, const std::vector<uint32_t>& kept) {
  std::set<uint32_t> numbers;
  for (uint32_t number = 0; number < kept.size(); ++number) {
    if (launches.contains(kept[number])) numbers.insert(number);
  }
  return numbers;
}

}  // namespace

std::optional<Dim3> known_grid(simulate::InputCatalog& inputs, const Scenario& scenario) {
  Dim3 clusters = kUnitDim;
  for (unsigned axis = 0; axis < clusters.size(); ++axis) {
    const InputId size = inputs.launch(Input::Kind::kGridSize, axis);
    if (!inputs[size].is_declared) return std::nullopt;
    clusters[axis] = inputs.value(size, scenario);
  }
  return clusters;
}

GridLaunch launch_of(GridKernel& kernel, simulate::InputCatalog& inputs, const Scenario& scenario, uint32_t registers) {
  const std::optional<Dim3> known = known_grid(inputs, scenario);
  const bool is_by_host = scenario.host && inputs.host().are_real();
  return {.kernel = &kernel.subject().kernel(),
          .inputs = &inputs,
          .scenario = scenario,
          .limits = {.launch_registers = registers},
          .clusters = known ? *known : small_grid(kernel.subject(), kernel.has_protocol() ? kClustersOfPrefix : 2),
          .has_workspace = !is_by_host || inputs.host().launch(*scenario.host).is_cooperative,
          .is_size_known = known.has_value()};
}

GridKernel* Chain::kernel_of(const launch::Launch& made) {
  if (made.kernel == options_.host.index) return &own_;
  has_met_other_kernel_ = true;
  const Subject* const subject = options_.host_kernel ? options_.host_kernel(made.kernel) : nullptr;
  return subject != nullptr ? &kernels_.of(*subject) : nullptr;
}

std::optional<GridLaunch> Chain::launch_like(const GridLaunch& own, const launch::Launch& made) {
  GridKernel* const kernel = kernel_of(made);
  if (kernel == nullptr) return std::nullopt;
  const Subject& subject = kernel->subject();
  simulate::InputCatalog* inputs = own.inputs;
  Scenario scenario = own.scenario;
  // Symbols beyond the survey's are each catalog's own.
  const auto host_values = [&](const simulate::InputCatalog& catalog, const Scenario& chosen) {
    symbolic::Assignment values = catalog.symbols().assignment(chosen);
    std::erase_if(values,
                  [&](const auto& entry) { return entry.first >= options_.host.survey->world.terms.symbols().size(); });
    return values;
  };
  const symbolic::Assignment values = host_values(*own.inputs, own.scenario);
  if (kernel != &own_) {
    const auto [entry, is_new] = inputs_.try_emplace(made.kernel, subject.kernel(), subject.facts().parameters,
                                                     simulate::HostKernel{options_.host.survey, made.kernel});
    inputs = &entry->second;
    if (is_new)
      inputs->admission().take({}, subject.kernel().required_cluster,
                               find_parameter_roles(subject.kernel(), subject.data()));
    scenario = {};
    inputs->symbols().set(values, scenario);
  }
  if (inputs->host().empty()) return std::nullopt;
  const uint32_t entry = own.inputs->host().launcher().sites()[own.scenario.host.value().site]->entry;
  scenario.host = {inputs->host().launcher().site_of(entry, made)};
  const std::optional<Scenario> admitted = inputs->admission().admit(scenario);
  if (!admitted || host_values(*inputs, *admitted) != values || volume(admitted->block) > kMostThreadsPerBlock ||
      volume(admitted->cluster) > kMostBlocksPerCluster)
    return std::nullopt;
  return launch_of(*kernel, *inputs, *admitted, launch_registers(subject.kernel(), {}, admitted->block));
}

std::vector<uint32_t> Chain::choose(const launch::Path& path, const std::vector<Order>& orders, uint32_t own_index,
                                    const WordValue& value_of) {
  const auto is_here = [&](uint32_t index) {
    return value_of(path.launches[index].device) == value_of(path.launches[own_index].device);
  };
  std::vector<uint32_t> chosen{own_index};
  // Of two launches that overlap on one device, the later one is checked against the earlier.
  for (uint32_t index = path.launches.size(); index-- > 0;) {
    const bool overlaps = index < own_index ? !orders[own_index].follows.contains(index)
                                            : !is_here(index) && !ends_before(orders[index], own_index);
    if (overlaps) chosen.push_back(index);
  }
  // A transfer may have replaced what a launch before it left. Of a protocol, only a whole run leaves the right state.
  size_t first_kept = 0;
  for (const launch::Ordering& call : path.orderings) {
    if (call.kind == launch::Ordering::Kind::kTransfer && call.launch_count <= own_index)
      first_kept = call.launch_count;
  }
  size_t count = 0;
  for (uint32_t index = own_index; own_.has_protocol() && index-- > first_kept && count < kMostLaunchesThatSetUp;) {
    if (!orders[own_index].follows.contains(index)) continue;
    const launch::Extent& grid = path.launches[index].grid;
    const GridKernel* const kernel = kernel_of(path.launches[index]);
    const bool is_small = value_of(grid[0]) * value_of(grid[1]) * value_of(grid[2]) <= kMostClustersOfSmallGrid;
    if (kernel == nullptr || (kernel->has_protocol() && !is_small)) break;
    chosen.push_back(index);
    ++count;
  }
  return chosen;
}

void Chain::extend(simulate::GridPlan& plan) {
  const GridLaunch own = plan.launches.front();
  const HostRun& run = own.scenario.host.value();
  const launch::Path& path = own.inputs->host().path(run);
  const launch::Launch& made = own.inputs->host().launch(run);
  const uint32_t own_index = &made - path.launches.data();
  const WordValue value_of = [&](const symbolic::Word& word) {
    return own.inputs->symbols().evaluate(word, own.scenario).low();
  };
  const std::vector<Order> orders = order_launches(path, value_of, [&](uint32_t index) {
    const GridKernel* const kernel = kernel_of(path.launches[index]);
    return kernel != nullptr && kernel->triggers_early();
  });

  std::map<uint32_t, GridLaunch> launches;
  for (const uint32_t index : choose(path, orders, own_index, value_of)) {
    const launch::Launch& other = path.launches[index];
    std::optional<GridLaunch> launch = index == own_index                            ? own
                                       : launches.size() <= kMostOverlappingLaunches ? launch_like(own, other)
                                                                                     : std::nullopt;
    if (launch) {
      launches.emplace(index, std::move(*launch));
      continue;
    }
    plan.lacks_launches = true;
    lacks_launch_before_ |= orders[own_index].awaits.contains(index);
    ledger_.record(Approximation::kGlobalMemory,
                   cat("the launch at ", short_text(other.place), ", which was not run with it, does not disturb it"),
                   other.place);
  }
  if (made.is_programmatic) (own_index != 0 ? has_launch_before_ : lacks_launch_before_) = true;
  if (launches.size() == 1) return;

  const std::vector<uint32_t> kept(std::views::keys(launches).begin(), std::views::keys(launches).end());
  plan.launches.clear();
  for (auto& [index, launch] : launches) {
    launch.device = value_of(path.launches[index].device);
    const bool is_peer = launch.kernel == own.kernel && launch.device != value_of(made.device);
    launch.order = {index == own_index || is_peer, renumbered(orders[index].follows, kept),
                    renumbered(orders[index].awaits, kept)};
    for (size_t variable = 0; variable < launch.kernel->globals.size(); ++variable) {
      const std::pair name(launch.device, launch.kernel->globals[variable].symbol);
      launch.addresses.place_variable(variable + 1, variables_.try_emplace(name, variables_.size()).first->second);
    }
    plan.launches.push_back(std::move(launch));
  }
  plan.lacks_launches |= plan.has_peers() && (path.is_lost || !path.unchecked.entries.empty());
}

}  // namespace warplint::search
