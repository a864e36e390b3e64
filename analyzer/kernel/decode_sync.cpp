// Turns what the table of opcodes says of a synchronizing instruction into an operation of the kernel form.
#include "analyzer/kernel/scope.h"
#include "analyzer/model/text.h"

namespace warplint::kernel {
namespace {

constexpr std::array kFlags = std::to_array<std::pair<ptx::Trait, Flag>>({
    {ptx::kAligned, Flag::kAligned},
    {ptx::kMayBeRemote, Flag::kClusterWide},
    {ptx::kByParity, Flag::kParity},
    {ptx::kDrops, Flag::kDrop},
    {ptx::kMustNotComplete, Flag::kNoComplete},
    {ptx::kCountsAsArrival, Flag::kNoIncrement},
    {ptx::kThroughMap, Flag::kTensor},
    {ptx::kOfPair, Flag::kPair},
    {ptx::kCommitsFirst, Flag::kWaitAll},
    {ptx::kReduces, Flag::kReduction},
    {ptx::kRelaxed, Flag::kRelaxed},
    {ptx::kReleases, Flag::kRelease},
    {ptx::kAwaitsReadsOnly, Flag::kReadOnly},
    {ptx::kOrdersInitOnly, Flag::kInitOnly},
});

Mode mode_of(const Emitter& e, const ptx::Description& description) {
  using enum Mode;
  if (description.op == SyncOp::kSetRegisters) return description.has(ptx::kRaises) ? kUp : kDown;
  if (description.op == SyncOp::kTryCancel) return description.has(ptx::kMulticast) ? kAll : kPlain;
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

void read_operands(Emitter& e, const ptx::Description& description, Instruction& sync) {
  for (size_t index = 0; index < description.roles.size(); ++index) {
    const Role role = description.roles[index];
    const ptx::Operand& operand = e.operand(index);
    if (role == Role::kResult || role == Role::kAccumulator)
      std::ranges::copy(e.written(operand), back_inserter(sync.results));
    if (role == Role::kData || role == Role::kAccumulator)
      std::ranges::copy(e.read_each(operand), back_inserter(sync.inputs));
    if (static_cast<size_t>(role) < kRoleCount) sync.inputs[static_cast<size_t>(role)] = e.read(operand);
  }
  if (ptx::is_collective(sync.sync) && !sync.has(Role::kMask)) {
    const Register active = sync.inputs[static_cast<size_t>(Role::kMask)] = e.new_register();
    e.emit({.op = Op::kActiveMask, .results = {active}});
  }
}

void note_extent(const Emitter& e, const ptx::Description& description, Instruction& sync) {
  using enum SyncOp;
  if (sync.sync == kLoadMatrix || sync.sync == kStoreMatrix) {
    sync.size = description.repeats;
  } else if (sync.sync == kAsyncStore) {
    sync.size = (sync.inputs.size() - kRoleCount) * sync.type.bits / 8;
  } else if (sync.sync == kTmemLoad || sync.sync == kTmemStore) {
    const unsigned columns = e.has("16x256b") ? 8 : e.has("16x128b") ? 4 : e.has("16x64b") ? 2 : 1;
    sync.size = columns * description.repeats * (e.has("pack::16b") || e.has("unpack::16b") ? 2 : 1);
    sync.offset = e.has("32x32b") ? 32 : 16;
  }
}

}  // namespace

void decode_sync(Emitter& emitter, SyncOp op) {
  if (op == SyncOp::kUnknown) {
    return emitter.emit_unsupported(cat("the unknown instruction '", emitter.source().spelling(), "' may synchronize"),
                                    false);
  }
  const std::vector<Space> spaces = emitter.spaces();
  if ((op == SyncOp::kBulkLoad || op == SyncOp::kBulkStore) && spaces.size() != 2) emitter.fail("needs two spaces");

  const ptx::Description description = ptx::describe(emitter.source());
  Instruction sync{.op = Op::kSync,
                   .sync = op,
                   .mode = mode_of(emitter, description),
                   .space = spaces.empty() ? Space::kGeneric : spaces.front(),
                   .type = emitter.type(),
                   .inputs = std::vector<Register>(kRoleCount, kNone)};
  for (const auto& [trait, flag] : kFlags) sync.set(flag, description.has(trait));
  sync.set(Flag::kTensor, op == SyncOp::kTmemMma && !description.has(ptx::kReadsSharedA));
  // The scope of a tensor map's fence is that of its users, and publishes nothing else.
  if (op != SyncOp::kTensorMapFence) sync.scope = scope_of(emitter, Scope::kCta);
  read_operands(emitter, description, sync);
  note_extent(emitter, description, sync);
  emitter.emit(std::move(sync));
}

}  // namespace warplint::kernel
