#include "runtime-verify/runner/ledger.h"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <ranges>

#include <cxxabi.h>

#include "runtime-verify/check/meetings.h"

namespace warplint::verify {
namespace {

/// The demangler refuses symbols of more than 1024 letters, which most CUTLASS kernels have. So this reads the names
/// ahead of the template arguments, each of which follows its length. Empty if there are none.
std::string leading_names(std::string_view symbol) {
  const bool is_nested = symbol.starts_with("_ZN");
  std::string_view rest = symbol.substr(is_nested ? 3 : 2);
  std::string names;
  do {
    size_t length = 0;
    rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr - rest.data());
    if (length == 0 || length > rest.size()) break;
    if (!rest.starts_with("_GLOBAL__N")) names += cat(names.empty() ? "" : "::", rest.substr(0, length));
    rest.remove_prefix(length);
  } while (is_nested);
  return names;
}

}  // namespace

std::string readable_name(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> full(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  if (!symbol.starts_with("_Z")) return symbol;
  std::string name;
  if (!full) {
    name = leading_names(symbol);
    return name.empty() ? symbol : name;
  }
  int depth = 0;
  for (const char letter : std::string_view(full.get())) {
    depth += letter == '<' || letter == '(' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= letter == '>' || letter == ')' ? 1 : 0;
  }
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  // What an anonymous namespace leaves behind.
  for (size_t at = name.find("::::"); at != std::string::npos; at = name.find("::::")) name.erase(at, 2);
  return name.starts_with("::") ? name.substr(2) : name;
}

/// One cause gives one finding, however many launches meet it.
size_t Ledger::add_finding(Finding finding, const std::string& symbol) {
  const auto is_same = [&](const Finding& known) {
    return known.check == finding.check && known.place == finding.place &&
           (known.place.known() || known.kernels.front() == readable_name(symbol));
  };
  const size_t index = std::ranges::find_if(findings_, is_same) - findings_.begin();
  if (index == findings_.size()) findings_.push_back(std::move(finding));
  std::vector<size_t>& own = kernels_[symbol].findings;
  if (std::ranges::count(own, index) == 0) {
    own.push_back(index);
    findings_[index].kernels.push_back(readable_name(symbol));
  }
  return index;
}

void Ledger::add_lane_fault(const LaneFault& fault, const Site& site) {
  const std::string& symbol = catalog.table_of(site.id)->function;
  if (site.kind != Site::Kind::kTrap) {
    add_finding(explain_lane_fault(fault, site), symbol);
    return;
  }
  trap_ = &site;
  // A trap is the program's own verdict, unless the analyzer has foreseen it.
  const std::optional<Suspicion>& suspicion = catalog.suspicion;
  if (suspicion && (suspicion->check == "barrier-grid-launch" || site.is_on(suspicion->place)))
    add_finding(finding_at(site, suspicion->check, "the kernel traps"), symbol);
}

void Ledger::add_outcome(Examiner::Outcome outcome) {
  TraceVerdict& verdict = outcome.verdict;
  Kernel& kernel = kernels_[outcome.kernel->function];
  ++kernel.checked_launches;
  kernel.checked_blocks += outcome.blocks;
  kernel.assumptions.merge(verdict.assumptions);
  kernel.reached.merge(verdict.reached);
  if (!verdict.obstacle.empty()) kernel.obstacle = verdict.obstacle;
  // Another schedule often shows the same cause in another place.
  if (verdict.finding && kernel.findings.empty()) add_finding(*verdict.finding, outcome.kernel->function);
}

void Ledger::add_hang(const Hang& hang, const std::map<uint32_t, MbarrierHistory>& histories) {
  const SiteTable* const table = catalog.table_of(hang.any_thread.kernel);
  const std::string symbol = table != nullptr ? table->function : "(unknown)";
  const std::vector<size_t>& causes = kernels_[symbol].findings;
  if (causes.empty()) {
    add_finding(explain_hang(hang, catalog, histories), symbol);
  } else {
    std::ranges::move(describe_hang(hang, histories), std::back_inserter(findings_[causes.front()].notes));
  }
}

void Ledger::add_hang_without_hooks(const std::multimap<Seconds, std::string>& stalled) {
  // Those that were there before it are more likely to be meant to stay, as servers and watchdogs are.
  const auto& [duration, symbol] = *stalled.begin();
  std::vector<Note> notes{{{}, "if it is only slow, raise --spin-timeout"}};
  for (const auto& [age, other] : stalled | std::views::drop(1))
    notes.push_back({{}, cat('\'', readable_name(other), "' was still running too, in another stream")});
  add_finding({.check = "barrier-deadlock",
               .level = Level::kError,
               .message = cat('\'', readable_name(symbol), "' had not ended after ", std::lround(duration.count()),
                              " s, and was stopped; it has no hooks, so what it waits for is not known"),
               .notes = notes},
              symbol);
}

bool Ledger::has_checked_a_launch() const {
  return std::ranges::any_of(
      kernels_, [](const auto& entry) { return entry.second.launches + entry.second.checked_launches != 0; });
}

const SiteTable* Ledger::table_named(const std::string& symbol) const {
  for (const auto& [id, table] : catalog.tables()) {
    if (table.function == symbol) return &table;
  }
  return nullptr;
}

std::string Ledger::unknown_opcode(const SiteTable& table, std::set<const SiteTable*>& seen) const {
  std::string opcode = table.unknown_opcode;
  for (const std::string& name : seen.insert(&table).second ? table.callees : std::vector<std::string>()) {
    const SiteTable* const callee = table_named(name);
    if (opcode.empty() && callee != nullptr) opcode = unknown_opcode(*callee, seen);
  }
  return opcode;
}

/// Why a kernel that has hooks, or should have had them, cannot be called clean.
std::string Ledger::gap(const std::string& symbol, const Kernel& kernel) const {
  const SiteTable* const table = table_named(symbol);
  if (table == nullptr || kernel.launches + kernel.checked_launches == 0) return kernel.obstacle;
  if (trap_ != nullptr && findings_.empty()) {
    const SourcePlace place = trap_->chain.empty() ? SourcePlace{} : trap_->chain.back();
    return cat("the device failed: '", readable_name(catalog.table_of(trap_->id)->function), "' traps",
               place.known() ? cat(" at ", place.file, ':', place.line) : "");
  }
  if (!device_failure_.empty() && findings_.empty()) return "the device failed: " + device_failure_;
  if (!kernel.obstacle.empty() || table->depth == Depth::kWatch) return kernel.obstacle;
  std::set<const SiteTable*> seen;
  if (const std::string opcode = unknown_opcode(*table, seen); !opcode.empty())
    return cat("'", opcode, "' is unknown and may synchronize");
  return kernel.checked_launches == 0 ? "no trace of it came back" : "";
}

std::string Ledger::coverage(const Kernel& kernel) {
  std::set<std::string> kinds;
  for (const Site* const site : kernel.reached) {
    if (site->op == isa::SyncOp::kCopy || site->op == isa::SyncOp::kBulkLoad || site->op == isa::SyncOp::kBulkStore) {
      kinds.insert("copies");
    } else if (is_async_mma(site->op)) {
      kinds.insert("matrix operands");
    } else if (site->kind == Site::Kind::kAtomic) {
      kinds.insert("atomics");
    } else if (site->is_access()) {
      kinds.insert(cat(site->space == ptx::Space::kShared   ? "shared"
                       : site->space == ptx::Space::kGlobal ? "global"
                                                            : "generic",
                       site->writes() ? " stores" : " loads"));
    }
  }
  const uint64_t launches = std::max(kernel.launches, kernel.checked_launches);
  return cat("checked ", kernel.checked_launches, " of ", launches, launches == 1 ? " launch" : " launches",
             " in full (", counted(kernel.checked_blocks, "block"), kinds.empty() ? "" : "; ",
             listed({kinds.begin(), kinds.end()}), ')',
             launches > kernel.checked_launches ? "; the rest repeat those, and were watched for hangs" : "");
}

bool Ledger::has_gaps() const {
  return std::ranges::any_of(kernels_, [&](const auto& entry) { return !gap(entry.first, entry.second).empty(); });
}

KernelSummary Ledger::summarize(const std::string& symbol, const Kernel& kernel) const {
  KernelSummary summary{.name = readable_name(symbol), .symbol = symbol, .target = "unknown target"};
  summary.scenarios = std::max(kernel.launches, kernel.checked_launches);
  if (kernel.checked_blocks != 0) summary.coverage = coverage(kernel);
  for (const std::string& text : kernel.assumptions) summary.unchecked.record(Approximation::kTrace, text);
  if (const SiteTable* const table = table_named(symbol)) {
    summary.target = table->target;
    summary.place = table->sites.front().place();
    std::set<SiteId> reached;
    for (const Site* const site : kernel.reached) reached.insert(site->first_copy);
    for (const Site& site : table->sites) {
      // A collective of the whole warp leaves no event.
      const bool may_be_unseen = is_collective(site.op) && site.op != isa::SyncOp::kWarpSync;
      if (site.id != site.first_copy || site.op == isa::SyncOp::kNone || (may_be_unseen && !reached.contains(site.id)))
        continue;
      ++summary.sites_total;
      summary.sites_reached += reached.contains(site.id) ? 1 : 0;
    }
    if (table->depth == Depth::kWatch)
      summary.unchecked.record(Approximation::kTrace, "only hangs matter, as the level is watch");
  }
  if (!kernel.findings.empty()) {
    summary.verdict = Verdict::kFindings;
    return summary;
  }
  if (const std::string reason = gap(symbol, kernel); !reason.empty())
    summary.add_gap(Approximation::kNotAnalyzed, reason);
  if (summary.reason.empty() && kernel.launches_without_ptx != 0) {
    summary.add_gap(Approximation::kNotAnalyzed,
                    cat(kernel.launches_without_ptx, kernel.launches_without_ptx == 1 ? " launch" : " launches",
                        " went unchecked: it is not instrumented, and has no PTX for this GPU"));
  }
  summary.verdict = summary.reason.empty() ? Verdict::kClean : Verdict::kIncomplete;
  return summary;
}

Report Ledger::report() const {
  Report report{.findings = findings_, .failures = {failures_.begin(), failures_.end()}};
  for (const auto& [symbol, kernel] : kernels_) report.kernels.push_back(summarize(symbol, kernel));
  return report;
}

}  // namespace warplint::verify
