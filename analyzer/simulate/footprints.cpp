#include "analyzer/simulate/footprints.h"

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/operands.h"

namespace warplint::simulate {
namespace {

using kernel::Flag;
using kernel::Instruction;
using kernel::Role;
using kernel::SyncOp;
using machine::Agent;
using machine::EventId;
using machine::Progress;
using Queue = machine::CommitGroups::Kind;

constexpr uint32_t kTmemBandLanes = 16;
constexpr uint32_t kTmemColumnBytes = 4;
/// On any architecture, with the KiB that the hardware reserves.
constexpr uint32_t kLargestSharedMemory = 228 * 1024;

/// The offsets in shared memory that an access has to stay within.
struct Bounds {
  std::optional<uint32_t> object;
  uint32_t start = 0;
  uint32_t end = kLargestSharedMemory;
};

Bounds bounds_of(const RunState& run, uint32_t index) {
  if (index == kernel::kNone) return {};
  const kernel::MemoryObject& object = run.kernel.shared[index];
  const auto start = static_cast<uint32_t>(object.address);
  if (object.size != 0) return {index, start, static_cast<uint32_t>(start + object.size)};
  const std::optional<uint32_t>& dynamic = run.history.dynamic_shared_bytes;
  return dynamic ? Bounds{index, start, start + *dynamic} : Bounds{};
}

class Logger {
 public:
  Logger(RunState& run, const Warp& warp, EventId event)
      : run_(run),
        warp_(warp),
        event_(event),
        step_(run.program.steps[run.history.events[event].instruction]),
        instruction_(step_.instruction),
        lanes_(run.history.events[event].lanes) {}

  const Instruction& instruction() const { return instruction_; }

  /// Starts an access whose address is in `address`. Returns false if that is invented.
  bool begin(Agent agent, bool writes, kernel::Register address) {
    const Origin& origin = warp_.registers[address].origin;
    if (origin.is_arbitrary()) return false;
    run_.history.accesses.push_back({.event = event_,
                                     .agent = agent,
                                     .writes = writes,
                                     .is_strong = instruction_.has(Flag::kStrong) || instruction_.has(Flag::kReduction),
                                     .is_warp_wide = instruction_.has(Flag::kAligned),
                                     .rests_on_input = origin.inputs() != 0});
    bounds_ = bounds_of(run_, writes ? step_.written_object : step_.read_object);
    return true;
  }

  [[gnu::always_inline]] void add(uint32_t address, uint32_t size, unsigned lane,
                                  const std::optional<Progress>& done = {}) {
    const uint32_t offset = address & kSharedOffsetMask;
    // What lies beyond belongs to something else in this model only, so it is no part of any race.
    if (offset < bounds_.start || uint64_t{offset} + size > bounds_.end) return add_overrun(offset, size);
    run_.history.add_span(address, size, lane, done);
  }

  /// A size that was invented may be too large.
  uint32_t bytes(unsigned lane) const {
    if (!instruction_.has(Role::kBytes)) return instruction_.size != 0 ? instruction_.size : kFewestTensorBytes;
    const WarpRegister& size = warp_.registers[instruction_.input(Role::kBytes)];
    const bool is_invented = size.origin.inputs() != 0 || size.origin.is_arbitrary();
    return is_invented ? std::min<uint32_t>(size[lane], kFewestTensorBytes) : size[lane];
  }

  void name_tensor_map(Role role, unsigned lane, std::optional<Progress> done = {}) {
    if (run_.program.edits_tensor_maps && instruction_.has(role))
      run_.history.global_operands.push_back({event_, warp_.operand(instruction_, role, lane), done});
  }

  void log() {
    machine::CommitGroups& groups = run_.machine.groups;
    const uint32_t count = instruction_.has(Role::kCount) ? operand(Role::kCount) : 0;
    switch (instruction_.sync) {
      case SyncOp::kLoadMatrix:
      case SyncOp::kStoreMatrix:
        return matrix_rows();
      case SyncOp::kCopy:
        return queued_copy(Agent::kCopy, Role::kDestination, Queue::kCopy);
      case SyncOp::kBulkStore:
        name_tensor_map(Role::kSecondSource, first_lane(lanes_));
        return queued_copy(Agent::kBulk, Role::kSource, Queue::kBulk);
      case SyncOp::kCopyCommit:
        return groups.commit(Queue::kCopy, event_);
      case SyncOp::kBulkCommit:
        return groups.commit(Queue::kBulk, event_);
      case SyncOp::kCopyWait:
        return instruction_.has(Flag::kWaitAll) ? drain(Queue::kCopy) : groups.wait(Queue::kCopy, event_, count);
      case SyncOp::kBulkWait:
        return groups.wait(Queue::kBulk, event_, count);
      case SyncOp::kProxyFence:
        if (instruction_.space != kernel::Space::kGlobal) run_.history.proxy_fences.push_back(event_);
        return;
      case SyncOp::kTensorMapFence:
        name_tensor_map(Role::kDestination, first_lane(lanes_));
        return name_tensor_map(Role::kSecondSource, first_lane(lanes_));
      case SyncOp::kWgmma:
        return operands(Agent::kWgmma, run_.machine.wgmma.issue(event_));
      default:
        return log_tensor_memory();
    }
  }

 private:
  uint64_t operand(Role role) const { return warp_.operand(instruction_, role, first_lane(lanes_)); }

  void add_overrun(uint32_t offset, uint32_t size) {
    machine::History& history = run_.history;
    const auto is_here = [&](const machine::Overrun& old) { return history.events[old.event].site == step_.site; };
    if (size == 0 || std::ranges::any_of(history.overruns, is_here)) return;
    const machine::Access& access = history.accesses.back();
    history.overruns.push_back({event_, access.writes, access.rests_on_input, bounds_.object,
                                sign_extended(offset - bounds_.start, kRankShift), size, bounds_.end - bounds_.start});
  }

  void drain(Queue queue) {
    run_.machine.groups.commit(queue, event_);
    run_.machine.groups.wait(queue, event_, 0);
  }

  void log_tensor_memory() {
    switch (instruction_.sync) {
      case SyncOp::kTmemAllocate:
        if (begin(Agent::kThread, true, instruction_.input(Role::kDestination))) {
          add(in_rank(operand(Role::kDestination), warp_.cta), sizeof(uint32_t), 0);
        }
        return;
      case SyncOp::kTmemLoad:
        return tmem_transfer(Role::kSource, Queue::kTmemLoad);
      case SyncOp::kTmemStore:
        return tmem_transfer(Role::kDestination, Queue::kTmemStore);
      case SyncOp::kTmemWaitStore:
        // Stores are as a rule computed from the loads before them, which have then finished too.
        drain(Queue::kTmemStore);
        [[fallthrough]];
      case SyncOp::kTmemWaitLoad:
        return drain(Queue::kTmemLoad);
      case SyncOp::kTmemMma:
      case SyncOp::kTmemCopy:
        return tmem_queue();
      default:
        return;
    }
  }

  void matrix_rows() {
    const Role role = instruction_.sync == SyncOp::kStoreMatrix ? Role::kDestination : Role::kSource;
    if (!begin(Agent::kThread, role == Role::kDestination, instruction_.input(role))) return;
    for (const unsigned lane : Lanes(lanes_with_rows(instruction_.size))) {
      add(in_rank(warp_.operand(instruction_, role, lane), warp_.cta), kMatrixRowBytes, lane);
    }
  }

  void queued_copy(Agent agent, Role role, Queue queue) {
    if (!begin(agent, role == Role::kDestination, instruction_.input(role))) return;
    for (const unsigned lane : Lanes(lanes_)) {
      std::optional<uint32_t> box;
      if (instruction_.has(Flag::kTensor)) {
        box = run_.inputs.tensor_map_bytes(warp_.operand(instruction_, Role::kSecondSource, lane));
        run_.history.accesses.back().may_be_longer |= !box;
      }
      add(in_rank(warp_.operand(instruction_, role, lane), warp_.cta), box.value_or(bytes(lane)), lane);
    }
    run_.machine.groups.issue(queue);
  }

  std::span<const uint32_t> ctas() const { return std::span(pair_).first(instruction_.has(Flag::kPair) ? 2 : 1); }

  void operands(Agent agent, const Progress& done) {
    for (const Role role : {Role::kSource, Role::kSecondSource}) {
      const bool is_in_tmem = role == Role::kSource && instruction_.has(Flag::kTensor);
      if (!instruction_.has(role) || is_in_tmem || !begin(agent, false, instruction_.input(role))) continue;
      for (const uint32_t cta : ctas())
        add(in_rank(descriptor_address(operand(role)), cta), kFewestTensorBytes, first_lane(lanes_), done);
    }
  }

  /// Logs columns for the checks of allocations, and for races too in the lanes that are known.
  bool tmem_columns(Agent agent, Role role, uint32_t columns, std::pair<uint32_t, uint32_t> tmem_lanes,
                    std::optional<Progress> done) {
    if (!begin(agent, role == Role::kDestination, instruction_.input(role))) return false;
    const uint32_t first = tmem_column(operand(role));
    for (const uint32_t cta : ctas()) {
      run_.machine.tmem.access(event_, cta, first, columns);
      for (uint32_t lane = tmem_lanes.first; lane < tmem_lanes.second && first + columns <= kTmemColumns;
           lane += kTmemBandLanes) {
        const uint32_t cell = (lane / kTmemBandLanes * kTmemColumns) + first;
        run_.history.add_span(in_rank(machine::kTmemOffset + (cell * kTmemColumnBytes), cta),
                              columns * kTmemColumnBytes, first_lane(lanes_), done);
      }
    }
    return true;
  }

  void tmem_transfer(Role role, Queue queue) {
    // The hardware takes the quarter from the warp, whatever the address says.
    const uint32_t quarter = warp_.id % run_.history.warps_per_cta % kWarpsPerWarpgroup * kWarpSize;
    const uint32_t named = operand(role) >> 16 & (kTmemLanes - 1);
    if (named / kWarpSize != quarter / kWarpSize && !run_.history.has_liberty(machine::Liberty::Kind::kTmemLane))
      run_.history.liberties.push_back({machine::Liberty::Kind::kTmemLane, event_, named});
    const uint32_t first = quarter + (instruction_.offset == kWarpSize ? 0 : named & kTmemBandLanes);
    if (tmem_columns(Agent::kTmemTransfer, role, instruction_.size, {first, first + instruction_.offset}, {}))
      run_.machine.groups.issue(queue);
  }

  void tmem_queue() {
    const Progress done = run_.machine.tmem.enqueue(warp_.id);
    operands(Agent::kTmemQueue, done);
    // Only an accumulator that fills all lanes is known to span N columns.
    const bool is_known = instruction_.has(Role::kShape) &&
                          accumulator_rows(operand(Role::kShape)) == kTmemLanes * ctas().size() &&
                          warp_.registers[instruction_.input(Role::kShape)].origin.inputs() == 0;
    const std::pair<uint32_t, uint32_t> tmem_lanes{0, is_known ? kTmemLanes : 0};
    tmem_columns(Agent::kTmemQueue, Role::kDestination, is_known ? accumulator_columns(operand(Role::kShape)) : 1,
                 tmem_lanes, done);
    if (instruction_.has(Flag::kTensor)) tmem_columns(Agent::kTmemQueue, Role::kSource, 1, tmem_lanes, done);
  }

  RunState& run_;
  const Warp& warp_;
  EventId event_;
  const Step& step_;
  const Instruction& instruction_;
  LaneMask lanes_;
  std::array<uint32_t, 2> pair_{warp_.cta, warp_.cta ^ 1};
  Bounds bounds_;
};

}  // namespace

void log_plain_access(RunState& run, Warp& warp, EventId event, LaneMask lanes, const LaneValues& addresses) {
  Logger logger(run, warp, event);
  const Instruction& access = logger.instruction();
  warp.has_unordered_accesses = warp.has_unfenced_accesses = true;
  if (!logger.begin(Agent::kThread, access.op != kernel::Op::kLoad, access.inputs.front())) return;
  for (const unsigned lane : Lanes(lanes)) {
    if (space_of(addresses[lane]) == kernel::Space::kShared) logger.add(addresses[lane], access.size, lane);
  }
}

void log_delivery(RunState& run, const Warp& warp, const machine::Transfer& transfer, unsigned lane,
                  uint32_t destination, const Progress& landed) {
  Logger logger(run, warp, transfer.event);
  const Instruction& copy = logger.instruction();
  const Agent agent = copy.sync == SyncOp::kAsyncStore ? Agent::kAsyncStore : Agent::kBulk;
  logger.name_tensor_map(Role::kSecondSource, lane, landed);
  if (copy.has(Role::kDestination) && logger.begin(agent, true, copy.input(Role::kDestination))) {
    logger.add(destination, copy.has(Flag::kTensor) ? transfer.bytes.value_or(kFewestTensorBytes) : logger.bytes(lane),
               lane, landed);
  }
  if (copy.has(Role::kSource) && logger.begin(agent, false, copy.input(Role::kSource))) {
    logger.add(in_rank(warp.operand(copy, Role::kSource, lane), warp.cta), logger.bytes(lane), lane, landed);
  }
}

void log_operation(RunState& run, const Warp& warp, EventId event) { Logger(run, warp, event).log(); }

}  // namespace warplint::simulate
