#pragma once

#include "analyzer/simulate/global_polls.h"
#include "analyzer/simulate/old_values.h"

namespace warplint::simulate {

/// The region of the workspace that the driver gives a cooperative launch. Each launch has the next.
constexpr uint64_t kWorkspaceRegion = 0x7000;

/// What the clusters of one run share.
struct GridState {
  GridState(const GridPlan& its_plan, GridRecord& out)
      : plan(its_plan),
        record(out),
        memory(its_plan, out),
        order(out.history, its_plan.leniency),
        old_values(out.history) {}

  const GridPlan& plan;
  GridRecord& record;
  GlobalMemory memory;
  machine::GlobalOrder order;
  OldValues old_values;  ///< Kept only if the plan reads stale values.
};

/// Executes and records all that one cluster of a grid does to global memory.
class GlobalUnit {
 public:
  GlobalUnit(RunState& run, GridState& grid, uint32_t cluster);

  /// Called once the launches ahead of its own have ended.
  void start();

  /// A load, a store or an atomic. Returns false if the group sleeps on a poll instead.
  bool execute(Warp& warp, Group& group, LaneMask lanes, LaneValues addresses, uint64_t awaited);
  /// Sees every other operation that has an event: fences, copies, barriers, and flags in shared memory.
  void synchronize(Warp& warp, Group& group, machine::EventId event);

  GlobalPolls& polls() { return polls_; }
  const GridLaunch& launch() const { return grid_.plan.launches[grid_.record.history.clusters[cluster_].launch]; }
  const Dim3& index() const { return grid_.record.clusters[cluster_].index; }
  Value peek(uint64_t address, uint32_t size) { return grid_.memory.read(first_values_, address, size, {}); }
  /// The address of the launch's workspace, or null.
  uint64_t workspace();

 private:
  /// A bulk store that has not been waited for, and the commits of its warp since.
  struct Flight {
    uint32_t access = 0;
    uint32_t commits = 0;
  };

  /// Returns null if the addresses mean nothing.
  machine::GlobalAccess* record(machine::GlobalAccess access, std::span<const uint64_t> addresses,
                                const Origin& origin);
  uint64_t own_region(uint64_t address) const { return launch().addresses.to_own(address) >> kernel::kRegionShift; }
  /// The inputs of another kernel mean nothing to those that are checked.
  Origin origin_to_store(const Origin& origin) const;
  void note_flags(const Step& step, const machine::GlobalAccess& access);
  bool load_stale(Warp& warp, Group& group, machine::GlobalAccess& access);
  void keep_old_values(const machine::GlobalAccess& access);
  void fence(Group& group, machine::EventId event);
  void load(Warp& warp, const Step& step, LaneMask lanes, const LaneValues& addresses);
  void store(const Warp& warp, const Step& step, machine::GlobalAccess& access, const LaneValues& addresses);
  void update(Warp& warp, const Step& step, machine::GlobalAccess& access, const LaneValues& addresses);
  void copy(Warp& warp, const Step& step, machine::EventId event);
  void wait_for_stores(const Warp& warp, const Group& group, machine::EventId event);

  RunState& run_;
  GridState& grid_;
  uint32_t cluster_;
  FirstValues first_values_;
  GlobalPolls polls_;
  std::map<machine::WarpId, std::vector<Flight>> flights_;
};

}  // namespace warplint::simulate
