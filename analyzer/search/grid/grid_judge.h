#pragma once

#include <map>

#include "analyzer/search/analyze.h"
#include "analyzer/search/exploration.h"
#include "analyzer/search/grid/chain.h"
#include "analyzer/search/grid/grid_check.h"

namespace warplint::search {

/// What makes candidates of different runs the same: the check, and the sites of the accesses in ascending order.
using GridKey = std::pair<uint32_t, std::vector<uint32_t>>;

struct GridSighting {
  /// A warp that makes one of the accesses.
  struct Maker {
    Dim3 cluster = kUnitDim;
    machine::WarpId warp = 0;
    uint32_t site = 0;

    auto operator<=>(const Maker&) const = default;
  };

  GridCandidate candidate;
  std::vector<Maker> makers;
  simulate::Origin address_inputs;
  simulate::Origin flag_inputs;
  Dim3 clusters = kUnitDim;  ///< The size of the grid in the run that showed it.
  bool is_size_known = false;
  bool is_between_blocks = false;
  bool starts_with_write = false;  ///< A read that misses a write is the easier way to tell a race.
  bool has_flag = false;           ///< The two blocks talk to each other.
  bool decided_on_made_up = false;
  std::vector<WitnessStep> steps;
  Reproduction::Delay delay;
  uint32_t delayed_cluster = 0;
};

/// What the search keeps of the runs of one scenario.
struct GridTrial {
  Scenario scenario;
  bool completed = false;
  std::map<GridKey, GridSighting> sightings;
  std::set<GridSighting::Maker> makers;
  simulate::Origin branch_inputs;
  simulate::Origin loop_inputs;
  simulate::Origin address_inputs;
  std::map<InputId, std::set<uint64_t>> unmet_constants;  ///< Those that an argument was compared with, to one end.
  uint64_t depth = 0;  ///< It grows with the ways that branches go, and the threads that come to each access.

  /// Whether it makes the accesses of a sighting, in the same warps.
  bool makes(const GridSighting& sighting) const;
};

/// Runs a kernel's grid on scenarios, and the checks over those runs. A scenario is run once.
class GridJudge {
 public:
  GridJudge(const Exploration& exploration, const Checks& checks, const Options& options);

  /// Whether runs of that launch can show anything.
  bool has_work(const Scenario& scenario);
  bool has_protocol() const { return own_.has_protocol(); }
  bool computes_data() const { return own_.computes_data(); }
  const Chain& chain() const { return chain_; }

  const GridTrial& run(const Scenario& wanted);
  /// As `run`, with a grid that has one axis. The result is not among `trials`.
  GridTrial run_in_line(const Scenario& scenario);
  /// For a launch of the host that gets no run.
  void leave_out(const Scenario& scenario);
  /// Finds out only which inputs matter.
  GridTrial glance(const Scenario& scenario);

  const Subject& subject() const { return subject_; }
  simulate::InputCatalog& inputs() const { return inputs_; }
  const std::map<Scenario, GridTrial>& trials() const { return trials_; }
  /// What the runs took for granted.
  const Ledger& ledger() const { return ledger_; }
  const std::set<uint64_t>& flag_regions() const { return flag_regions_; }
  const std::map<std::string, GlobalFlags>& flags() const { return flags_; }
  /// Whether less than that many hundredths of the budget are spent.
  bool has_spent_less_than(uint64_t percent) const { return steps_spent_ * 100 < budget_ * percent; }

 private:
  using Record = std::unique_ptr<simulate::GridRecord>;

  std::vector<const Subject*> subjects_of(const simulate::GridPlan& plan);
  simulate::GridPlan plan_for(const Scenario& scenario);
  /// Where no launcher ties such arguments to the grid.
  Scenario with_ticket_counts(Scenario scenario);
  Record simulate(const simulate::GridPlan& plan);
  /// Repeats a run until it has the first values of its flags, and the stored values that something reads.
  Record settle(simulate::GridPlan& plan);
  /// Returns the steps that the run took.
  uint64_t judge(simulate::GridPlan& plan, GridTrial& trial);
  machine::GlobalRaces races_of(simulate::GridPlan& plan, Record& record);
  void run_checks(const GridView& view, GridTrial& trial) const;
  void outline(const simulate::GridRecord& record, GridTrial& trial) const;
  void note_assumptions(const GridView& run, const machine::GlobalRaces& races);
  void judge_protocol(simulate::GridPlan plan, uint64_t steps, GridTrial& trial);
  void try_residency(simulate::GridPlan plan, GridTrial& trial);

  const Subject& subject_;
  const Judge& judge_;
  const Checks& checks_;
  const Options& options_;
  simulate::InputCatalog& inputs_;
  GridKernels kernels_;
  GridKernel& own_ = kernels_.of(subject_);
  std::set<uint64_t> flag_regions_;
  std::set<uint64_t> own_flags_;
  std::map<Scenario, GridTrial> trials_;
  std::map<InputId, uint64_t> ticket_counts_;
  Ledger ledger_;
  std::map<std::string, GlobalFlags> flags_;
  Chain chain_{own_, kernels_, options_, ledger_};
  bool has_tried_residency_ = false;
  bool was_answered_ = false;  ///< In the latest run, a poll waited for something outside it.
  bool was_too_long_ = false;  ///< The latest run.
  uint64_t budget_ = 0;
  uint64_t steps_spent_ = 0;
};

}  // namespace warplint::search
