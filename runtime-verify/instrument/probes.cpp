#include "runtime-verify/instrument/probes.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>

#include "analyzer/model/text.h"

namespace warplint::verify {
namespace {

using isa::SyncOp;
using ptx::Instruction;
using ptx::Operand;
using ptx::Space;
using enum isa::SyncOp;

/// A loop that only polls is no longer than this, back-off and a timeout included.
constexpr size_t kLongestSpin = 32;

/// Whether a short loop around an instruction does nothing that could be called work.
bool is_in_spin(const ptx::Function& function, size_t index) {
  const auto works = [](const Instruction& instruction) {
    const std::optional<isa::Access> access = isa::access_of(instruction);
    return access ? !access->has_result : instruction.opcode == "call";
  };
  for (size_t last = index + 1; last < std::min(function.body.size(), index + kLongestSpin); ++last) {
    const std::optional<size_t> first = branch_target(function, function.body[last]);
    if (!first || *first > index || last - *first > kLongestSpin) continue;
    return std::ranges::none_of(std::span(function.body).subspan(*first, last - *first), works);
  }
  return false;
}

/// Whether what an instruction puts in `result` soon decides a branch, or leaves for a caller or another lane.
bool steers(const ptx::Function& function, size_t index, const std::string& result) {
  std::set<std::string> derived{result};
  const auto is_derived = [&](const Operand& operand) { return derived.contains(operand.name); };
  for (const Instruction& next : std::span(function.body).subspan(index + 1) | std::views::take(kLongestSpin)) {
    if (next.guard && is_derived(*next.guard)) return true;
    if (next.operands.empty() || std::none_of(next.operands.begin() + 1, next.operands.end(), is_derived)) continue;
    if (next.opcode == "setp" || next.opcode == "shfl" || space_of(next) == Space::kParameter) return true;
    if (next.operands.front().kind == Operand::Kind::kName) derived.insert(next.operands.front().name);
  }
  return false;
}

/// What waits has to announce that in its place, and the order of flags is known from their records alone.
bool can_be_deferred(const Site& site) {
  if (site.is_access()) return !site.is_strong;
  const bool needs_whole_warp = isa::info(site.op).rendezvous >= isa::Rendezvous::kLiveLanes;
  return site.op == kWgmmaCommit || (site.op != kNone && site.op != kMbarrierWait && !needs_whole_warp);
}

/// Walks through a function in the order of its text, and says which instructions get a probe.
class Chooser {
 public:
  Chooser(const ptx::Module& module, const ptx::Function& function, Depth depth)
      : module_(module), function_(function), depth_(depth) {
    for (size_t index = 0; index < function.body.size(); ++index) {
      const Instruction& instruction = function.body[index];
      if (const std::optional<size_t> target = branch_target(function, instruction)) block_starts_.insert(*target);
      static const std::set<std::string_view> kJumps{"bra", "brx", "call", "ret", "exit"};
      if (kJumps.contains(instruction.opcode)) block_starts_.insert(index + 1);
    }
  }

  std::optional<Probe> probe_at(size_t index) {
    if (block_starts_.contains(index)) {
      is_among_wgmma_ = is_fenced_ = has_just_met_ = has_just_deferred_ = false;
      ++block_;
    }
    const Instruction& instruction = function_.body[index];
    const isa::Description description = isa::describe(instruction);
    const SyncOp op = description.op;
    Probe probe{.instruction = index, .site = {.op = op, .traits = description.traits}, .block = block_};
    const bool was_among_wgmma = is_among_wgmma_;
    is_among_wgmma_ = (op == kWgmma || op == kWgmmaFence || is_among_wgmma_) && op != kWgmmaCommit;
    if (op == kWgmma && !is_fenced_) unfenced_wgmmas_.insert(index);
    is_fenced_ |= op == kWgmma || op == kWgmmaFence;
    if (!(op != kNone ? choose_sync(instruction, description, probe) : choose_access(index, probe)))
      return std::nullopt;
    // ptxas makes an empty group into a wgmma too.
    probe.is_deferred =
        op == kWgmma || (was_among_wgmma && can_be_deferred(probe.site)) || (op == kWgmmaCommit && has_just_deferred_);
    has_just_deferred_ = probe.is_deferred;
    is_fenced_ &= probe.is_deferred;
    has_just_met_ = isa::info(op).rendezvous >= isa::Rendezvous::kWarp && !instruction.guard;
    return probe;
  }

  const std::set<size_t>& unfenced_wgmmas() const { return unfenced_wgmmas_; }

 private:
  bool choose_sync(const Instruction& instruction, const isa::Description& description, Probe& probe) const {
    // All that an mma does to a trace is to bring the lanes together.
    if (description.op == kWarpMma && has_just_met_ && !instruction.guard) return false;
    return (depth_ == Depth::kCheck || is_watched(probe.site)) && record_sync(instruction, description, probe);
  }

  bool choose_access(size_t index, Probe& probe) const {
    const Instruction& instruction = function_.body[index];
    const std::optional<isa::Access> access = isa::access_of(instruction);
    Site& site = probe.site;
    if (instruction.opcode == "trap") site.kind = Site::Kind::kTrap;
    if (!access) return site.kind == Site::Kind::kTrap;
    site.space = space_of(instruction);
    record_access(instruction, *access, probe);
    if (site.space == Space::kGeneric) site.space = space_of_variable(probe.words.front().operand.name);
    if (site.space != Space::kShared && site.space != Space::kGlobal && site.space != Space::kGeneric) return false;
    site.polls = access->has_result && access->is_strong && is_in_spin(function_, index);
    site.steers = site.polls || (!probe.result.empty() && steers(function_, index, probe.result));
    return depth_ == Depth::kCheck || site.polls;
  }

  /// A generic access may name a variable in place of its address.
  Space space_of_variable(const std::string& name) const {
    const ptx::Variable* variable = module_.variable_named(name);
    for (const ptx::Scope& scope : name.starts_with('%') ? std::span<const ptx::Scope>() : function_.scopes) {
      const auto found = std::ranges::find(scope.variables, name, &ptx::Variable::name);
      if (found != scope.variables.end()) variable = &*found;
    }
    return variable != nullptr && variable->space != Space::kRegister ? variable->space : Space::kGeneric;
  }

  const ptx::Module& module_;
  const ptx::Function& function_;
  Depth depth_;
  std::set<size_t> block_starts_;
  std::set<size_t> unfenced_wgmmas_;
  uint32_t block_ = 0;
  bool has_just_deferred_ = false;
  bool is_among_wgmma_ = false;  ///< Every lane comes straight from a wgmma or its fence, with no commit since.
  bool is_fenced_ = false;       ///< No branch has come since a wgmma or its fence, not even one in a hook.
  bool has_just_met_ = false;    ///< The last probe of this block takes the whole warp.
};

InlineChain chain_of(const ptx::Module& module, const Instruction& instruction) {
  InlineChain chain;
  for (uint32_t at = instruction.location; at != 0; at = module.locations[at].inlined_at) {
    const ptx::Location& location = module.locations[at];
    const auto file = module.files.find(location.file);
    if (file == module.files.end() || location.line == 0) continue;
    chain.push_back({file->second, location.line, location.column});
  }
  return chain;
}

/// Finds the frame that an author would look at: the innermost one that is no wrapper around a few operations.
void find_user_frames(const ptx::Module& module, const ptx::Function& function, std::vector<Probe>& probes) {
  std::set<std::pair<InlineChain, SyncOp>> operations;
  for (const Instruction& instruction : function.body) {
    if (const SyncOp op = isa::classify(instruction); op != kNone)
      operations.emplace(chain_of(module, instruction), op);
  }
  std::map<InlineChain, long> inlined_through;
  for (const auto& [chain, op] : operations) {
    for (size_t frame = 1; frame < chain.size(); ++frame) ++inlined_through[{chain.begin() + long(frame), chain.end()}];
  }
  for (Probe& probe : probes) {
    const InlineChain& chain = probe.site.chain;
    uint32_t& frame = probe.site.user_frame;
    while (frame + 1 < chain.size() &&
           inlined_through[{chain.begin() + frame + 1, chain.end()}] <= kMostSitesOfWrapper) {
      ++frame;
    }
  }
}

/// A record for each wgmma would be most of a trace, and of its cost.
void find_runs(const ptx::Function& function, std::vector<Probe>& probes) {
  const auto can_join = [&](const Probe& probe) {
    return probe.is_deferred && (probe.site.op == kWgmma || probe.site.op == kWgmmaCommit) &&
           !function.body[probe.instruction].guard;
  };
  for (auto first = probes.begin(); first != probes.end();) {
    auto end = first;
    uint32_t operands = 0;
    for (; end != probes.end() && can_join(*end) && end->block == first->block &&
           operands + end->site.operands <= kMostOperands;
         ++end) {
      end->run = {first->instruction, operands};
      operands += end->site.operands;
    }
    if (end - first > 1) {
      first->site.followers = end - first - 1;
      first = end;
    } else {
      first++->run.reset();
    }
  }
}

void note_effects(const ptx::Module& module, const Instruction& instruction, SiteTable& table) {
  if (isa::classify(instruction) == kUnknown) table.unknown_opcode = instruction.spelling();
  table.has_global_wmma |=
      instruction.opcode == "wmma" && !instruction.has("mma") && space_of(instruction) != Space::kShared;
  const auto callee = std::ranges::find(instruction.operands, Operand::Kind::kName, &Operand::kind);
  if (instruction.opcode != "call" || callee == instruction.operands.end()) return;
  const bool is_indirect = module.function_named(callee->name) == nullptr;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(table.callees, name) == 0) table.callees.push_back(name);
  };
  if (!is_indirect) return add(callee->name);
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel) add(function.name);
  }
}

/// Modules are instrumented apart, and a hash keeps their numbers apart.
SiteId first_id(const ptx::Function& function, std::string_view text) {
  constexpr size_t kRange = 0x7f000000;
  const std::string_view body = text.substr(function.body_begin, function.body_end - function.body_begin);
  return kFirstSite + (std::hash<std::string>()(cat(function.name, body)) % kRange);
}

}  // namespace

bool blocks(SyncOp op) {
  return op == kBarrierSync || op == kBarrierReduce || op == kClusterWait || op == kSetRegisters || manages_tmem(op);
}

bool is_watched(const Site& site) {
  return site.op == kMbarrierWait || blocks(site.op) || site.polls || site.kind == Site::Kind::kTrap;
}

std::optional<size_t> branch_target(const ptx::Function& function, const Instruction& branch) {
  if (branch.opcode != "bra" || branch.operands.empty()) return std::nullopt;
  for (uint32_t scope = branch.scope;; scope = function.scopes[scope].parent) {
    const auto& labels = function.scopes[scope].labels;
    if (const auto found = labels.find(branch.operands[0].name); found != labels.end()) return found->second;
    if (scope == 0) return std::nullopt;
  }
}

Plan plan_probes(const ptx::Module& module, const ptx::Function& function, std::string_view text, Depth depth) {
  Plan plan{.table = {.function = function.name, .target = module.target, .depth = depth}};
  const SiteId entry = first_id(function, text);
  std::map<std::pair<InlineChain, std::string>, SiteId> first_copies;
  Chooser chooser(module, function, depth);
  for (size_t index = 0; index < function.body.size(); ++index) {
    note_effects(module, function.body[index], plan.table);
    std::optional<Probe> probe = chooser.probe_at(index);
    if (!probe) continue;
    Site& site = probe->site;
    site.id = entry + 1 + plan.probes.size();
    site.operands = site.is_access() ? 0 : probe->words.size();
    if (site.op == kMbarrierWait) site.operands = 1;  // The parity rides in the address.
    site.chain = chain_of(module, function.body[index]);
    InlineChain lines = site.chain;
    for (SourcePlace& place : lines) place.column = 0;
    site.first_copy = lines.empty() ? site.id : first_copies.try_emplace({lines, site.name()}, site.id).first->second;
    plan.probes.push_back(std::move(*probe));
  }
  find_user_frames(module, function, plan.probes);
  find_runs(function, plan.probes);
  plan.unfenced_wgmmas = chooser.unfenced_wgmmas();

  Site start{.id = entry, .first_copy = entry, .kind = Site::Kind::kEntry, .operands = kEntryOperands};
  if (!function.body.empty()) start.chain = chain_of(module, function.body.front());
  plan.table.sites.push_back(start);
  for (const Probe& probe : plan.probes) plan.table.sites.push_back(probe.site);
  return plan;
}

}  // namespace warplint::verify
