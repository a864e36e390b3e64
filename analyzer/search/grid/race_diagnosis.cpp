#include "analyzer/search/grid/race_diagnosis.h"

#include <algorithm>

namespace warplint::search {
namespace {

using machine::GlobalRace;
using machine::Leniency;
using simulate::GridPlan;
using simulate::GridRecord;

std::pair<uint32_t, uint32_t> sites_of(const machine::GridHistory& history, const GlobalRace& race) {
  return {history.event(history.accesses[race.first].at).site, history.event(history.accesses[race.second].at).site};
}

/// Runs as if more and more of what flags can lack were there, and notes the least that ends each race.
void find_cures(GridPlan plan, const GridRecord& record, std::vector<DiagnosedRace>& races, const GridRunner& run) {
  std::vector<DiagnosedRace*> cured;
  for (DiagnosedRace& race : races) {
    if (race.gap == GlobalRace::Gap::kOrder || race.gap == GlobalRace::Gap::kScope) cured.push_back(&race);
  }
  for (const Leniency leniency : {Leniency::kReleases, Leniency::kScopes, Leniency::kAcquires}) {
    if (cured.empty()) break;
    plan.leniency = leniency;
    const auto lenient = run(plan);
    for (const GlobalRace& left : find_global_races(lenient->history).races) {
      std::erase_if(cured, [&](const DiagnosedRace* race) {
        return left.gap == race->gap && sites_of(lenient->history, left) == sites_of(record.history, *race);
      });
    }
    for (DiagnosedRace* race : cured) race->cure = leniency;
  }
}

/// The instructions that do more with a loaded value than compute, or nothing if a run would not show all of them.
std::optional<std::set<kernel::Pc>> consumers_of(kernel::Pc load, const Subject& subject,
                                                 const simulate::Program& program) {
  const std::vector<kernel::Instruction>& code = subject.kernel().code;
  const auto computes = [&](kernel::Pc pc) { return is_arithmetic(code[pc].op) || code[pc].op == kernel::Op::kOpaque; };
  const std::vector<bool> derived = subject.data().spread_forward(code[load].results, computes);
  std::set<kernel::Pc> consumers;
  for (kernel::Register reg = 0; reg < derived.size(); ++reg) {
    if (!derived[reg]) continue;
    for (const kernel::Pc pc : subject.data().uses(reg)) {
      if (computes(pc)) continue;
      const kernel::Instruction& step = program.steps[pc].instruction;
      const bool is_skipped = step.op == kernel::Op::kBranch && !step.is_conditional_branch();
      if (is_skipped) return std::nullopt;
      consumers.insert(pc);
    }
  }
  // A load that nothing ever uses is there for its own sake.
  return consumers.empty() ? std::nullopt : std::optional(consumers);
}

}  // namespace

bool mark_unused_loads(const std::vector<const Subject*>& subjects, GridPlan plan, GridRecord& record,
                       const std::vector<GlobalRace>& races, const GridRunner& run) {
  machine::GridHistory& history = record.history;
  const auto load_of = [&](const machine::GlobalAccess& access) {
    return std::pair(plan.launches[history.clusters[access.at.cluster].launch].kernel,
                     history.event(access.at).instruction);
  };
  std::map<std::pair<const kernel::Kernel*, kernel::Pc>, std::set<kernel::Pc>> consumers;
  std::set<kernel::Pc> watched;
  for (const GlobalRace& race : races) {
    const machine::GlobalAccess& read =
        history.accesses[history.accesses[race.first].writes ? race.second : race.first];
    if (read.writes || read.is_copy || read.strength != machine::Strength::kWeak) continue;
    const uint32_t launch = history.clusters[read.at.cluster].launch;
    if (const auto found = consumers_of(load_of(read).second, *subjects[launch], *plan.launches[launch].program)) {
      consumers[load_of(read)] = *found;
      watched.insert(found->begin(), found->end());
    }
  }
  if (consumers.empty()) return false;
  std::map<std::tuple<uint32_t, machine::WarpId, kernel::Pc>, LaneMask> users;
  plan.watch = [&](uint32_t cluster, const simulate::Glimpse& step) {
    if (watched.contains(step.pc)) users[{cluster, step.warp, step.pc}] |= step.lanes;
  };
  if (run(plan)->ending != simulate::Ending::kCompleted) return false;
  bool any = false;
  for (machine::GlobalAccess& read : history.accesses) {
    const auto own = consumers.find(load_of(read));
    if (own == consumers.end()) continue;
    read.is_unused = std::ranges::none_of(own->second, [&](kernel::Pc pc) {
      return (users[{read.at.cluster, history.event(read.at).warp, pc}] & read.lanes) != 0;
    });
    any |= read.is_unused;
  }
  return any;
}

std::vector<DiagnosedRace> diagnose(const GridPlan& plan, const GridRecord& record,
                                    const std::vector<GlobalRace>& races, const GridRunner& run) {
  std::vector<DiagnosedRace> all;
  all.reserve(races.size());
  for (const GlobalRace& race : races) all.push_back({race});
  const machine::GridHistory& history = record.history;
  if (std::ranges::none_of(history.accesses, &machine::GlobalAccess::observes)) return all;
  find_cures(plan, record, all, run);
  for (DiagnosedRace& race : all) {
    const kernel::Scope distance = history.distance(history.accesses[race.first].at, history.accesses[race.second].at);
    if (race.cure != Leniency::kNone || distance > kernel::Scope::kCta) race.flag = flag_between(history, race);
  }
  return all;
}

}  // namespace warplint::search
