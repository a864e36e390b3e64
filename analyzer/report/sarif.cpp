#include "analyzer/report/sarif.h"

#include <nlohmann/json.hpp>

#include "analyzer/model/text.h"
#include "analyzer/report/fingerprints.h"
#include "analyzer/report/words.h"

namespace warplint::report {
namespace {

using Json = nlohmann::ordered_json;

/// Code scanning's limit.
constexpr size_t kLongestDescription = 1024;

std::string uri_of(const std::string& file) {
  const std::string path = display_path(file);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : path) {
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~+").find(static_cast<char>(byte)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(byte)) : "%" + hex(byte, 2).substr(2);
  }
  return uri;
}

/// Braces would be placeholders, and "[a](b)" a link. Other brackets are text, unless they are inside a link.
std::string escaped(std::string_view text, bool is_in_link = false) {
  const bool escapes_brackets = is_in_link || text.find("](") != std::string_view::npos;
  std::string result;
  for (const char c : text) {
    if (c == '{' || c == '}') result += c;
    if (escapes_brackets && (c == '[' || c == ']' || c == '\\')) result += '\\';
    result += c;
  }
  return result;
}

Json text_of(std::string_view text) { return {{"text", escaped(text)}}; }

class SarifWriter {
 public:
  SarifWriter(const Report& report, bool links_notes) : report_(report), links_notes_(links_notes) {}

  Json run() {
    Json notifications = Json::array();
    for (const std::string& failure : report_.failures)
      notifications.push_back({{"level", "error"}, {"message", text_of(failure)}});
    for (const Note& caveat : report_.caveats) {
      notifications.push_back({{"level", "warning"},
                               {"message", text_of(caveat.text)},
                               {"locations", Json::array({location(caveat.place)})}});
    }
    const Json invocation{{"executionSuccessful", report_.failures.empty()},
                          {"toolExecutionNotifications", notifications}};
    Json properties{{"kernels", each(report_.kernels)}};
    for (const Note& name : report_.unused_templates)
      properties["unusedTemplates"].push_back(location(name.place, name.text));
    for (const std::string& file : report_.skipped) properties["skipped"].push_back(uri_of(file));
    for (const std::string& file : report_.units) properties["units"].push_back(uri_of(file));
    if (const Shard& shard = report_.shard; shard.count > 1)
      properties["shard"] = {{"number", shard.number}, {"count", shard.count}, {"plan", shard.plan}};
    if (report_.suppressed != 0) properties["suppressed"] = report_.suppressed;
    if (report_.filtered != 0) properties["filtered"] = report_.filtered;
    return {
        {"tool", {{"driver", {{"name", "warplint"}, {"version", WARPLINT_VERSION}, {"rules", each(report_.checks)}}}}},
        {"invocations", Json::array({invocation})},
        {"columnKind", "unicodeCodePoints"},
        {"results", each(report_.findings)},
        {"properties", properties}};
  }

 private:
  template <typename Item>
  Json each(const std::vector<Item>& items) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(describe(item));
    return array;
  }

  Json region(const SourcePlace& place) {
    Json result{{"startLine", place.line}};
    if (place.column != 0) result["startColumn"] = lines_.column(place);
    return result;
  }

  Json location(const SourcePlace& place, std::string_view message = {}) {
    Json result = Json::object();
    if (place.known())
      result["physicalLocation"] = {{"artifactLocation", {{"uri", uri_of(place.file)}}}, {"region", region(place)}};
    if (!message.empty()) result["message"] = text_of(message);
    return result;
  }

  static Json describe(const CheckInfo& check) {
    return {{"id", check.name},
            {"shortDescription", text_of(check.summary)},
            {"fullDescription", text_of(check.help.size() <= kLongestDescription ? check.help : check.summary)},
            {"help", text_of(check.help)}};
  }

  Json describe(const WitnessStep& step) { return {{"location", location(step.place, step.text)}}; }

  Json describe(const FixIt& fix) {
    Json deleted = region(fix.place);
    deleted["endColumn"] = lines_.column({fix.place.file, fix.place.line, fix.place.column + fix.length});
    return {{"deletedRegion", deleted}, {"insertedContent", {{"text", fix.replacement}}}};
  }

  Json artifact_changes(const std::vector<FixIt>& fixes) {
    std::map<std::string, std::vector<FixIt>> by_file;
    for (const FixIt& fix : fixes) by_file[uri_of(fix.place.file)].push_back(fix);
    Json changes = Json::array();
    for (const auto& [uri, own] : by_file)
      changes.push_back({{"artifactLocation", {{"uri", uri}}}, {"replacements", each(own)}});
    return changes;
  }

  static Json describe(const InputCondition& input) {
    return {{"name", input.name}, {"failing", input.failing}, {"passing", input.passing}};
  }

  Json occurrence_of(const Finding& finding) {
    const Occurrence& seen = finding.occurrence;
    Json result{{"unit", uri_of(seen.unit)}};
    if (seen.target.empty()) return result;
    result.update({{"kernel", finding.kernels.front()},
                   {"instance", seen.instance},
                   {"target", seen.target},
                   {"inputs", each(seen.inputs)}});
    return result;
  }

  /// The first is the one that the result describes. The others say what is their own.
  Json occurrences_of(const Finding& finding) {
    Json all = Json::array({occurrence_of(finding)});
    for (const Finding& twin : finding.twins) {
      Json entry = occurrence_of(twin);
      entry.update({{"level", level_name(twin.level)},
                    {"message", text_of(twin.message)},
                    {"relatedLocations", related_locations(twin)}});
      if (twin.is_promoted) entry["isPromoted"] = true;
      all.push_back(entry);
    }
    return all;
  }

  Json related_locations(const Finding& finding) {
    Json related = Json::array();
    const auto add = [&](const SourcePlace& place, std::string_view message) {
      // Code scanning refuses a related location that is nowhere.
      Json entry = location(place.known() ? place : finding.place, message);
      if (!place.known()) entry["properties"]["isPlaceless"] = true;
      entry["id"] = related.size();
      related.push_back(entry);
    };
    for (const Note& note : finding.notes) add(note.place, note.text);
    for (const SourcePlace& callee : finding.callees) add(callee, kCalleeMessage);
    for (const SourcePlace& caller : finding.callers) add(caller, kCallerMessage);
    return related;
  }

  Json message_of(const Finding& finding) const {
    std::string text = escaped(finding.message);
    if (!links_notes_) return {{"text", text}};
    for (size_t id = 0; id < finding.notes.size(); ++id) {
      const Note& note = finding.notes[id];
      text += "\n\n" + (note.place.known() ? cat('[', escaped(note.text, true), "](", id, ')') : escaped(note.text));
    }
    for (size_t i = 0; i < finding.callers.size(); ++i)
      text += cat("\n\n[", kCallerMessage, "](", finding.notes.size() + finding.callees.size() + i, ')');
    return {{"text", text}};
  }

  Json fingerprints_of(const Finding& finding) {
    const std::string fingerprint = fingerprints_.of_lines(finding);
    const uint32_t occurrence = ++occurrences_[finding.place.file + fingerprint];
    Json result{{"primaryLocationLineHash", cat(fingerprint, ':', occurrence)}, {kFingerprintKey, fingerprint}};
    if (const std::string other = fingerprints_.of_statements(finding); !other.empty())
      result[kStatementFingerprintKey] = other;
    return result;
  }

  Json describe(const Finding& finding) {
    Json result{{"ruleId", finding.check},
                {"level", level_name(finding.level)},
                {"message", message_of(finding)},
                {"locations", Json::array({location(finding.place)})},
                {"relatedLocations", related_locations(finding)},
                {"partialFingerprints", fingerprints_of(finding)},
                {"properties", {{"kernels", finding.kernels}}}};
    if (!finding.occurrence.unit.empty()) result["properties"]["occurrences"] = occurrences_of(finding);
    if (report_.has_baseline) result["baselineState"] = finding.is_in_baseline ? "unchanged" : "new";
    if (finding.is_promoted) result["properties"]["isPromoted"] = true;
    if (!finding.replay.empty()) result["properties"]["replay"] = finding.replay;
    if (!finding.witness.empty()) {
      const Json thread_flow{{"locations", each(finding.witness)}};
      result["codeFlows"] = Json::array({Json{{"threadFlows", Json::array({thread_flow})}}});
    }
    if (!finding.fixes.empty())
      result["fixes"] = Json::array({Json{{"artifactChanges", artifact_changes(finding.fixes)}}});
    return result;
  }

  Json describe(const Ledger& ledger, const SourcePlace& kernel) {
    Json entries = Json::array();
    for (const LedgerEntry& entry : ledger.entries) {
      entries.push_back({{"kind", approximation_name(entry.kind)},
                         {"isGap", is_gap(entry.kind)},
                         {"text", entry.text},
                         {"location", location(entry.place.known() ? entry.place : kernel)}});
    }
    return entries;
  }

  Json describe(const KernelSummary& kernel) {
    Json result{{"name", kernel.name},
                {"verdict", verdict_name(kernel.verdict)},
                {"reason", kernel.reason},
                {"sitesReached", kernel.sites_reached},
                {"sitesTotal", kernel.sites_total},
                {"symbol", kernel.symbol},
                {"target", kernel.target},
                {"scenarios", kernel.scenarios},
                {"assumptions", kernel.unchecked.assumptions()},
                {"unchecked", describe(kernel.unchecked, kernel.place)},
                {"location", location(kernel.place)}};
    if (!kernel.coverage.empty()) result["coverage"] = kernel.coverage;
    if (!kernel.unit.empty()) result["unit"] = uri_of(kernel.unit);
    if (kernel.is_in_baseline) result["isInBaseline"] = true;
    if (kernel.may_be_incomplete) result["mayBeIncomplete"] = true;
    return result;
  }

  const Report& report_;
  bool links_notes_;
  SourceLines lines_;
  Fingerprints fingerprints_;
  std::map<std::string, uint32_t> occurrences_;
};

void write_log(const Json& run, std::ostream& out) {
  const Json log{
      {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}, {"runs", Json::array({run})}};
  out << log.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace

void write_sarif(const Report& report, std::ostream& out) { write_log(SarifWriter(report, false).run(), out); }

void write_code_scanning(const Report& report, std::ostream& out) { write_log(SarifWriter(report, true).run(), out); }

}  // namespace warplint::report
