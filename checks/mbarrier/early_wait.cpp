#include "checks/check.h"
#include "checks/mbarrier/phases.h"

namespace warplint::checks {
namespace {

/// The ways to keep a phase open until the wait has come: one for each site that arrives late, and its copies.
std::vector<Steering> ways_to_overtake(const RunView& run, const PassedWait& wait, uint32_t phase) {
  const History& history = run.history();
  std::vector<Steering> ways;
  std::set<uint32_t> sites;
  for (const machine::Arrival& arrival : wait.barrier->phases[phase].arrivals) {
    const bool is_ahead =
        arrival.queued ? history.arrives_before(arrival, wait.event) : history.ordered(arrival.event, wait.event);
    if (!is_ahead && sites.insert(run.event(arrival.event).site).second)
      ways.push_back({.held_turn = run.turn(arrival.event), .overtaking_turn = run.turn(wait.event)});
  }
  if (!wait.barrier->phases[phase].deliveries.empty())
    ways.push_back(
        {.held_copies = BarrierPhase{wait.barrier->address, phase}, .overtaking_turn = run.turn(wait.event)});
  return ways;
}

void check(const RunView& run, Candidates& found) {
  std::set<uint32_t> sites;
  for (const PassedWait& wait : passed_waits(run)) {
    if (wait.completed < 2 || run.history().completes_before(*wait.barrier, wait.completed - 2, wait.event)) continue;
    if (!sites.insert(run.event(wait.event).site).second) continue;
    const uint32_t skipped = wait.completed - 2;
    for (const Steering& steering : ways_to_overtake(run, wait, skipped)) {
      found
          .add(Impact::kDisrupts, wait.event,
               cat(run.who(wait.event).name, " can pass this wait on ", run.mbarrier_name(wait.barrier->address),
                   " early: it is for phase ", skipped + 1, ", and nothing orders it after phase ", skipped))
          .note(arrivals(run, wait.barrier->phases[skipped]))
          .hazard = Hazard{steering};
    }
  }
}

}  // namespace

extern const RunCheck kMbarrierEarlyWait{
    {"mbarrier-early-wait", "a wait can pass on an older phase",
     "A parity tells only the current phase from the one before. A warp that skips a phase, and gets to its wait "
     "before that phase has completed, passes at once on the older phase of the same parity. Wait for every phase, "
     "or order the warp behind the skipped one in another way."},
    check};

}  // namespace warplint::checks
