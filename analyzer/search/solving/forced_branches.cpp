#include "analyzer/search/solving/forced_branches.h"

#include <algorithm>

#include "analyzer/kernel/paths.h"
#include "analyzer/search/solving/decisions.h"

namespace warplint::search {
namespace {

using kernel::Instruction;
using kernel::Pc;
using kernel::SiteId;
using kernel::Special;
using kernel::SyncOp;

constexpr int kMostRuns = 24;
constexpr size_t kMostBranchesOfRun = 4;

bool involves_one_warp(SyncOp op) {
  return (op >= SyncOp::kWarpSync && op <= SyncOp::kElect) || (op >= SyncOp::kWarpMma && op <= SyncOp::kStoreMatrix) ||
         (op >= SyncOp::kTmemLoad && op <= SyncOp::kTmemWaitStore);
}

/// The registers in which threads may differ: those of one warp, or those of a whole cluster.
std::vector<bool> varying_registers(const Subject& subject, bool is_within_warp, bool has_several_blocks) {
  const std::vector<Instruction>& code = subject.kernel().code;
  std::vector<kernel::Register> sources;
  for (const Instruction& step : code) {
    const auto* read = std::get_if<kernel::SpecialRead>(&step.detail);
    const auto is_place_of_block = [&] {
      return step.reads(Special::kBlockIndex) || step.reads(Special::kIndexInCluster) || step.reads(Special::kRank);
    };
    const auto is_place_of_thread = [&] {
      return step.reads(Special::kThreadIndex) || step.reads(Special::kClock) ||
             (read->special >= Special::kLane && read->special <= Special::kLanesAboveOrEqual);
    };
    const bool is_own_value = step.op == kernel::Op::kAtomic || step.sync == SyncOp::kElect ||
                              (step.op == kernel::Op::kLoad && subject.data().may_access(step, kernel::Space::kLocal));
    if (is_own_value ||
        (read != nullptr && (is_place_of_thread() || (!is_within_warp && has_several_blocks && is_place_of_block()))))
      std::ranges::copy(step.results, back_inserter(sources));
  }
  return subject.data().spread_forward(sources, [&](Pc pc) {
    return !is_within_warp || (code[pc].sync != SyncOp::kVote && code[pc].sync != SyncOp::kRedux);
  });
}

class Forcer {
 public:
  explicit Forcer(Judge& judge)
      : judge_(judge), kernel_(judge.subject().kernel()), decisions_(judge.subject()), known_(judge.keys_seen()) {
    const bool has_several_blocks =
        std::ranges::any_of(judge.trials(), [](const auto& entry) { return entry.first.cluster != kUnitDim; });
    varies_in_warp_ = varying_registers(judge.subject(), true, has_several_blocks);
    varies_in_cluster_ = varying_registers(judge.subject(), false, has_several_blocks);
  }

  std::map<SiteId, Pc> run(const std::vector<SiteId>& sites) {
    std::map<SiteId, Pc> reached;
    for (const SiteId site : sites) {
      const std::optional<Trial> trial = reached.contains(site) ? std::nullopt : reach(site);
      if (!trial) continue;
      const auto branches = std::views::keys(trial->scenario.forced_branches);
      for (const SiteId other : sites) {
        if (trial->reaches(other) && std::ranges::all_of(branches, [&](Pc pc) { return may_force(pc, other); }))
          reached.emplace(other, branches.front());
      }
    }
    return reached;
  }

 private:
  /// Forcing takes all threads one way, so it would hide a fault of those that disagree.
  bool may_force(Pc branch, SiteId site) const {
    const std::vector<bool>& varies = involves_one_warp(kernel_.sites[site].op) ? varies_in_warp_ : varies_in_cluster_;
    return !varies[kernel_.code[branch].guard];
  }

  /// The ways that lead to a site, of the branches that decide whether it runs.
  std::set<Edge> ways_to(SiteId site) const {
    std::set<Edge> ways;
    const Pc goal = kernel_.sites[site].instructions.front();
    for (const Pc branch : decisions_.controllers(goal)) {
      if (!may_force(branch, site)) continue;
      for (const bool is_taken : {false, true}) {
        const Pc next = is_taken ? kernel_.code[branch].targets.front() : branch + 1;
        const std::vector<Pc> behind = kernel::reachable(kernel_, {next}, [&](Pc pc) { return pc != branch; });
        if (std::ranges::count(behind, goal) != 0) ways.insert({branch, is_taken});
      }
    }
    return ways;
  }

  /// The last of those ways that a run came to and never took.
  static std::optional<Edge> missed_way(const Trial& trial, const std::set<Edge>& ways) {
    for (const auto& [pc, branch] : trial.branches | std::views::reverse) {
      if (branch.taken != branch.passed && ways.contains({pc, !branch.taken})) return Edge{pc, !branch.taken};
    }
    return std::nullopt;
  }

  /// As a rule, forcing is to blame for what it shows. But a fixed mask that leaves out lanes is wrong whenever a whole
  /// warp comes by.
  bool shows_fault_of_mask(const Trial& trial, SiteId site) const {
    const Pc pc = kernel_.sites[site].instructions.front();
    if (!involves_one_warp(kernel_.sites[site].op) || !kernel_.code[pc].has(kernel::Role::kMask)) return false;
    const kernel::RegisterInfo& mask = kernel_.registers[kernel_.code[pc].input(kernel::Role::kMask)];
    // Behind a forced branch, values that it should have ruled out may let in more lanes.
    const std::vector<Pc> ahead = decisions_.controllers(trial.scenario.forced_branches.begin()->first);
    std::set<SiteId> faulty;
    for (const auto& [key, sighting] : trial.sightings) {
      if (!known_.contains(key)) faulty.insert(key.site);
    }
    return faulty == std::set{site} && mask.is_constant && static_cast<LaneMask>(mask.value) != kAllLanes &&
           std::ranges::all_of(decisions_.controllers(pc), [&](Pc branch) {
             return std::ranges::binary_search(ahead, branch) || may_force(branch, site);
           });
  }

  std::optional<Trial> reach(SiteId site) {
    if (runs_ >= kMostRuns) return std::nullopt;
    const std::set<Edge> ways = ways_to(site);
    const Trial* nearest = nullptr;
    const auto rank = [&](const Trial& trial) { return std::tuple(missed_way(trial, ways), trial.laps, ~trial.steps); };
    for (const auto& [scenario, trial] : judge_.trials()) {
      if (trial.is_sound() && !scenario.made_up && (nearest == nullptr || rank(trial) > rank(*nearest)))
        nearest = &trial;
    }
    if (nearest == nullptr) return std::nullopt;
    for (Trial trial = *nearest; runs_ < kMostRuns && trial.scenario.forced_branches.size() < kMostBranchesOfRun;
         ++runs_) {
      const std::optional<Edge> way = missed_way(trial, ways);
      Scenario scenario = trial.scenario;
      if (!way || !scenario.forced_branches.emplace(way->pc, way->holds).second) break;
      trial = judge_.run_aside(scenario);
      if (shows_fault_of_mask(trial, site)) judge_.run(scenario);
      if (!trial.is_sound() || !std::ranges::includes(known_, std::views::keys(trial.sightings))) break;
      if (trial.reaches(site)) return trial;
    }
    ++runs_;
    return std::nullopt;
  }

  Judge& judge_;
  const kernel::Kernel& kernel_;
  Decisions decisions_;
  std::set<Key> known_;
  std::vector<bool> varies_in_warp_;
  std::vector<bool> varies_in_cluster_;
  int runs_ = 0;
};

}  // namespace

std::map<SiteId, Pc> reach_by_force(Judge& judge, const std::vector<SiteId>& sites) {
  return sites.empty() ? std::map<SiteId, Pc>() : Forcer(judge).run(sites);
}

}  // namespace warplint::search
