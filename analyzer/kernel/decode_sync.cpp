// Turns what the table of opcodes says of a synchronizing instruction into an operation of the kernel form.
#include "analyzer/kernel/scope.h"
#include "analyzer/model/text.h"

namespace warplint::kernel {
namespace {

constexpr std::array kFlags = std::to_array<std::pair<isa::Trait, Flag>>({
    {isa::kAligned, Flag::kAligned},
    {isa::kMayBeRemote, Flag::kClusterWide},
    {isa::kByParity, Flag::kParity},
    {isa::kDrops, Flag::kDrop},
    {isa::kMustNotComplete, Flag::kNoComplete},
    {isa::kCountsAsArrival, Flag::kNoIncrement},
    {isa::kThroughMap, Flag::kThroughMap},
    {isa::kAcquires, Flag::kAcquire},
    {isa::kExclusive, Flag::kExclusive},
    {isa::kOfPair, Flag::kPair},
    {isa::kCommitsFirst, Flag::kWaitAll},
    {isa::kReduces, Flag::kReduction},
    {isa::kRelaxed, Flag::kRelaxed},
    {isa::kReleases, Flag::kRelease},
    {isa::kAwaitsReadsOnly, Flag::kReadOnly},
    {isa::kOrdersInitOnly, Flag::kInitOnly},
});

Mode mode_of(const Emitter& e, const isa::Description& description) {
  using enum Mode;
  if (description.op == SyncOp::kSetRegisters) return description.has(isa::kRaises) ? kUp : kDown;
  if (description.op == SyncOp::kTryCancel) return description.has(isa::kMulticast) ? kAll : kPlain;
  return e.mode({{"up", kUp},

                 {"down", kDown},

                 {"bfly", kButterfly},
                 {"idx", kIndexed},
                 {"all", kAll},
                 {"any", kAny},
                 {"uni", kUniform},
                 {"ballot", kBallot},
                 {"add", kAdd},
                 {"popc", kAdd},
                 {"min", kMinimum},
                 {"max", kMaximum},
                 {"and", kAnd},
                 {"or", kOr},
                 {"xor", kXor}});
}

Register read_union(Emitter& e, const ptx::Operand& masks) {
  Register all = e.constant(0);
  for (const Register mask : e.read_each(masks)) all = e.compute(Op::kOr, {}, {all, mask});
  return all;
}

void read_operands(Emitter& e, const isa::Description& description, Instruction& sync) {
  for (size_t index = 0; index < description.roles.size(); ++index) {
    const Role role = description.roles[index];
    const ptx::Operand& operand = e.operand(index);
    if (role == Role::kResult || role == Role::kAccumulator)
      std::ranges::copy(e.written(operand), back_inserter(sync.results));
    if (role == Role::kData || role == Role::kAccumulator)
      std::ranges::copy(e.read_each(operand), back_inserter(sync.inputs));
    if (static_cast<size_t>(role) < kRoleCount)
      sync.inputs[static_cast<size_t>(role)] = role == Role::kSkippedLanes ? read_union(e, operand) : e.read(operand);
  }
  if (isa::is_collective(sync.sync) && !sync.has(Role::kMask)) {
    const Register active = sync.inputs[static_cast<size_t>(Role::kMask)] = e.new_register();
    e.emit({.op = Op::kActiveMask, .results = {active}});
  }
}

/// Those of a box become the data of its copy.
void read_coordinates(Emitter& e, const isa::Description& description, Instruction& copy) {
  if (!isa::is_load_copy(copy.sync) && copy.sync != SyncOp::kBulkStore) return;
  const ptx::Operand& map =
      e.operand(std::ranges::find(description.roles, Role::kSecondSource) - description.roles.begin());
  if (copy.shape<isa::TensorMode>() == isa::TensorMode::kBox && map.items.size() == 2)
    std::ranges::copy(e.read_each(map.items.back()), back_inserter(copy.inputs));
}

}  // namespace

void decode_sync(Emitter& emitter, const isa::Description& description) {
  const SyncOp op = description.op;
  const std::optional<isa::Shape> shape = isa::shape_of(emitter.source(), description);
  if (!shape) emitter.fail("lacks a valid shape");
  const std::vector<Space> spaces = emitter.spaces();
  if ((op == SyncOp::kBulkLoad || op == SyncOp::kBulkStore) && spaces.size() != 2) emitter.fail("needs two spaces");

  Instruction sync{.op = Op::kSync,
                   .sync = op,
                   .mode = mode_of(emitter, description),
                   .space = spaces.empty() ? Space::kGeneric : spaces.front(),
                   .type = emitter.type(),
                   .inputs = std::vector<Register>(kRoleCount, kNone),
                   .detail = *shape};
  for (const auto& [trait, flag] : kFlags) sync.set(flag, description.has(trait));
  sync.set(Flag::kTmemA, op == SyncOp::kTmemMma && !description.has(isa::kReadsSharedA));
  sync.set(Flag::kSequential, op == SyncOp::kFence && (emitter.has("sc") || emitter.source().opcode == "membar"));
  // The scope of a tensor map's fence is that of its users, and publishes nothing else.
  if (op != SyncOp::kTensorMapFence && op != SyncOp::kTensorMapCopy) sync.scope = scope_of(emitter, Scope::kCta);
  read_operands(emitter, description, sync);
  if (sync.has(Flag::kThroughMap) && !emitter.has("im2col") && !emitter.has("im2col_no_offs") &&
      !emitter.has("im2col_no_offs::w"))
    read_coordinates(emitter, description, sync);
  if (op == SyncOp::kAsyncStore) sync.bytes = sync.data().size() * sync.type.bits / 8;
  emitter.emit(std::move(sync));
}

}  // namespace warplint::kernel
