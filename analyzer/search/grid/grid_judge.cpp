#include "analyzer/search/grid/grid_judge.h"

#include <algorithm>
#include <utility>

#include "analyzer/search/grid/grid_shapes.h"
#include "analyzer/search/grid/grid_witness.h"
#include "analyzer/search/grid/last_ticket.h"
#include "analyzer/search/grid/peers.h"
#include "analyzer/search/grid/race_diagnosis.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using kernel::Pc;
using simulate::Ending;
using simulate::GridLaunch;
using simulate::GridPlan;
using simulate::GridRecord;

/// The grid gets this part of what the search of one cluster has spent, and at least enough for a small kernel.
constexpr uint64_t kShareOfSteps = 6;
constexpr uint64_t kFewestSteps = 600'000;
constexpr uint64_t kStepsForProtocol = 40'000'000;
constexpr uint64_t kRunsInBudget = 6;
/// Setting up a warp costs about as much as this many steps.
constexpr uint64_t kStepsPerWarp = 50;
constexpr uint64_t kMostWarpsOfWholeGrid = 2048;
constexpr uint64_t kMostResidentClusters = 1200;
constexpr int kMostReruns = 4;

/// Gives each checked launch that part of its grid which `choose` leaves in it, and shares out the steps.
template <typename Choose>
void set_resident(GridPlan& plan, const Choose& choose) {
  uint64_t clusters = 0;
  for (GridLaunch& launch : plan.launches) {
    if (launch.order.is_checked) choose(launch);
    clusters += launch.resident.size();
  }
  for (GridLaunch& launch : plan.launches) launch.limits.steps = plan.steps / std::min(clusters, kClustersOfPrefix);
}

const GridLaunch& own_launch(const GridPlan& plan) {
  return *std::ranges::find_if(plan.launches, [](const GridLaunch& launch) { return launch.order.is_checked; });
}

}  // namespace

bool GridTrial::makes(const GridSighting& sighting) const {
  return std::ranges::all_of(sighting.makers, [&](const GridSighting::Maker& maker) { return makers.contains(maker); });
}

GridJudge::GridJudge(const Exploration& exploration, const Checks& checks, const Options& options)
    : subject_(exploration.judge->subject()),
      judge_(*exploration.judge),
      checks_(checks),
      options_(options),
      inputs_(exploration.judge->inputs()),
      budget_(std::max(judge_.steps_spent() / kShareOfSteps, has_protocol() ? kStepsForProtocol : kFewestSteps)) {}

std::vector<const Subject*> GridJudge::subjects_of(const GridPlan& plan) {
  std::vector<const Subject*> subjects;
  subjects.reserve(plan.launches.size());
  for (const GridLaunch& launch : plan.launches) subjects.push_back(&kernels_.at(launch.kernel).subject());
  return subjects;
}

bool GridJudge::has_work(const Scenario& scenario) {
  return plan_for(scenario).launches.size() > 1 || own_.writes_global_memory() || has_protocol();
}

GridPlan GridJudge::plan_for(const Scenario& scenario) {
  GridPlan plan{.launches = {launch_of(own_, inputs_, scenario, judge_.launch().registers)},
                .steps = budget_ / kRunsInBudget};
  if (options_.peers) {
    plan.launches = launches_of_ranks(plan.launches.front(), *options_.peers, subject_);
  } else if (scenario.host && inputs_.host().are_real()) {
    chain_.extend(plan);
  }
  for (GridLaunch& launch : plan.launches) {
    const uint64_t all = volume(launch.clusters);
    launch.resident = has_protocol() || !launch.order.is_checked
                          ? first_clusters(launch.clusters, all <= kMostClustersOfSmallGrid ? all : kClustersOfPrefix)
                          : neighbouring_clusters(launch.clusters);
  }
  set_resident(plan, [](GridLaunch&) {});
  return plan;
}

GridJudge::Record GridJudge::simulate(const GridPlan& plan) {
  Record record = simulate::simulate_grid(plan);
  steps_spent_ +=
      record->steps + (kStepsPerWarp * record->clusters.size() * record->clusters.front().record.visits.size());
  return record;
}

GridJudge::Record GridJudge::settle(GridPlan& plan) {
  for (int reruns = 0;; ++reruns) {
    plan.flag_regions = flag_regions_;
    plan.own_flags = own_flags_;
    for (GridLaunch& launch : plan.launches) launch.program = &kernels_.at(launch.kernel).program();
    Record record = simulate(plan);
    flag_regions_.insert(record->flag_regions.begin(), record->flag_regions.end());
    own_flags_.merge(record->own_flags);
    if (reruns == kMostReruns) return record;
    // A run with the wrong first values goes astray, and asks for values that the right one needs not.
    if (!record->flag_regions.empty()) continue;
    std::map<const kernel::Kernel*, std::set<Pc>> stores;
    for (size_t cluster = 0; cluster < record->clusters.size(); ++cluster) {
      const std::set<Pc>& own = record->clusters[cluster].stores_to_compute;
      stores[plan.launches[record->history.clusters[cluster].launch].kernel].insert(own.begin(), own.end());
    }
    bool is_wider = false;
    for (const auto& [kernel, own] : stores) is_wider |= kernels_.at(kernel).compute_stores(own);
    if (!is_wider) return record;
  }
}

machine::GlobalRaces GridJudge::races_of(GridPlan& plan, Record& record) {
  machine::GlobalRaces races = find_global_races(record->history);
  std::set<Pc> stores;
  for (const uint32_t store : races.stores_to_compare) {
    const machine::GridEvent& at = record->history.accesses[store].at;
    if (record->history.launch_of(at).is_checked) stores.insert(record->history.event(at).instruction);
  }
  const simulate::Program& narrower = own_.program();
  if (!own_.compute_stores(stores)) return races;
  GridPlan wider_plan = plan;
  Record wider = settle(wider_plan);
  if (wider->ending == Ending::kTooLong && record->ending != Ending::kTooLong) {
    own_.narrow_to(narrower);
    return races;
  }
  plan = std::move(wider_plan);
  record = std::move(wider);
  return find_global_races(record->history);
}

void GridJudge::run_checks(const GridView& view, GridTrial& trial) const {
  for (uint32_t check = 0; check < checks_.over_grids.size(); ++check) {
    std::vector<GridCandidate> found;
    if (options_.is_enabled(checks_.over_grids[check]->info)) checks_.over_grids[check]->run(view, found);
    for (GridCandidate& candidate : found) {
      if (!view.launch(candidate.cluster).order.is_checked) continue;
      GridSighting sighting = sighting_of(view, std::move(candidate));
      GridKey key{check, {}};
      for (const GridSighting::Maker& maker : sighting.makers) key.second.push_back(maker.site);
      std::ranges::sort(key.second);
      // What one block shows alone rests on less.
      const auto [entry, is_new] = trial.sightings.try_emplace(key, sighting);
      const auto rank = [](const GridSighting& one) {
        return std::tuple(one.is_size_known || !one.is_between_blocks, one.candidate.highest_level,
                          one.starts_with_write);
      };
      if (!is_new && rank(sighting) > rank(entry->second)) entry->second = std::move(sighting);
    }
  }
}

void GridJudge::outline(const GridRecord& record, GridTrial& trial) const {
  constexpr uint64_t kDepthOfSite = 4;
  constexpr uint32_t kDeepVisits = 3;
  std::map<Pc, simulate::BranchRecord> branches;
  for (uint32_t number = 0; number < record.clusters.size(); ++number) {
    const GridRecord::Cluster& cluster = record.clusters[number];
    if (!record.history.launch_of({number}).is_checked) continue;
    for (const auto& [pc, branch] : cluster.record.branches) {
      branches[pc].taken |= branch.taken;
      branches[pc].passed |= branch.passed;
      trial.branch_inputs |= branch.origin;
      if (subject_.control().loop_left_by(pc) != kernel::kNone) trial.loop_inputs |= branch.origin;
    }
    for (const auto& [pc, comparison] : cluster.record.comparisons) {
      trial.branch_inputs |= comparison.left.origin | comparison.right.origin;
      if (comparison.held == comparison.failed || !comparison.right.origin.is_empty()) continue;
      for (InputId input = 0; input < inputs_.size(); ++input) {
        if (comparison.left.origin.has(input) && comparison.left.bits == inputs_.value(input, trial.scenario))
          trial.unmet_constants[input].insert(comparison.right.bits);
      }
    }
  }
  struct Reach {
    const machine::GlobalAccess* first = nullptr;
    bool has_lanes = false;
    bool has_warps = false;
    bool has_clusters = false;
    uint32_t visits = 0;
  };
  std::map<uint32_t, Reach> sites;
  for (size_t index = 0; index < record.history.accesses.size(); ++index) {
    const machine::GlobalAccess& access = record.history.accesses[index];
    const machine::Event& event = record.history.event(access.at);
    if (!record.history.launch_of(access.at).is_checked) continue;
    Reach& reach = sites.try_emplace(event.site, Reach{&access}).first->second;
    reach.has_lanes |= lane_count(access.lanes) > 1;
    reach.has_warps |= event.warp != record.history.event(reach.first->at).warp;
    reach.has_clusters |= access.at.cluster != reach.first->at.cluster;
    reach.visits = std::max(reach.visits, std::min(event.occurrence, kDeepVisits));
    trial.address_inputs |= record.address_origins[index];
    if (event.occurrence == 1) trial.makers.insert({record.clusters[access.at.cluster].index, event.warp, event.site});
  }
  uint64_t depth = 0;
  for (const auto& [pc, branch] : branches) depth += (branch.taken ? 1 : 0) + (branch.passed ? 1 : 0);
  for (const auto& [site, reach] : sites) {
    depth += (kDepthOfSite * (1 + (reach.has_warps ? 1 : 0) + (reach.has_clusters ? 1 : 0))) +
             (reach.has_lanes ? 1 : 0) + reach.visits;
  }
  if (record.ending == Ending::kCompleted) trial.depth = std::max(trial.depth, depth);
  trial.completed |= record.ending == Ending::kCompleted;
}

void GridJudge::note_assumptions(const GridView& run, const machine::GlobalRaces& races) {
  const auto assume = [&](Approximation kind, std::string_view text, Pc pc) {
    ledger_.record(kind, cat(text, ", at ", subject_.short_place_of(pc)), subject_.place_of(pc));
  };
  for (uint32_t cluster = 0; cluster < run.record().clusters.size(); ++cluster) {
    if (!run.launch(cluster).order.is_checked) continue;
    for (const Pc pc : run.record().clusters[cluster].answered_polls) {
      ledger_.record(Approximation::kOutsideWorld,
                     "loops that poll global memory are let out by other blocks or the host", subject_.place_of(pc));
    }
    for (const Pc pc : run.record().clusters[cluster].lost_accesses)
      assume(Approximation::kGlobalMemory, "an access to global memory whose address cannot be computed does not race",
             pc);
  }
  for (const std::vector<uint32_t>* stores : {&races.assumed_equal, &races.stores_to_compare}) {
    for (const uint32_t store : *stores) {
      if (!run.history().launch_of(run.access(store).at).is_checked) continue;
      assume(Approximation::kEqualValues,
             "unordered stores to one address write the same, though that could not be computed",
             run.history().event(run.access(store).at).instruction);
    }
  }
  if (!flag_regions_.empty())
    ledger_.record(Approximation::kGlobalMemory,
                   "flags and counters start at 0, where the host does not show otherwise");
  if (races.is_cut_short)
    ledger_.record(Approximation::kGlobalMemory,
                   "accesses to global memory past the budget of comparisons do not race");
}

uint64_t GridJudge::judge(GridPlan& plan, GridTrial& trial) {
  Record record = settle(plan);
  machine::GlobalRaces races = races_of(plan, record);
  const GridRunner rerun = [&](const GridPlan& other) { return simulate(other); };
  if (mark_unused_loads(subjects_of(plan), plan, *record, races.races, rerun))
    races = find_global_races(record->history);
  outline(*record, trial);
  was_answered_ = record->was_answered();
  was_too_long_ = record->ending == Ending::kTooLong;
  // Inputs that break an assert are none that a host passes.
  const bool is_valid = record->ending != Ending::kTrapped;
  const GridView view(subjects_of(plan), plan, *record,
                      is_valid ? diagnose(plan, *record, races.races, rerun) : std::vector<DiagnosedRace>());
  if (own_launch(plan).is_whole() || !has_protocol()) note_assumptions(view, races);
  add_global_flags(view, flags_);
  run_checks(view, trial);
  return record->steps;
}

void GridJudge::try_residency(GridPlan plan, GridTrial& trial) {
  const GridLaunch& launch = own_launch(plan);
  const uint64_t resident = most_resident_blocks(options_.target, subject_.kernel(), launch.scenario.block,
                                                 launch.scenario.dynamic_shared_bytes.value_or(0)) /
                            volume(launch.scenario.cluster);
  if (volume(launch.clusters) <= resident || resident > kMostResidentClusters ||
      std::exchange(has_tried_residency_, true))
    return;
  const simulate::Program flags =
      simulate::make_program(subject_.kernel(), subject_.control(), subject_.data(), kernel::SliceExtent::kFlags);
  set_resident(plan, [&](GridLaunch& own) {
    own.resident = first_clusters(own.clusters, resident);
    own.program = &flags;
  });
  plan.keeps_order = false;
  plan.awaits_absent_blocks = true;
  const Record record = simulate(plan);
  // A block that exits makes room for the next.
  for (uint32_t cluster = 0; cluster < record->clusters.size(); ++cluster) {
    const simulate::Record& own = record->clusters[cluster].record;
    if (record->history.launch_of({cluster}).is_checked && own.history.exits.size() >= own.visits.size()) return;
  }
  run_checks(GridView(subjects_of(plan), plan, *record, {}), trial);
}

void GridJudge::judge_protocol(GridPlan plan, uint64_t steps, GridTrial& trial) {
  const GridLaunch first = own_launch(plan);
  if (!first.is_whole() && !was_too_long_) {
    if (was_answered_ && !plan.has_peers()) try_residency(plan, trial);
    const uint64_t warps =
        volume(first.scenario.cluster) * ((volume(first.scenario.block) + kWarpSize - 1) / kWarpSize);
    const bool is_affordable = volume(first.clusters) <= kMostWarpsOfWholeGrid / warps &&
                               steps / first.resident.size() * volume(first.clusters) < plan.steps / kRunsInBudget;
    set_resident(plan, [&](GridLaunch& launch) {
      if (!is_affordable) launch.clusters = shrunk_grid(launch.clusters);
      launch.resident = first_clusters(launch.clusters, volume(launch.clusters));
      launch.is_size_known = is_affordable;
    });
    if (!is_affordable)
      ledger_.record(Approximation::kGlobalMemory, "a large grid behaves as its first blocks and a small grid do");
    judge(plan, trial);
  }
  // Other orders of a run that is too long would be so too.
  if (was_too_long_) return;
  plan.is_in_step = true;
  judge(plan, trial);
  plan.is_in_step = false;
  plan.is_reversed = true;
  judge(plan, trial);
  if (!own_.decides_on_one_read()) return;
  plan.reads_stale = true;
  judge(plan, trial);
  plan.is_reversed = false;
  judge(plan, trial);
}

void GridJudge::leave_out(const Scenario& scenario) {
  const SourcePlace& place = inputs_.host().launch(scenario.host.value()).place;
  ledger_.record(Approximation::kGlobalMemory,
                 cat("the launch at ", short_text(place), " uses global memory as the earlier ones do"), place);
}

GridTrial GridJudge::glance(const Scenario& scenario) {
  GridTrial trial{scenario};
  GridPlan plan = plan_for(scenario);
  outline(*settle(plan), trial);
  return trial;
}

GridTrial GridJudge::run_in_line(const Scenario& scenario) {
  GridTrial trial{scenario};
  GridPlan plan = plan_for(scenario);
  set_resident(plan, [](GridLaunch& launch) {
    launch.clusters = {kClustersOfPrefix, 1, 1};
    launch.resident = first_clusters(launch.clusters, kClustersOfPrefix);
  });
  judge_protocol(plan, judge(plan, trial), trial);
  return trial;
}

Scenario GridJudge::with_ticket_counts(Scenario scenario) {
  if (!own_.draws_tickets() || (scenario.host && inputs_.host().are_real()) || options_.peers) return scenario;
  if (ticket_counts_.empty() && own_launch(plan_for(scenario)).is_whole()) {
    ticket_counts_ = ticket_counts(subject_, inputs_, scenario, [&](const Scenario& probe) {
      GridPlan plan = plan_for(probe);
      return settle(plan);
    });
  }
  for (const auto& [input, count] : ticket_counts_) {
    scenario = inputs_.with(scenario, input, count);
    ledger_.record(Approximation::kGlobalMemory,
                   cat(inputs_[input].name, " is the number of blocks that draw a ticket"));
  }
  return scenario;
}

const GridTrial& GridJudge::run(const Scenario& wanted) {
  if (const auto known = trials_.find(wanted); known != trials_.end()) return known->second;
  const Scenario scenario = with_ticket_counts(wanted);
  const auto [entry, is_new] = trials_.try_emplace(scenario, GridTrial{scenario});
  if (!is_new) return entry->second;
  GridPlan plan = plan_for(scenario);
  const uint64_t steps = judge(plan, entry->second);
  if (has_protocol()) judge_protocol(std::move(plan), steps, entry->second);
  return entry->second;
}

}  // namespace warplint::search
