#include "analyzer/advise/advise.h"

#include <algorithm>

#include "analyzer/search/write_up.h"

namespace warplint::advise {
namespace {

/// It keeps advice to about a second for each kernel.
constexpr uint64_t kMostSteps = 3'000'000;
constexpr size_t kMostNotesOfCheck = 3;

}  // namespace

void advise(std::span<const PerfCheck* const> checks, const search::Exploration& exploration,
            const search::Options& options, search::Analysis& analysis) {
  const auto is_enabled = [&](const PerfCheck* check) { return options.is_enabled(check->info); };
  if (std::ranges::none_of(checks, is_enabled)) return;
  const std::unique_ptr<Study> study = Study::make(exploration, options, std::nullopt, kMostSteps);
  if (!study || study->trace().record.ending != simulate::Ending::kCompleted) return;

  for (const PerfCheck* check : checks) {
    std::vector<Advice> found;
    if (is_enabled(check)) check->run(*study, found);
    std::set<SourcePlace> places;
    for (const Advice& advice : found) {
      Finding finding = search::finding_at(study->subject(), check->info.name,
                                           {advice.pc != kNone ? advice.pc : 0, advice.message}, {});
      if (advice.pc == kNone) {
        finding.place = study->subject().place();
        finding.callees = finding.callers = {};
      }
      finding.level = Level::kNote;
      finding.notes.insert(finding.notes.begin(), advice.notes.begin(), advice.notes.end());
      if (places.size() < kMostNotesOfCheck && places.insert({finding.place.file, finding.place.line}).second)
        analysis.findings.push_back(std::move(finding));
    }
    if (!found.empty()) analysis.rests_on(search::Likeness::kTarget);
  }
  if (study->is_assembled()) analysis.rests_on(search::Likeness::kNone);
}

}  // namespace warplint::advise
