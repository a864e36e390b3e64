#include "runtime-verify/check/playback.h"

#include <queue>

#include "runtime-verify/check/flags.h"
#include "runtime-verify/check/meetings.h"

namespace warplint::verify {
namespace {

using isa::SyncOp;
using machine::EventId;
using machine::kNoEvent;
using Queue = machine::CommitGroups::Kind;
using enum isa::SyncOp;

struct Warp {
  size_t next = 0;
  /// One for all lanes: what any of them learns counts for the others, as it does once they have come together again.
  machine::WarpClock clock;
  std::optional<machine::Clock> unacquired;  ///< What a fence would add.
  std::optional<uint32_t> round;             ///< Of the barrier at which it waits.
  std::map<uint32_t, uint32_t> tokens;       ///< For each mbarrier, the phase of the last arrival.
  bool has_unfenced_accesses = false;

  bool releases(const Site& arrival) const { return !arrival.has(Site::kRelaxed) || !has_unfenced_accesses; }
};

/// An mbarrier that an event signals or waits on, and the block in which its data lands.
struct Target {
  uint32_t barrier = 0;
  uint32_t rank = 0;
};

machine::History& shaped(machine::History& history, Shape shape) {
  history.ctas = shape.blocks();
  history.warps_per_cta = shape.warps();
  return history;
}

class Player {
 public:
  Player(const Trace& trace, const Catalog& catalog, const PlaybackOptions& options, Playback& out)
      : trace_(trace),
        out_(out),
        history_(shaped(out.history, trace.shape)),
        machine_(history_),
        meetings_(trace),
        footprints_(out, machine_, catalog, options),
        flags_(trace, history_, footprints_) {
    size_t events = 0;
    for (uint32_t warp = 0; warp < trace.warps.size(); ++warp) {
      warps_.push_back({.clock = machine::WarpClock(warp)});
      out.event_ids.emplace_back().reserve(trace.warps[warp].events.size());
      events += trace.warps[warp].events.size();
      schedule(warp);
    }
    history_.events.reserve(events);
  }

  void run() {
    do {
      while (!ready_.empty() && history_.faults.empty()) {
        const uint32_t warp = ready_.top().second;
        ready_.pop();
        advance(warp);
      }
    } while (history_.faults.empty() && unblock());
    if (history_.faults.empty()) note_stalls();
  }

 private:
  const Event* next_event(uint32_t warp) const {
    const std::vector<Event>& events = trace_.warps[warp].events;
    return warps_[warp].next < events.size() ? &events[warps_[warp].next] : nullptr;
  }

  Turn turn_of(uint32_t warp, const Event& event) const {
    return {trace_.warps[warp], event, *event.site, warp, history_.cta_of(warp)};
  }

  void schedule(uint32_t warp) {
    if (const Event* const next = next_event(warp)) ready_.emplace(next->order, warp);
  }

  void wake() {
    std::erase_if(parked_, [&](uint32_t warp) {
      const bool is_free = can_run(warp, *next_event(warp));
      if (is_free) schedule(warp);
      return is_free;
    });
  }

  /// Copies land when no warp can move, as in the analyzer.
  bool unblock() {
    if (!machine_.mbarriers.settle()) {
      if (parked_.empty() || !keeps_order_of_flags_) return false;
      keeps_order_of_flags_ = false;
    }
    wake();
    return true;
  }

  void advance(uint32_t warp) {
    const Event& event = *next_event(warp);
    if (!can_run(warp, event)) return parked_.push_back(warp);
    Warp& state = warps_[warp];
    if (state.round) state.clock.join(history_.rounds[*std::exchange(state.round, std::nullopt)].released);
    out_.event_ids[warp].push_back(perform(warp, event));
    ++state.next;
    const Event* const barrier = meetings_.take_barrier(warp, next_event(warp));
    if (barrier != nullptr) arrive_at_barrier(turn_of(warp, *barrier));
    schedule(warp);
    const bool only_moves_data = event.site != nullptr && event.site->is_access() && !event.site->is_strong;
    if (barrier != nullptr || !only_moves_data) wake();
  }

  /// Empty for an event that needs no mbarrier to exist.
  const std::vector<Target>& targets_of(const Turn& turn) {
    const Site& site = turn.site;
    targets_.clear();
    const bool copies = isa::delivers(site.op) && site.op != kMbarrierComplete;
    if (!copies && !isa::arrives(site.op) && (site.op < kMbarrierInvalidate || site.op > kMbarrierWait))
      return targets_;
    const uint32_t barrier = footprints_.resolve(turn, turn.operand(0) & ~1U);
    const bool is_multicast = site.has(Site::kMulticast) && (copies || site.op == kTmemCommit);
    if (!is_multicast) {
      targets_.push_back({barrier, rank_of(copies ? footprints_.resolve(turn, turn.operand(1)) : barrier)});
      return targets_;
    }
    for (const unsigned rank : Lanes(turn.operand(copies ? 3 : 1) & (lane_bit(history_.ctas) - 1))) {
      const bool tells_leader = copies && site.has(Site::kOfPair);
      targets_.push_back({in_rank(barrier, tells_leader ? (rank & ~1U) | (rank_of(barrier) & 1) : rank), rank});
    }
    return targets_;
  }

  /// The address of an mbarrier that holds an event up. Waiting for a late initialization lets a finding name it.
  std::optional<uint32_t> obstacle_of(const Turn& turn) {
    for (const Target& target : targets_of(turn)) {
      const std::optional<uint32_t> index = machine_.mbarriers.find(target.barrier);
      if (!index || (turn.site.op == kMbarrierWait && !passes(turn, *index))) return target.barrier;
    }
    return std::nullopt;
  }

  bool passes(const Turn& turn, uint32_t index) const {
    if (turn.site.has(Site::kByParity)) return machine_.mbarriers.passes(index, turn.operand(0) & 1);
    const auto token = warps_[turn.warp].tokens.find(index);
    return token == warps_[turn.warp].tokens.end() || history_.mbarriers[index].completed() > token->second;
  }

  bool can_run(uint32_t warp, const Event& event) {
    const std::optional<uint32_t>& round = warps_[warp].round;
    if (round && !history_.rounds[*round].complete) return false;
    if (event.site == nullptr) return true;
    const Site& site = *event.site;
    if (site.is_access()) return !keeps_order_of_flags_ || !flags_.is_ahead_of_writer(event);
    if (site.op == kWgmmaWait)
      return machine_.wgmma.laggards(warp, machine_.wgmma.needed_by_wait(warp, site.amount)).empty();
    if (site.op != kClusterWait) return !obstacle_of(turn_of(warp, event));
    if (!machine_.cluster.has_arrived(warp)) return true;
    const machine::Clock* const released = machine_.cluster.try_wait(warp);
    if (released != nullptr) warps_[warp].clock.join(*released);
    return released != nullptr;
  }

  EventId add_event(uint32_t warp, const Site* site, LaneMask lanes) {
    history_.events.push_back({.instruction = site != nullptr ? site->id : kExited,
                               .site = site != nullptr ? site->first_copy : kExited,
                               .warp = warp,
                               .lanes = lanes,
                               .before = warps_[warp].clock});
    out_.sites.push_back(site);
    return history_.events.size() - 1;
  }

  /// Lanes that arrive on different mbarriers in one instruction leave a record each.
  bool is_part_of_last_arrival(const Turn& turn) const {
    const size_t index = warps_[turn.warp].next;
    if (turn.site.op != kMbarrierArrive || index == 0) return false;
    const Event& last = turn.log.events[index - 1];
    return last.site == &turn.site && turn.log.operand(last, 0) != turn.operand(0) &&
           (history_.events[out_.event_ids[turn.warp].back()].lanes & turn.event.lanes) == 0;
  }

  EventId extend_last_event(const Turn& turn) {
    const EventId event = out_.event_ids[turn.warp].back();
    history_.events[event].lanes |= turn.event.lanes;
    return event;
  }

  void order_lanes(uint32_t warp, EventId event, LaneMask lanes) {
    warps_[warp].clock.add(event, lanes | ~meetings_.live(warp));
  }

  EventId perform(uint32_t warp, const Event& event) {
    meetings_.require_free({event.site, warp}, event);
    if (event.site == nullptr) return exit(warp, event.lanes);
    Turn turn = turn_of(warp, event);
    const SyncOp op = turn.site.op;
    if (is_cta_barrier(op) || op == kClusterArrive) {
      meetings_.barrier({event.site, warp}, event, warps_[warp].next);
      return kNoEvent;
    }
    turn.id = is_part_of_last_arrival(turn) ? extend_last_event(turn) : add_event(warp, event.site, event.lanes);
    if (is_collective(op)) {
      if (meetings_.collective({event.site, warp}, event, warps_[warp].next) && op == kWarpSync)
        order_lanes(warp, turn.id, turn.operand(0));
      return turn.id;
    }
    if (turn.site.is_access()) {
      access(turn);
    } else if (!targets_of(turn).empty()) {
      for (const Target& target : targets_) use_mbarrier(turn, target);
    } else {
      synchronize(turn);
    }
    if (isa::info(op).rendezvous != isa::Rendezvous::kThread) order_lanes(warp, turn.id, kAllLanes);
    return turn.id;
  }

  EventId exit(uint32_t warp, LaneMask lanes) {
    const EventId event = history_.exits.emplace_back(add_event(warp, nullptr, lanes));
    meetings_.exit(warp, lanes);
    machine_.barriers.exit(event, meetings_.live(warp) == 0);
    machine_.cluster.exit(event, meetings_.live(warp) == 0);
    return event;
  }

  void arrive_at_barrier(const Turn& turn) {
    Warp& warp = warps_[turn.warp];
    const EventId event = add_event(turn.warp, &turn.site, meetings_.live(turn.warp));
    order_lanes(turn.warp, event, kAllLanes);
    if (turn.site.op == kClusterArrive) {
      machine_.cluster.arrive(event, warp.releases(turn.site) ? kAllLanes : 0);
      return;
    }
    const auto votes = turn.site.op == kBarrierReduce ? std::optional(machine::CtaBarriers::Votes{}) : std::nullopt;
    const std::optional<uint32_t> round = machine_.barriers.arrive(event, turn.operand(0), turn.operand(1), votes);
    if (turn.site.op != kBarrierArrive) warp.round = round;
  }

  void access(const Turn& turn) {
    Warp& warp = warps_[turn.warp];
    if (!turn.event.is_return && footprints_.rows(turn) && turn.site.op == kNone) warp.has_unfenced_accesses = true;
    if (signals(turn.event)) flags_.signal(turn);
    if (!observes(turn.event)) return;
    flags_.observe(turn, warp.unacquired ? *warp.unacquired : warp.unacquired.emplace());
    if (turn.site.steers || turn.site.has(Site::kAcquires)) acquire(warp);
  }

  static void acquire(Warp& warp) {
    if (warp.unacquired) warp.clock.join(*std::exchange(warp.unacquired, std::nullopt));
  }

  void use_mbarrier(const Turn& turn, const Target& target) {
    machine::Mbarriers& barriers = machine_.mbarriers;
    const std::optional<uint32_t> index = barriers.find(target.barrier);
    if (!index || !history_.faults.empty()) return;
    const SyncOp op = turn.site.op;
    const machine::Transfer bytes{.event = turn.id, .bytes = turn.operand(1) * lane_count(turn.event.lanes)};
    if (!turn.site.has(Site::kMulticast) && op != kBulkLoad) footprints_.reach(turn, target.barrier);
    if (op == kMbarrierInvalidate) {
      barriers.invalidate(turn.id, *index);
    } else if (op == kMbarrierWait) {
      finish_wait(turn, *index);
    } else if (op == kMbarrierComplete) {
      barriers.deliver(*index, bytes);
    } else if (isa::delivers(op)) {
      const machine::Progress landed = history_.mbarriers[*index].open_phase();
      barriers.deliver(*index, footprints_.delivery(turn, in_rank(turn.operand(1), target.rank), landed));
    } else {
      if (op == kMbarrierExpect || turn.site.has(Site::kExpectsBytes)) barriers.expect(*index, bytes);
      if (op != kMbarrierExpect) arrive(turn, *index);
    }
  }

  void finish_wait(const Turn& turn, uint32_t index) {
    Warp& warp = warps_[turn.warp];
    const machine::Clock* const released = machine_.mbarriers.finish_wait(turn.id, index);
    if (released == nullptr) return;
    if (!turn.site.has(Site::kRelaxed)) return warp.clock.join(*released);
    warp.clock.join(released->without_accesses());
    (warp.unacquired ? *warp.unacquired : warp.unacquired.emplace()).join(*released);
  }

  void arrive(const Turn& turn, uint32_t index) {
    const Site& site = turn.site;
    const bool has_count = site.op == kMbarrierArrive && site.operands > 1 && !site.has(Site::kExpectsBytes);
    machine::Arrival arrival{.event = turn.id,
                             .count = lane_count(turn.event.lanes) * (has_count ? turn.operand(1) : 1),
                             .is_deferred = site.op != kMbarrierArrive};
    if (site.op == kTmemCommit) arrival.queued = machine_.tmem.enqueue(turn.warp);
    for (const unsigned lane : Lanes(site.op == kCopyArrive ? turn.event.lanes : 0)) {
      if (!site.has(Site::kCountsAsArrival)) machine_.mbarriers.raise_pending(index);
      machine_.groups.complete_on(turn.warp, lane, history_.mbarriers[index].open_phase());
    }
    Warp& warp = warps_[turn.warp];
    warp.tokens[index] = history_.mbarriers[index].completed();
    const LaneMask releasing = warp.releases(site) ? turn.event.lanes | ~meetings_.live(turn.warp) : 0;
    machine_.mbarriers.arrive(index, arrival, {releasing, site.has(Site::kDrops), site.has(Site::kMustNotComplete)});
  }

  void synchronize(const Turn& turn) {
    const Site& site = turn.site;
    Warp& warp = warps_[turn.warp];
    switch (site.op) {
      case kMbarrierInit:
        machine_.mbarriers.initialize(turn.id, footprints_.resolve(turn, turn.operand(0)), turn.rank, turn.operand(1));
        return;
      case kProxyFence:
        history_.proxy_fences.push_back(turn.id);
        [[fallthrough]];
      case kFence:
        if (site.has(Site::kReleases)) warp.has_unfenced_accesses = false;
        if (site.has(Site::kAcquires)) acquire(warp);
        return;
      case kCopyCommit:
        return machine_.groups.commit(Queue::kCopy, turn.id);
      case kCopyWait:
        if (site.has(Site::kCommitsFirst)) machine_.groups.commit(Queue::kCopy, turn.id);
        return machine_.groups.wait(Queue::kCopy, turn.id, site.amount);
      case kBulkStore:
        return footprints_.bulk_store(turn);
      case kBulkCommit:
        return machine_.groups.commit(Queue::kBulk, turn.id);
      case kBulkWait:
        return machine_.groups.wait(Queue::kBulk, turn.id, site.amount);
      case kFill:
        return footprints_.fill(turn);
      case kWmmaLoad:
      case kWmmaStore:
        return footprints_.wmma_tile(turn);
      case kWgmma:
        return footprints_.wgmma(turn);
      case kWgmmaCommit:
        return machine_.wgmma.commit(turn.warp);
      case kWgmmaWait:
        if (const uint32_t count = machine_.wgmma.needed_by_wait(turn.warp, site.amount); count != 0)
          warp.clock.join(machine_.wgmma.completion(turn.warp, count));
        return;
      default:
        return use_tensor_memory(turn);
    }
  }

  void use_tensor_memory(const Turn& turn) {
    const SyncOp op = turn.site.op;
    const uint32_t first_column = tmem_column(turn.operand(1));
    if (op == kTmemAllocate && machine_.tmem.request(turn.id, turn.operand(0), turn.site.has(Site::kExclusive))) {
      // The device has chosen the columns already.
      history_.tmem_allocations.push_back({turn.rank, first_column, turn.operand(0), turn.id});
    }
    if (op == kTmemFree) machine_.tmem.free(turn.id, first_column, turn.operand(0));
    if (op == kTmemRelinquish) machine_.tmem.relinquish(turn.id);
    if (op == kTmemLoad || op == kTmemStore || op == kTmemMma || op == kTmemCopy) footprints_.tensor_memory(turn);
  }

  void note_stalls() {
    std::ranges::sort(parked_, {}, [&](uint32_t warp) { return next_event(warp)->order; });
    for (const uint32_t warp : parked_) {
      const Event& event = *next_event(warp);
      Playback::Stall& stall = out_.stalls.emplace_back(Playback::Stall{{event.site, warp}});
      const std::optional<uint32_t>& round = warps_[warp].round;
      if (event.site == nullptr || (round && !history_.rounds[*round].complete)) continue;
      if (round) warps_[warp].clock.join(history_.rounds[*round].released);
      stall.mbarrier = obstacle_of(turn_of(warp, event));
      if (stall.mbarrier && machine_.mbarriers.find(*stall.mbarrier))
        stall.event = add_event(warp, event.site, event.lanes);
    }
  }

  using Place = std::pair<uint64_t, uint32_t>;

  const Trace& trace_;
  Playback& out_;
  machine::History& history_;
  machine::Machine machine_;
  Meetings meetings_;
  Footprints footprints_;
  Flags flags_;
  std::vector<Warp> warps_;
  std::priority_queue<Place, std::vector<Place>, std::greater<>> ready_;
  std::vector<uint32_t> parked_;
  std::vector<Target> targets_;
  bool keeps_order_of_flags_ = true;
};

}  // namespace

std::vector<Step> Playback::steps(const std::vector<EventId>& events) const {
  std::vector<Step> result;
  result.reserve(events.size());
  for (const EventId event : events) result.push_back(step(event));
  return result;
}

Playback play(const Trace& trace, const Catalog& catalog, const PlaybackOptions& options) {
  Playback playback;
  try {
    Player(trace, catalog, options, playback).run();
  } catch (const Fault& fault) {
    playback.split_warp = fault.finding;
  }
  return playback;
}

}  // namespace warplint::verify
