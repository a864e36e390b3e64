#pragma once

#include <chrono>
#include <map>
#include <span>
#include <vector>

#include "runtime-verify/check/trace_checker.h"

namespace warplint::verify {

using Seconds = std::chrono::duration<double>;

struct Timeouts {
  Seconds wait{2};   ///< For a cluster in which every warp waits for another.
  Seconds spin{30};  ///< For one that waits for the outside world, or for a warp that no hook accounts for.
};

/// Some lanes of a warp, and what they wait for.
struct Waiter {
  const Site* site = nullptr;
  Status status;
  LaneMask lanes = 0;
  size_t slot = 0;  ///< Of its status.
};

/// A cluster that has stopped making progress.
struct Hang {
  Status any_thread;
  std::vector<Waiter> waiters;
  std::map<uint32_t, LaneMask> live_lanes;  ///< By Thread::warp_in_cluster().
  Seconds duration{};
};

/// Compares snapshots of the threads' statuses.
class HangWatch {
 public:
  HangWatch(const Catalog& catalog, Timeouts timeouts) : catalog_(catalog), timeouts_(timeouts) {}

  /// `now` is on any steady clock. Of several hangs, the first is the one most likely to be the cause.
  std::vector<Hang> update(std::span<const Status> statuses, Seconds now);
  /// For when the checker itself has held the device up.
  void restart() { progress_.clear(); }
  /// Whether the last snapshot had any thread in it.
  bool sees_threads() const { return !progress_.empty(); }

 private:
  struct Progress {
    uint64_t digest = 0;
    Seconds since{};
  };
  using ClusterKey = std::pair<uint32_t, uint32_t>;

  const Catalog& catalog_;
  Timeouts timeouts_;
  std::map<ClusterKey, Progress> progress_;
  std::vector<uint32_t> last_clocks_;
};

/// Names the likeliest cause. `histories` come from the cluster's trace, if it has one.
Finding explain_hang(const Hang& hang, const Catalog& catalog, const std::map<uint32_t, MbarrierHistory>& histories);

/// What every warp waits for, and who has exited.
std::vector<Note> describe_hang(const Hang& hang, const std::map<uint32_t, MbarrierHistory>& histories);

}  // namespace warplint::verify
