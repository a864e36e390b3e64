#include "analyzer/search/verdict.h"

#include <algorithm>

#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using kernel::Instruction;
using kernel::Op;
using kernel::Pc;
using kernel::SyncOp;
using simulate::Ending;

const Trial* find_trial(const Judge& judge, const std::function<bool(const Trial&)>& matches) {
  const auto found = std::ranges::find_if(
      judge.trials(), [&](const auto& entry) { return !entry.first.made_up && matches(entry.second); });
  return found != judge.trials().end() ? &found->second : nullptr;
}

std::vector<bool> reached_sites(const Judge& judge) {
  std::vector<bool> reached(judge.subject().kernel().sites.size());
  for (const auto& [scenario, trial] : judge.trials()) {
    for (size_t site = 0; site < reached.size() && trial.completed(); ++site)
      reached[site] = reached[site] || trial.reaches(site);
  }
  return reached;
}

void add_gap_at(const Subject& subject, Approximation kind, std::string_view reason, Pc pc, KernelSummary& summary) {
  summary.add_gap(kind, cat(reason, " (", subject.short_place_of(pc), ')'), subject.place_of(pc));
}

void add_gaps_of_runs(const Judge& judge, KernelSummary& summary) {
  const Subject& subject = judge.subject();
  for (const auto& [scenario, trial] : judge.trials()) {
    if (scenario.made_up) continue;
    if (trial.failed() && !trial.is_disrupted)
      summary.add_gap(Approximation::kUnexplainedFailure, "a run fails in a way that no check explains");
    if (trial.ending == Ending::kNotUnderstood) {
      const auto* index = std::get_if<kernel::UnsupportedIndex>(&subject.kernel().code[trial.stopped_at].detail);
      const kernel::Unsupported stop = index != nullptr ? subject.kernel().unsupported[index->index]
                                                        : kernel::Unsupported{.reason = "it executes brkpt"};
      add_gap_at(subject, stop.kind, stop.reason, trial.stopped_at, summary);
    }
  }
  for (const auto& [kind, pc] : judge.approximations()) {
    if (kind == Approximation::kBudget)
      add_gap_at(subject, kind, "a run has more races than can be told apart", pc, summary);
    const auto decodes_it = [&](const Trial& trial) {
      return trial.reaches(trial.program->steps[pc].site) && !trial.approximations.contains({kind, pc});
    };
    if (kind == Approximation::kDescriptor && find_trial(judge, decodes_it) == nullptr)
      add_gap_at(subject, kind, "a matrix descriptor cannot be decoded; if it is an argument, give it with --param", pc,
                 summary);
  }
}

/// The first reason, if any, why the runs do not stand for the kernel.
std::optional<LedgerEntry> shortfall(const Exploration& exploration, const std::vector<bool>& reached) {
  using enum Approximation;
  const Judge& judge = *exploration.judge;
  const Subject& subject = judge.subject();
  const Trial& deepest = exploration.explorer->deepest();
  const bool any_is_endless =
      find_trial(judge, [](const Trial& any) { return any.ending == Ending::kTooLong; }) != nullptr;
  if (!deepest.completed() && !deepest.failed() && any_is_endless)
    return LedgerEntry{kBudget, "no run ended within the budget of steps and memory"};
  if (deepest.ending == Ending::kTrapped) {
    return LedgerEntry{kAlwaysTraps,
                       cat("every run breaks an assert or traps (", subject.short_place_of(deepest.stopped_at),
                           "); check the architecture, or give --block, --cluster or --param"),
                       subject.place_of(deepest.stopped_at)};
  }
  if (!deepest.completed())
    return LedgerEntry{kHiddenFailure, "every run hangs or faults, for a reason whose check is turned off"};
  if (exploration.explorer->was_cut_short())
    return LedgerEntry{kBudget, "the search spent its budget while runs were still getting deeper"};
  const auto is_more_than_fence = [](const kernel::Site& site) { return site.op != SyncOp::kFence; };
  if (std::ranges::any_of(subject.kernel().sites, is_more_than_fence) && std::ranges::count(reached, true) == 0 &&
      !judge.inputs().host().are_real())
    return LedgerEntry{kUnreachedProtocol, "no run reached any of its synchronization"};
  for (const Trial* start : exploration.explorer->failed_starts()) {
    if (start->ending != Ending::kTooLong || !start->scenario.host) continue;
    const SourcePlace& place = judge.inputs().host().launch(*start->scenario.host).place;
    return LedgerEntry{kBudget, cat("no run of the launch at ", short_text(place), " ended within the budget"), place};
  }
  std::vector<kernel::SiteId> sites = exploration.explorer->undecided_sites();
  std::erase_if(sites, [&](kernel::SiteId site) { return exploration.forced_sites.contains(site); });
  if (!sites.empty()) {
    const Pc pc = subject.kernel().sites[sites.front()].instructions.front();
    return LedgerEntry{kUndecidedSite,
                       cat("the ", isa::info(subject.kernel().code[pc].sync).name, " at ", subject.short_place_of(pc),
                           sites.size() > 1 ? cat(" and ", counted(sites.size() - 1, "other site"), " were") : " was",
                           " neither reached nor ruled out; --param or --assume can settle that"),
                       subject.place_of(pc)};
  }
  return std::nullopt;
}

bool any_reachable(const Subject& subject, const std::function<bool(Pc, const Instruction&)>& matches) {
  for (Pc pc = 0; pc < subject.kernel().code.size(); ++pc) {
    if (subject.control().is_reachable(pc) && matches(pc, subject.kernel().code[pc])) return true;
  }
  return false;
}

bool leaves_a_trace(const Subject& subject, const Instruction& instruction) {
  return instruction.op == Op::kAtomic ||
         (instruction.op == Op::kStore && !subject.data().may_access(instruction, kernel::Space::kLocal));
}

}  // namespace

bool was_emptied(const Subject& subject) {
  const bool does_something = any_reachable(subject, [&](Pc, const Instruction& instruction) {
    if (instruction.op == Op::kLoad) {
      const auto is_used = [&](kernel::Register reg) {
        return reg != kernel::kNone && !subject.data().uses(reg).empty();
      };
      return instruction.space != kernel::Space::kLocal && std::ranges::any_of(instruction.results, is_used);
    }
    return instruction.op == Op::kSync || instruction.op == Op::kUnsupported || leaves_a_trace(subject, instruction);
  });
  if (does_something || subject.facts().empty_as_written) return false;
  return subject.facts().has_skipped_code || !subject.kernel().parameters.empty();
}

bool is_stub(const Subject& subject) {
  return was_emptied(subject) || !any_reachable(subject, [&](Pc, const Instruction& instruction) {
           return instruction.op == Op::kExit || instruction.op == Op::kUnsupported ||
                  leaves_a_trace(subject, instruction) ||
                  (instruction.op == Op::kSync && instruction.sync != SyncOp::kGridWait &&
                   instruction.sync != SyncOp::kGridLaunch);
         });
}

void add_gaps_in_form(const Subject& subject, KernelSummary& summary) {
  if (was_emptied(subject)) summary.add_gap(Approximation::kEmptyBody, "its body is empty for this architecture");
  for (const kernel::Unsupported& item : subject.kernel().unsupported) {
    if (!item.only_if_executed && subject.control().is_reachable(item.pc))
      add_gap_at(subject, item.kind, item.reason, item.pc, summary);
  }
}

void summarize_runs(const Exploration& exploration, bool is_blocked, KernelSummary& summary) {
  const Judge& judge = *exploration.judge;
  const Subject& subject = judge.subject();
  std::vector<bool> reached = reached_sites(judge);
  for (const auto& [site, branch] : exploration.forced_sites) reached[site] = true;
  summary.sites_reached = std::ranges::count(reached, true);
  summary.scenarios = judge.trials().size();
  for (size_t index = 0; index < reached.size(); ++index) {
    const kernel::Site& site = subject.kernel().sites[index];
    if (!reached[index])
      summary.unreached.push_back(
          {subject.place_of(site.instructions.front()), cat("not reached: ", isa::info(site.op).name)});
  }
  add_gaps_of_runs(judge, summary);
  // Behind another gap, runs are bound to fall short.
  if (is_blocked || !summary.reason.empty()) return;
  if (const std::optional<LedgerEntry> gap = shortfall(exploration, reached))
    summary.add_gap(gap->kind, gap->text, gap->place);
}

}  // namespace warplint::search
