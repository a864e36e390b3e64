#include "runtime-verify/check/meetings.h"

namespace warplint::verify {
namespace {

using isa::SyncOp;

bool is_barrier(const Site& site) { return is_cta_barrier(site.op) || site.op == SyncOp::kClusterArrive; }

}  // namespace

Meetings::Meetings(const Trace& trace) : trace_(trace), words_(trace.shape), warps_(trace.warps.size()) {
  for (uint32_t index = 0; index < warps_.size(); ++index) {
    Warp& warp = warps_[index];
    const std::vector<Event>& events = trace.warps[index].events;
    warp.live = trace.lanes_of(index);
    LaneMask exits = 0;
    LaneMask met = 0;
    for (size_t at = events.size(); at > 0 && met != warp.live; --at) {
      const Event& event = events[at - 1];
      if (event.site == nullptr) exits |= event.lanes;
      if (event.site == nullptr || !(is_collective(event.site->op) || is_barrier(*event.site))) continue;
      for (const unsigned lane : Lanes(event.lanes & ~met)) warp.meets_until[lane] = at;
      met |= event.lanes;
    }
    for (const unsigned lane : Lanes(~exits)) warp.meets_until[lane] = SIZE_MAX;
  }
}

/// A lane that meets nobody again counts as gone: a meeting ends when it exits.
LaneMask Meetings::lanes_to_come(uint32_t warp, size_t index) const {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= warps_[warp].meets_until[lane] > index ? lane_bit(lane) : 0;
  return lanes & warps_[warp].live;
}

void Meetings::require_free(const Step& step, const Event& event) const {
  for (const Gathering& gathering : warps_[step.warp].gatherings) {
    const Site& site = *gathering.step.site;
    const LaneMask missing = gathering.needed & ~gathering.lanes;
    const bool goes_on = (event.lanes & gathering.lanes) != 0;
    // Lanes at a barrier and lanes in a collective that names them wait for each other.
    const bool waits_elsewhere =
        event.site != nullptr && (event.lanes & missing) != 0 &&
        (is_barrier(site) ? is_collective(event.site->op) && (operand(step, event) & gathering.lanes) != 0
                          : is_barrier(*event.site));
    if (!goes_on && !waits_elsewhere) continue;
    if (is_barrier(site) && goes_on) {
      words_.fail(
          gathering.step, "divergence-block",
          cat("executes ", site.name(), " in ", lanes_text(gathering.lanes), " but not in ", lanes_text(missing)));
    }
    const Step& caller = is_barrier(site) ? step : gathering.step;
    const Step& other = is_barrier(site) ? gathering.step : step;
    std::vector<Note> notes;
    if (waits_elsewhere) notes.push_back({other.site->place(), "the missing lanes wait here"});
    words_.fail(
        caller, "mask-lane-missing",
        cat("executes ", caller.site->name(), " without ", lanes_text(is_barrier(site) ? gathering.lanes : missing),
            ", which the mask ", hex(is_barrier(site) ? operand(step, event) : gathering.operand), " names"),
        notes);
  }
}

bool Meetings::collective(const Step& step, const Event& event, size_t index) {
  const LaneMask mask = operand(step, event);
  if (const LaneMask outside = event.lanes & ~mask; outside != 0) {
    words_.fail(step, "mask-caller-missing",
                cat("executes ", step.site->name(), " in ", lanes_text(outside), ", which the mask ", hex(mask),
                    " leaves out"));
  }
  std::vector<Gathering>& gatherings = warps_[step.warp].gatherings;
  for (auto gathering = gatherings.begin(); gathering != gatherings.end(); ++gathering) {
    if ((gathering->needed & event.lanes) == 0 || (mask & gathering->lanes) == 0) continue;
    if (gathering->operand != mask || gathering->step.site->op != step.site->op) {
      words_.fail(
          step, gathering->operand != mask ? "mask-mismatch" : "mask-lane-missing",
          cat("executes ", step.site->name(), " with the mask ", hex(mask), " in ", lanes_text(event.lanes),
              ", and others that it names are in another collective"),
          {{gathering->step.site->place(), cat(gathering->step.site->name(), " with the mask ", hex(gathering->operand),
                                               " in ", lanes_text(gathering->lanes))}});
    }
    gathering->lanes |= event.lanes;
    if ((gathering->needed & ~gathering->lanes) != 0) return false;
    gatherings.erase(gathering);
    return true;
  }
  if (event.lanes == mask) return true;
  const LaneMask needed = mask & lanes_to_come(step.warp, index);
  if ((needed & ~event.lanes) == 0) return true;
  gatherings.push_back({step, mask, event.lanes, needed});
  return false;
}

void Meetings::barrier(const Step& step, const Event& event, size_t index) {
  std::vector<Gathering>& gatherings = warps_[step.warp].gatherings;
  const uint32_t id = operand(step, event);
  auto gathering = std::ranges::find_if(gatherings, is_at_barrier);
  if (gathering == gatherings.end()) {
    const LaneMask needed = event.lanes == live(step.warp) ? event.lanes : lanes_to_come(step.warp, index);
    gathering = gatherings.insert(gatherings.end(), {step, id, 0, needed, &event});
  }
  const Site& first = *gathering->step.site;
  const bool must_be_one_instruction = first.has(Site::kAligned) || step.site->has(Site::kAligned);
  if ((must_be_one_instruction && first.id != step.site->id) || gathering->operand != id) {
    words_.fail(gathering->step, "divergence-block",
                cat("executes ", first.name(), " in ", lanes_text(gathering->lanes),
                    ", while other lanes are at another barrier"),
                {{step.site->place(), cat(step.site->name(), " in ", lanes_text(event.lanes))}});
  }
  gathering->lanes |= event.lanes;
}

const Event* Meetings::take_barrier(uint32_t warp, const Event* next) {
  std::vector<Gathering>& gatherings = warps_[warp].gatherings;
  const auto gathering = std::ranges::find_if(gatherings, is_at_barrier);
  if (gathering == gatherings.end() || (gathering->needed & ~gathering->lanes) != 0) return nullptr;
  // What other lanes do on their way to the exit comes ahead of the barrier.
  if (next != nullptr && (next->lanes & gathering->lanes) == 0) return nullptr;
  const Event* const event = gathering->event;
  gatherings.erase(gathering);
  return event;
}

bool Meetings::is_at_barrier(const Gathering& gathering) { return is_barrier(*gathering.step.site); }

Finding explain_lane_fault(const LaneFault& fault, const Site& site) {
  if (fault.active == 0) {
    return finding_at(site, "mask-undefined-value",
                      cat("warp ", fault.thread.warp(), " stores a value that this ", site.name(),
                          " has read from a lane that takes no part in it"));
  }
  const std::string action =
      cat("warp ", fault.thread.warp(), " executes ", site.name(), " in ", lanes_text(fault.active));
  switch (isa::info(site.op).rendezvous) {
    case isa::Rendezvous::kMask:
      return finding_at(site, "mask-caller-missing", cat(action, ", which the mask ", hex(fault.mask), " leaves out"));
    case isa::Rendezvous::kWarpgroup:
      return finding_at(site, "divergence-warpgroup", action + " only, but it needs all 128 threads of the warpgroup");
    default:
      return finding_at(site, "divergence-warp", action + " only, but it needs all 32 lanes");
  }
}

}  // namespace warplint::verify
