// What the clusters of one run did in global memory. Each has a History of its own for all else.
#pragma once

#include <array>
#include <set>
#include <unordered_set>
#include <vector>

#include "analyzer/isa/scope.h"
#include "analyzer/machine/history.h"

namespace warplint::machine {

using isa::Scope;

/// Stands for the end of a warp's launch, which also ends its copies.
constexpr EventId kEndOfLaunch = kNoEvent - 1;

/// An event of one of the run's clusters.
struct GridEvent {
  uint32_t cluster = 0;
  EventId event = kNoEvent;

  auto operator<=>(const GridEvent&) const = default;
};

struct GlobalAccess {
  GridEvent at;
  /// Where it is over: `at`, or the wait for a bulk store.
  EventId end = kEndOfLaunch;
  LaneMask lanes = 0;
  uint32_t size = 0;           ///< At each address.
  uint32_t rows = 1;           ///< The addresses of each lane.
  uint32_t first_address = 0;  ///< In GridHistory::addresses.
  uint32_t first_value = 0;    ///< In GridHistory::stored_bytes, which has `size` for each lane.
  StoredValues values = StoredValues::kUnknown;
  Strength strength = Strength::kWeak;  ///< Here a relaxed access counts as atomic, and a weak one past L1 as volatile.
  Scope scope = Scope::kSystem;
  bool observes = false;  ///< It is a strong read whose result is used.
  bool writes = false;
  bool is_update = false;  ///< An atomic or a reduction.
  bool acquires = false;
  bool releases = false;
  bool is_copy = false;
  bool is_bulk = false;  ///< It goes through the async proxy.
  bool is_non_coherent = false;
  bool is_unused = false;  ///< A load whose lanes do nothing with what they get.
  bool is_stale = false;   ///< It has read a value that an unordered write had replaced.
};

struct GridHistory {
  struct Cluster {
    const History* history = nullptr;
    WarpId first_warp = 0;  ///< Among all warps of the run.
    uint32_t launch = 0;
    uint32_t device = 0;
    std::vector<EventId> triggers;  ///< Each griddepcontrol.launch_dependents.
    std::vector<EventId> proxy_fences;
    std::vector<EventId> device_fences;
  };

  struct Launch {
    bool is_checked = true;      ///< Otherwise it only sets the scene for those that are.
    std::set<uint32_t> follows;  ///< The launches that have ended when it starts.
    std::set<uint32_t> awaits;   ///< Those that have ended only once it is past griddepcontrol.wait.
  };

  std::vector<Launch> launches;
  std::vector<Cluster> clusters;
  std::vector<GlobalAccess> accesses;  ///< In the order of the run.
  std::vector<uint64_t> addresses;
  std::vector<uint8_t> stored_bytes;
  std::unordered_set<uint64_t> flags;  ///< The words from which a thread learns where to go on, by address / 4.
  /// The first access after a poll was answered from outside the run, which may have ordered clusters unseen.
  size_t first_after_outside = SIZE_MAX;

  const Event& event(const GridEvent& at) const { return clusters[at.cluster].history->events[at.event]; }
  std::span<const uint64_t> addresses_of(const GlobalAccess& access) const {
    return std::span(addresses).subspan(access.first_address, size_t{lane_count(access.lanes)} * access.rows);
  }
  const Launch& launch_of(const GridEvent& at) const { return launches[clusters[at.cluster].launch]; }
  /// Whether `later` is in a launch that waits for that of `earlier` by griddepcontrol.wait.
  bool awaits(const GridEvent& earlier, const GridEvent& later) const {
    return launch_of(later).awaits.contains(clusters[earlier.cluster].launch);
  }
  bool is_flag(uint64_t address) const { return flags.contains(address / sizeof(uint32_t)); }

  /// For each scope, a number that the threads within one instance of it share.
  std::array<uint32_t, isa::kScopeCount> place_of(const GridEvent& at) const;
  /// The narrowest scope that holds the threads of both events.
  Scope distance(const GridEvent& a, const GridEvent& b) const;
  /// What `later` knows of the warp of `earlier`.
  Knowledge knowledge(const GridEvent& earlier, const GridEvent& later) const;
  /// Whether `earlier` comes before `later` in every schedule.
  bool ordered(const GridEvent& earlier, const GridEvent& later) const;
  /// Whether one of the fences of that sort, in the cluster of either event, is ordered between the two.
  bool has_between(std::vector<EventId> Cluster::* fences, const GridEvent& earlier, const GridEvent& later) const;
  /// A clock that knows all of these launches.
  GridClock end_of(const std::set<uint32_t>& ended) const;
};

}  // namespace warplint::machine
