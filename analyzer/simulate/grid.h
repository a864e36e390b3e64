// Runs several clusters together, on one global memory.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "analyzer/machine/global_order.h"
#include "analyzer/simulate/address_map.h"
#include "analyzer/simulate/simulate.h"

namespace warplint::simulate {

/// A part of the parameters that has a value of its own, whatever the scenario says.
struct FixedParameter {
  uint64_t address = 0;
  uint32_t size = 0;
  uint64_t value = 0;
};

struct GridLaunch {
  const kernel::Kernel* kernel = nullptr;
  const Program* program = nullptr;
  InputCatalog* inputs = nullptr;
  Scenario scenario;
  Limits limits;               ///< Its steps are for each cluster, which is left where it is once they are spent.
  Dim3 clusters = kUnitDim;    ///< The size of the grid.
  std::vector<Dim3> resident;  ///< The clusters that run.
  uint32_t device = 0;
  bool has_workspace = true;  ///< The driver gives one to a cooperative launch.
  bool is_size_known = true;
  machine::GridHistory::Launch order;
  AddressMap addresses;
  std::vector<FixedParameter> parameters;

  bool is_whole() const { return resident.size() == volume(clusters); }
};

struct GridPlan {
  std::vector<GridLaunch> launches;
  bool is_reversed = false;  ///< The last cluster goes first, and so does its last warp.
  bool is_in_step = false;   ///< Writes to flags wait until nothing else can move, so no block runs ahead.
  machine::Leniency leniency = machine::Leniency::kNone;
  bool reads_stale = false;     ///< Strong loads that do not poll get the oldest values that the memory model allows.
  bool lacks_launches = false;  ///< Some that run beside these are left out.
  bool keeps_order = true;      ///< Without clocks, a run shows only who waits.
  bool awaits_absent_blocks = false;  ///< The clusters that are left out cannot end a wait, as they cannot start.
  std::set<uint64_t> flag_regions;    ///< As kernels name them. Where the host shows no first value, they hold zeros.
  std::set<uint64_t> own_flags;       ///< The words that other runs have set, by address / 4.
  uint64_t steps = 0;                 ///< For all clusters together.
  std::function<void(uint32_t cluster, const Glimpse&)> watch;

  bool has_peers() const;
};

/// Lanes that poll global memory for ever.
struct Spin {
  uint32_t poll = 0;  ///< Its last try, as an index into GridHistory::accesses.
  uint64_t address = 0;
  uint64_t seen = 0;
};

struct GridRecord {
  struct Cluster {
    Dim3 index = kUnitDim;
    Record record;
    bool lacks_workspace = false;            ///< It asked for the workspace of a cooperative launch in vain.
    std::set<kernel::Pc> stores_to_compute;  ///< Something has read what they wrote.
    std::set<kernel::Pc> answered_polls;     ///< The outside world has ended them.
    std::set<kernel::Pc> lost_accesses;      ///< Their addresses are not known.
  };

  /// kHung only where `spins` are the cause.
  Ending ending = Ending::kCompleted;
  uint64_t steps = 0;
  std::deque<Cluster> clusters;
  machine::GridHistory history;
  std::vector<Origin> address_origins;  ///< By access.
  std::vector<Spin> spins;

  Origin flag_inputs;               ///< What flags and tickets are compared with.
  std::set<uint64_t> flag_regions;  ///< The plan should have had these too.
  std::set<uint64_t> own_flags;     ///< Those that this run has set, and whose first value the host shows.

  bool was_answered() const { return history.first_after_outside != SIZE_MAX; }
};

/// The same plan gives the same record.
std::unique_ptr<GridRecord> simulate_grid(const GridPlan& plan);

}  // namespace warplint::simulate
