#include "analyzer/simulate/scheduler.h"

#include <algorithm>

#include "analyzer/simulate/polling.h"

namespace warplint::simulate {
namespace {

using kernel::Op;
using State = Group::State;

/// After this many instructions a group that has not blocked lets the others run.
constexpr uint64_t kStepsPerTurn = 4096;

}  // namespace

bool Scheduler::take_turns(SyncHandler& handler) {
  bool moved = false;
  for (size_t turn = 0; turn < run_.warps.size(); ++turn) {
    Warp& warp = run_.warps[run_.is_reversed ? run_.warps.size() - 1 - turn : turn];
    // Groups that part meanwhile are appended. They get a turn too, while the warp has time left.
    const uint64_t end = run_.record.steps + kStepsPerTurn;
    size_t old_groups = warp.groups.size();
    for (auto group = warp.groups.begin(); group != warp.groups.end() && (old_groups > 0 || run_.record.steps < end);
         ++group) {
      old_groups -= old_groups > 0 ? 1 : 0;
      moved |= take_turn(warp, *group, handler);
      warp.groups.remove_if([&](const Group& other) { return other.state == State::kGone && &other != &*group; });
    }
    warp.groups.remove_if([](const Group& group) { return group.state == State::kGone; });
    run_.limit_size();
  }
  return moved;
}

bool Scheduler::take_turn(Warp& warp, Group& group, SyncHandler& handler) {
  bool moved = false;
  for (const uint64_t end = run_.record.steps + kStepsPerTurn; run_.record.steps < end && !run_.is_stopped;
       moved = true) {
    if (group.state != State::kRunning) {
      if (!unblock(warp, group, handler)) break;
    } else if (interpreter_.run(warp, group)) {
      stop_at(warp, group, handler);
    }
    ++run_.record.steps;
    steerer_.update();
  }
  return moved;
}

bool Scheduler::unblock(Warp& warp, Group& group, SyncHandler& handler) {
  switch (group.state) {
    case State::kParked:
      return warp.try_reconverge(group);
    case State::kGathering:
      return synchronize(warp, group, handler);
    case State::kWaiting:
      return handler.resume(warp, group);
    case State::kPolling:
      if (!run_.is_looking_ahead && !polls_have_changed(run_, group)) return false;
      // The polls that it failed are old news now; each gets another chance.
      std::erase_if(group.polls,
                    [&](const Poll& poll) { return poll.pc != group.pc || !run_.scenario.tries_fail_first; });
      group.state = State::kRunning;
      return true;
    default:
      return false;
  }
}

void Scheduler::stop_at(Warp& warp, Group& group, SyncHandler& handler) {
  const Op op = run_.step_of(group).instruction.op;
  if (op != Op::kExit && steerer_.holds(warp, group)) {
    group.state = State::kHeld;
  } else if (op == Op::kSync) {
    synchronize(warp, group, handler);
  } else if (op == Op::kExit) {
    warp.registers.retire(group.lanes);
    for (Meeting& meeting : warp.meetings) meeting.lanes &= ~group.lanes;
    group.state = State::kGone;
    handler.exit(warp, group);
  } else if (op == Op::kTrap) {
    trap(group);
  } else {
    group.state = State::kTimedOut;
    if (!run_.is_looking_ahead) run_.stop(Ending::kNotUnderstood, group.pc);
  }
}

void Scheduler::trap(Group& group) {
  const Origin& cause = group.last_decision;
  // Ahead of a failure much is made up, so there only a trap on the inputs alone is believed.
  const bool is_precondition = run_.is_looking_ahead ? cause.inputs() != 0 && !cause.has(Origin::Mark::kOpaque)
                                                     : group.patience == 0 || group.polls.empty();
  if (is_precondition) return run_.stop(Ending::kTrapped, group.pc);
  group.state = State::kTimedOut;
}

bool Scheduler::synchronize(Warp& warp, Group& group, SyncHandler& handler) {
  if (!gather(run_, warp, group, party_)) return false;
  if (isa::info(run_.step_of(group).instruction.sync).rendezvous == kernel::Rendezvous::kMask) {
    execute_collective(run_, warp, party_);
  } else {
    handler.execute(warp, party_);
  }
  return true;
}

bool Scheduler::give_up_meetings() {
  bool any = false;
  for (Warp& warp : run_.warps) {
    const auto parked = std::ranges::find(warp.groups, State::kParked, &Group::state);
    if (parked == warp.groups.end()) continue;
    any = true;
    const auto meeting = std::find_if(warp.meetings.rbegin(), warp.meetings.rend(),
                                      [&](const Meeting& candidate) { return (candidate.lanes & parked->lanes) != 0; });
    for (const Group& group : warp.groups) {
      const bool is_skipped = group.state == State::kGathering && (group.lanes & meeting->lanes) != 0 &&
                              run_.step_of(group).instruction.has(kernel::Flag::kAligned);
      if (!is_skipped || run_.is_looking_ahead) continue;
      run_.fault(
          machine::fault::DivergentLanes{run_.add_event(warp, group, false), group.stall.object, meeting->branch});
      return true;
    }
    warp.meetings.erase(std::next(meeting).base());
  }
  return any;
}

}  // namespace warplint::simulate
