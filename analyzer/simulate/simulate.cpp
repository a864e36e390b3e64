#include "analyzer/simulate/simulate.h"

#include "analyzer/simulate/lookahead.h"
#include "analyzer/simulate/run_size.h"
#include "analyzer/simulate/scheduler.h"
#include "analyzer/simulate/synchronizer.h"
#include "analyzer/simulate/round_skipper.h"

namespace warplint::simulate {
namespace {

using State = Group::State;

/// How often a poll is repeated, when nothing else can move, before its loop is taken to have no other way out.
constexpr uint32_t kPatience = 1100;
/// A loop that does more than poll never sleeps. After this many failed tries, copies land anyway.
constexpr uint64_t kFailedTriesPerLanding = 4096;
constexpr uint64_t kLookaheadStepsPerWarp = 20'000;

class Simulation {
 public:
  explicit Simulation(RunState& run)
      : run_(run), steerer_(run), interpreter_(run, steerer_), scheduler_(run, interpreter_, steerer_) {}

  void run(uint64_t step_limit) {
    Synchronizer synchronizer(run_, steerer_);
    if (run_.scenario.skips_rounds) {
      run_.watch = [this, others = std::move(run_.watch)](const Glimpse& glimpse) {
        skipper_.note(glimpse);
        if (others) others(glimpse);
      };
    }
    for (uint64_t tries_at_landing = 0; !run_.is_stopped;) {
      const bool moved = scheduler_.take_turns(synchronizer);
      if (run_.scenario.skips_rounds && moved && !run_.is_stopped) skipper_.tick();
      if (run_.record.steps > step_limit) run_.stop(Ending::kTooLong);
      if (run_.is_stopped || (moved && synchronizer.failed_tries() < tries_at_landing + kFailedTriesPerLanding))
        continue;
      tries_at_landing = synchronizer.failed_tries();
      if (!land_copies() && !moved && !unstick()) finish();
    }
    interpreter_.report_coverage();
    if (run_.record.ending == Ending::kHung || run_.record.ending == Ending::kFaulted) look_ahead();
    run_.record.has_unequal_work = interpreter_.saw_unequal_work();
  }

 private:
  bool land_copies() {
    const size_t faults = run_.history.faults.size();
    if (!run_.machine.mbarriers.settle(steerer_.held_barrier())) return false;
    if (run_.history.faults.size() > faults) run_.stop(Ending::kFaulted);
    ++run_.changes;
    steerer_.update();
    return true;
  }

  /// Nothing can move. Tries, from the most to the least innocent, what would let something go on.
  bool unstick() { return steerer_.release() || scheduler_.give_up_meetings() || wake_pollers(); }

  bool wake_pollers() {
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

  void finish() {
    for (Warp& warp : run_.warps) {
      for (Group& group : warp.groups) run_.record.stalls.push_back(stall_of(warp, group));
    }
    run_.stop(run_.record.stalls.empty() ? Ending::kCompleted : Ending::kHung);
  }

  Stall stall_of(Warp& warp, Group& group) {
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

  void look_ahead() {
    steerer_.release();
    run_.is_looking_ahead = true;
    run_.is_stopped = false;
    Lookahead lookahead(run_);
    const uint64_t end = run_.record.steps + (kLookaheadStepsPerWarp * run_.warps.size());
    while (!run_.is_stopped && run_.record.steps < end &&
           (scheduler_.take_turns(lookahead) || scheduler_.give_up_meetings())) {
    }
  }

  RunState& run_;
  Steerer steerer_;
  Interpreter interpreter_;
  Scheduler scheduler_;
  RoundSkipper skipper_{run_};
  std::optional<uint64_t> changes_at_waking_;
};

}  // namespace

Record simulate(const kernel::Kernel& kernel, const Program& program, InputCatalog& inputs, const Scenario& scenario,
                const Limits& limits) {
  Record record;
  record.history.ctas = volume(scenario.cluster);
  record.history.warps_per_cta = (volume(scenario.block) + kWarpSize - 1) / kWarpSize;
  record.history.launch_registers = limits.launch_registers;
  record.history.dynamic_shared_bytes = scenario.dynamic_shared_bytes;
  const size_t warps = size_t{record.history.ctas} * record.history.warps_per_cta;
  record.visits.assign(warps, std::vector<uint32_t>(program.site_count));
  if (warps * program.registers.size() * sizeof(WarpRegister) > kMostBytesOfRun) {
    record.ending = Ending::kTooLong;
    return record;
  }
  RunState run(kernel, program, inputs, scenario, record);
  run.watch = limits.watch;
  run.footprints = limits.footprints.get();
  record.history.footprints = limits.footprints;
  Simulation(run).run(limits.steps);
  record.tape.fix(run.memory.inputs_read());
  return record;
}

}  // namespace warplint::simulate
