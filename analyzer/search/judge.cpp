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
constexpr uint64_t kLongRunsInLongest = 8;
constexpr size_t kMostTapes = 16;
/// How much longer a run may get when it computes values besides the protocol.
constexpr uint64_t kWideningFactor = 16;

uint32_t count_laps(const machine::History& history) {
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> rounds;
  uint32_t laps = 0;
  for (const machine::Round& round : history.rounds)
    laps += round.complete && ++rounds[{round.cta, round.id}] <= kDeepLaps ? 1 : 0;
  for (const machine::Mbarrier& barrier : history.mbarriers) laps += std::min(barrier.completed(), kDeepLaps);
  return laps;
}

Trial outline(const Record& record, const Scenario& scenario, bool cluster_is_inferred) {
  const machine::History& history = record.history;
  Trial trial{.scenario = scenario,
              .ending = record.ending,
              .stopped_at = record.stopped_at,
              .steps = record.steps,
              .laps = count_laps(history),
              .has_unequal_work = record.has_unequal_work,
              .decided_on_made_up = record.decided_on_made_up,
              .misses_its_data = !record.stray_sites.empty() || !history.undefined_uses.empty(),
              .memory_inputs = record.memory_inputs,
              .made_up_operands = record.made_up_operands,
              .approximations = history.approximations};
  const auto* beyond = history.fault<machine::fault::NoSuchRank>();
  if (beyond != nullptr && cluster_is_inferred && beyond->rank < kMostBlocksPerCluster) {
    // A rank that an input names may be any number, and is no reason for more than a pair.
    if (!beyond->rests_on_input || history.ctas == 1)
      trial.ranks_needed = beyond->rests_on_input ? 2 : beyond->rank + 1;
    trial.ending = Ending::kTrapped;
    trial.stopped_at = history.events[beyond->event].instruction;
  }
  return trial;
}

Key key_of(const RunView& view, uint32_t check, const Candidate& candidate) {
  const bool has_partner = candidate.doubt != Doubt::kNone && candidate.delayed != machine::kNoEvent;
  return {
      check, view.event(candidate.event).site, {candidate.doubt, has_partner ? view.event(candidate.delayed).site : 0}};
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
      return std::ranges::any_of(machine::find_races(record.history).conflicts, &machine::Conflict::is_unordered);
    default:
      return true;
  }
}

}  // namespace

Judge::Judge(const Subject& subject, const Checks& checks, simulate::InputCatalog& inputs, Launch launch,
             const Budget& budget)
    : subject_(subject), checks_(checks), inputs_(inputs), launch_(launch), budget_(budget), program_(subject) {}

std::set<Key> Judge::keys_seen() const {
  std::set<Key> keys;
  for (const auto& [scenario, trial] : trials_) {
    for (const auto& [key, sighting] : trial.sightings) {
      if (trial.is_for_addresses && sighting.candidate.highest_level == Level::kNote) continue;
      // One number for all that is not simulated, clocks included, is good for addresses alone.
      if (!scenario.made_up || sighting.candidate.impact == Impact::kRace) keys.insert(key);
    }
  }
  return keys;
}

std::set<machine::ApproximatedAt> Judge::approximations() const {
  std::set<machine::ApproximatedAt> all = program_.skipped();
  all.insert(approximations_.begin(), approximations_.end());
  for (const auto& [scenario, trial] : trials_) all.insert(trial.approximations.begin(), trial.approximations.end());
  return all;
}

void Judge::lift_step_limit() {
  step_limit_ = budget_.longest_run_steps;
  // Others may point to them, so they move aside.
  for (auto entry = trials_.begin(); entry != trials_.end();) {
    const auto next = std::next(entry);
    if (entry->second.ending == Ending::kTooLong) retired_.push_back(trials_.extract(entry));
    entry = next;
  }
}

void Judge::renew_budget(size_t parts) {
  most_steps_ = steps_spent_ + (budget_.steps / parts);
  most_runs_ = trials_.size() + (budget_.runs / parts);
}

Record Judge::simulate(const simulate::Program& program, const Scenario& scenario, uint64_t step_limit,
                       const simulate::Watcher& watcher) {
  Record record = simulate::simulate(
      subject_.kernel(), program, inputs_, scenario,
      {.steps = step_limit, .launch_registers = launch_.registers, .watch = watcher, .footprints = footprints_});
  steps_spent_ += record.steps;
  return record;
}

uint64_t Judge::step_limit_of(const Scenario& scenario) const {
  return long_runs_.contains(scenario) ? std::max(step_limit_, budget_.longest_run_steps / kLongRunsInLongest)
                                       : step_limit_;
}

Record Judge::replay(const Scenario& scenario) {
  Scenario unsteered = scenario;
  unsteered.steering.reset();
  const auto known = trials_.find(unsteered);
  return simulate(known != trials_.end() ? *known->second.program : program_.current(), scenario,
                  step_limit_of(unsteered));
}

void Judge::watch(const Trial& trial, const simulate::Watcher& watcher) {
  simulate(*trial.program, trial.scenario, step_limit_of(trial.scenario), watcher);
}

void Judge::rerun(const Scenario& scenario, Record& record) {
  Record wider = simulate(program_.current(), scenario,
                          std::clamp(kWideningFactor * record.steps, step_limit_, budget_.longest_run_steps));
  if (wider.ending == Ending::kTooLong) {
    program_.retreat();
    return;
  }
  tapes_.clear();
  sightings_of_history_.clear();
  step_limit_ = std::max(step_limit_, wider.steps);
  record = std::move(wider);
}

const Trial& Judge::run(const Scenario& scenario) {
  const auto [entry, is_new] = trials_.try_emplace(scenario);
  Trial& trial = entry->second;
  if (!is_new || recall(scenario, trial)) return trial;

  Record record = simulate(program_.current(), scenario, step_limit_of(scenario));
  for (;; rerun(scenario, record)) {
    if (record.ending == Ending::kCompleted && program_.follow_reads(record.undefined_sources)) continue;
    trial = outline(record, scenario, launch_.cluster_is_inferred);
    trial.program = &program_.current();
    if ((!trial.completed() && !trial.failed()) || run_checks(record, trial)) break;
  }
  if (record.skipped_rounds) approximations_.emplace(Approximation::kLongRuns, program_.current().entry);
  if (trial.failed()) step_limit_ = std::max(step_limit_, trial.steps);
  if (trial.completed()) step_limit_ = std::clamp(4 * trial.steps, step_limit_, budget_.longest_run_steps);
  for (const simulate::Stall& stall : record.stalls)
    trial.stalls.emplace_back(record.history.events[stall.event].warp, record.history.events[stall.event].site);
  trial.visits = std::move(record.visits);
  trial.branches.assign(record.branches.begin(), record.branches.end());
  trial.comparisons = std::move(record.comparisons);
  if ((trial.completed() || trial.ending == Ending::kTooLong) && !record.skipped_rounds) {
    tapes_.emplace_front(&trial, std::move(record.tape));
    if (tapes_.size() > kMostTapes) tapes_.pop_back();
  }
  return trial;
}

void Judge::run_for_addresses(const Scenario& scenario) {
  if (trials_.contains(scenario)) return;
  run(scenario);
  trials_.at(scenario).is_for_addresses = true;
}

Trial Judge::run_aside(const Scenario& scenario) {
  if (const auto known = trials_.find(scenario); known != trials_.end()) return known->second;
  tapes_.clear();
  run(scenario);
  tapes_.clear();
  return std::move(trials_.extract(scenario).mapped());
}

bool Judge::recall(const Scenario& scenario, Trial& trial) {
  for (auto entry = tapes_.begin(); entry != tapes_.end(); ++entry) {
    const auto& [earlier, tape] = *entry;
    const bool may_get_further = !earlier->completed() && earlier->steps < step_limit_of(scenario);
    if (earlier->scenario.made_up != scenario.made_up || may_get_further) continue;
    auto comparisons = tape.play(program_.current(), inputs_, earlier->scenario, scenario, earlier->comparisons);
    if (!comparisons) continue;
    trial = *earlier;
    trial.scenario = scenario;
    trial.is_for_addresses = false;
    trial.comparisons = std::move(*comparisons);
    // It counts as run, so the search goes the same way with and without tapes.
    steps_spent_ += trial.steps;
    tapes_.splice(tapes_.begin(), tapes_, entry);
    return true;
  }
  return false;
}

bool Judge::run_checks(const Record& record, Trial& trial) {
  const std::optional<uint64_t> digest =
      trial.completed() ? std::optional(machine::digest(record.history)) : std::nullopt;
  if (digest && sightings_of_history_.contains(*digest)) {
    trial.sightings = sightings_of_history_.at(*digest);
    return true;
  }
  const RunView view(subject_, record);
  if (trial.completed() && program_.compare_stores(view.races().stores_to_compare)) return false;
  approximations_.insert(view.races().approximations.begin(), view.races().approximations.end());
  std::vector<std::pair<Key, Candidate>> candidates;
  for (uint32_t index = 0; index < checks_.over_runs.size(); ++index) {
    Candidates found;
    checks_.over_runs[index]->run(view, found);
    for (Candidate& candidate : found.take()) {
      const Key key = key_of(view, index, candidate);
      candidates.emplace_back(key, std::move(candidate));
    }
  }
  std::ranges::stable_sort(candidates, {}, [](const auto& entry) {
    return entry.second.impact == Impact::kExplainsHang ? machine::kNoEvent
                                                        : std::min(entry.second.event, entry.second.cause);
  });

  std::set<machine::EventId> reported;
  for (auto& [key, candidate] : candidates) {
    const bool is_repeat =
        trial.sightings.contains(key) || (!candidate.derails_run() && reported.contains(candidate.event));
    const machine::Event& event = view.event(candidate.event);
    if (is_repeat || (candidate.hazard && !confirm(key, *candidate.hazard, trial, event.instruction))) continue;
    if (candidate.doubt == Doubt::kNone && !candidate.is_between_lanes) reported.insert(candidate.event);
    trial.is_disrupted = candidate.derails_run();
    trial.sightings[key] = {std::move(candidate), event.warp, event.occurrence, event.instruction};
    if (trial.is_disrupted) break;
  }
  if (digest && !trial.is_disrupted) sightings_of_history_[*digest] = trial.sightings;
  return true;
}

bool Judge::confirm(const Key& key, const Hazard& hazard, const Trial& trial, kernel::Pc pc) {
  int& failures = failed_confirmations_[key];
  if (failures >= kMostFailedConfirmations) {
    approximations_.emplace(Approximation::kUnconfirmedOrder, pc);
    return false;
  }
  Scenario steered = trial.scenario;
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
