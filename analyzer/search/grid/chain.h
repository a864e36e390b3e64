#pragma once

#include "analyzer/search/analyze.h"
#include "analyzer/search/grid/grid_kernel.h"
#include "analyzer/simulate/grid.h"

namespace warplint::search {

/// Finds the launches that the host makes around one of the kernel under analysis, and that bear on it: those that
/// it may overlap, those on other devices, and those that set up its flags.
class Chain {
 public:
  Chain(GridKernel& own, GridKernels& kernels, const Options& options, Ledger& ledger)
      : own_(own), kernels_(kernels), options_(options), ledger_(ledger) {}

  /// Adds them to a plan with one launch, which the host makes. They have no resident clusters yet.
  void extend(simulate::GridPlan& plan);

  /// Whether some launches may start early, and each of them had the launch before it in its plan.
  bool shows_all_launches_before() const { return has_launch_before_ && !lacks_launch_before_; }
  bool has_met_other_kernel() const { return has_met_other_kernel_; }

 private:
  GridKernel* kernel_of(const launch::Launch& made);
  std::optional<simulate::GridLaunch> launch_like(const simulate::GridLaunch& own, const launch::Launch& made);
  std::vector<uint32_t> choose(const launch::Path& path, const std::vector<machine::GridHistory::Launch>& orders,
                               uint32_t own_index, const std::function<uint64_t(const symbolic::Word&)>& value_of);

  GridKernel& own_;
  GridKernels& kernels_;
  const Options& options_;
  Ledger& ledger_;
  std::map<uint32_t, simulate::InputCatalog> inputs_;               ///< Of other kernels, by their index on the host.
  std::map<std::pair<uint32_t, std::string>, uint32_t> variables_;  ///< Numbered by device and symbol.
  bool has_launch_before_ = false;
  bool lacks_launch_before_ = false;
  bool has_met_other_kernel_ = false;
};

/// In clusters, if the host or the user gives it.
std::optional<Dim3> known_grid(simulate::InputCatalog& inputs, const Scenario& scenario);

/// A launch of a kernel on a scenario, with no resident clusters.
simulate::GridLaunch launch_of(GridKernel& kernel, simulate::InputCatalog& inputs, const Scenario& scenario,
                               uint32_t registers);

}  // namespace warplint::search
