#include "analyzer/ptx/sync_ops.h"

#include <array>
#include <charconv>
#include <set>
#include <unordered_map>

namespace warplint::ptx {
namespace {

using enum Role;
using enum SyncOp;

constexpr Rendezvous kByMask = Rendezvous::kMask;
constexpr Rendezvous kLiveLanes = Rendezvous::kLiveLanes;
constexpr Rendezvous kWarp = Rendezvous::kWarp;
constexpr Rendezvous kWarpgroup = Rendezvous::kWarpgroup;

/// A place among the operands.
struct Slot {
  enum class When : uint8_t { kNever, kAlways, kIfSpare, kWithQualifier, kIfVector, kUnlessAddress, kOrVector, kRest };

  constexpr Slot() = default;
  constexpr Slot(Role its_role, When condition = When::kAlways, std::string_view word = {})
      : role(its_role), when(condition), qualifier(word) {}

  Role role = kIgnored;
  When when = When::kNever;
  std::string_view qualifier;
};

/// It is there if the other slots leave an operand for it.
constexpr Slot maybe(Role role) { return {role, Slot::When::kIfSpare}; }
constexpr Slot with(std::string_view qualifier, Role role) { return {role, Slot::When::kWithQualifier, qualifier}; }
constexpr Slot if_vector(Role role) { return {role, Slot::When::kIfVector}; }
constexpr Slot unless_address(Role role) { return {role, Slot::When::kUnlessAddress}; }
/// A vector of registers in its place is data.
constexpr Slot or_vector(Role role) { return {role, Slot::When::kOrVector}; }
constexpr Slot rest(Role role) { return {role, Slot::When::kRest}; }

using Slots = std::array<Slot, 5>;

struct Row {
  SyncOp op;
  std::string_view pattern;  ///< The opcode, and the qualifiers that must be there in any order.
  Slots slots{};
  SyncOpInfo info{};  ///< Only in the first row of an operation. A name that it lacks is the pattern.
};

constexpr Slot kLaneMask = with("sync", kMask);  // The forms from before sm_70 take whichever lanes are there.
constexpr Slot kRankMask = with("multicast::cluster", kMask);
constexpr Slots kBarrierSlots{kBarrier, maybe(kCount)};
constexpr Slots kReduceSlots{kResult, kBarrier, maybe(kCount), kValue};
constexpr Slots kArriveSlots{unless_address(kResult), kBarrier, with("expect_tx", kBytes), maybe(kCount)};
constexpr Slots kWarpMmaSlots{unless_address(kResult), rest(kData)};

// The first row that matches wins.
constexpr std::array kTable = std::to_array<Row>({
    {kWarpSync, "bar.warp.sync", {kMask}, {"__syncwarp", kByMask}},
    {kClusterArrive, "barrier.cluster.arrive", {}, {"", kLiveLanes}},
    {kClusterWait, "barrier.cluster.wait", {}, {"", kLiveLanes}},
    {kBarrierSync, "bar.sync", kBarrierSlots, {"", kLiveLanes}},
    {kBarrierSync, "barrier.sync", kBarrierSlots},
    {kBarrierArrive, "bar.arrive", kBarrierSlots, {"", kLiveLanes}},
    {kBarrierArrive, "barrier.arrive", kBarrierSlots},
    {kBarrierReduce, "bar.red", kReduceSlots, {"", kLiveLanes}},
    {kBarrierReduce, "barrier.red", kReduceSlots},
    {kShuffle, "shfl", {kResult, kValue, kLane, kClamp, kLaneMask}, {"shfl.sync", kByMask}},
    {kVote, "vote", {kResult, kValue, kLaneMask}, {"vote.sync", kByMask}},
    {kMatch, "match.sync", {kResult, kValue, kMask}, {"", kByMask}},
    {kRedux, "redux.sync", {kResult, kValue, kMask}, {"", kByMask}},
    {kElect, "elect.sync", {kResult, kMask}, {"", kByMask}},

    {kMbarrierInit, "mbarrier.init", {kBarrier, kCount}},
    {kMbarrierInvalidate, "mbarrier.inval", {kBarrier}},
    {kMbarrierArrive, "mbarrier.arrive", kArriveSlots},
    {kMbarrierArrive, "mbarrier.arrive_drop", kArriveSlots},
    {kMbarrierExpect, "mbarrier.expect_tx", {kBarrier, kBytes}},
    {kMbarrierComplete, "mbarrier.complete_tx", {kBarrier, kBytes}},
    {kMbarrierWait, "mbarrier.try_wait", {kResult, kBarrier, kCount}, {"mbarrier wait"}},
    {kMbarrierWait, "mbarrier.test_wait", {kResult, kBarrier, kCount}},
    {kNone, "mbarrier.pending_count"},

    {kNone, "cp.async.bulk.prefetch"},
    {kBulkCommit, "cp.async.bulk.commit_group"},
    {kBulkWait, "cp.async.bulk.wait_group", {kCount}},
    {kBulkLoad,
     "cp.async.bulk.mbarrier::complete_tx::bytes.tensor",
     {kDestination, kSecondSource, kBarrier, if_vector(kIgnored), kRankMask},
     {"bulk copy"}},
    {kBulkLoad,
     "cp.async.bulk.mbarrier::complete_tx::bytes.global",
     {kDestination, kData, kBytes, kBarrier, kRankMask}},
    {kBulkLoad, "cp.async.bulk.mbarrier::complete_tx::bytes", {kDestination, kSource, kBytes, kBarrier, kRankMask}},
    {kBulkStore, "cp.async.bulk.bulk_group.tensor", {kSecondSource, kSource}, {"bulk store"}},
    {kBulkStore, "cp.async.bulk.bulk_group", {kData, kSource, kBytes}},
    {kCopyArrive, "cp.async.mbarrier.arrive", {kBarrier}},
    {kCopyCommit, "cp.async.commit_group"},
    {kCopyWait, "cp.async.wait_group", {maybe(kCount)}},
    {kCopyWait, "cp.async.wait_all"},
    {kCopy, "cp.async.ca", {kDestination, kIgnored, kBytes}, {"cp.async"}},
    {kCopy, "cp.async.cg", {kDestination, kIgnored, kBytes}},
    {kAsyncStore, "st.async.mbarrier::complete_tx::bytes", {kDestination, kData, kBarrier}, {"st.async"}},
    {kAsyncStore, "red.async.mbarrier::complete_tx::bytes", {kDestination, kData, kBarrier}},
    {kTryCancel, "clusterlaunchcontrol.try_cancel", {kDestination, kBarrier}, {"try_cancel"}},
    {kNone, "clusterlaunchcontrol.query_cancel"},

    {kWarpMma, "mma", kWarpMmaSlots, {"mma.sync", kWarp}},
    {kWarpMma, "wmma", kWarpMmaSlots},
    {kWarpMma, "movmatrix", kWarpMmaSlots},
    {kLoadMatrix, "ldmatrix", {kResult, kSource}, {"", kWarp}},
    {kStoreMatrix, "stmatrix", {kDestination, rest(kData)}, {"", kWarp}},
    {kWgmmaFence, "wgmma.fence", {}, {"", kWarpgroup}},
    {kWgmma, "wgmma.mma_async", {kAccumulator, or_vector(kSource), kSecondSource}, {"wgmma", kWarpgroup}},
    {kWgmmaCommit, "wgmma.commit_group", {}, {"", kWarpgroup}},
    {kWgmmaWait, "wgmma.wait_group", {kCount}, {"", kWarpgroup}},

    {kTmemAllocate, "tcgen05.alloc", {kDestination, kCount}, {"", kWarp}},
    {kTmemFree, "tcgen05.dealloc", {kDestination, kCount}, {"", kWarp}},
    {kTmemRelinquish, "tcgen05.relinquish_alloc_permit", {}, {"", kWarp}},
    {kTmemLoad, "tcgen05.ld", {kResult, unless_address(kResult), kSource}, {"", kWarp}},
    {kTmemStore, "tcgen05.st", {kDestination, rest(kData)}, {"", kWarp}},
    {kTmemWaitLoad, "tcgen05.wait::ld", {}, {"", kLiveLanes}},
    {kTmemWaitStore, "tcgen05.wait::st", {}, {"", kLiveLanes}},
    {kTmemMma, "tcgen05.mma", {kDestination, kSource, kSecondSource, with("sp", kIgnored), kShape}},
    {kTmemCopy, "tcgen05.cp", {kDestination, maybe(kSource)}},
    {kTmemCopy, "tcgen05.shift", {kDestination}},
    {kTmemCommit, "tcgen05.commit", {kBarrier, kRankMask}},
    {kTmemFence, "tcgen05.fence::before_thread_sync", {}, {"tcgen05.fence"}},
    {kTmemFence, "tcgen05.fence::after_thread_sync"},

    {kSetRegisters, "setmaxnreg", {kCount}, {"", kLiveLanes}},
    {kProxyFence, "fence.proxy.async"},
    {kProxyFence, "fence.proxy.async::generic"},
    {kTensorMapFence, "fence.proxy.tensormap::generic.acquire", {maybe(kSecondSource)}, {"fence.proxy.tensormap"}},
    {kTensorMapFence, "fence.proxy.tensormap::generic"},
    {kTensorMapFence, "tensormap.cp_fenceproxy", {maybe(kDestination)}},
    {kNone, "tensormap.replace"},
    {kFence, "fence"},
    {kFence, "membar"},
    {kGridWait, "griddepcontrol.wait"},
    {kGridLaunch, "griddepcontrol.launch_dependents"},
});

constexpr std::array kTraits = std::to_array<std::pair<std::string_view, Trait>>({
    {"aligned", kAligned},
    {"shared::cluster", kMayBeRemote},
    {"parity", kByParity},
    {"expect_tx", kExpectsBytes},
    {"arrive_drop", kDrops},
    {"noinc", kCountsAsArrival},
    {"tensor", kThroughMap},
    {"multicast::cluster", kMulticast},
    {"multicast::cluster::all", kMulticast},
    {"cta_group::2", kOfPair},
    {"wait_all", kCommitsFirst},
    {"inc", kRaises},
    {"noComplete", kMustNotComplete},
    {"reduce", kReduces},
    {"relaxed", kRelaxed},
    {"release", kReleases},
    {"fence::before_thread_sync", kReleases},
    {"read", kAwaitsReadsOnly},
    {"mbarrier_init", kOrdersInitOnly},
});

constexpr auto kInfos = [] {
  std::array<SyncOpInfo, static_cast<size_t>(kGridLaunch) + 1> infos{};
  for (const Row& row : kTable) {
    SyncOpInfo& known = infos.at(static_cast<size_t>(row.op));
    if (row.op == kNone || !known.name.empty()) continue;
    known = {row.info.name.empty() ? row.pattern : row.info.name, row.info.rendezvous};
  }
  infos[static_cast<size_t>(kUnknown)].name = "an unknown instruction";
  return infos;
}();

/// Null where no row has the opcode.
const std::vector<const Row*>* rows_of(std::string_view opcode) {
  static const auto kByOpcode = [] {
    std::unordered_map<std::string_view, std::vector<const Row*>> rows;
    for (const Row& row : kTable) rows[row.pattern.substr(0, row.pattern.find('.'))].push_back(&row);
    return rows;
  }();
  const auto found = kByOpcode.find(opcode);
  return found != kByOpcode.end() ? &found->second : nullptr;
}

bool has_qualifiers(const Instruction& instruction, std::string_view pattern) {
  for (size_t dot = pattern.find('.'); dot != std::string_view::npos;) {
    pattern.remove_prefix(dot + 1);
    dot = pattern.find('.');
    if (!instruction.has(pattern.substr(0, dot))) return false;
  }
  return true;
}

const Row* row_of(const Instruction& instruction) {
  const std::vector<const Row*>* const rows = rows_of(instruction.opcode);
  if (rows == nullptr) return nullptr;
  const auto found =
      std::ranges::find_if(*rows, [&](const Row* row) { return has_qualifiers(instruction, row->pattern); });
  return found != rows->end() ? *found : nullptr;
}

/// Opcodes that access memory or steer one thread, and that no other thread can wait for.
bool is_ordinary(const Instruction& instruction) {
  static const std::set<std::string_view> kOpcodes{
      "ld",           "ldu",       "st",      "atom", "red",  "prefetch", "prefetchu",  "applypriority",
      "discard",      "tex",       "tld4",    "txq",  "suld", "sust",     "sured",      "suq",
      "createpolicy", "multimem",  "bra",     "brx",  "call", "ret",      "exit",       "trap",
      "brkpt",        "nanosleep", "pmevent", "cvta", "mapa", "isspacep", "getctarank", "stackrestore"};
  const auto signals = [](const std::string& word) { return word.starts_with("mbarrier"); };
  return kOpcodes.contains(instruction.opcode) && std::ranges::none_of(instruction.qualifiers, signals);
}

/// Arithmetic writes a register from registers, and none of its words speaks of threads or memory.
bool looks_like_arithmetic(const Instruction& instruction) {
  static constexpr std::array kSuspects{"sync",    "aligned", "bar",     "wait",   "arrive", "commit",
                                        "acquire", "release", "cluster", "shared", "fence"};
  const auto is_address = [](const Operand& operand) { return operand.kind == Operand::Kind::kAddress; };
  if (instruction.operands.size() < (instruction.opcode == "activemask" ? 1 : 2) ||
      instruction.operands[0].kind == Operand::Kind::kInteger ||
      std::ranges::any_of(instruction.operands, is_address)) {
    return false;
  }
  const std::string spelling = instruction.spelling();
  return std::ranges::none_of(kSuspects, [&](const char* word) { return spelling.find(word) != std::string::npos; });
}

bool has_kind(const Instruction& instruction, size_t operand, Operand::Kind kind) {
  return operand < instruction.operands.size() && instruction.operands[operand].kind == kind;
}

std::vector<Role> assign_roles(const Instruction& instruction, const Slots& slots) {
  using enum Slot::When;
  const size_t operands = instruction.operands.size();
  std::vector<Role> roles;
  for (const Slot* slot = slots.data(); slot != slots.data() + slots.size(); ++slot) {
    const bool is_vector = has_kind(instruction, roles.size(), Operand::Kind::kVector);
    const size_t needed_later = std::ranges::count(slot + 1, slots.data() + slots.size(), kAlways, &Slot::when);
    const bool is_there =
        slot->when == kAlways || slot->when == kOrVector ||
        (slot->when == kIfSpare && roles.size() + needed_later < operands) ||
        (slot->when == kWithQualifier && instruction.has(slot->qualifier)) || (slot->when == kIfVector && is_vector) ||
        (slot->when == kUnlessAddress && !has_kind(instruction, roles.size(), Operand::Kind::kAddress));
    if (is_there) roles.push_back(slot->when == kOrVector && is_vector ? kData : slot->role);
    if (slot->when == kRest && roles.size() < operands) roles.resize(operands, slot->role);
  }
  return roles;
}

uint32_t traits_of(const Instruction& instruction, const Description& description) {
  const SyncOp op = description.op;
  const auto names_space = [](const std::string& word) { return space_named(word).has_value(); };
  uint32_t traits = 0;
  for (const auto& [qualifier, trait] : kTraits) {
    if (instruction.has(qualifier)) traits |= trait;
  }
  if (instruction.opcode == "bar" && op != kWarpSync) traits |= kAligned;
  if (info(op).rendezvous == Rendezvous::kThread) traits &= ~kAligned;
  if (std::ranges::none_of(instruction.qualifiers, names_space)) traits |= kMayBeRemote;
  if (instruction.opcode == "red") traits |= kReduces;
  if (op == kFence && !instruction.has("proxy") && !instruction.has("acquire")) traits |= kReleases;
  // Else it is in registers or in tensor memory.
  const std::optional<size_t> first_matrix = is_async_mma(op) ? description.operand_with(kSource) : std::nullopt;
  if (first_matrix && !has_kind(instruction, *first_matrix, Operand::Kind::kAddress)) traits |= kReadsSharedA;
  return traits;
}

uint32_t repeats_of(const Instruction& instruction) {
  for (const std::string& word : instruction.qualifiers) {
    uint32_t count = 0;
    if (word.starts_with('x') && std::from_chars(&word[1], word.data() + word.size(), count).ec == std::errc())
      return count;
  }
  return 1;
}

}  // namespace

std::optional<size_t> Description::operand_with(Role role) const {
  const auto found = std::ranges::find(roles, role);
  return found != roles.end() ? std::optional<size_t>(found - roles.begin()) : std::nullopt;
}

SyncOp classify(const Instruction& instruction) {
  if (const Row* const row = row_of(instruction)) return row->op;
  if (is_ordinary(instruction)) return kNone;
  return rows_of(instruction.opcode) == nullptr && looks_like_arithmetic(instruction) ? kNone : kUnknown;
}

Description describe(const Instruction& instruction) {
  Description description{.op = classify(instruction), .repeats = repeats_of(instruction)};
  if (const Row* const row = row_of(instruction)) description.roles = assign_roles(instruction, row->slots);
  description.traits = traits_of(instruction, description);
  return description;
}

const SyncOpInfo& info(SyncOp op) { return kInfos[static_cast<size_t>(op)]; }

}  // namespace warplint::ptx
