// All that the machine saw in one run. Checks read it; nothing here is worded for users.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analyzer/machine/clock.h"
#include "analyzer/machine/span_pool.h"

namespace warplint::machine {

/// Some lanes of a warp execute one operation.
struct Event {
  uint32_t instruction = 0;
  uint32_t site = 0;  ///< Copies of an instruction share one.
  WarpId warp = 0;
  LaneMask lanes = 0;
  uint32_t ordinal = 0;     ///< Among the events of this warp.
  uint32_t occurrence = 0;  ///< How often this warp has been at this site, this time included.
  WarpClock before;         ///< Without what the operation itself acquires.
};

struct Arrival {
  EventId event = kNoEvent;
  uint32_t count = 0;
  bool is_deferred = false;        ///< It happens when asynchronous work has finished.
  std::optional<Progress> queued;  ///< Its place in a queue that completes in order.
};

/// Bytes that a phase is told to expect, or that a copy delivers to it.
struct Transfer {
  EventId event = kNoEvent;
  std::optional<uint32_t> bytes;
  uint64_t invented_from = 0;  ///< A bit for each invented input that `bytes` rests on.
  uint64_t tensor_map = 0;
};

struct Phase {
  uint32_t needed = 0;
  uint32_t pending = 0;
  std::vector<Arrival> arrivals;
  std::vector<Transfer> expectations;
  std::vector<Transfer> deliveries;
  std::vector<EventId> waits;  ///< Those that passed because this phase had completed.
  Clock released;
  bool bytes_unchecked = false;
};

/// The sum of the byte counts that are known.
uint64_t known_bytes(const std::vector<Transfer>& transfers);

/// One life of an mbarrier, from its initialization on.
struct Mbarrier {
  uint32_t address = 0;
  uint32_t cta = 0;
  EventId initialized = kNoEvent;
  EventId ended = kNoEvent;  ///< By mbarrier.inval, or by a new initialization.
  CounterId counter = 0;
  std::vector<Phase> phases;         ///< All but the last have completed.
  std::vector<EventId> fresh_waits;  ///< Those that passed on parity 1 before any phase had completed.

  uint32_t completed() const { return phases.size() - 1; }
  const Phase& current() const { return phases.back(); }
};

/// One round of a CTA barrier.
struct Round {
  uint32_t cta = 0;
  uint32_t id = 0;
  uint32_t threads = 0;  ///< 0 for the whole CTA.
  bool reduces = false;
  bool complete = false;
  std::vector<EventId> arrivals;
  uint32_t voters = 0;
  uint32_t true_votes = 0;
  Clock released;
};

struct TmemAllocation {
  uint32_t cta = 0;
  uint32_t first_column = 0;
  uint32_t columns = 0;
  EventId allocated = kNoEvent;
  EventId freed = kNoEvent;
};

struct TmemAccess {
  EventId event = kNoEvent;
  uint32_t cta = 0;
  uint32_t first_column = 0;
  uint32_t columns = 0;
  std::optional<uint32_t> allocation;  ///< The latest one that holds `first_column`, live or not.
};

struct RegisterChange {
  EventId event = kNoEvent;
  bool increases = false;
  uint32_t from = 0;
  uint32_t to = 0;
};

/// An operation on another CTA's shared memory.
struct RemoteOperation {
  EventId event = kNoEvent;
  uint32_t target = 0;
};

/// Who moves the data of an access.
enum class Agent : uint8_t {
  kThread,
  kCopy,        ///< cp.async: asynchronous, but in the generic proxy.
  kBulk,        ///< Bulk copies and the response of try_cancel.
  kAsyncStore,  ///< st.async
  kWgmma,
  kTmemQueue,     ///< tcgen05.mma and cp, which one thread's queue runs in order.
  kTmemTransfer,  ///< tcgen05.ld and st.
};

/// Tensor memory follows shared memory in a CTA's addresses: four bytes for each column of each 16 lanes.
constexpr uint32_t kTmemOffset = 1U << 18;
constexpr uint32_t kTmemBytes = 1U << 14;

struct Access {
  EventId event = kNoEvent;
  Agent agent = Agent::kThread;
  bool writes = false;
  bool is_strong = false;       ///< Atomic or volatile.
  bool is_warp_wide = false;    ///< An aligned instruction, which orders the lanes of its warp.
  bool rests_on_input = false;  ///< Its address does, so it may collide where a real one would not.
  bool may_be_longer = false;   ///< A tensor store, of which only the first bytes are certain.
  std::span<Span> spans;        ///< In History::span_pool.
};

/// An access that leaves its shared variable, the launch's dynamic size, or all shared memory.
struct Overrun {
  EventId event = kNoEvent;
  bool writes = false;
  bool rests_on_input = false;
  std::optional<uint32_t> object;  ///< An index into the kernel's shared variables.
  int64_t offset = 0;              ///< Of the first byte, from the start of what it leaves.
  uint32_t size = 0;
  uint32_t limit = 0;  ///< The size of what it leaves.
};

/// The global address that an operation names: a flag, or a tensor map that is edited, fenced or used.
struct GlobalOperand {
  EventId event = kNoEvent;
  uint64_t address = 0;
  std::optional<Progress> done;  ///< Of a tensor load.
};

/// Something that works on the hardware, although the ISA or the programming guide does not promise it.
struct Liberty {
  enum class Kind : uint8_t {
    kSplitCollective,  ///< The lanes come from two call sites. `value` is the other one's instruction.
    kTmemLane,         ///< The address names another warp's quarter. `value` is its lane.
  };

  Kind kind = Kind::kSplitCollective;
  EventId event = kNoEvent;
  uint32_t value = 0;
};

/// A rule of the hardware that an operation broke. The comments say what `value`, `limit` and `other` hold.
enum class FaultKind : uint8_t {
  kDivergentLanes,       ///< The missing lanes; the branch at which they parted.
  kExitedLanes,          ///< The missing lanes.
  kCallerNotInMask,      ///< The mask.
  kMasksDiffer,          ///< One mask; the mask of a lane that it names.
  kUndefinedValueUsed,   ///< The lanes that use it; -; the shuffle.
  kBarrierId,            ///< The id.
  kBarrierCount,         ///< The count; the threads of the CTA.
  kBarrierCountsDiffer,  ///< The count; the round's count; the round's first arrival.
  kBarrierKindsDiffer,   ///< The id; -; the round's first arrival.
  kClusterArrivesTwice,  ///< -; -; the first arrival.
  kClusterWaitsUnarrived,
  kNoSuchRank,              ///< The rank; the size of the cluster.
  kMbarrierInitCount,       ///< The count; the address.
  kMbarrierOverflow,        ///< The arrivals; the barrier's index.
  kMbarrierCompletesEarly,  ///< -; the barrier's index. An arrival marked noComplete completed the phase.
  kMbarrierExcessBytes,     ///< -; the barrier's index.
  kMbarrierEndedInUse,      ///< -; the barrier's index.
  kMbarrierRemoteWait,      ///< The address.
  kTmemColumnCount,         ///< The columns.
  kTmemGrowingRequest,      ///< The columns; those of the earlier request; that request.
  kTmemRelinquished,        ///< The columns; -; the relinquishing.
  kTmemFreeUnallocated,     ///< The first column; -; the earlier free, if any.
  kTmemFreeMismatch,        ///< The columns; those of the allocation; the allocation.
  kRegisterDirection,       ///< The count asked for; the current count.
};

struct Fault {
  FaultKind kind = FaultKind::kDivergentLanes;
  EventId event = kNoEvent;
  uint64_t value = 0;
  uint64_t limit = 0;
  EventId other = kNoEvent;
};

struct History {
  uint32_t ctas = 1;
  uint32_t warps_per_cta = 1;
  uint32_t launch_registers = 0;  ///< For each thread; 0 if setmaxnreg has no effect.
  std::optional<uint32_t> dynamic_shared_bytes;

  std::vector<Event> events;
  std::vector<Fault> faults;
  std::vector<Mbarrier> mbarriers;
  std::vector<Round> rounds;
  std::vector<TmemAllocation> tmem_allocations;
  std::vector<TmemAccess> tmem_accesses;
  std::vector<RegisterChange> register_changes;
  std::vector<RemoteOperation> remote_operations;
  std::vector<Access> accesses;
  std::vector<Overrun> overruns;       ///< The first at each site.
  std::vector<EventId> global_stores;  ///< Those that a flag may publish.
  std::vector<GlobalOperand> global_operands;
  std::vector<Liberty> liberties;  ///< The first of each kind.
  std::vector<EventId> proxy_fences;
  std::vector<EventId> exits;
  CounterId counters = 0;
  SpanPool span_pool;

  /// Adds to the latest access.
  void add_span(uint32_t address, uint32_t size, unsigned lane, const std::optional<Progress>& done) {
    Span& span = span_pool.append(accesses.back().spans);
    span.address = address;
    span.size = size;
    span.lane = lane;
    if (done) span.done = done;
  }

  uint32_t cta_of(WarpId warp) const { return warp / warps_per_cta; }
  uint32_t cta_of_event(EventId event) const { return cta_of(events[event].warp); }
  /// The first warp of the warpgroup that `warp` is in.
  WarpId warpgroup_of(WarpId warp) const { return warp - (warp % warps_per_cta % kWarpsPerWarpgroup); }

  /// Whether `first` comes before `second` in every schedule.
  bool ordered(EventId first, EventId second) const {
    const WarpId warp = events[first].warp;
    return warp == events[second].warp ? first <= second : events[second].before.knows(warp, first);
  }
  /// Whether a phase has completed before `event` in every schedule.
  bool completes_before(const Mbarrier& barrier, uint32_t phase, EventId event) const;
  /// Whether an arrival has happened before `event` in every schedule.
  bool arrives_before(const Arrival& arrival, EventId event) const;

  /// Whether the memory accesses of all lanes of `first` come before `second`.
  bool publishes(EventId first, EventId second) const;
  /// Whether an access is over before `event` in every schedule, in the lane that made it.
  bool ends_before(const Access& access, const Span& span, EventId event) const;

  bool has_liberty(Liberty::Kind kind) const;

  /// Adds to `clock` all that precedes `event`, and the memory accesses of `lanes`.
  void release(EventId event, LaneMask lanes, Clock& clock) const;
};

}  // namespace warplint::machine
