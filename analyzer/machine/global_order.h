#pragma once

#include <map>
#include <unordered_map>

#include "analyzer/machine/grid_history.h"

namespace warplint::machine {

/// What a run takes to be there although the code lacks it. The least that ends a race says what is missing.
enum class Leniency : uint8_t {
  kNone,
  kAcquires,  ///< Every strong read acquires, at its own scope.
  kScopes,    ///< Also, every scope is the system.
  kReleases,  ///< Also, every strong write releases.
};

/// Synchronization through global memory, by the release and acquire patterns of the PTX memory model.
///
/// It is wider than the model in one way, on which libraries rely: the fence of a pattern may be in another thread of
/// the cluster than its access, if a barrier lies between the two.
class GlobalOrder {
 public:
  /// What a word passes to its readers, by scope and the place of the writers in it.
  using Message = std::map<std::pair<size_t, uint32_t>, GridClock>;

  GlobalOrder(const GridHistory& grid, Leniency leniency) : grid_(grid), leniency_(leniency) {}

  void release_fence(const GridEvent& at, Scope scope);
  void acquire_fence(const GridEvent& at, Scope scope, WarpClock& clock);
  /// For an arrival at a barrier, or a flag in shared memory, by which a warp passes its patterns on.
  void hand_over(const GridEvent& at);
  /// Orders a fence.sc after the earlier ones. Only some executions have that order, so it may hide races.
  void sequential_fence(const GridEvent& at, Scope scope, WarpClock& clock);
  /// For an access that may be one end of a flag. `clock` is that of its lanes.
  void access(const GlobalAccess& access, WarpClock& clock);
  Message message_at(uint64_t address) const;
  /// For a read of a value that has been replaced, and had that message.
  void read_stale(const GlobalAccess& access, const Message& message, WarpClock& clock);
  void acquire(uint32_t cluster, const GridClock& released, WarpClock& clock) const;
  /// Gives `clock` all that has been released so far, which something outside the run may have passed on.
  void acquire_from_outside(uint32_t cluster, WarpClock& clock) const { acquire(cluster, all_released_, clock); }

 private:
  /// A clock for each scope.
  using Clocks = std::array<GridClock, isa::kScopeCount>;
  /// By cluster, warp and address / 4.
  using OwnWords = std::map<std::tuple<uint32_t, WarpId, uint64_t>, Clocks>;

  /// A fence or a read of one warp, with all that this one and the earlier ones have released or seen.
  struct Mark {
    EventId event = kNoEvent;
    EventId handed_over = kNoEvent;
    Clocks clocks;
  };
  using Marks = std::map<std::pair<uint32_t, WarpId>, std::vector<Mark>>;

  size_t widest(Scope scope) const;
  Clocks all_before(const GridEvent& at, LaneMask lanes, Scope scope) const;
  void mark(Marks& marks, const GridEvent& at, Clocks clocks);
  Clocks marked_before(const Marks& marks, const GridEvent& at) const;
  void receive(const GlobalAccess& access, const Message& message, Clocks& seen) const;
  void observe(const GlobalAccess& access, const Clocks& seen, WarpClock& clock);
  void read(const GlobalAccess& access, WarpClock& clock);
  void write(const GlobalAccess& access);

  const GridHistory& grid_;
  Leniency leniency_;
  Marks fences_;
  Marks observations_;
  std::unordered_map<uint64_t, Message> messages_;  ///< By address / 4.
  /// A pattern may also have a second access to its word in place of a fence.
  OwnWords released_words_;
  OwnWords observed_words_;
  Message sequential_;
  GridClock all_released_;
};

}  // namespace warplint::machine
