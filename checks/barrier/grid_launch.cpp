#include "checks/barrier/spins.h"

namespace warplint::checks {
namespace {

void check(const GridView& run, std::vector<GridCandidate>& found) {
  if (const Spin* const spin = first_spin(run); spin != nullptr && run.plan().awaits_absent_blocks) {
    const simulate::GridLaunch& launch = run.launch(run.access(spin->poll).at.cluster);
    const uint64_t blocks = volume(launch.scenario.cluster);
    found
        .emplace_back(report_spin(run, *spin,
                                  cat(", for blocks that cannot start: the grid has ", volume(launch.clusters) * blocks,
                                      ", and no device holds more than ", launch.resident.size() * blocks, " at once")))
        .kind = GridCandidate::Kind::kLaunch;
  }
  for (uint32_t index = 0; index < run.record().clusters.size(); ++index) {
    const simulate::GridRecord::Cluster& cluster = run.record().clusters[index];
    if (!cluster.lacks_workspace || cluster.record.ending != simulate::Ending::kTrapped) continue;
    const InlineChain& chain = run.subject(index).kernel().chain_of(cluster.record.stopped_at);
    if (!chain.empty() && !run.subject(index).is_in_library(chain.front())) continue;
    found.push_back({.kind = GridCandidate::Kind::kLaunch,
                     .cluster = index,
                     .pc = cluster.record.stopped_at,
                     .message = "this barrier of the whole grid traps, as the launch is not cooperative"});
    return;
  }
}

}  // namespace

extern const GridCheck kBarrierGridLaunch{
    {"barrier-grid-launch", "a barrier between blocks is launched so that it cannot work",
     "A block that spins keeps its place on the device, so all blocks that it waits for must fit beside it. Size the "
     "grid by cudaOccupancyMaxActiveBlocksPerMultiprocessor and the number of multiprocessors. The grid.sync() of "
     "cooperative groups also needs cudaLaunchCooperativeKernel, or the cooperative launch attribute."},
    check};

}  // namespace warplint::checks
