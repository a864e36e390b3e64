#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/finding.h"
#include "analyzer/model/ledger.h"

namespace warplint {

enum class Verdict : uint8_t { kClean, kFindings, kIncomplete };

constexpr std::string_view verdict_name(Verdict verdict) {
  return verdict == Verdict::kClean ? "clean" : verdict == Verdict::kFindings ? "findings" : "incomplete";
}

struct KernelSummary {
  std::string name;
  std::string symbol;
  std::string target;
  SourcePlace place;
  Verdict verdict = Verdict::kIncomplete;
  std::string reason;  ///< The first gap, if there is one.
  uint32_t sites_reached = 0;
  uint32_t sites_total = 0;
  uint32_t scenarios = 0;
  Ledger unchecked;
  std::vector<Note> unreached;
  std::string unit;
  bool is_in_baseline = false;     ///< It was incomplete there too.
  bool may_be_incomplete = false;  ///< The user accepts that.
  std::string coverage;            ///< The launches, blocks and kinds of access that the runtime checker saw.

  void add_gap(Approximation kind, std::string text, const SourcePlace& where = {}) {
    unchecked.record(kind, std::move(text), where);
    reason = unchecked.first_gap();
  }
};

/// One of several runs that share a list of units.
struct Shard {
  uint32_t number = 1;
  uint32_t count = 1;
  std::string plan;  ///< A digest of that list.
};

struct Report {
  std::vector<CheckInfo> checks;
  std::vector<Finding> findings;
  std::vector<KernelSummary> kernels;
  std::vector<Note> unused_templates;  ///< The names of kernel templates that nothing instantiates.
  std::vector<std::string> failures;   ///< Why files could not be analyzed.
  std::vector<std::string> skipped;    ///< Files that were due, but past the cap on units.
  std::vector<Note> caveats;           ///< Files that were analyzed in part, or in another form; or not at all.
  std::vector<std::string> units;      ///< The files that were analyzed.
  Shard shard;
  uint32_t suppressed = 0;  ///< Findings under a NOLINT comment.
  uint32_t filtered = 0;    ///< Findings in headers that the header filter leaves out.
  bool has_baseline = false;
};

}  // namespace warplint
