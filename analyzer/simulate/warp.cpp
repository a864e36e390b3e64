#include "analyzer/simulate/warp.h"

#include <algorithm>

namespace warplint::simulate {

Group& Warp::split(Group& group, LaneMask lanes, kernel::Pc meeting_point) {
  if (meeting_point != kernel::kNone && next_meeting_point(group) != meeting_point) {
    meetings.push_back({meeting_point, group.lanes, group.pc});
  }
  Group& parted = groups.emplace_back(group);
  parted.lanes = lanes;
  group.lanes &= ~lanes;
  return parted;
}

void Warp::absorb(Group& group, Group& other) {
  group.clock.join(other.clock);
  group.lanes |= other.lanes;
  other.lanes = 0;
  other.state = Group::State::kGone;
}

kernel::Pc Warp::next_meeting_point(const Group& group) const {
  for (auto meeting = meetings.rbegin(); meeting != meetings.rend(); ++meeting) {
    if ((meeting->lanes & group.lanes) != 0) return meeting->pc;
  }
  return kernel::kNone;
}

bool Warp::try_reconverge(Group& group) {
  const auto meeting = std::find_if(meetings.rbegin(), meetings.rend(),
                                    [&](const Meeting& candidate) { return (candidate.lanes & group.lanes) != 0; });
  if (meeting != meetings.rend() && meeting->pc == group.pc) {
    const auto is_here = [&](const Group& other) {
      return other.state == Group::State::kParked && other.pc == group.pc && (other.lanes & meeting->lanes) != 0;
    };
    LaneMask present = 0;
    for (const Group& other : groups) present |= is_here(other) ? other.lanes : 0;
    if ((meeting->lanes & registers.live() & ~present) != 0) return false;
    for (Group& other : groups) {
      if (&other != &group && is_here(other)) absorb(group, other);
    }
    meetings.erase(std::next(meeting).base());
  }
  group.state = Group::State::kRunning;
  return true;
}

}  // namespace warplint::simulate
