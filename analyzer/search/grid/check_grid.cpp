#include "analyzer/search/grid/check_grid.h"

#include <algorithm>

#include "analyzer/search/grid/grid_inputs.h"
#include "analyzer/search/grid/grid_triage.h"
#include "analyzer/search/reproduction.h"
#include "analyzer/search/write_up.h"

namespace warplint::search {
namespace {

/// Past this many, the candidates of one kernel are nearly sure to be echoes of each other.
constexpr size_t kMostCases = 24;

Finding write_up(const GridJudge& judge, std::string_view check, const GridCase& found, const Options& options) {
  const GridSighting& sighting = *found.sighting;
  const GridCandidate& candidate = sighting.candidate;
  Finding finding = finding_at(judge.subject(), check, {candidate.pc, candidate.message}, {});
  finding.level = found.level;
  finding.notes.insert(finding.notes.begin(), candidate.notes.begin(), candidate.notes.end());
  finding.notes.push_back({{}, found.conditions});
  finding.witness = sighting.steps;
  if (!options.wants_reproductions) return finding;
  const Scenario& scenario = found.witness->scenario;
  Reproduction& reproduction = finding.reproduction.emplace(
      launch_to_reproduce(judge.subject(), judge.inputs(), scenario, judge.flag_regions()));
  Dim3& grid = reproduction.launch.grid.emplace();
  for (size_t axis = 0; axis < grid.size(); ++axis) grid[axis] = sighting.clusters[axis] * scenario.cluster[axis];
  reproduction.cluster_index = sighting.delayed_cluster;
  if (candidate.accesses.empty()) return finding;
  reproduction.delay = sighting.delay;
  reproduction.delay->holds_block = sighting.is_between_blocks;
  return finding;
}

using Lines = std::set<std::pair<std::string, uint32_t>>;

/// The lines of a case's accesses, by which findings of one cause are merged.
Lines lines_of(const SourcePlace& place, const std::vector<Note>& notes) {
  Lines lines{{place.file, place.line}};
  for (const Note& note : notes) {
    if (note.place.known()) lines.emplace(note.place.file, note.place.line);
  }
  return lines;
}

void add_assumptions(const GridJudge& judge, Ledger& ledger) {
  const Subject& subject = judge.subject();
  const auto assume = [&](std::string text, kernel::Pc pc) {
    ledger.record(Approximation::kGlobalMemory, std::move(text), subject.place_of(pc));
  };
  const bool completed = std::ranges::any_of(judge.trials(), [](const auto& entry) { return entry.second.completed; });
  for (kernel::Pc pc = 0; pc < subject.kernel().code.size(); ++pc) {
    const kernel::Instruction& access = subject.kernel().code[pc];
    const bool is_store =
        access.accesses_memory() && access.op != kernel::Op::kLoad && subject.data().is_global(access);
    if (!subject.control().is_reachable(pc) || (!is_store && access.sync != kernel::SyncOp::kBulkStore)) continue;
    assume("its accesses to global memory are in bounds, and pointers alias only where the host shows it", pc);
    if (access.has(kernel::Flag::kThroughMap) && access.data().empty()) {
      assume("its im2col and scatter stores do not race in global memory", pc);
    } else if (!completed) {
      assume("global memory has no races past the point at which the runs of several blocks ended", pc);
    }
  }
  ledger.add(judge.ledger());
}

}  // namespace

bool check_grid(const Exploration& exploration, const Checks& checks, const Options& options, Analysis& analysis) {
  GridJudge judge(exploration, checks, options);
  explore_grid(judge, exploration);
  Ledger& ledger = analysis.summary.unchecked;
  add_assumptions(judge, ledger);
  analysis.flags = judge.flags();

  std::set<GridKey> keys;
  for (const auto& [scenario, trial] : judge.trials()) {
    for (const auto& [key, sighting] : trial.sightings) keys.insert(key);
  }
  std::vector<std::pair<const CheckInfo*, GridCase>> cases;
  for (const GridKey& key : keys) {
    if (cases.size() == kMostCases) break;
    GridCase found = triage_grid(judge, key, exploration.block_is_guessed, options.is_strict);
    const kernel::Pc pc = found.sighting->candidate.pc;
    if (found.assumption.empty()) {
      cases.emplace_back(&checks.over_grids[key.first]->info, std::move(found));
    } else {
      ledger.record(Approximation::kGlobalMemory, cat(found.assumption, ", at ", judge.subject().short_place_of(pc)),
                    judge.subject().place_of(pc));
    }
  }
  std::ranges::stable_sort(cases, std::greater(), [](const auto& entry) { return entry.second.level; });

  std::vector<Lines> of_one_cluster;
  for (const Finding& finding : analysis.findings) {
    if (finding.level != Level::kNote) of_one_cluster.push_back(lines_of(finding.place, finding.notes));
  }
  Lines claimed;
  for (const auto& [check, found] : cases) {
    Finding finding = write_up(judge, check->name, found, options);
    Lines lines = lines_of(finding.place, found.sighting->candidate.notes);
    // One missing barrier may leave shared and global memory unordered alike.
    if (std::ranges::any_of(of_one_cluster, [&](const Lines& known) { return std::ranges::includes(known, lines); }))
      continue;
    const bool is_echo = std::ranges::any_of(lines, [&](const auto& line) { return claimed.contains(line); });
    claimed.merge(lines);
    if (!is_echo) analysis.findings.push_back(std::move(finding));
  }
  if (judge.computes_data() || !keys.empty()) analysis.rests_on(Likeness::kCode);
  // How many blocks are resident depends on the GPU.
  if (judge.has_protocol()) analysis.rests_on(Likeness::kTarget);
  if (judge.chain().has_met_other_kernel()) analysis.rests_on(Likeness::kNone);
  return judge.chain().shows_all_launches_before();
}

}  // namespace warplint::search
