#include "analyzer/search/wait_graph.h"

#include <algorithm>

#include "analyzer/kernel/dominators.h"

namespace warplint::search {
namespace {

using kernel::SyncOp;
using machine::WarpId;
using simulate::Obstacle;
using simulate::Stall;

bool would_help(const kernel::Kernel& kernel, const machine::History& history, const Stall& stall,
                const simulate::FutureStep& step) {
  const kernel::Instruction& instruction = kernel.code[step.instruction];
  const machine::Event& blocked = history.events[stall.event];
  const uint32_t cta = history.cta_of(blocked.warp);
  const bool in_same_cta = history.cta_of(step.warp) == cta;
  switch (stall.obstacle) {
    case Obstacle::kRound:
      return in_same_cta && is_cta_barrier(instruction.sync) && step.target == history.rounds[stall.object].id;
    case Obstacle::kMbarrier: {
      const machine::Mbarrier& barrier = history.mbarriers[stall.object];
      return step.target == barrier.address &&
             (barrier.current().pending > 0 ? arrives(instruction.sync) : delivers(instruction.sync));
    }
    case Obstacle::kUninitialized:
      return instruction.sync == SyncOp::kMbarrierInit && step.target == stall.object;
    case Obstacle::kTmemRoom:
      return in_same_cta && instruction.sync == SyncOp::kTmemFree;
    case Obstacle::kTmemPeer:
      return history.cta_of(step.warp) == (cta ^ 1) && instruction.sync == kernel.code[blocked.instruction].sync;
    case Obstacle::kRegisters:
      return in_same_cta && instruction.sync == SyncOp::kSetRegisters && instruction.mode == kernel::Mode::kDown;
    default:
      return false;
  }
}

/// Whether all other lanes of its warp have arrived together. The look ahead may end before these would have.
bool lags_its_warp(const machine::History& history, const machine::Mbarrier& barrier, const machine::Event& stuck) {
  return std::ranges::any_of(barrier.current().arrivals, [&](const machine::Arrival& arrival) {
    const machine::Event& event = history.events[arrival.event];
    return event.warp == stuck.warp && lane_count(event.lanes) > 1 && event.lanes == ~stuck.lanes;
  });
}

std::set<WarpId> helpers_of(const kernel::Kernel& kernel, const simulate::Record& record, const Stall& stall) {
  const machine::History& history = record.history;
  std::set<WarpId> helpers;
  for (const simulate::FutureStep& step : record.future) {
    if (would_help(kernel, history, stall, step)) helpers.insert(step.warp);
  }
  for (const Stall& other : record.stalls) {
    const WarpId warp = history.events[other.event].warp;
    // A barrier without a count takes an exit for an arrival, so any warp that is still there can help it.
    const bool waits_for_all = stall.obstacle == Obstacle::kRound && history.rounds[stall.object].threads == 0 &&
                               history.cta_of(warp) == history.rounds[stall.object].cta;
    if (waits_for_all || stall.obstacle == Obstacle::kSharedFlag || std::ranges::count(stall.awaited, warp) > 0)
      helpers.insert(warp);
  }
  for (const Stall& other : record.stalls) {
    if (stall.obstacle == Obstacle::kMbarrier &&
        lags_its_warp(history, history.mbarriers[stall.object], history.events[other.event]))
      helpers.insert(history.events[other.event].warp);
  }
  for (const Stall& other : record.stalls) {
    const bool waits_for_same = other.obstacle == stall.obstacle && other.object == stall.object &&
                                (stall.obstacle == Obstacle::kRound || stall.obstacle == Obstacle::kMbarrier);
    if (waits_for_same) helpers.erase(history.events[other.event].warp);
  }
  return helpers;
}

}  // namespace

std::vector<Root> find_roots(const kernel::Kernel& kernel, const simulate::Record& record) {
  const std::vector<Stall>& stalls = record.stalls;
  std::vector<Root> nodes;
  kernel::Graph waits_for(stalls.size());
  for (uint32_t from = 0; from < stalls.size(); ++from) {
    nodes.push_back({&stalls[from], helpers_of(kernel, record, stalls[from])});
    const WarpId own_warp = record.history.events[stalls[from].event].warp;
    for (uint32_t to = 0; to < stalls.size(); ++to) {
      const machine::Event& other = record.history.events[stalls[to].event];
      const bool holds_lanes = stalls[from].obstacle == Obstacle::kLanes && other.warp == own_warp &&
                               (other.lanes & stalls[from].object) != 0;
      if (holds_lanes || nodes.back().helpers.contains(other.warp)) waits_for[from].push_back(to);
    }
  }

  // A root waits for nothing but stalls that wait for it in turn.
  const kernel::Graph awaited_by = kernel::reversed(waits_for);
  std::vector<Root> roots;
  for (uint32_t node = 0; node < stalls.size(); ++node) {
    std::vector<uint32_t> ahead = kernel::postorder(waits_for, node);
    std::vector<uint32_t> behind = kernel::postorder(awaited_by, node);
    std::ranges::sort(ahead);
    std::ranges::sort(behind);
    if (std::ranges::includes(behind, ahead)) roots.push_back(nodes[node]);
  }
  return roots;
}

}  // namespace warplint::search
