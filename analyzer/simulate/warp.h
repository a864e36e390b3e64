#pragma once

#include <list>
#include <vector>

#include "analyzer/simulate/local_memory.h"
#include "analyzer/simulate/record.h"

namespace warplint::simulate {

/// A try on an mbarrier, or a load of a shared flag, that did not get what it wanted.
struct Poll {
  kernel::Pc pc = 0;
  uint32_t address = 0;
  uint64_t seen = 0;  ///< The parity asked for, or the value read.
  uint32_t size = 0;  ///< Of the flag; 0 for an mbarrier.

  bool operator==(const Poll&) const = default;
};

/// Lanes of a warp that execute together.
struct Group {
  enum class State : uint8_t {
    kRunning,
    kParked,     ///< At a meeting point, for the rest of the lanes that parted there.
    kGathering,  ///< At an operation that other lanes must reach too.
    kWaiting,    ///< Inside an operation, for `stall`.
    kPolling,    ///< At a poll that it has already failed.
    kTimedOut,   ///< It polled until its own time limit trapped.
    kHeld,       ///< By the steering.
    kGone,
  };

  kernel::Pc pc = 0;
  LaneMask lanes = 0;
  State state = State::kRunning;
  machine::WarpClock clock;
  Stall stall;
  std::vector<Poll> polls;  ///< Those that failed since the group last changed anything.
  uint32_t patience = 0;    ///< How many more polls may fail before the group blocks.
  Origin last_decision;

  void continue_at(kernel::Pc next) {
    pc = next;
    state = State::kRunning;
  }
};

/// Lanes that parted at a branch, and the place where they meet again.
struct Meeting {
  kernel::Pc pc = 0;
  LaneMask lanes = 0;
  kernel::Pc branch = 0;
};

struct Warp {
  machine::WarpId id = 0;
  uint32_t cta = 0;
  RegisterFile registers;
  LocalMemory local;
  std::list<Group> groups;
  std::vector<Meeting> meetings;  ///< Innermost last.
  uint32_t events = 0;
  uint64_t ticks = 0;
  bool has_unordered_accesses = false;  ///< Since its lanes last met.
  bool has_unfenced_accesses = false;
  bool has_unfenced_weak_accesses = false;   ///< In shared memory, since its last barrier too.
  std::optional<machine::Clock> unacquired;  ///< What relaxed waits have seen, and a fence would acquire.

  uint64_t operand(const kernel::Instruction& instruction, kernel::Role role, unsigned lane) const {
    return registers[instruction.input(role)][lane];
  }

  /// Whether an arrival passes on the warp's accesses to shared memory. A relaxed one needs a fence ahead of it.
  bool releases(const kernel::Instruction& arrival) const {
    return !arrival.has(kernel::Flag::kRelaxed) || !has_unfenced_accesses;
  }

  /// Moves `lanes` out of `group` into a new one. Both meet again at `meeting_point`, unless that is kNone.
  Group& split(Group& group, LaneMask lanes, kernel::Pc meeting_point);
  /// Moves all lanes of `other` into `group`.
  static void absorb(Group& group, Group& other);
  /// Where `group` next has to wait for other lanes, or kNone.
  kernel::Pc next_meeting_point(const Group& group) const;
  /// Lets a parked group go on if its meeting is complete or has been given up.
  bool try_reconverge(Group& group);
};

}  // namespace warplint::simulate
