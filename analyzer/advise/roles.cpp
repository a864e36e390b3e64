// Groups the warps of a block into roles, and names these by what they do.
#include <algorithm>
#include <map>

#include "analyzer/advise/cost.h"
#include "analyzer/advise/protocol.h"

namespace warplint::advise {
namespace {

/// What one warp does, in any block of the cluster.
struct Deeds {
  /// From the most to the least telling.
  enum Kind : uint8_t { kMatrixSites, kWaitSites, kCopySites, kLongLoops, kKindCount };

  /// A site with the outermost loop around it: where PTX has no inlining chains, roles share the sites of wrappers.
  using Marks = std::set<std::pair<kernel::SiteId, uint32_t>>;

  std::array<Marks, kKindCount> marks;
  std::set<SyncOp> operations;
  bool has_exponentials = false;
  bool stores = false;
  uint32_t registers = 0;
  Pc budgeted_at = kNone;

  /// Equal for the warps of a role.
  std::pair<size_t, Marks> signature() const {
    const auto* telling = std::ranges::find_if(marks, [](const auto& set) { return !set.empty(); });
    return {telling - marks.begin(), telling != marks.end() ? *telling : Marks()};
  }
};

void note_instruction(const Loops& loops, const Trace& trace, Pc pc, Deeds& deeds) {
  const Instruction& instruction = trace.kernel->code[pc];
  const SyncOp op = instruction.sync;
  deeds.has_exponentials |= instruction.op == Op::kExp2;
  if (op == SyncOp::kNone) return;
  deeds.operations.insert(op);
  if (is_mma(op) || op == SyncOp::kTmemLoad) {
    deeds.marks[Deeds::kMatrixSites].emplace(instruction.site, loops.outermost_around(pc));
  } else if (is_wait(op) && loops.around(pc) != kNone) {
    deeds.marks[Deeds::kWaitSites].emplace(instruction.site, loops.outermost_around(pc));
  } else if (is_load_copy(op) || op == SyncOp::kBulkStore || op == SyncOp::kTryCancel) {
    deeds.marks[Deeds::kCopySites].emplace(instruction.site, loops.outermost_around(pc));
  }
}

/// A role may change its budget more than once. What counts is the one under which it spends longest in loops.
void note_budget(const Loops& loops, const Trace& trace, WarpId warp, Deeds& deeds) {
  std::map<Pc, size_t> spent;
  const Step* change = nullptr;
  for (const Step& step : trace.warps[warp].steps) {
    if (trace.instruction(step).sync == SyncOp::kSetRegisters) change = &step;
    if (change == nullptr) continue;
    const size_t steps = spent[change->pc] += loops.around(step.pc) != kNone ? 1 : 0;
    if (steps < spent[deeds.budgeted_at]) continue;
    deeds.registers = change->amount;
    deeds.budgeted_at = change->pc;
  }
}

/// By any sound run, for each warp of a block.
std::set<std::pair<unsigned, kernel::SiteId>> sites_reached(const search::Judge& judge, size_t warps) {
  const size_t sites = judge.subject().kernel().sites.size();
  std::vector<uint32_t> visited(warps * sites);
  for (const auto& [scenario, trial] : judge.trials()) {
    for (size_t warp = 0; trial.is_sound() && warp < trial.visits.size(); ++warp) {
      for (size_t site = 0; site < sites; ++site) visited[(warp % warps * sites) + site] |= trial.visits[warp][site];
    }
  }
  std::set<std::pair<unsigned, kernel::SiteId>> reached;
  for (size_t index = 0; index < visited.size(); ++index) {
    if (visited[index] != 0) reached.emplace(index / sites, index % sites);
  }
  return reached;
}

std::vector<Deeds> find_deeds(const search::Judge& judge, const Loops& loops, const Trace& trace) {
  const machine::History& history = trace.record.history;
  std::vector<Deeds> all(history.warps_per_cta, Deeds{.registers = history.launch_registers});
  for (WarpId warp = 0; warp < trace.warps.size(); ++warp) {
    Deeds& deeds = all[warp % all.size()];
    std::vector<uint32_t> visits(trace.kernel->code.size());
    for (const Step& step : trace.warps[warp].steps) {
      if (visits[step.pc]++ == 0) note_instruction(loops, trace, step.pc, deeds);
      deeds.stores |= step.space == Space::kGlobal && trace.instruction(step).op != Op::kLoad;
    }
    std::map<uint32_t, size_t> by_loop;
    for (Pc pc = 0; pc < visits.size(); ++pc) by_loop[loops.outermost_around(pc)] += visits[pc];
    for (const auto& [loop, steps] : by_loop) {
      if (loop != kNone && 2 * steps > trace.warps[warp].steps.size())
        deeds.marks[Deeds::kLongLoops].emplace(kNone, loop);
    }
  }
  for (const auto& [warp, site] : sites_reached(judge, all.size())) {
    const std::vector<Pc>& copies = trace.kernel->sites[site].instructions;
    all[warp].operations.insert(trace.kernel->sites[site].op);
    if (loops.outermost_around(copies.front()) == loops.outermost_around(copies.back()) &&
        loops.outermost_around(copies.front()) != kNone)
      note_instruction(loops, trace, copies.front(), all[warp]);
  }
  for (const simulate::FutureStep& step : trace.record.future)
    note_instruction(loops, trace, step.instruction, all[step.warp % all.size()]);
  for (WarpId warp = 0; history.launch_registers != 0 && warp < all.size(); ++warp)
    note_budget(loops, trace, warp, all[warp]);
  return all;
}

using BarrierKey = std::pair<Barrier::Kind, uint32_t>;

/// For each warpgroup, the barriers that it waits on and shares with another.
std::map<uint32_t, std::set<BarrierKey>> find_shared_waits(const Trace& trace, const std::vector<BarrierUse>& uses) {
  const auto group_of = [&](WarpId warp) { return warp % trace.record.history.warps_per_cta / kWarpsPerWarpgroup; };
  std::map<BarrierKey, std::set<uint32_t>> users;
  for (const BarrierUse& use : uses) {
    if (trace.kernel->code[use.pc].sync != SyncOp::kMbarrierInit)
      users[{use.kind, use.address}].insert(group_of(use.warp));
  }
  std::map<uint32_t, std::set<BarrierKey>> waits;
  for (const BarrierUse& use : uses) {
    if (is_wait(trace.kernel->code[use.pc].sync) && users[{use.kind, use.address}].size() > 1)
      waits[group_of(use.warp)].emplace(use.kind, use.address);
  }
  return waits;
}

std::string title_of(const Role& role, bool stores, bool kernel_has_softmax) {
  const auto does = [&](SyncOp op) { return role.operations.contains(op); };
  if (does(SyncOp::kTmemMma)) return "MMA issuer";
  if (does(SyncOp::kWgmma) || does(SyncOp::kWarpMma)) return "consumer";
  if (does(SyncOp::kTmemLoad)) {
    if (!does(SyncOp::kTmemStore)) return "epilogue";
    return role.has_exponentials ? "softmax" : kernel_has_softmax ? "rescale" : "epilogue";
  }
  if (does(SyncOp::kBulkLoad) || does(SyncOp::kCopy)) return "producer";
  if (does(SyncOp::kTryCancel)) return "scheduler";
  if (does(SyncOp::kBulkStore) && role.warps.size() == 1) return "storer";
  if (does(SyncOp::kMbarrierWait) && (stores || does(SyncOp::kBulkStore))) return "consumer";
  return role.is_idle && !stores ? "idle" : "worker";
}

/// The first part of `name` between dots that is in none of `others`.
std::string distinctive_part(const std::string& name, const std::vector<std::string>& others) {
  std::istringstream parts(name);
  for (std::string part; std::getline(parts, part, '.');) {
    if (std::ranges::none_of(others, [&](const std::string& other) { return other.find(part) != std::string::npos; }))
      return part;
  }
  return "";
}

}  // namespace

void find_roles(const search::Judge& judge, const Loops& loops, const Trace& trace, const std::vector<BarrierUse>& uses,
                Protocol& protocol) {
  std::vector<Deeds> deeds = find_deeds(judge, loops, trace);
  // A consumer that also issues the loads waits in the same places as its fellows, and in some more.
  for (Deeds& more : deeds) {
    for (const Deeds& fewer : deeds) {
      const Deeds::Marks& waits = fewer.marks[Deeds::kWaitSites];
      if (fewer.signature().first == Deeds::kWaitSites && fewer.operations.contains(SyncOp::kMbarrierWait) &&
          std::ranges::includes(more.marks[Deeds::kWaitSites], waits))
        more.marks[Deeds::kWaitSites] = waits;
    }
  }

  std::map<uint32_t, std::set<BarrierKey>> shared_waits = find_shared_waits(trace, uses);
  std::map<std::tuple<decltype(deeds[0].signature()), uint32_t, std::set<BarrierKey>>, RoleId> known;
  std::set<RoleId> storing;
  for (unsigned warp = 0; warp < deeds.size(); ++warp) {
    const Deeds& own = deeds[warp];
    const auto signature = own.signature();
    // Ping-pong groups run the same code, and differ in the barriers that give them their turns.
    std::set<BarrierKey> barriers;
    if (signature.first == Deeds::kMatrixSites) barriers = shared_waits[warp / kWarpsPerWarpgroup];
    const auto [entry, is_new] = known.try_emplace({signature, own.registers, barriers}, protocol.roles.size());
    if (is_new) {
      protocol.roles.push_back({.lead = warp,
                                .registers = own.registers,
                                .budgeted_at = own.budgeted_at,
                                .is_idle = signature.first == Deeds::kKindCount});
    }
    Role& role = protocol.roles[protocol.role_by_warp.emplace_back(entry->second)];
    role.warps.insert(warp);
    role.operations.insert(own.operations.begin(), own.operations.end());
    role.has_exponentials |= own.has_exponentials;
    if (own.stores) storing.insert(entry->second);
  }
  for (WarpId warp = 0; warp < trace.warps.size(); ++warp) {
    WarpId& lead = protocol.roles[protocol.role_of(warp)].lead;
    // Retried waits make some warps a little longer than their equals.
    if (100 * trace.warps[warp].steps.size() > 102 * trace.warps[lead].steps.size()) lead = warp;
  }
  const bool has_softmax = std::ranges::any_of(protocol.roles, &Role::has_exponentials);
  for (RoleId id = 0; id < protocol.roles.size(); ++id) {
    Role& role = protocol.roles[id];
    role.title = protocol.roles.size() == 1 ? "all warps" : title_of(role, storing.contains(id), has_softmax);
    role.is_idle = role.title == "idle";
  }
}

void tell_roles_apart(Protocol& protocol) {
  std::map<std::string, std::vector<RoleId>> by_title;
  for (RoleId id = 0; id < protocol.roles.size(); ++id) by_title[protocol.roles[id].title].push_back(id);
  for (const auto& [title, ids] : by_title) {
    // Producers go by what they fill, where the source has a word for it.
    std::vector<std::string> filled;
    for (const RoleId id : ids) {
      const auto barrier = std::ranges::find_if(protocol.barriers, [&](const Barrier& candidate) {
        return candidate.takes_bytes && candidate.arrivers.contains(id);
      });
      if (barrier != protocol.barriers.end() && barrier->name.find('+') == std::string::npos)
        filled.push_back(without_indices(barrier->name));
    }
    std::vector<std::string> words;
    for (size_t i = 0; i < filled.size(); ++i) {
      std::vector<std::string> others = filled;
      others.erase(others.begin() + static_cast<ptrdiff_t>(i));
      if (const std::string word = distinctive_part(filled[i], others); !word.empty()) words.push_back(word);
    }
    for (size_t i = 0; i < ids.size(); ++i) {
      protocol.roles[ids[i]].name = ids.size() == 1              ? title
                                    : words.size() == ids.size() ? cat(words[i], ' ', title)
                                                                 : cat(title, ' ', i);
    }
  }
}

}  // namespace warplint::advise
