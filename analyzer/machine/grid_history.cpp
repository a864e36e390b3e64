#include "analyzer/machine/grid_history.h"

#include <algorithm>

namespace warplint::machine {

std::array<uint32_t, isa::kScopeCount> GridHistory::place_of(const GridEvent& at) const {
  const Cluster& cluster = clusters[at.cluster];
  return {cluster.first_warp + cluster.history->cta_of_event(at.event), at.cluster, cluster.device, 0};
}

Scope GridHistory::distance(const GridEvent& a, const GridEvent& b) const {
  if (a.cluster != b.cluster)
    return clusters[a.cluster].device == clusters[b.cluster].device ? Scope::kDevice : Scope::kSystem;
  return place_of(a) == place_of(b) ? Scope::kCta : Scope::kCluster;
}

Knowledge GridHistory::knowledge(const GridEvent& earlier, const GridEvent& later) const {
  const WarpClock& clock = event(later).before;
  const WarpId warp = event(earlier).warp;
  return earlier.cluster == later.cluster ? clock.of(warp)
                                          : clock.of_foreign(clusters[earlier.cluster].first_warp + warp);
}

bool GridHistory::ordered(const GridEvent& earlier, const GridEvent& later) const {
  return earlier.cluster == later.cluster ? clusters[later.cluster].history->ordered(earlier.event, later.event)
                                          : knowledge(earlier, later).covers(earlier.event);
}

bool GridHistory::has_between(std::vector<EventId> Cluster::* fences, const GridEvent& earlier,
                              const GridEvent& later) const {
  return std::ranges::any_of(std::set{earlier.cluster, later.cluster}, [&](uint32_t cluster) {
    return std::ranges::any_of(clusters[cluster].*fences, [&](EventId fence) {
      return ordered(earlier, {cluster, fence}) && ordered({cluster, fence}, later);
    });
  });
}

GridClock GridHistory::end_of(const std::set<uint32_t>& ended) const {
  if (ended.empty()) return nullptr;
  auto clock = std::make_shared<Clock>();
  for (const Cluster& cluster : clusters) {
    const uint32_t warps = ended.contains(cluster.launch) ? cluster.history->ctas * cluster.history->warps_per_cta : 0;
    for (WarpId warp = 0; warp < warps; ++warp) clock->add(cluster.first_warp + warp, kEndOfLaunch, kAllLanes);
  }
  return clock;
}

}  // namespace warplint::machine
