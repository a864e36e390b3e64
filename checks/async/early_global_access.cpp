#include "checks/async/dependent_launch.h"
#include "checks/check.h"

namespace warplint::checks {
namespace {

void check(const search::Subject& subject, const LaunchFacts& launch, std::vector<search::Observation>& found) {
  const std::optional<kernel::Pc> access = early_global_access(subject, launch);
  if (!access || !has_grid_wait(subject)) return;
  found.push_back(
      {{*access, "this accesses global memory ahead of griddepcontrol.wait, while the kernel before may still run"}});
}

}  // namespace

extern const FormCheck kAsyncEarlyGlobalAccess{
    {"async-early-global-access", "global memory is accessed ahead of griddepcontrol.wait",
     "Ahead of griddepcontrol.wait, the kernel before this one may still be running. That is fine for data that it "
     "does not touch, such as weights, and one kernel cannot tell which data that is. So this is a note: make sure, or "
     "move the wait up."},
    Level::kNote,
    check,
    true};

}  // namespace warplint::checks
