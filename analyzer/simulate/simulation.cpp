#include "analyzer/simulate/simulation.h"

#include "analyzer/simulate/lookahead.h"

namespace warplint::simulate {
namespace {

using State = Group::State;

/// How often a poll is repeated, when nothing else can move, before its loop is taken to have no other way out.
constexpr uint32_t kPatience = 1100;
/// A loop that does more than poll never sleeps. After this many failed tries, copies land anyway.
constexpr uint64_t kFailedTriesPerLanding = 4096;
constexpr uint64_t kLookaheadStepsPerWarp = 20'000;

}  // namespace

Record blank_record(const Program& program, const Scenario& scenario, const Limits& limits) {
  Record record;
  record.history.ctas = volume(scenario.cluster);
  record.history.warps_per_cta = (volume(scenario.block) + kWarpSize - 1) / kWarpSize;
  record.history.launch_registers = limits.launch_registers;
  record.history.dynamic_shared_bytes = scenario.dynamic_shared_bytes;
  record.history.footprints = limits.footprints;
  record.visits.assign(size_t{record.history.ctas} * record.history.warps_per_cta,
                       std::vector<uint32_t>(program.site_count));
  return record;
}

Simulation::Simulation(RunState& run)
    : run_(run),
      steerer_(run),
      interpreter_(run, steerer_),
      scheduler_(run, interpreter_, steerer_),
      synchronizer_(run, steerer_) {}

void Simulation::run(uint64_t step_limit) {
  if (run_.scenario.skips_rounds) {
    run_.watch = [this, others = std::move(run_.watch)](const Glimpse& glimpse) {
      skipper_.note(glimpse);
      if (others) others(glimpse);
    };
  }
  while (!run_.is_stopped) {
    if (advance(step_limit)) {
      run_.stop(Ending::kTooLong);
    } else if (!unstick()) {
      finish();
    }
  }
  interpreter_.report_coverage();
  if (run_.record.ending == Ending::kHung || run_.record.ending == Ending::kFaulted) look_ahead();
  run_.record.has_unequal_work = interpreter_.saw_unequal_work();
}

bool Simulation::advance(uint64_t steps) {
  while (!run_.is_stopped) {
    const bool moved = scheduler_.take_turns(synchronizer_);
    if (run_.scenario.skips_rounds && moved && !run_.is_stopped) skipper_.tick();
    if (run_.is_stopped || run_.record.steps > steps) break;
    if (moved && synchronizer_.failed_tries() < tries_at_landing_ + kFailedTriesPerLanding) continue;
    tries_at_landing_ = synchronizer_.failed_tries();
    if (!land_copies() && !moved) return false;
  }
  return true;
}

bool Simulation::land_copies() {
  const size_t faults = run_.history.faults.size();
  if (!run_.machine.mbarriers.settle(steerer_.held_barrier())) return false;
  if (run_.history.faults.size() > faults) run_.stop(Ending::kFaulted);
  ++run_.changes;
  steerer_.update();
  return true;
}

bool Simulation::wake_pollers() {
  if (changes_at_waking_ == run_.changes) return false;
  changes_at_waking_ = run_.changes;
  bool any = false;
  for (Warp& warp : run_.warps) {
    for (Group& group : warp.groups) {
      if (group.state != State::kPolling) continue;
      group.state = State::kRunning;
      group.patience = kPatience;
      any = true;
    }
  }
  return any;
}

void Simulation::finish() {
  for (Warp& warp : run_.warps) {
    for (Group& group : warp.groups) run_.record.stalls.push_back(stall_of(warp, group));
  }
  run_.stop(run_.record.stalls.empty() ? Ending::kCompleted : Ending::kHung);
}

Stall Simulation::stall_of(Warp& warp, Group& group) {
  Stall stall = group.stall;
  if (group.state == State::kPolling || group.state == State::kTimedOut) {
    const Poll poll = group.polls.back();
    if (group.state == State::kPolling) run_.history.approximate(Approximation::kBoundedPoll, poll.pc);
    group.pc = poll.pc;
    group.state = State::kPolling;
    const std::optional<uint32_t> barrier = poll.size == 0 ? run_.machine.mbarriers.find(poll.address) : std::nullopt;
    stall = {.obstacle = barrier ? Obstacle::kMbarrier : Obstacle::kSharedFlag,
             .object = barrier.value_or(poll.address)};
  }
  if (stall.event == machine::kNoEvent) stall.event = run_.add_event(warp, group, false);
  for (const Meeting& meeting : warp.meetings) {
    if (stall.obstacle == Obstacle::kLanes && (meeting.lanes & group.lanes) != 0 &&
        (meeting.lanes & stall.object) != 0) {
      stall.parted_at = meeting.branch;
    }
  }
  for (machine::WarpId other = 0; stall.obstacle == Obstacle::kCluster && other < run_.warps.size(); ++other) {
    if (run_.machine.cluster.awaits(other)) stall.awaited.push_back(other);
  }
  return stall;
}

void Simulation::look_ahead() {
  steerer_.release();
  run_.is_looking_ahead = true;
  run_.is_stopped = false;
  Lookahead lookahead(run_);
  const uint64_t end = run_.record.steps + (kLookaheadStepsPerWarp * run_.warps.size());
  while (!run_.is_stopped && run_.record.steps < end &&
         (scheduler_.take_turns(lookahead) || scheduler_.give_up_meetings())) {
  }
}

}  // namespace warplint::simulate
