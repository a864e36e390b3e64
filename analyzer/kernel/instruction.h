// The typed operations of the kernel form. Every operand is a register; constants are registers that never change.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "analyzer/ptx/module.h"
#include "analyzer/ptx/sync_ops.h"

namespace warplint::kernel {

using ptx::kRoleCount;
using ptx::Rendezvous;
using ptx::Role;
using ptx::Space;
using ptx::SyncOp;

using Register = uint32_t;
using Pc = uint32_t;  ///< An index into Kernel::code.
using SiteId = uint32_t;

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

enum class Op : uint8_t {
  // One result that depends on the inputs alone.
  kMove,
  kAdd,       ///< With an optional carry as third input.
  kSubtract,  ///< With an optional borrow as third input.
  kCarry,
  kBorrow,
  kMultiply,
  kMultiplyHigh,
  kMultiplyWide,
  kDivide,
  kRemainder,
  kAbsolute,
  kNegate,
  kMinimum,
  kMaximum,
  kAnd,
  kOr,
  kXor,
  kNot,
  kLogic3,
  kShiftLeft,
  kShiftRight,
  kFunnelLeft,
  kFunnelRight,
  kPopulationCount,
  kLeadingZeros,
  kFindTopBit,
  kFindNthBit,
  kReverseBits,
  kExtractBits,
  kInsertBits,
  kPermuteBytes,
  kCompare,
  kSelect,
  kConvert,
  kSquareRoot,
  kLog2,
  kExp2,
  kToGeneric,
  kFromGeneric,
  kIsSpace,
  kMapRank,

  kOpaque,  ///< Arbitrary but repeatable results.
  kSpecial,
  kActiveMask,
  kLoad,    ///< inputs: address.
  kStore,   ///< inputs: address, values.
  kAtomic,  ///< inputs: address, operands.
  kSync,    ///< inputs: one for each Role, then data that is not simulated.
  kBranch,  ///< To its one target.
  kExit,    ///< The last instruction of every kernel, and its only way out.
  kTrap,
  kBreakpoint,
  kUnsupported,  ///< `offset` indexes Kernel::unsupported.
};

constexpr bool is_arithmetic(Op op) { return op < Op::kOpaque; }

struct Type {
  enum class Kind : uint8_t { kUnsigned, kSigned, kFloat, kOther };

  Kind kind = Kind::kUnsigned;
  uint8_t bits = 32;

  bool is_signed() const { return kind == Kind::kSigned; }
  bool is_float() const { return kind == Kind::kFloat; }
};

/// The variant of an operation.
enum class Mode : uint8_t {
  kPlain,
  // Comparisons. With Flag::kUnordered they hold for a NaN too.
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kAlways,
  kNever,
  // Atomics and reductions.
  kAdd,
  kMinimum,
  kMaximum,
  kAnd,
  kOr,
  kXor,
  kIncrement,
  kDecrement,
  kExchange,
  kCompareAndSwap,
  // Shuffles and votes. `kUp` and `kDown` also round, and give the direction of setmaxnreg.
  kUp,
  kDown,
  kButterfly,
  kIndexed,
  kAll,
  kAny,
  kUniform,
  kBallot,
  // Rounding to a whole number.
  kNearest,
  kTowardZero,
};

enum class Special : uint8_t {
  kThreadIndex,
  kBlockSize,
  kBlockIndex,
  kGridSize,
  kClusterIndex,
  kClusterCount,
  kIndexInCluster,
  kClusterSize,
  kRank,
  kRankCount,
  kLane,
  kWarp,
  kLanesEqual,
  kLanesBelow,
  kLanesBelowOrEqual,
  kLanesAbove,
  kLanesAboveOrEqual,
  kSharedSize,
  kClock,
  kEnvironment,  ///< Anything else that the hardware or driver chooses.
};

enum class Flag : uint8_t {
  kUnordered,
  kClamp,
  kStrong,       ///< A volatile, relaxed, acquiring or releasing access.
  kClusterWide,  ///< The shared address may be in another CTA.
  kAligned,      ///< The lanes must meet at this very instruction.
  kParity,       ///< A wait names its phase by parity, not by token.
  kDrop,
  kNoComplete,
  kNoIncrement,
  kTensor,  ///< A copy has a tensor map; a store edits one; the A operand of tcgen05.mma is in tensor memory.
  kPair,    ///< cta_group::2
  kWaitAll,
  kReduction,
  kRelaxed,   ///< An arrival that orders no memory.
  kRelease,   ///< An access or a fence that releases; tcgen05.fence::before_thread_sync.
  kReadOnly,  ///< A wait for bulk stores that lets their writes go on.
  kInitOnly,  ///< fence.mbarrier_init
};

enum class Scope : uint8_t { kCta, kCluster, kDevice };

struct Instruction {
  Op op = Op::kMove;
  SyncOp sync = SyncOp::kNone;
  Mode mode = Mode::kPlain;
  Special special = Special::kEnvironment;
  Space space = Space::kGeneric;
  Type type;
  Type source_type;  ///< Of a conversion.
  bool guard_negated = false;
  Scope scope = Scope::kCta;
  uint32_t flags = 0;
  Register guard = kNone;
  std::vector<Register> results;  ///< kNone where a result is thrown away.
  std::vector<Register> inputs;
  std::vector<Pc> targets;
  int64_t offset = 0;  ///< Added to an address; the axis of a special register; the seed of an opaque value;
                       ///< the lanes of tensor memory that tcgen05.ld and st cover.
  uint32_t size = 0;   ///< Bytes that one lane accesses; the columns of tcgen05.ld and st.
  uint32_t chain = 0;  ///< Index into Kernel::chains.
  SiteId site = kNone;

  bool has(Flag flag) const { return (flags >> static_cast<unsigned>(flag) & 1) != 0; }
  void set(Flag flag, bool value = true) { flags |= static_cast<unsigned>(value) << static_cast<unsigned>(flag); }
  Register input(Role role) const { return inputs[static_cast<size_t>(role)]; }
  bool has(Role role) const { return input(role) != kNone; }
  bool accesses_memory() const { return op == Op::kLoad || op == Op::kStore || op == Op::kAtomic; }
  bool releases_to_device() const { return has(Flag::kRelease) && scope == Scope::kDevice; }
  bool is_conditional_branch() const { return op == Op::kBranch && guard != kNone; }
};

/// Whether the results of `op` come from matrix hardware, and so are never simulated.
constexpr bool yields_matrix_data(SyncOp op) {
  return op == SyncOp::kWarpMma || op == SyncOp::kWgmma || op == SyncOp::kLoadMatrix || op == SyncOp::kTmemLoad;
}

}  // namespace warplint::kernel
