#include "runtime-verify/check/grid_order.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <unordered_set>

namespace warplint::verify {
namespace {

using machine::EventId;
using Scope = Site::Scope;

bool writes_flag(const GlobalAccess& access) {
  return access.site->is_strong && access.site->writes() && !access.is_return;
}

std::pair<uint32_t, uint64_t> cluster_and_order(const GlobalAccess* access) { return {access->cluster, access->order}; }

}  // namespace

Scope GridOrder::common_scope(const GlobalAccess& a, const GlobalAccess& b) const {
  if (a.cluster != b.cluster) return Scope::kDevice;
  const uint32_t warps = clusters_[a.cluster].twin->shape.warps();
  return a.warp / warps == b.warp / warps ? Scope::kCta : Scope::kCluster;
}

/// A load is over once a later flag shows, and a store cannot go ahead of the branch on a flag. So only a write needs a
/// release, and only a load that may hit in another SM's stale L1 an acquire.
GridOrder::Demands GridOrder::demands(const GlobalAccess& earlier, const GlobalAccess& later) const {
  const Scope scope = common_scope(earlier, later);
  return {earlier.site->writes(), !later.site->writes() && !later.site->skips_cache && scope != Scope::kCta, scope};
}

const GridOrder::Inner& GridOrder::inner_of(uint32_t cluster) {
  const Trace* const twin = clusters_[cluster].twin.get();
  const auto [entry, is_new] = inners_.try_emplace(twin);
  Inner& inner = entry->second;
  if (!is_new) return inner;
  inner.playback = play(*twin, catalog_, {.logs_accesses = false});
  inner.fences.resize(twin->warps.size());
  for (EventId event = 0; event < inner.playback.sites.size(); ++event) {
    const auto [site, warp] = inner.playback.step(event);
    if (site != nullptr && site->op == isa::SyncOp::kFence) inner.fences[warp].push_back(event);
  }
  return inner;
}

void GridOrder::index_flags() {
  for (const GlobalTrace& cluster : clusters_) {
    Accesses& writes = flag_writes_.emplace_back();
    for (const GlobalAccess& access : cluster.accesses) {
      if (writes_flag(access)) writes.push_back(&access);
      if (!access.site->is_strong || writes_flag(access)) continue;
      for (uint64_t flag = access.address; flag < access.end(); flag += access.site->amount)
        flag_reads_[flag].push_back(&access);
    }
    std::ranges::sort(writes, {}, &GlobalAccess::order);
  }
  for (auto& [flag, reads] : flag_reads_) std::ranges::sort(reads, {}, cluster_and_order);
}

/// Within one cluster. What is demanded of the two may also be done by a fence of any thread on the way between them.
bool GridOrder::leads_to(const GlobalAccess& from, LaneMask lanes, const GlobalAccess& to, Demands demands) {
  ++steps_;
  const Inner& inner = inner_of(from.cluster);
  const machine::History& history = inner.playback.history;
  const EventId first = inner.playback.event_ids[from.warp][from.index];
  const EventId last = inner.playback.event_ids[to.warp][to.index];
  const auto reaches = [&](EventId event) {
    const machine::Event& later = history.events[event];
    const LaneMask own = later.warp == from.warp && first < event ? later.lanes : 0;
    return (lanes & ~own & ~later.before.known_lanes(from.warp, first)) == 0;
  };
  const auto has = [&](const Site& site, isa::Trait trait) { return site.has(trait) && site.scope >= demands.scope; };
  if (!history.ordered(first, last)) return false;
  const bool needs_release = demands.release && !has(*to.site, Site::kReleases);
  const bool needs_acquire = demands.acquire && !has(*from.site, Site::kAcquires);
  if (!needs_release && !needs_acquire && (!demands.release || reaches(last))) return true;
  for (const std::vector<EventId>& fences : inner.fences) {
    for (auto fence = std::ranges::upper_bound(fences, first); fence != fences.end() && history.ordered(*fence, last);
         ++fence) {
      ++steps_;
      const Site& site = *inner.playback.sites[*fence];
      if (needs_release ? has(site, Site::kReleases) && reaches(*fence)
                        : has(site, Site::kAcquires) && history.ordered(first, *fence))
        return true;
    }
  }
  return false;
}

/// Whether the cluster of `later` reads a flag after it is written, and ahead of `later`.
bool GridOrder::is_seen_by(uint64_t flag, uint64_t written_at, const GlobalAccess& later, Demands demands) {
  const auto reads = flag_reads_.find(flag);
  if (reads == flag_reads_.end()) return false;
  auto read = std::ranges::upper_bound(reads->second, std::pair(later.cluster, written_at), {}, cluster_and_order);
  for (; read != reads->second.end() && cluster_and_order(*read) < cluster_and_order(&later); ++read) {
    if ((*read)->site->scope >= demands.scope && leads_to(**read, 0, later, {false, demands.acquire, demands.scope}))
      return true;
  }
  return false;
}

bool GridOrder::precedes(const GlobalAccess& earlier, LaneMask lanes, const GlobalAccess& later, Demands demands) {
  first_flag_ = nullptr;
  if (earlier.cluster == later.cluster) {
    const Playback& playback = inner_of(earlier.cluster).playback;
    const machine::WarpClock& known = playback.history.events[playback.event_ids[later.warp][later.index]].before;
    if ((lanes & ~known.known_lanes(earlier.warp, playback.event_ids[earlier.warp][earlier.index])) == 0) return true;
  }
  if (flag_writes_.empty()) index_flags();

  // A read is taken to see every earlier write of its flag, so only the earliest one that is reached counts.
  std::unordered_map<uint64_t, uint64_t> written_at;
  std::deque<uint64_t> flags_to_follow;
  const auto reach = [&](const GlobalAccess& write, Demands of_reader) {
    for (uint64_t flag = write.address; flag < write.end(); flag += write.site->amount) {
      uint64_t& earliest = written_at.try_emplace(flag, UINT64_MAX).first->second;
      if (earliest <= write.order) continue;
      earliest = write.order;
      flags_to_follow.push_back(flag);
      if (is_seen_by(flag, write.order, later, of_reader)) return true;
    }
    return false;
  };
  const auto follow = [&](const GlobalAccess& from, LaneMask from_lanes) {
    const Accesses& writes = flag_writes_[from.cluster];
    auto write = std::ranges::upper_bound(writes, from.order, {}, &GlobalAccess::order);
    for (; write != writes.end() && (*write)->order < later.order; ++write) {
      if ((*write)->site->scope < demands.scope ||
          !leads_to(from, from_lanes, **write, {demands.release, false, demands.scope}))
        continue;
      if (&from == &earlier) first_flag_ = *write;
      if (reach(**write, demands)) return true;
    }
    return false;
  };
  // Whoever has seen a flag's write comes after that write.
  if (writes_flag(earlier) && reach(earlier, {.scope = demands.scope})) return true;
  if (follow(earlier, lanes)) return true;
  std::unordered_set<const GlobalAccess*> followed;
  for (; !flags_to_follow.empty(); flags_to_follow.pop_front()) {
    const auto reads = flag_reads_.find(flags_to_follow.front());
    if (reads == flag_reads_.end()) continue;
    for (const GlobalAccess* read : reads->second) {
      ++steps_;
      const bool is_between = read->order > written_at[reads->first] && read->order < later.order;
      if (is_between && followed.insert(read).second && follow(*read, 0)) return true;
    }
  }
  return false;
}

}  // namespace warplint::verify
