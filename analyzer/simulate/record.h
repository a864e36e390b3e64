// The record of one run.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "analyzer/kernel/instruction.h"
#include "analyzer/machine/history.h"
#include "analyzer/simulate/input_tape.h"
#include "analyzer/simulate/origin.h"

namespace warplint::simulate {

enum class Ending : uint8_t {
  kCompleted,
  kHung,
  kFaulted,
  kTrapped,  ///< The inputs broke a precondition.
  kNotUnderstood,
  kTooLong,
};

/// What a group of lanes can be blocked on. The comments say what `Stall::object` is.
enum class Obstacle : uint8_t {
  kLanes,  ///< The lanes that have not come.
  kRound,  ///< An index into History::rounds.
  kCluster,
  kMbarrier,       ///< An index into History::mbarriers.
  kUninitialized,  ///< The address of the mbarrier.
  kWarpgroup,      ///< How many wgmma all four warps must have issued.
  kTmemRoom,       ///< The columns asked for.
  kTmemPeer,
  kRegisters,   ///< The count asked for.
  kSharedFlag,  ///< The address that is polled.
  kGlobalFlag,
};

/// Lanes that were blocked when the run could not go on.
struct Stall {
  Obstacle obstacle = Obstacle::kLanes;
  machine::EventId event = machine::kNoEvent;
  uint32_t object = 0;
  kernel::Pc parted_at = kernel::kNone;  ///< The branch at which the lanes left the others, if it is known.
  std::vector<machine::WarpId> awaited;  ///< Where the machine itself can name them.
};

/// Something that a warp would still do, were all its waits to pass.
struct FutureStep {
  machine::WarpId warp = 0;
  kernel::Pc instruction = 0;
  uint32_t target = 0;  ///< The address of an mbarrier, or the id of a CTA barrier.

  auto operator<=>(const FutureStep&) const = default;
};

struct BranchRecord {
  bool taken = false;
  bool passed = false;
  Origin origin;
};

/// How often each site was executed: by warp, then by site.
using Visits = std::vector<std::vector<uint32_t>>;

inline bool was_visited(const Visits& visits, size_t site) {
  return std::ranges::any_of(visits, [&](const std::vector<uint32_t>& of_warp) { return of_warp[site] > 0; });
}

struct Record {
  Ending ending = Ending::kCompleted;
  kernel::Pc stopped_at = kernel::kNone;  ///< The trap, or the instruction that was not understood.
  uint64_t steps = 0;

  machine::History history;
  std::vector<Stall> stalls;
  std::vector<FutureStep> future;

  Visits visits;
  std::map<kernel::Pc, BranchRecord> branches;
  Comparisons comparisons;
  InputTape tape;

  bool was_overtaken = false;  ///< The steering got the order that it asked for.
  bool has_unequal_work = false;
  bool skipped_rounds = false;
  bool decided_on_made_up = false;  ///< A branch went by a value that is not simulated.
  Origin memory_inputs;             ///< They flow into shared addresses and sizes, or into the values of racing stores.
  std::set<kernel::Pc> made_up_operands;  ///< Synchronizing instructions with an operand that no real run need have.
  std::set<uint32_t> undefined_sources;   ///< The sites that gave undefined values.
  std::set<uint32_t> stray_sites;         ///< Those that went out of bounds.
};

}  // namespace warplint::simulate
