#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>

#include "analyzer/search/budget.h"
#include "analyzer/search/check.h"
#include "analyzer/search/focused_program.h"
#include "analyzer/simulate/simulate.h"

namespace warplint::search {

/// What makes candidates of different runs the same.
struct Key {
  uint32_t check = 0;  ///< An index into Checks::over_runs.
  uint32_t site = 0;
  /// With the site of the other access, so that a doubtful candidate hides no other at its site.
  std::pair<Doubt, uint32_t> doubt;

  auto operator<=>(const Key&) const = default;
};

struct Sighting {
  Candidate candidate;
  machine::WarpId warp = 0;
  uint32_t occurrence = 0;
  kernel::Pc instruction = 0;
};

/// What the search keeps of a run.
struct Trial {
  Scenario scenario;
  simulate::Ending ending = simulate::Ending::kCompleted;
  kernel::Pc stopped_at = kernel::kNone;
  uint64_t steps = 0;
  std::map<Key, Sighting> sightings;
  bool is_disrupted = false;  ///< A check has claimed a hang, a fault, or an order that leads to one.

  simulate::Visits visits;
  std::vector<std::pair<machine::WarpId, uint32_t>> stalls;             ///< Who is blocked at which site.
  std::vector<std::pair<kernel::Pc, simulate::BranchRecord>> branches;  ///< In order; the search walks them often.
  simulate::Comparisons comparisons;
  uint32_t laps = 0;          ///< Over all barriers, their completions up to the few that wrap a ring twice.
  uint32_t ranks_needed = 0;  ///< Set if the code names a rank that an inferred cluster lacks.
  bool has_unequal_work = false;
  bool is_for_addresses = false;  ///< The search made it only to move addresses about.
  bool decided_on_made_up = false;
  bool misses_its_data = false;  ///< It goes out of bounds, or reads shared memory that nothing wrote.
  simulate::Origin memory_inputs;
  std::set<kernel::Pc> made_up_operands;
  std::set<machine::ApproximatedAt> approximations;
  const simulate::Program* program = nullptr;

  bool completed() const { return ending == simulate::Ending::kCompleted; }
  bool failed() const { return ending == simulate::Ending::kHung || ending == simulate::Ending::kFaulted; }
  bool counts() const { return completed() || failed(); }
  bool reaches(size_t site) const { return simulate::was_visited(visits, site); }
  bool is_sound() const { return completed() && !is_disrupted; }
};

/// Runs scenarios and the checks over them. A scenario is run once, however often it is asked for.
class Judge {
 public:
  struct Launch {
    bool cluster_is_inferred = false;
    uint32_t registers = 0;
  };

  Judge(const Subject& subject, const Checks& checks, simulate::InputCatalog& inputs, Launch launch,
        const Budget& budget);

  const Trial& run(const Scenario& scenario);
  /// As `run`. That some argument drives an address out of bounds is no news, so its notes are not among `keys_seen`.
  void run_for_addresses(const Scenario& scenario);
  /// As `run`, for a scenario that no input need give. It is not among `trials`.
  Trial run_aside(const Scenario& scenario);
  /// Lets runs take as long as the largest limit, for kernels whose every run is long.
  void lift_step_limit();
  bool has_lifted_limit() const { return step_limit_ == budget_.longest_run_steps; }
  /// Lets one scenario, which has yet to be run, take much longer than those so far.
  void allow_long_run(const Scenario& scenario) { long_runs_.insert(scenario); }
  /// Runs a trial again, and shows each of its steps.
  void watch(const Trial& trial, const simulate::Watcher& watcher);
  /// The whole record of a scenario.
  simulate::Record replay(const Scenario& scenario);

  const Subject& subject() const { return subject_; }
  const Launch& launch() const { return launch_; }
  const Budget& budget() const { return budget_; }
  const Checks& checks() const { return checks_; }
  simulate::InputCatalog& inputs() const { return inputs_; }
  const std::map<Scenario, Trial>& trials() const { return trials_; }
  std::set<Key> keys_seen() const;
  /// Those of all runs.
  std::set<machine::ApproximatedAt> approximations() const;
  /// Whether a run has needed values that decide no synchronization.
  bool computes_data() const { return program_.was_widened(); }
  uint64_t steps_spent() const { return steps_spent_; }
  bool has_budget_left() const { return steps_spent_ < most_steps_ && trials_.size() < most_runs_; }
  /// From now on, the search may spend this part of a budget.
  void renew_budget(size_t parts);

 private:
  /// Fills in `trial` if a tape shows that its run would be that of an earlier one.
  bool recall(const Scenario& scenario, Trial& trial);
  simulate::Record simulate(const simulate::Program& program, const Scenario& scenario, uint64_t step_limit,
                            const simulate::Watcher& watcher = {});
  uint64_t step_limit_of(const Scenario& scenario) const;
  /// Runs again once the program has been widened. If that takes too long, it narrows it again and keeps `record`.
  void rerun(const Scenario& scenario, simulate::Record& record);
  /// Returns false, with nothing judged, if the program has been widened to compare the values of racing stores.
  bool run_checks(const simulate::Record& record, Trial& trial);
  bool confirm(const Key& key, const Hazard& hazard, const Trial& trial, kernel::Pc pc);

  const Subject& subject_;
  const Checks& checks_;
  simulate::InputCatalog& inputs_;
  Launch launch_;
  Budget budget_;
  FocusedProgram program_;
  std::shared_ptr<simulate::FootprintCache> footprints_ = std::make_shared<simulate::FootprintCache>();
  std::map<Scenario, Trial> trials_;
  std::vector<std::map<Scenario, Trial>::node_type> retired_;
  std::set<Scenario> long_runs_;
  std::map<Key, int> failed_confirmations_;
  std::set<machine::ApproximatedAt> approximations_;
  /// By the digest of a history, since most inputs change nothing that a check reads.
  std::map<uint64_t, std::map<Key, Sighting>> sightings_of_history_;
  /// Of runs that completed or were cut off; the most recently useful comes first.
  std::list<std::pair<const Trial*, simulate::InputTape>> tapes_;
  uint64_t step_limit_ = budget_.first_run_steps;
  uint64_t steps_spent_ = 0;
  uint64_t most_steps_ = budget_.steps;
  size_t most_runs_ = budget_.runs;
};

}  // namespace warplint::search
