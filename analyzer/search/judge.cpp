#include "analyzer/search/judge.h"

#include <algorithm>

#include "analyzer/machine/digest.h"

namespace warplint::search {
namespace {

using simulate::Ending;
using simulate::Record;

/// A ring has wrapped twice when each of its barriers has completed three times.
constexpr uint32_t kDeepLaps = 3;
/// A hazard that steering could not bring about in this many runs is taken to be ruled out by something unseen.
constexpr int kMostFailedConfirmations = 8;
constexpr size_t kMostTapes = 16;

uint32_t count_laps(const machine::History& history) {
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> rounds;
  uint32_t laps = 0;
  for (const machine::Round& round : history.rounds)
    laps += round.complete && ++rounds[{round.cta, round.id}] <= kDeepLaps ? 1 : 0;
  for (const machine::Mbarrier& barrier : history.mbarriers) laps += std::min(barrier.completed(), kDeepLaps);
  return laps;
}

bool has_unchecked_bytes(const machine::History& history) {
  return std::ranges::any_of(history.mbarriers, [](const machine::Mbarrier& barrier) {
    return std::ranges::any_of(barrier.phases, &machine::Phase::bytes_unchecked);
  });
}

/// For a steered run that has completed.
bool has_proof(const kernel::Kernel& kernel, const Record& record, const Hazard& hazard) {
  const std::optional<Turn>& held = hazard.steering.held_turn;
  switch (hazard.proof) {
    case Hazard::Proof::kWrongPhase:
      return std::ranges::any_of(record.history.events, [&](const machine::Event& event) {
        return held && event.warp == held->warp && event.ordinal == held->ordinal &&
               kernel.code[event.instruction].sync == kernel::SyncOp::kMbarrierWait;
      });
    case Hazard::Proof::kHarm:
      return std::ranges::any_of(machine::find_conflicts(record.history), &machine::Conflict::is_unordered);
    default:
      return true;
  }
}

}  // namespace

Judge::Judge(const Subject& subject, const Checks& checks, simulate::InputCatalog& inputs, Launch launch,
             const Budget& budget)
    : subject_(subject),
      checks_(checks),
      inputs_(inputs),
      launch_(launch),
      budget_(budget),
      protocol_(simulate::make_program(subject.kernel(), subject.control(), subject.data(),
                                       kernel::SliceExtent::kProtocol)) {}

std::set<Key> Judge::keys_seen() const {
  std::set<Key> keys;
  for (const auto& [scenario, trial] : trials_) {
    for (const auto& [key, sighting] : trial.sightings) keys.insert(key);
  }
  return keys;
}

void Judge::lift_step_limit() {
  step_limit_ = budget_.longest_run_steps;
  std::erase_if(trials_, [](const auto& entry) { return entry.second.ending == Ending::kTooLong; });
}

Record Judge::replay(const Scenario& scenario) {
  const auto run_program = [&](const simulate::Program& program) {
    Record record = simulate::simulate(subject_.kernel(), program, inputs_, scenario,
                                       {step_limit_, launch_.registers, launch_.dynamic_shared_bytes});
    steps_spent_ += record.steps;
    return record;
  };
  Record record = run_program(protocol_);
  if (!record.has_undefined_values) return record;
  if (!everything_) {
    everything_ = simulate::make_program(subject_.kernel(), subject_.control(), subject_.data(),
                                         kernel::SliceExtent::kEverything);
  }
  Record whole = run_program(*everything_);
  return std::move(whole.ending == Ending::kTooLong ? record : whole);
}

const Trial& Judge::run(const Scenario& scenario) {
  const auto [entry, is_new] = trials_.try_emplace(scenario);
  Trial& trial = entry->second;
  if (!is_new || recall(scenario, trial)) return trial;

  Record record = replay(scenario);
  trial = {.scenario = scenario,
           .ending = record.ending,
           .stopped_at = record.stopped_at,
           .steps = record.steps,
           .laps = count_laps(record.history),
           .has_unequal_work = record.has_unequal_work,
           .has_unchecked_bytes = has_unchecked_bytes(record.history)};
  const auto beyond = std::ranges::find(record.history.faults, machine::FaultKind::kNoSuchRank, &machine::Fault::kind);
  if (beyond != record.history.faults.end() && launch_.cluster_is_inferred && beyond->value < kMostBlocksPerCluster) {
    // A rank that an input names may be any number, and is no reason for more than a pair.
    if (!record.rank_rests_on_input || record.history.ctas == 1)
      trial.ranks_needed = record.rank_rests_on_input ? 2 : beyond->value + 1;
    trial.ending = Ending::kTrapped;
    trial.stopped_at = record.history.events[beyond->event].instruction;
  }
  if (trial.completed() || trial.failed()) run_checks(record, trial);
  if (trial.completed()) step_limit_ = std::clamp(4 * trial.steps, step_limit_, budget_.longest_run_steps);
  for (const simulate::Stall& stall : record.stalls)
    trial.stalls.emplace_back(record.history.events[stall.event].warp, record.history.events[stall.event].site);
  trial.visits = std::move(record.visits);
  trial.branches.assign(record.branches.begin(), record.branches.end());
  trial.comparisons = std::move(record.comparisons);
  if (trial.completed() && trial.sightings.empty() && !everything_) {
    tapes_.emplace_front(&trial, std::move(record.tape));
    if (tapes_.size() > kMostTapes) tapes_.pop_back();
  }
  return trial;
}

bool Judge::recall(const Scenario& scenario, Trial& trial) {
  for (auto entry = tapes_.begin(); entry != tapes_.end(); ++entry) {
    const auto& [earlier, tape] = *entry;
    auto comparisons = tape.play(protocol_, inputs_, earlier->scenario, scenario, earlier->comparisons);
    if (!comparisons) continue;
    trial = *earlier;
    trial.scenario = scenario;
    trial.comparisons = std::move(*comparisons);
    // It counts as run, so the search goes the same way with and without tapes.
    steps_spent_ += trial.steps;
    tapes_.splice(tapes_.begin(), tapes_, entry);
    return true;
  }
  return false;
}

void Judge::run_checks(const Record& record, Trial& trial) {
  const std::optional<uint64_t> digest =
      trial.completed() ? std::optional(machine::digest(record.history)) : std::nullopt;
  if (digest && quiet_histories_.contains(*digest)) return;
  const RunView view(subject_, record);
  std::vector<std::pair<Key, Candidate>> candidates;
  for (uint32_t index = 0; index < checks_.over_runs.size(); ++index) {
    Candidates found;
    checks_.over_runs[index]->run(view, found);
    for (Candidate& candidate : found.take())
      candidates.emplace_back(Key{index, view.event(candidate.event).site}, std::move(candidate));
  }
  std::ranges::stable_sort(candidates, {}, [](const auto& entry) {
    return entry.second.impact == Impact::kExplainsHang ? machine::kNoEvent
                                                        : std::min(entry.second.event, entry.second.cause);
  });

  std::set<machine::EventId> reported;
  for (auto& [key, candidate] : candidates) {
    const bool is_repeat =
        trial.sightings.contains(key) || (!candidate.derails_run() && reported.contains(candidate.event));
    if (is_repeat || (candidate.hazard && !confirm(key, *candidate.hazard, trial.scenario))) continue;
    const machine::Event& event = view.event(candidate.event);
    reported.insert(candidate.event);
    trial.is_disrupted = candidate.derails_run();
    trial.sightings[key] = {std::move(candidate), event.warp, event.occurrence};
    if (trial.is_disrupted) return;
  }
  if (digest && trial.sightings.empty()) quiet_histories_.insert(*digest);
}

bool Judge::confirm(const Key& key, const Hazard& hazard, const Scenario& scenario) {
  int& failures = failed_confirmations_[key];
  if (failures >= kMostFailedConfirmations) return false;
  Scenario steered = scenario;
  steered.steering = hazard.steering;
  const Record record = replay(steered);
  const bool failed = record.ending == Ending::kHung || record.ending == Ending::kFaulted;
  const bool confirmed =
      record.was_overtaken &&
      (failed || (record.ending == Ending::kCompleted && has_proof(subject_.kernel(), record, hazard)));
  failures = confirmed ? 0 : failures + 1;
  return confirmed;
}

}  // namespace warplint::search
