// The typed operations of the kernel form. Every operand is a register; constants are registers that never change.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <variant>
#include <vector>

#include "analyzer/isa/opcodes.h"
#include "analyzer/isa/scope.h"
#include "analyzer/isa/shapes.h"
#include "analyzer/ptx/module.h"

namespace warplint::kernel {

using isa::kRoleCount;
using isa::Rendezvous;
using isa::Role;
using isa::Scope;
using isa::SyncOp;
using ptx::Space;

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
  kCarrylessLow,
  kCarrylessHigh,
  kDotProduct,  ///< Of the elements of `type` in the first input and the bytes in the second, plus the third.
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
  kSync,    ///< inputs: one for each Role, then its data.
  kBranch,  ///< To its one target.
  kExit,    ///< The last instruction of every kernel, and its only way out.
  kTrap,
  kBreakpoint,
  kUnsupported,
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
  kDynamicSharedSize,
  kTotalSharedSize,
  kClock,
  kGridWorkspace,  ///< Half of the address that the driver gives a cooperative launch; axis 0 is the high one.
  kEnvironment,    ///< Anything else that the hardware or driver chooses.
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
  kThroughMap,
  kEditsMap,
  kTmemA,      ///< The A operand of tcgen05.mma is in tensor memory.
  kExclusive,  ///< An allocation of tensor memory that need not be a power of two.
  kRepacks,    ///< Part of a mov to or from a vector, which leaves no trace once registers are allocated.
  kAcquire,
  kPair,  ///< cta_group::2
  kWaitAll,
  kReduction,
  kRelaxed,   ///< An arrival or a wait that orders no memory.
  kRelease,   ///< An access or a fence that releases; tcgen05.fence::before_thread_sync.
  kReadOnly,  ///< A wait for bulk stores that lets their writes go on.
  kInitOnly,  ///< fence.mbarrier_init
  kVolatile,
  kPastL1,  ///< .cg or .cv
  kNonCoherent,
  kSequential,  ///< fence.sc, or membar
};

struct SpecialRead {
  Special special = Special::kEnvironment;
  uint8_t axis = 0;
};

struct OpaqueFunction {
  uint32_t seed = 0;  ///< It tells one function from another.
  bool commutes = false;
};

struct UnsupportedIndex {
  uint32_t index = 0;  ///< Into Kernel::unsupported.
};

/// What only one kind of operation has.
using Detail = std::variant<std::monostate, SpecialRead, OpaqueFunction, UnsupportedIndex, isa::Shape>;

struct Instruction {
  Op op = Op::kMove;
  SyncOp sync = SyncOp::kNone;
  Mode mode = Mode::kPlain;
  Space space = Space::kGeneric;
  Type type;
  Type source_type;  ///< Of a conversion, or of the bytes in a dot product.
  bool guard_negated = false;
  Scope scope = Scope::kCta;
  uint32_t flags = 0;
  Register guard = kNone;
  std::vector<Register> results;  ///< kNone where a result is thrown away.
  std::vector<Register> inputs;
  std::vector<Pc> targets;
  int64_t offset = 0;  ///< Added to the address of a load, store or atomic.
  uint32_t bytes = 0;  ///< What one lane moves in one of those, or in st.async.
  Detail detail;
  uint32_t chain = 0;  ///< Index into Kernel::chains.
  SiteId site = kNone;

  bool has(Flag flag) const { return (flags >> static_cast<unsigned>(flag) & 1) != 0; }
  void set(Flag flag, bool value = true) { flags |= static_cast<unsigned>(value) << static_cast<unsigned>(flag); }
  Register input(Role role) const { return inputs[static_cast<size_t>(role)]; }
  bool has(Role role) const { return input(role) != kNone; }
  /// The inputs of a synchronizing operation that have no role.
  std::span<const Register> data() const { return std::span(inputs).subspan(kRoleCount); }
  template <typename Shape>
  const Shape& shape() const {
    return std::get<Shape>(std::get<isa::Shape>(detail));
  }
  /// Null unless it reads that special register.
  const SpecialRead* reads(Special special) const {
    const auto* read = std::get_if<SpecialRead>(&detail);
    return read != nullptr && read->special == special ? read : nullptr;
  }
  bool accesses_memory() const { return op == Op::kLoad || op == Op::kStore || op == Op::kAtomic; }
  bool is_conditional_branch() const { return op == Op::kBranch && guard != kNone; }
};

/// Whether the results of `op` come from matrix hardware, and so are never simulated.
constexpr bool yields_matrix_data(SyncOp op) {
  return op == SyncOp::kWarpMma || op == SyncOp::kWgmma || op == SyncOp::kLoadMatrix || op == SyncOp::kTmemLoad ||
         op == SyncOp::kWmmaLoad;
}

}  // namespace warplint::kernel
