// What an analysis did not check, and what it took for granted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/source.h"

namespace warplint {

/// docs/accuracy.md has a row for each.
enum class Approximation : uint8_t {
  // Gaps, which make a kernel incomplete.
  kInstruction,
  kCall,
  kKernelSize,
  kEmptyBody,
  kNotAnalyzed,
  kDescriptor,
  kUnexplainedFailure,
  kBudget,
  kAlwaysTraps,
  kHiddenFailure,
  kUnreachedProtocol,
  kUndecidedSite,
  // Assumptions that the user can replace with a fact.
  kBlock,
  kCluster,
  kRegisterBound,
  kOtherLaunches,
  kHostCode,
  kTensorMap,
  kCopySize,
  kSharedSize,
  kOutsideWorld,
  kTrace,
  // The other assumptions.
  kNoSyntaxTree,
  kUnreachedSites,
  kForcedBranch,
  kLongRuns,
  kMadeUpValue,
  kAddressRange,
  kPlacement,
  kTensorLayout,
  kEqualValues,
  kDroppedData,
  kLaneOrder,
  kBoundedPoll,
  kUnconfirmedOrder,
  kSameProtocol,
  kGlobalMemory,
};
constexpr size_t kApproximationCount = static_cast<size_t>(Approximation::kGlobalMemory) + 1;

constexpr bool is_gap(Approximation kind) { return kind < Approximation::kBlock; }
/// Whether the text report words it without --verbose. It names the others.
constexpr bool is_worded_by_default(Approximation kind) { return kind < Approximation::kNoSyntaxTree; }

/// Such as "tensor-map".
std::string_view approximation_name(Approximation kind);
std::optional<Approximation> approximation_named(std::string_view name);

struct LedgerEntry {
  Approximation kind = Approximation::kInstruction;
  std::string text;
  SourcePlace place;  ///< May be unknown.

  bool operator==(const LedgerEntry&) const = default;
};

struct Ledger {
  /// By kind, so the gaps come first.
  std::vector<LedgerEntry> entries;

  /// The one call through which every approximation goes. Of the entries of a kind with one text, the first stays.
  void record(Approximation kind, std::string text, const SourcePlace& place = {});
  void add(const Ledger& other);

  /// Why a kernel is incomplete, or nothing.
  std::string first_gap() const;
  std::vector<std::string> assumptions() const;
};

}  // namespace warplint
