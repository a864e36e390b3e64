#include "analyzer/search/verdict.h"

#include <algorithm>
#include <filesystem>

namespace warplint::search {
namespace {

using kernel::Instruction;
using kernel::Op;
using kernel::Pc;
using kernel::SyncOp;
using simulate::Ending;

std::string short_place(const Subject& subject, Pc pc) {
  const SourcePlace place = subject.place_of(pc);
  return cat(std::filesystem::path(place.file).filename().string(), ':', place.line);
}

const Trial* find_trial(const Judge& judge, const std::function<bool(const Trial&)>& matches) {
  const auto found = std::ranges::find_if(judge.trials(), [&](const auto& entry) { return matches(entry.second); });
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

bool is_main_work(SyncOp op) { return is_mma(op) || is_load_copy(op); }

/// A loop with an MMA or a copy in it, none of whose sites ran.
std::optional<Pc> unreached_main_loop(const Subject& subject, const std::vector<bool>& reached) {
  const std::vector<kernel::Site>& sites = subject.kernel().sites;
  const auto has_run = [&](uint32_t loop) {
    for (size_t site = 0; site < sites.size(); ++site) {
      const auto is_inside = [&](Pc pc) { return subject.control().is_in_loop(pc, loop); };
      if (reached[site] && is_main_work(sites[site].op) && std::ranges::any_of(sites[site].instructions, is_inside))
        return true;
    }
    return false;
  };
  for (size_t site = 0; site < sites.size(); ++site) {
    for (const Pc pc : sites[site].instructions) {
      const uint32_t loop = subject.control().loop_of(pc);
      if (!reached[site] && is_main_work(sites[site].op) && loop != kernel::kNone && !has_run(loop)) return pc;
    }
  }
  return std::nullopt;
}

std::string shortfall(const Exploration& exploration, bool is_blocked, const std::vector<bool>& reached) {
  const Judge& judge = *exploration.judge;
  const Subject& subject = judge.subject();
  if (const Trial* trial = find_trial(judge, [](const Trial& any) { return any.ending == Ending::kNotUnderstood; })) {
    const Instruction& stop = subject.kernel().code[trial->stopped_at];
    const std::string reason =
        stop.op == Op::kBreakpoint ? "it executes brkpt" : subject.kernel().unsupported[stop.offset].reason;
    return cat(reason, " (", short_place(subject, trial->stopped_at), ')');
  }
  if (find_trial(judge, [](const Trial& any) { return any.failed() && !any.is_disrupted; }) != nullptr) {
    return "a run fails in a way that no check explains";
  }
  if (is_blocked) return "";
  const Trial& deepest = exploration.explorer->deepest();
  const bool any_is_endless =
      find_trial(judge, [](const Trial& any) { return any.ending == Ending::kTooLong; }) != nullptr;
  if (!deepest.completed() && !deepest.failed() && any_is_endless)
    return "no run ended within the budget of steps and memory";
  if (deepest.ending == Ending::kTrapped) {
    return cat("every run breaks an assert or traps (", short_place(subject, deepest.stopped_at),
               "); check the architecture, or give --block, --cluster or --param");
  }
  if (!deepest.completed()) return "every run hangs or faults, for a reason whose check is turned off";
  if (exploration.explorer->was_cut_short()) return "the search spent its budget while runs were still getting deeper";
  if (const std::optional<Pc> pc = unreached_main_loop(subject, reached)) {
    return cat("no run reached the loop with the ", ptx::info(subject.kernel().code[*pc].sync).name, " at ",
               short_place(subject, *pc));
  }
  const auto is_more_than_fence = [](const kernel::Site& site) { return site.op != SyncOp::kFence; };
  const bool has_protocol = std::ranges::any_of(subject.kernel().sites, is_more_than_fence);
  return has_protocol && std::ranges::count(reached, true) == 0 ? "no run reached any of its synchronization" : "";
}

bool any_reachable(const Subject& subject, const std::function<bool(Pc, const Instruction&)>& matches) {
  for (Pc pc = 0; pc < subject.kernel().code.size(); ++pc) {
    if (subject.control().is_reachable(pc) && matches(pc, subject.kernel().code[pc])) return true;
  }
  return false;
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
    return instruction.op == Op::kSync || instruction.op == Op::kAtomic || instruction.op == Op::kUnsupported ||
           (instruction.op == Op::kStore && !subject.data().may_access(instruction, kernel::Space::kLocal));
  });
  if (does_something || subject.facts().empty_as_written) return false;
  return subject.facts().has_skipped_code || !subject.kernel().parameters.empty();
}

std::string obstacle_in_form(const Subject& subject) {
  if (was_emptied(subject)) return "its body is empty for this architecture";
  for (const kernel::Unsupported& item : subject.kernel().unsupported) {
    if (!item.only_if_executed && subject.control().is_reachable(item.pc))
      return cat(item.reason, " (", short_place(subject, item.pc), ')');
  }
  return "";
}

void summarize_runs(const Exploration& exploration, bool is_blocked, KernelSummary& summary) {
  const Judge& judge = *exploration.judge;
  const Subject& subject = judge.subject();
  const std::vector<bool> reached = reached_sites(judge);
  summary.sites_reached = std::ranges::count(reached, true);
  summary.scenarios = judge.trials().size();
  for (size_t index = 0; index < reached.size(); ++index) {
    const kernel::Site& site = subject.kernel().sites[index];
    if (!reached[index])
      summary.unreached.push_back(
          {subject.place_of(site.instructions.front()), cat("not reached: ", ptx::info(site.op).name)});
  }
  if (summary.reason.empty()) summary.reason = shortfall(exploration, is_blocked, reached);

  summary.assumptions = exploration.assumptions;
  if (find_trial(judge, [](const Trial& any) { return any.has_unchecked_bytes; }) != nullptr) {
    summary.assumptions.emplace_back("copies of unknown size deliver the bytes that are expected");
  }
  const bool spins_on_global = any_reachable(subject, [&](Pc pc, const Instruction& access) {
    return subject.data().is_poll(pc) && !subject.data().may_access(access, kernel::Space::kShared);
  });
  if (spins_on_global)
    summary.assumptions.emplace_back("loops that poll global memory are let out by other blocks or the host");
}

}  // namespace warplint::search
