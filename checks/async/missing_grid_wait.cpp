#include "checks/async/dependent_launch.h"
#include "checks/check.h"

namespace warplint::checks {
namespace {

void check(const search::Subject& subject, const LaunchFacts& launch, std::vector<search::Observation>& found) {
  const std::optional<kernel::Pc> access = early_global_access(subject, launch);
  if (!access || has_grid_wait(subject)) return;
  found.push_back({{*access,
                    "this accesses global memory in a kernel that is launched with programmatic serialization, and "
                    "that never executes griddepcontrol.wait"}});
}

}  // namespace

extern const FormCheck kAsyncMissingGridWait{
    {"async-missing-grid-wait", "a kernel that may start early never executes griddepcontrol.wait",
     "A kernel that is launched with programmatic stream serialization can start while the kernel ahead of it still "
     "runs. It must execute griddepcontrol.wait, or cudaGridDependencySynchronize(), before it touches that kernel's "
     "data. The attribute is read from the launch site or from a launch record."},
    Level::kWarning,
    check,
    true};

}  // namespace warplint::checks
