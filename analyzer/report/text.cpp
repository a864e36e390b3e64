#include "analyzer/report/text.h"

#include <algorithm>
#include <iomanip>

#include "analyzer/model/text.h"
#include "analyzer/report/source_lines.h"
#include "analyzer/report/words.h"

namespace warplint::report {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kMagenta = "1;35";
constexpr std::string_view kCyan = "1;36";
constexpr int kLineNumberWidth = 5;

bool adds_line(const FixIt& fix) { return fix.replacement.ends_with('\n'); }

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

class TextWriter {
 public:
  TextWriter(std::ostream& out, const TextOptions& options) : out_(out), options_(options) {}

  void write(const Finding& finding) {
    const std::string_view colour = finding.level == Level::kError     ? kRed
                                    : finding.level == Level::kWarning ? kMagenta
                                                                       : kCyan;
    headline(finding.place, level_name(finding.level), colour,
             painted(finding.message, kBold) + cat(" [", finding.check, ']'));
    quote(finding.place);
    for (const FixIt& fix : finding.fixes) {
      if (fix.place.line == finding.place.line && !adds_line(fix)) underline(fix.place, fix.replacement);
    }
    for (const FixIt& fix : finding.fixes) {
      if (adds_line(fix)) note({fix.place, cat("insert '", trimmed(fix.replacement), "' above this line")});
    }
    for (const SourcePlace& caller : finding.callers) note({caller, kCallerMessage});
    for (const Note& remark : finding.notes) note(remark);
    if (!finding.replay.empty()) note({{}, "on a GPU: " + finding.replay});
    if (!options_.verbose) return;
    for (const WitnessStep& step : finding.witness) headline(step.place, "step", kCyan, step.text);
  }

  void write(const KernelSummary& kernel) {
    const std::string name = cat("kernel '", kernel.name, "' (", kernel.target, ')');
    if (!kernel.reason.empty() && (!kernel.is_in_baseline || options_.verbose))
      headline(kernel.place, "incomplete", kMagenta, incomplete_text(kernel));
    if (options_.quiet) return;
    if (kernel.verdict == Verdict::kClean || (options_.verbose && kernel.reason.empty())) {
      headline(kernel.place, verdict_name(kernel.verdict), kGreen,
               cat(name, ": ", kernel.sites_reached, " of ", counted(kernel.sites_total, "site"), " reached in ",
                   counted(kernel.scenarios, "scenario")));
    }
    if (!kernel.coverage.empty()) note({{}, cat('\'', kernel.name, "': ", kernel.coverage)});
    write_ledger(kernel);
    if (options_.verbose) std::ranges::for_each(kernel.unreached, [&](const Note& site) { note(site); });
  }

  void write_omissions(const Report& report) {
    for (const Note& name : report.unused_templates) note({name.place, unused_template_text(name)});
    for (const Note& caveat : report.caveats) note(caveat);
    for (const std::string& file : report.skipped) note({{}, skipped_text(file)});
  }

 private:
  std::string painted(std::string_view text, std::string_view colour) const {
    return options_.colour ? cat("\033[", colour, 'm', text, "\033[0m") : std::string(text);
  }

  void write_ledger(const KernelSummary& kernel) {
    std::vector<std::string> worded;
    std::vector<std::string> named;
    for (const LedgerEntry& entry : kernel.unchecked.entries) {
      const std::string name(approximation_name(entry.kind));
      if (is_gap(entry.kind) && entry.text == kernel.reason) continue;
      if (options_.verbose) {
        note({entry.place, cat(is_gap(entry.kind) ? "not checked in '" : "assumed for '", kernel.name,
                               "': ", entry.text, " [", name, ']')});
      } else if (!is_gap(entry.kind) && is_worded_by_default(entry.kind)) {
        worded.push_back(entry.text);
      } else if (!is_gap(entry.kind) && (named.empty() || named.back() != name)) {
        named.push_back(name);
      }
    }
    if (!named.empty()) worded.push_back(cat(join(named, ", "), " (--verbose explains)"));
    if (!worded.empty()) note({{}, cat("assumed for '", kernel.name, "': ", join(worded, "; "))});
  }

  void note(const Note& remark) { headline(remark.place, "note", kCyan, remark.text); }

  void headline(const SourcePlace& place, std::string_view label, std::string_view colour, const std::string& text) {
    if (place.known()) {
      const std::string column = place.column != 0 ? cat(':', lines_.column(place)) : "";
      out_ << painted(cat(display_path(place.file), ':', place.line, column, ": "), kBold);
    }
    out_ << painted(cat(label, ": "), colour) << text << '\n';
  }

  void quote(const SourcePlace& place) {
    const std::string_view line = lines_.line(place);
    if (line.empty()) return;
    out_ << std::setw(kLineNumberWidth) << place.line << " | " << line << '\n';
    if (place.column != 0) underline(place, "^");
  }

  void underline(const SourcePlace& place, std::string_view text) {
    out_ << std::string(kLineNumberWidth, ' ') << " | ";
    for (const char byte : lines_.before(place)) {
      if (starts_character(byte)) out_ << (byte == '\t' ? '\t' : ' ');
    }
    out_ << painted(text, kGreen) << '\n';
  }

  std::ostream& out_;
  TextOptions options_;
  SourceLines lines_;
};

}  // namespace

void write_text(const Report& report, std::ostream& out, const TextOptions& options) {
  TextWriter writer(out, options);
  for (const Finding& finding : report.findings) {
    if (!finding.is_in_baseline) writer.write(finding);
  }
  for (const KernelSummary& kernel : report.kernels) writer.write(kernel);
  writer.write_omissions(report);
  if (!options.quiet) out << totals_text(report) << '\n';
}

std::string totals_text(const Report& report) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(report.kernels, verdict, &KernelSummary::verdict);
  };
  std::string text = cat(counted(report.kernels.size(), "kernel"), ": ", count(Verdict::kClean), " clean, ",
                         count(Verdict::kFindings), " with findings, ", count(Verdict::kIncomplete), " incomplete");
  const auto add = [&](size_t number, std::string_view noun, std::string_view rest) {
    if (number != 0) text += cat("; ", counted(number, noun), ' ', rest);
  };
  add(std::ranges::count(report.findings, true, &Finding::is_in_baseline), "finding", "in the baseline");
  add(std::ranges::count(report.kernels, true, &KernelSummary::is_in_baseline), "incomplete kernel", "in the baseline");
  add(report.suppressed, "finding", "under NOLINT");
  add(report.filtered, "finding", "outside the header filter");
  add(report.failures.size(), "file", "not analyzed");
  add(report.skipped.size(), "file", "skipped");
  return text;
}

bool is_advice(const Finding& finding) {
  return finding.level == Level::kNote &&
         (finding.witness.empty() || finding.check.starts_with("perf-") || finding.check.starts_with("pedantic-"));
}

std::string incomplete_text(const KernelSummary& kernel) {
  return cat("kernel '", kernel.name, "' (", kernel.target, ") was not fully analyzed: ", kernel.reason);
}

std::string unused_template_text(const Note& name) {
  return cat("kernel template '", name.text, "' was not analyzed: nothing instantiates it (see --instantiate)");
}

std::string skipped_text(const std::string& file) {
  return cat("skipped '", display_path(file), "': it is past the cap on units (see --max-units)");
}

}  // namespace warplint::report
