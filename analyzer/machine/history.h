// All that the machine saw in one run. Checks read it; nothing here is worded for users.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "analyzer/isa/footprint.h"
#include "analyzer/machine/clock.h"
#include "analyzer/machine/faults.h"
#include "analyzer/machine/span_pool.h"
#include "analyzer/model/ledger.h"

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
  std::optional<uint32_t> unsized_access;  ///< The index in History::accesses of a copy whose size is not known.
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
  /// What a clock knows once the current phase has completed.
  Progress open_phase() const { return {counter, completed() + 1}; }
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

/// Whether an access may meet others with nothing between them.
enum class Strength : uint8_t {
  kWeak,
  kVolatile,  ///< Or relaxed. It is strong on a flag, which is a word that something polls, and weak elsewhere.
  kAtomic,    ///< Or it releases or acquires.
};

/// What an address was computed from, besides constants and the indices of the thread.
enum class Basis : uint8_t {
  kFixed,
  kArguments,  ///< Or the block's index.
  kData,       ///< A table in global memory, which the search fills.
  kMadeUp,     ///< A value that is not simulated.
};

/// What a run knows of the values that a store writes.
enum class StoredValues : uint8_t {
  kNotComputed,  ///< No race has needed them so far.
  kUnknown,      ///< They cannot be computed, as those of matrix hardware.
  kMadeUp,
  kKnown,
};

/// How much of a copy's extent is certain.
enum class Extent : uint8_t {
  kExact,
  kFromInputs,  ///< Its size is one that the search chose.
  kInferred,    ///< A tensor load moves what its mbarrier expects.
  kFirstBytes,  ///< Of a tensor copy, only these are certain.
};

struct Access {
  EventId event = kNoEvent;
  Agent agent = Agent::kThread;
  bool writes = false;
  Strength strength = Strength::kWeak;
  bool is_warp_wide = false;  ///< An aligned instruction, which orders the lanes of its warp.
  Basis basis = Basis::kFixed;
  Extent extent = Extent::kExact;
  StoredValues values = StoredValues::kNotComputed;
  uint32_t first_value = 0;  ///< In History::stored_bytes, where those of each span follow one another.
  std::span<Span> spans;     ///< In History::span_pool.
  /// Of a matrix operand with gaps. Each span is then its hull in one CTA.
  const isa::Footprint* footprint = nullptr;

  bool is_generic() const { return agent == Agent::kThread || agent == Agent::kCopy; }
};

/// An access that leaves its shared variable, the launch's dynamic size, or all shared memory.
struct Overrun {
  EventId event = kNoEvent;
  bool writes = false;
  Basis basis = Basis::kFixed;
  std::optional<uint32_t> object;  ///< An index into the kernel's shared variables.
  int64_t offset = 0;              ///< Of the first byte, from the start of what it leaves.
  uint32_t size = 0;
  uint32_t limit = 0;  ///< The size of what it leaves.
};

/// The global address of a tensor map that is edited, fenced or used.
struct GlobalOperand {
  EventId event = kNoEvent;
  uint64_t address = 0;
  std::optional<Progress> done;  ///< Of a tensor load.
};

/// Something that works on the hardware, although the ISA or the programming guide does not promise it.
struct Deviation {
  enum class Kind : uint8_t {
    kSplitCollective,  ///< The lanes come from two call sites. `value` is the other one's instruction.
    kTmemLane,         ///< The address names another warp's quarter. `value` is its lane.
  };

  Kind kind = Kind::kSplitCollective;
  EventId event = kNoEvent;
  uint32_t value = 0;
};

/// An operand that breaks a rule of the ISA. The run goes on as if it did not.
struct BadOperand {
  enum class Rule : uint8_t {
    kAlignedAddress,  ///< `value` is the shared address, and `bound` the alignment.
    kAlignedMbarrier,
    kWholeSize,    ///< `value` is no multiple of `bound`.
    kWholeStride,  ///< Likewise, in bytes.
    kFewBytes,     ///< `value` is above `bound`.
    kSameInAllLanes,
    kMatrixDescriptor,  ///< `value` is the descriptor, as in the next.
    kInstructionDescriptor,
  };

  EventId event = kNoEvent;
  Rule rule = Rule::kAlignedAddress;
  uint64_t value = 0;
  uint32_t bound = 0;
};

/// A use of what a shuffle read from an absent lane, or of shared memory that nothing wrote.
struct UndefinedUse {
  EventId source = kNoEvent;  ///< The shuffle or the read.
  uint32_t instruction = 0;
  WarpId warp = 0;
  LaneMask lanes = 0;
  /// All of a tile is undefined, as where it lies past the end of a matrix and its results are dropped.
  bool is_whole_tile = false;
};

struct UnwrittenRead {
  EventId event = kNoEvent;
  uint32_t address = 0;
  Basis basis = Basis::kFixed;
};

/// An instruction at which the run made an approximation.
using ApproximatedAt = std::pair<Approximation, uint32_t>;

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
  std::vector<Overrun> overruns;  ///< The first at each site.
  std::vector<GlobalOperand> global_operands;
  std::vector<Deviation> deviations;     ///< The first of each kind.
  std::vector<BadOperand> bad_operands;  ///< The first at each site.
  std::vector<UnwrittenRead> unwritten_reads;
  std::vector<UndefinedUse> undefined_uses;  ///< The first for each site of a source.
  std::vector<uint8_t> stored_bytes;
  std::set<uint32_t> flags;  ///< The shared addresses that something polls.
  std::set<ApproximatedAt> approximations;
  std::vector<EventId> failed_cancels;  ///< The try_cancel requests that were refused.
  std::vector<EventId> proxy_fences;
  std::set<WarpId> storing_warps;  ///< One lane of each commits bulk groups.
  std::vector<EventId> exits;
  CounterId counters = 0;
  SpanPool span_pool;
  std::shared_ptr<const void> footprints;  ///< Keeps those of `accesses` alive.

  /// The one call through which a run enters anything in the ledger.
  void approximate(Approximation kind, uint32_t instruction) { approximations.emplace(kind, instruction); }

  /// The first fault of that kind, or null.
  template <typename Kind>
  const Kind* fault() const {
    for (const Fault& any : faults) {
      if (const auto* found = std::get_if<Kind>(&any)) return found;
    }
    return nullptr;
  }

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

  bool has_deviation(Deviation::Kind kind) const;

  /// Adds to `clock` all that precedes `event`, and the memory accesses of `lanes`.
  void release(EventId event, LaneMask lanes, Clock& clock) const;
};

}  // namespace warplint::machine
