#include "analyzer/model/ledger.h"

#include <algorithm>
#include <array>

namespace warplint {
namespace {

constexpr std::array kNames =
    std::to_array<std::string_view>({"instruction",   "call",           "kernel-size",         "empty-body",
                                     "not-analyzed",  "descriptor",     "unexplained-failure", "budget",
                                     "always-traps",  "hidden-failure", "unreached-protocol",  "undecided-site",
                                     "block",         "cluster",        "register-bound",      "other-launches",
                                     "host-code",     "tensor-map",     "copy-size",           "shared-size",
                                     "outside-world", "trace",          "no-syntax-tree",      "unreached-sites",
                                     "forced-branch", "long-runs",      "made-up-value",       "address-range",
                                     "placement",     "tensor-layout",  "equal-values",        "dropped-data",
                                     "lane-order",    "bounded-poll",   "unconfirmed-order",   "same-protocol",
                                     "global-memory"});
static_assert(kNames.size() == kApproximationCount);

}  // namespace

std::string_view approximation_name(Approximation kind) { return kNames[static_cast<size_t>(kind)]; }

std::optional<Approximation> approximation_named(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  return found != kNames.end() ? std::optional(static_cast<Approximation>(found - kNames.begin())) : std::nullopt;
}

void Ledger::record(Approximation kind, std::string text, const SourcePlace& place) {
  const auto same_kind = std::ranges::equal_range(entries, kind, {}, &LedgerEntry::kind);
  if (std::ranges::count(same_kind, text, &LedgerEntry::text) == 0)
    entries.insert(same_kind.end(), {kind, std::move(text), place});
}

void Ledger::add(const Ledger& other) {
  for (const LedgerEntry& entry : other.entries) record(entry.kind, entry.text, entry.place);
}

std::string Ledger::first_gap() const {
  return !entries.empty() && is_gap(entries.front().kind) ? entries.front().text : "";
}

std::vector<std::string> Ledger::assumptions() const {
  std::vector<std::string> texts;
  for (const LedgerEntry& entry : entries) {
    if (!is_gap(entry.kind)) texts.push_back(entry.text);
  }
  return texts;
}

}  // namespace warplint
