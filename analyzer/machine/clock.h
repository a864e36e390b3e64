#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "analyzer/model/lanes.h"

namespace warplint::machine {

/// Warps are numbered across the cluster.
using WarpId = uint32_t;
using EventId = uint32_t;
/// Counts what has completed of something asynchronous: an mbarrier's phases, or a queue's operations.
using CounterId = uint32_t;

constexpr EventId kNoEvent = std::numeric_limits<EventId>::max();

struct Progress {
  CounterId counter = 0;
  uint32_t count = 0;
};

/// How much of one warp is ordered before some point. Times are event ids plus one, so that zero is "nothing".
/// Two times stand in for one of each lane: where different lanes are known up to different times, all of them count
/// as known up to the latest.
struct Knowledge {
  uint32_t latest = 0;
  LaneMask lanes = 0;  ///< Known up to `latest`.
  uint32_t all = 0;    ///< Every lane is known up to here.

  void join(const Knowledge& other);
  bool operator==(const Knowledge&) const = default;
  bool covers(EventId event) const { return latest > event; }
  LaneMask lanes_at(EventId event) const {
    if (!covers(event)) return 0;
    return all > event ? kAllLanes : lanes;
  }
};

class Clock;
class WarpClock;

/// A clock that numbers warps across all clusters of a run, or null if it knows nothing. Most are copies of another.
using GridClock = std::shared_ptr<const Clock>;

void join(GridClock& clock, const GridClock& other);

/// A vector clock: what is ordered before some point of a run.
class Clock {
 public:
  void join(const Clock& other);
  void join(const WarpClock& other);
  /// Orders `event` before this point, and with it the earlier memory accesses of `lanes` alone.
  void add(WarpId warp, EventId event, LaneMask lanes);
  void add(const Progress& progress);

  bool knows(WarpId warp, EventId event) const { return of(warp).covers(event); }
  bool knows(const Progress& progress) const {
    return progress.counter < counters_.size() && counters_[progress.counter] >= progress.count;
  }
  /// The lanes of `warp` whose memory accesses ahead of `event` are ordered before this point.
  LaneMask known_lanes(WarpId warp, EventId event) const { return of(warp).lanes_at(event); }
  Knowledge of(WarpId warp) const { return warp < warps_.size() ? warps_[warp] : Knowledge(); }
  /// The same order of events, with none of their memory accesses.
  Clock without_accesses() const;

  /// What it has learnt through global memory.
  const GridClock& abroad() const { return abroad_; }
  /// All that it knows, where its cluster's warps start at `first_warp`.
  GridClock exported(WarpId first_warp) const;
  static Clock imported(const GridClock& clock, WarpId first_warp, uint32_t warps);
  /// Whether it knows all that `other` does of warps.
  bool includes(const Clock& other) const;

  size_t bytes() const { return (warps_.size() * sizeof(Knowledge)) + (counters_.size() * sizeof(uint32_t)); }

 private:
  std::vector<Knowledge> warps_;
  std::vector<uint32_t> counters_;
  GridClock abroad_;
};

/// The clock of some lanes of one warp. They mostly learn only of each other, so copies share all the rest.
class WarpClock {
 public:
  WarpClock() = default;
  explicit WarpClock(WarpId warp) : warp_(warp) {}

  void join(const Clock& released);
  /// `other` belongs to the same warp.
  void join(const WarpClock& other);
  /// Orders an event of this warp before this point, and with it the earlier memory accesses of `lanes`.
  void add(EventId event, LaneMask lanes) { own_.join({.latest = event + 1, .lanes = lanes}); }

  bool knows(WarpId warp, EventId event) const { return of(warp).covers(event); }
  bool knows(const Progress& progress) const { return rest_ && rest_->knows(progress); }
  LaneMask known_lanes(WarpId warp, EventId event) const { return of(warp).lanes_at(event); }
  Knowledge of(WarpId warp) const {
    if (warp == warp_) return own_;
    return rest_ ? rest_->of(warp) : Knowledge();
  }
  /// For a warp of another cluster, by its number in the run.
  Knowledge of_foreign(WarpId warp) const { return rest_ && rest_->abroad() ? rest_->abroad()->of(warp) : Knowledge(); }
  const Clock* shared_part() const { return rest_.get(); }

 private:
  friend Clock;

  void join_rest(const Clock& other);

  std::shared_ptr<const Clock> rest_;  ///< Its entry for this warp is never read.
  Knowledge own_;
  WarpId warp_ = 0;
};

}  // namespace warplint::machine
