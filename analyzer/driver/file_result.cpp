#include "analyzer/driver/file_result.h"

#include "analyzer/search/likeness.h"
#include "runtime-verify/formats/json.h"

namespace warplint {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, place, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FixIt, place, length, replacement)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WitnessStep, place, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputCondition, name, failing, passing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Occurrence, instance, target, unit, inputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, check, level, message, place, callees, callers, notes, fixes, kernels,
                                   witness, occurrence, macro_lines, launches, hides_code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LedgerEntry, kind, text, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ledger, entries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSummary, name, symbol, target, place, verdict, reason, sites_reached,
                                   sites_total, scenarios, unchecked, unreached)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, findings, kernels, unused_templates, caveats, failures)

namespace search {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Analysis, summary, findings, declared_parameters, is_stub, holds_for)

}  // namespace search

namespace driver {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileResult, report, log, declared_parameters, instantiated, bundles, sources,
                                   is_from_cache)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelResult, index, part, is_stub, is_skipped, source_findings, for_like_kernels)

// CBOR, unlike JSON, carries a path that is no UTF-8.
template <typename Result>
std::string serialized(const Result& result) {
  std::string bytes;
  nlohmann::json::to_cbor(result, bytes);
  return bytes;
}

template <typename Result>
Result deserialized(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes);
}

template std::string serialized(const FileResult&);
template std::string serialized(const KernelResult&);
template std::string serialized(const std::pair<size_t, search::LikenessKeys>&);
template FileResult deserialized(const std::string&);
template KernelResult deserialized(const std::string&);
template std::pair<size_t, search::LikenessKeys> deserialized(const std::string&);

}  // namespace driver
}  // namespace warplint
