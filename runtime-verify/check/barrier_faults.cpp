#include "runtime-verify/check/judges.h"

namespace warplint::verify {
namespace {

using isa::SyncOp;
using machine::EventId;
namespace fault = machine::fault;

void judge_operands(FirstFault& first) {
  const auto offer = [&](EventId event, const char* check, const std::string& predicate, std::vector<Note> notes = {}) {
    first.offer(event, [&] { return first.at(event, check, predicate, std::move(notes)); });
  };
  const machine::History& history = first.history;
  if (const auto* found = history.fault<fault::BarrierId>())
    offer(found->event, "barrier-id", cat("names barrier ", found->id, ", which does not exist"));
  if (const auto* found = history.fault<fault::BarrierCount>())
    offer(found->event, "barrier-count", cat("counts ", found->threads, " threads, which is no multiple of 32"));
  if (const auto* found = history.fault<fault::BarrierCountsDiffer>()) {
    offer(found->event, "barrier-count",
          cat("counts ", found->threads, " threads on a barrier, in a round that counts ", found->threads_of_round),
          {first.note(found->first_arrival, "is in that round")});
  }
  if (const auto* found = history.fault<fault::BarrierKindsDiffer>()) {
    offer(found->event, "barrier-mixed-rounds",
          cat("mixes bar.red with other arrivals in a round of barrier ", found->id),
          {first.note(found->first_arrival, "is in that round")});
  }
  if (const auto* found = history.fault<fault::ClusterArrivesTwice>()) {
    offer(found->event, "cluster-barrier-order", "arrives at the cluster's barrier again before it has waited",
          {first.note(found->first_arrival, "arrives here")});
  }
}

void judge_rounds(FirstFault& first) {
  std::map<std::pair<uint32_t, uint32_t>, const machine::Round*> latest;
  for (const machine::Round& round : first.history.rounds) {
    const machine::Round* const earlier = std::exchange(latest[{round.cta, round.id}], &round);
    // A round without a count has every warp in it.
    if (earlier == nullptr || earlier->threads == 0) continue;
    for (const EventId arrival : round.arrivals) {
      const auto is_ahead = [&](EventId other) { return first.history.ordered(other, arrival); };
      if (std::ranges::all_of(earlier->arrivals, is_ahead)) continue;
      return first.offer(arrival, [&] {
        return first.at(
            arrival, "barrier-count",
            cat("arrives on barrier ", round.id, ", and could as well have counted towards the round before, of ",
                counted(earlier->threads, "thread")),
            first.words.notes(first.playback.steps(earlier->arrivals), "filled that round"));
      });
    }
  }
}

bool has_exited(const Trace& trace, uint32_t warp) {
  LaneMask live = trace.lanes_of(warp);
  for (const Event& event : trace.warps[warp].events) live &= event.site == nullptr ? ~event.lanes : kAllLanes;
  return live == 0;
}

/// No warp exits without doing its part.
void judge_warpgroups(FirstFault& first, SyncOp op, const char* check, const char* action) {
  const Trace& trace = first.trace;
  std::vector<std::pair<uint32_t, const Site*>> counts(trace.warps.size());
  for (uint32_t warp = 0; warp < trace.warps.size(); ++warp) {
    for (const Event& event : trace.warps[warp].events) {
      if (event.site != nullptr && event.site->op == op && has_lane(event.lanes, 0))
        counts[warp] = {counts[warp].first + 1, event.site};
    }
  }
  for (uint32_t warp = 0; warp < counts.size(); ++warp) {
    for (uint32_t peer = first.history.warpgroup_of(warp); peer < counts.size(); ++peer) {
      if (first.history.warpgroup_of(peer) != first.history.warpgroup_of(warp)) break;
      if (counts[peer].first >= counts[warp].first || !has_exited(trace, peer)) continue;
      return first.offer_last([&] {
        return first.words.finding(
            {counts[warp].second, warp}, check,
            cat(action, " without ", first.words.name(peer), " of its warpgroup, which has exited"));
      });
    }
  }
}

void judge_exits(FirstFault& first) {
  const machine::History& history = first.history;
  std::vector<machine::Clock> known_at_exit(history.ctas);
  std::vector<uint32_t> exited_threads(history.ctas);
  for (const EventId exit : history.remote_operations.empty() ? std::span<const EventId>() : history.exits) {
    known_at_exit[history.cta_of_event(exit)].join(history.events[exit].before);
    exited_threads[history.cta_of_event(exit)] += lane_count(history.events[exit].lanes);
  }
  for (const machine::RemoteOperation& remote : history.remote_operations) {
    if (exited_threads[remote.target] < first.trace.shape.threads() ||
        known_at_exit[remote.target].knows(history.events[remote.event].warp, remote.event))
      continue;
    return first.offer_last([&] {
      return first.at(
          remote.event, "cluster-peer-exited",
          cat("reaches into the shared memory of rank ", remote.target, " by ",
              first.playback.sites[remote.event]->name(), ", and nothing keeps that block from exiting first"));
    });
  }
}

}  // namespace

void judge_barriers(FirstFault& first) {
  judge_operands(first);
  judge_rounds(first);
  judge_warpgroups(first, SyncOp::kSetRegisters, "regs-partial-warpgroup", "executes setmaxnreg");
  judge_warpgroups(first, SyncOp::kWgmmaCommit, "divergence-warpgroup", "commits wgmma");
  judge_exits(first);
}

}  // namespace warplint::verify
