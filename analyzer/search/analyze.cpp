#include "analyzer/search/analyze.h"

#include <algorithm>

#include "analyzer/search/assumptions.h"
#include "analyzer/search/extent.h"
#include "analyzer/search/form_checks.h"
#include "analyzer/search/grid/check_grid.h"
#include "analyzer/search/reproduction.h"
#include "analyzer/search/verdict.h"
#include "analyzer/search/write_up.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

/// Past this many, the candidates of one kernel are nearly sure to be echoes of each other.
constexpr size_t kMostCases = 24;

bool may_exceed_note(const Judge& judge, const Key& key) {
  return key.doubt.first != Doubt::kRepeatedIndex && std::ranges::any_of(judge.trials(), [&](const auto& entry) {
           const auto sighting = entry.second.sightings.find(key);
           return sighting != entry.second.sightings.end() && sighting->second.candidate.highest_level != Level::kNote;
         });
}

std::vector<Case> triage_all(const Exploration& exploration, bool is_strict, KernelSummary& summary) {
  std::vector<Case> cases;
  std::map<bool, size_t> counts;
  bool skips_suspect = false;
  for (const Key& key : exploration.judge->keys_seen()) {
    if (++counts[key.doubt.first != Doubt::kNone] <= kMostCases) {
      cases.push_back(triage(exploration, key, is_strict));
    } else {
      skips_suspect |= may_exceed_note(*exploration.judge, key);
    }
  }
  if (skips_suspect && std::ranges::all_of(cases, [](const Case& found) { return found.level == Level::kNote; }))
    summary.add_gap(Approximation::kBudget, "runs show more doubtful faults than can be examined; give --param");
  std::ranges::stable_sort(cases, std::greater(), [](const Case& found) {
    return std::pair(found.level, !found.sighting().candidate.is_between_lanes);
  });
  return cases;
}

/// One fault derails different runs in different ways. Findings that derail runs at shared places are one finding,
/// and so are races, and the findings of one check; the gravest and most specific speaks for them.
std::vector<std::pair<const Case*, Finding>> merge_by_cause(Judge& judge, const std::vector<Case>& cases) {
  std::vector<std::pair<const Case*, Finding>> merged;
  std::map<std::pair<Impact, uint32_t>, std::set<SourcePlace>> claimed;
  const auto derailer = std::ranges::find_if(cases, [](const Case& found) {
    return found.level == Level::kError && found.sighting().candidate.derails_run();
  });
  const auto limit = std::ranges::find_if(cases, [](const Case& found) {
    return found.level != Level::kNote && found.is_avoidable && found.sighting().candidate.derails_run();
  });
  const auto is_held_back = [&](const Case& found) {
    // Behind an error that derails every run, other hangs and races cannot be told from its echoes.
    const auto cause = derailer == cases.end() && found.is_avoidable ? limit : derailer;
    return found.sighting().candidate.impact != Impact::kLocal && cause != cases.end() && &found != &*cause;
  };
  for (const Case& found : cases) {
    const Impact impact = std::min(found.sighting().candidate.impact, Impact::kDisrupts);
    if (is_held_back(found) || found.is_assumed_harmless) continue;
    WriteUp written = write_up(judge, found);
    written.finding.occurrence.inputs = found.inputs;
    written.finding.hides_code =
        found.level != Level::kNote &&
        (keeps_runs_from_code(judge, found) || (impact != Impact::kLocal && std::ranges::any_of(cases, is_held_back)));
    std::set<SourcePlace>& places = claimed[{impact, impact == Impact::kLocal ? found.key.check : 0}];
    const bool is_echo =
        std::ranges::any_of(written.involved, [&](const SourcePlace& place) { return places.contains(place); });
    places.merge(written.involved);
    if (!is_echo) merged.emplace_back(&found, std::move(written.finding));
  }
  return merged;
}

/// A check that is on by default runs even when it is turned off, so that no other check claims what it would have.
Checks checks_to_run(Checks checks, const Options& options) {
  std::erase_if(checks.over_runs, [&](const RunCheck* check) {
    return !check->info.enabled_by_default && !options.is_enabled(check->info);
  });
  return checks;
}

}  // namespace

Analysis analyze(const Subject& subject, const Suite& suite, const Options& options) {
  Checks checks = checks_to_run(suite, options);
  const kernel::Kernel& kernel = subject.kernel();
  Analysis analysis{.summary = {.name = subject.name(),
                                .symbol = kernel.symbol,
                                .place = subject.place(),
                                .sites_total = static_cast<uint32_t>(kernel.sites.size())},
                    .is_stub = is_stub(subject)};
  add_gaps_in_form(subject, analysis.summary);
  analysis.summary.unchecked.add(options.host_unchecked);
  simulate::InputCatalog inputs(kernel, subject.facts().parameters, options.host);
  inputs.declare(options.launch.arguments);

  const Exploration exploration = explore(subject, checks, options.launch, options.budget, inputs);
  analysis.declared_parameters = inputs.admission().known_names();
  const std::vector<Case> cases = triage_all(exploration, options.is_strict, analysis.summary);
  bool is_blocked = false;
  std::optional<Finding> hidden;
  for (auto& [found, finding] : merge_by_cause(*exploration.judge, cases)) {
    if (!options.is_enabled(checks.over_runs[found->key.check]->info)) {
      if (finding.hides_code) hidden = std::move(finding);
      continue;
    }
    is_blocked |= found->level != Level::kNote && found->sighting().candidate.derails_run();
    if (options.wants_reproductions && found->witness->scenario.forced_branches.empty())
      finding.reproduction = reproduction_of(*exploration.judge, *found);
    analysis.findings.push_back(std::move(finding));
  }
  summarize_runs(exploration, is_blocked || hidden, analysis.summary);
  if (hidden && analysis.summary.reason.empty()) {
    analysis.summary.add_gap(
        Approximation::kHiddenFailure,
        cat("a finding of ", hidden->check, ", which is off, keeps the runs from the code behind it"), hidden->place);
  }
  add_assumptions(exploration, cases, analysis.summary);
  if (check_grid(exploration, checks, options, analysis))
    std::erase_if(checks.over_form, [](const FormCheck* check) { return check->guesses_launch_before; });
  std::vector<Finding> in_form;
  check_form(subject, checks, options, in_form);
  analysis.findings.insert(analysis.findings.begin(), in_form.begin(), in_form.end());

  const bool has_findings =
      std::ranges::any_of(analysis.findings, [](const Finding& finding) { return finding.level != Level::kNote; });
  analysis.summary.verdict = has_findings                      ? Verdict::kFindings
                             : analysis.summary.reason.empty() ? Verdict::kClean
                                                               : Verdict::kIncomplete;
  if (exploration.judge->computes_data() || !cases.empty() || !analysis.findings.empty() ||
      analysis.summary.verdict != Verdict::kClean)
    analysis.rests_on(Likeness::kCode);
  if (suite.advise != nullptr && analysis.summary.verdict == Verdict::kClean)
    suite.advise(exploration, options, analysis);
  if (options.inspect) options.inspect(exploration, cases, analysis);
  return analysis;
}

Analysis transferred(Analysis analysis, const Subject& subject) {
  KernelSummary& summary = analysis.summary;
  for (Finding& finding : analysis.findings) move_to(subject, finding);
  summary.unchecked.record(Approximation::kSameProtocol,
                           cat("it behaves as '", summary.name, "' does on ", summary.target,
                               ", which has the same protocol and is launched alike on all paths that were followed"));
  summary.name = subject.name();
  summary.symbol = subject.kernel().symbol;
  return analysis;
}

}  // namespace warplint::search
