#include "analyzer/simulate/global_unit.h"

#include <algorithm>

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/tensor_rows.h"

namespace warplint::simulate {
namespace {

using kernel::Flag;
using kernel::GlobalPart;
using kernel::Instruction;
using kernel::kNone;
using kernel::Op;
using kernel::Role;
using kernel::Scope;
using kernel::SyncOp;
using machine::GlobalAccess;
using machine::StoredValues;
using machine::Strength;

/// What recording and comparing this many bytes costs, as one step.
constexpr uint32_t kBytesPerStep = 16;

bool has_flag_result(const Step& step) {
  return step.global_part == GlobalPart::kFlagRead ||
         (step.instruction.op == Op::kAtomic && !step.instruction.results.empty());
}

Strength strength_of(const Step& step) {
  const Instruction& access = step.instruction;
  if (step.global_part == GlobalPart::kGuess || (access.has(Flag::kStrong) && !access.has(Flag::kVolatile)))
    return Strength::kAtomic;
  return access.has(Flag::kVolatile) || access.has(Flag::kPastL1) || step.polls ? Strength::kVolatile : Strength::kWeak;
}

StoredValues values_of(const Step& step) {
  const std::span values = std::span(step.instruction.inputs).subspan(1);
  if (!values.empty() && std::ranges::count(values, kNone) == 0) return StoredValues::kKnown;
  return values.empty() || step.stores_matrix_data ? StoredValues::kUnknown : StoredValues::kNotComputed;
}

/// The addresses of some lanes, one after the other.
class Packed {
 public:
  Packed(const LaneValues& addresses, LaneMask lanes) {
    for (const unsigned lane : Lanes(lanes)) list_[size_++] = addresses[lane];
  }
  std::span<const uint64_t> all() const { return std::span(list_).first(size_); }

 private:
  LaneValues list_;
  size_t size_ = 0;
};

}  // namespace

GlobalUnit::GlobalUnit(RunState& run, GridState& grid, uint32_t cluster)
    : run_(run),
      grid_(grid),
      cluster_(cluster),
      first_values_{run.memory, launch().addresses},
      polls_(run, grid.memory, first_values_) {}

void GlobalUnit::start() {
  for (const FixedParameter& fixed : launch().parameters)
    run_.memory.write(window_of(kernel::Space::kParameter) | fixed.address, fixed.size, {fixed.value});
  const machine::GridClock ended = grid_.record.history.end_of(launch().order.follows);
  for (Warp& warp : run_.warps) grid_.order.acquire(cluster_, ended, warp.groups.front().clock);
}

Origin GlobalUnit::origin_to_store(const Origin& origin) const {
  if (launch().order.is_checked) return origin;
  return origin.is_arbitrary() ? Origin::of(Origin::Mark::kOpaque) : Origin();
}

uint64_t GlobalUnit::workspace() {
  grid_.record.clusters[cluster_].lacks_workspace = !launch().has_workspace;
  return launch().has_workspace ? kernel::region_base(kWorkspaceRegion + grid_.record.history.clusters[cluster_].launch)
                                : 0;
}

GlobalAccess* GlobalUnit::record(GlobalAccess access, std::span<const uint64_t> addresses, const Origin& origin) {
  machine::GridHistory& history = grid_.record.history;
  const auto is_stray = [](uint64_t address) {
    return address >> kernel::kRegionShift == 0 || static_cast<int64_t>(address) < 0;
  };
  if (origin.has(Origin::Mark::kOpaque) || std::ranges::any_of(addresses, is_stray)) {
    grid_.record.clusters[cluster_].lost_accesses.insert(history.event(access.at).instruction);
    return nullptr;
  }
  run_.record.steps += addresses.size() * (access.writes ? (access.size + kBytesPerStep - 1) / kBytesPerStep : 1);
  access.first_address = history.addresses.size();
  history.addresses.insert(history.addresses.end(), addresses.begin(), addresses.end());
  grid_.record.address_origins.push_back(origin);
  return &history.accesses.emplace_back(access);
}

bool GlobalUnit::execute(Warp& warp, Group& group, LaneMask lanes, LaneValues addresses, uint64_t awaited) {
  for (const unsigned lane : Lanes(launch().addresses.is_identity() ? 0 : lanes))
    addresses[lane] = launch().addresses.to_run(addresses[lane]);
  const Step& step = run_.step_of(group);
  const Instruction& instruction = step.instruction;
  const Packed packed(addresses, lanes);
  GlobalPolls::Wait* wait = nullptr;
  if (step.polls && step.global_part != GlobalPart::kNothing) {
    wait = polls_.try_again(warp, group, packed.all(), awaited);
    if (wait == nullptr) return false;
    if (wait->is_answered) grid_.order.acquire_from_outside(cluster_, group.clock);
  } else if (grid_.plan.is_in_step && instruction.has(Flag::kStrong) && instruction.op != Op::kLoad &&
             grid_.plan.flag_regions.contains(own_region(packed.all().front())) && polls_.hold(warp, group)) {
    return false;
  }
  run_.visit(warp, group);
  const machine::EventId event = run_.add_event(warp, group);
  run_.history.events[event].lanes = lanes;
  warp.has_unordered_accesses = warp.has_unfenced_accesses = true;
  const bool is_strong = instruction.has(Flag::kStrong);
  const GlobalAccess form{
      .at = {cluster_, event},
      .end = event,
      .lanes = lanes,
      .size = instruction.bytes,
      .strength = strength_of(step),
      .scope = is_strong ? instruction.scope : Scope::kSystem,
      .observes = (is_strong || step.polls) && (!instruction.results.empty() || instruction.has(Flag::kAcquire)),
      .writes = instruction.op != Op::kLoad,
      .is_update = instruction.op == Op::kAtomic,
      .acquires = instruction.has(Flag::kAcquire),
      .releases = instruction.has(Flag::kRelease),
      .is_non_coherent = instruction.has(Flag::kNonCoherent)};
  GlobalAccess* const access = record(form, packed.all(), warp.registers[instruction.inputs.front()].origin);
  if (access != nullptr && grid_.plan.reads_stale) {
    if (load_stale(warp, group, *access)) return true;
    keep_old_values(*access);
  }
  if (access == nullptr || instruction.op == Op::kLoad) {
    load(warp, step, lanes, addresses);
  } else if (instruction.op == Op::kStore) {
    store(warp, step, *access, addresses);
  } else {
    update(warp, step, *access, addresses);
  }
  if (wait != nullptr) wait->access = access != nullptr ? grid_.record.history.accesses.size() - 1 : kNone;
  if (access == nullptr) return true;
  note_flags(step, *access);
  // On the hardware, a plain store of one thread sets a flag as well as a volatile one.
  const bool may_be_flag =
      is_strong || step.polls || (access->writes && lane_count(lanes) == 1 && access->size <= sizeof(uint64_t));
  if (may_be_flag && grid_.plan.keeps_order) grid_.order.access(*access, group.clock);
  return true;
}

bool GlobalUnit::load_stale(Warp& warp, Group& group, GlobalAccess& access) {
  const Step& step = run_.step_of(group);
  const Instruction& load = step.instruction;
  const std::span<const uint64_t> addresses = grid_.record.history.addresses_of(access);
  if (!access.observes || access.writes || step.polls || load.results.size() != 1 ||
      std::ranges::count(addresses, addresses.front()) != std::ssize(addresses))
    return false;
  const OldValues::Version* const old = grid_.old_values.take_oldest(addresses.front(), access.size, access.at);
  if (old == nullptr) return false;
  access.is_stale = true;
  warp.registers.write(load.results.front(), access.lanes,
                       {extended(old->value.bits, load.type), old->value.origin | Origin::of(Origin::Mark::kPolled)});
  note_flags(step, access);
  grid_.order.read_stale(access, old->message, group.clock);
  return true;
}

void GlobalUnit::keep_old_values(const GlobalAccess& access) {
  for (const uint64_t address : grid_.record.history.addresses_of(access)) {
    if (!access.writes) {
      if (access.observes) grid_.old_values.note_read(address, access.at);
    } else if (access.strength == Strength::kWeak || access.size > sizeof(uint64_t) ||
               !grid_.plan.flag_regions.contains(own_region(address))) {
      grid_.old_values.forget(address, access.size);
    } else {
      grid_.old_values.add(address,
                           {peek(address, access.size), grid_.order.message_at(address), {access.at}, access.size});
    }
  }
}

void GlobalUnit::note_flags(const Step& step, const GlobalAccess& access) {
  const bool is_own = step.instruction.has(Flag::kStrong) && access.writes && access.scope < Scope::kSystem;
  if (!has_flag_result(step) && !(is_own && access.values == StoredValues::kKnown)) return;
  for (const uint64_t address : grid_.record.history.addresses_of(access)) {
    if (is_own) grid_.memory.claim(address);
    if (is_own && grid_.plan.flag_regions.contains(own_region(address)) &&
        run_.inputs.from_host(run_.scenario, address, access.size))
      grid_.record.own_flags.insert(address / sizeof(uint32_t));
    if (!has_flag_result(step)) continue;
    for (uint32_t done = 0; done < access.size && step.global_part == GlobalPart::kFlagRead; done += sizeof(uint32_t))
      grid_.record.history.flags.insert((address + done) / sizeof(uint32_t));
    const uint64_t region = own_region(address);
    if (!grid_.plan.flag_regions.contains(region)) grid_.record.flag_regions.insert(region);
  }
}

void GlobalUnit::load(Warp& warp, const Step& step, LaneMask lanes, const LaneValues& addresses) {
  const Instruction& access = step.instruction;
  const WarpRegister& base = warp.registers[access.inputs.front()];
  const bool is_common = base.is_common(lanes);
  const uint32_t size = access.type.bits / 8;
  Origin first_origin = has_flag_result(step) ? Origin::of(Origin::Mark::kPolled) : Origin();
  if (base.origin.has(Origin::Mark::kOpaque)) first_origin |= Origin::of(Origin::Mark::kOpaque);
  for (size_t i = 0; i < access.results.size(); ++i) {
    if (access.results[i] == kNone) continue;
    const Memory::Use use{.is_pointer = (step.pointer_results >> i & 1) != 0,
                          .is_packed = (step.packed_results >> i & 1) != 0,
                          .is_per_thread = !is_common && !has_flag_result(step),
                          .is_lookup = base.origin.has(Origin::Mark::kData) && !has_flag_result(step)};
    LaneValues values;
    Origin origin = first_origin;
    for (const unsigned lane : Lanes(is_common ? lane_bit(first_lane(lanes)) : lanes)) {
      const Value value = grid_.memory.read(first_values_, addresses[lane] + (i * size), size, use);
      values[lane] = extended(value.bits, access.type);
      origin |= value.origin;
    }
    if (is_common) values.fill(values[first_lane(lanes)]);
    warp.registers.write(access.results[i], lanes, values, origin);
  }
}

void GlobalUnit::store(const Warp& warp, const Step& step, GlobalAccess& access, const LaneValues& addresses) {
  access.values = values_of(step);
  if (access.values != StoredValues::kKnown) return grid_.memory.write_unknown();
  std::vector<uint8_t>& bytes = grid_.record.history.stored_bytes;
  access.first_value = bytes.size();
  const std::span sources = std::span(step.instruction.inputs).subspan(1);
  const uint32_t size = access.size / sources.size();
  for (const unsigned lane : Lanes(access.lanes)) {
    for (size_t i = 0; i < sources.size(); ++i) {
      const WarpRegister& value = warp.registers[sources[i]];
      if (value.origin.has(Origin::Mark::kOpaque)) access.values = StoredValues::kMadeUp;
      grid_.memory.write(addresses[lane] + (i * size), size, {value[lane], origin_to_store(value.origin)});
      for (uint32_t offset = 0; offset < size; ++offset)
        bytes.push_back(value[lane] >> 8 * (offset % sizeof(uint64_t)));
    }
  }
}

void GlobalUnit::update(Warp& warp, const Step& step, GlobalAccess& access, const LaneValues& addresses) {
  const Instruction& atomic = step.instruction;
  access.values = values_of(step);
  if (access.values != StoredValues::kKnown) {
    load(warp, step, access.lanes, addresses);
    return grid_.memory.write_unknown();
  }
  const uint32_t size = atomic.type.bits / 8;
  const WarpRegister& operand = warp.registers[atomic.inputs[1]];
  const WarpRegister& replacement = warp.registers[atomic.inputs.back()];
  LaneValues results;
  Origin origin = Origin::of(Origin::Mark::kPolled);
  for (const unsigned lane : Lanes(access.lanes)) {
    const Value old = grid_.memory.read(first_values_, addresses[lane], size, {});
    const uint64_t bits = combine(atomic.mode, atomic.type, old.bits, operand[lane], replacement[lane]);
    // A compare-and-swap that fails writes nothing, so it makes no word the run's own.
    if (bits != old.bits || atomic.mode != kernel::Mode::kCompareAndSwap)
      grid_.memory.write(addresses[lane], size,
                         {bits, old.origin | origin_to_store(operand.origin | replacement.origin)});
    results[lane] = extended(old.bits, atomic.type);
    origin |= old.origin;
  }
  if (!atomic.results.empty()) warp.registers.write(atomic.results.front(), access.lanes, results, origin);
}

void GlobalUnit::synchronize(Warp& warp, Group& group, machine::EventId event) {
  const Step& step = run_.step_of(group);
  const Instruction& instruction = step.instruction;
  machine::GridHistory& history = grid_.record.history;
  if (instruction.op == Op::kSync && step.global_part != GlobalPart::kNothing) {
    copy(warp, step, event);
  } else if (instruction.sync == SyncOp::kBulkWait) {
    wait_for_stores(warp, group, event);
  } else if (instruction.sync == SyncOp::kBulkCommit) {
    for (Flight& flight : flights_[warp.id])
      flight.commits += (history.accesses[flight.access].lanes & group.lanes) != 0 ? 1 : 0;
  } else if (instruction.op != Op::kSync || isa::is_cta_barrier(instruction.sync) || isa::arrives(instruction.sync) ||
             instruction.sync == SyncOp::kClusterArrive || instruction.sync == SyncOp::kAsyncStore) {
    grid_.order.hand_over({cluster_, event});
  } else if (instruction.sync == SyncOp::kGridWait) {
    grid_.order.acquire(cluster_, history.end_of(launch().order.awaits), group.clock);
  } else if (instruction.sync == SyncOp::kGridLaunch) {
    history.clusters[cluster_].triggers.push_back(event);
  } else if (instruction.sync == SyncOp::kProxyFence && instruction.space != kernel::Space::kShared) {
    history.clusters[cluster_].proxy_fences.push_back(event);
  } else if (instruction.sync == SyncOp::kFence && !instruction.has(Flag::kInitOnly) && grid_.plan.keeps_order) {
    fence(group, event);
  }
}

void GlobalUnit::fence(Group& group, machine::EventId event) {
  const Instruction& fence = run_.step_of(group).instruction;
  const machine::GridEvent at{cluster_, event};
  if (fence.scope >= Scope::kDevice) grid_.record.history.clusters[cluster_].device_fences.push_back(event);
  // What the fence acquires, it also releases.
  if (fence.has(Flag::kAcquire)) grid_.order.acquire_fence(at, fence.scope, group.clock);
  run_.history.events[event].before = group.clock;
  if (fence.has(Flag::kSequential) && grid_.plan.reads_stale)
    grid_.order.sequential_fence(at, fence.scope, group.clock);
  run_.history.events[event].before = group.clock;
  if (fence.has(Flag::kRelease)) grid_.order.release_fence(at, fence.scope);
}

void GlobalUnit::copy(Warp& warp, const Step& step, machine::EventId event) {
  const Instruction& copy = step.instruction;
  const bool writes = copy.sync == SyncOp::kBulkStore;
  const bool reduces = writes && copy.has(Flag::kReduction);
  const auto add = [&](LaneMask lanes, uint32_t size, std::vector<uint64_t> starts, const Origin& origin) {
    if (size == 0 || size > kLargestSharedMemory || starts.empty()) return;
    for (uint64_t& start : starts) start = launch().addresses.to_run(start);
    const GlobalAccess form{.at = {cluster_, event},
                            .end = writes ? machine::kEndOfLaunch : event,
                            .lanes = lanes,
                            .size = size,
                            .rows = static_cast<uint32_t>(starts.size() / lane_count(lanes)),
                            .strength = reduces ? Strength::kAtomic : Strength::kWeak,
                            .writes = writes,
                            .is_update = reduces,
                            .is_copy = true,
                            .is_bulk = copy.sync != SyncOp::kCopy};
    if (record(form, starts, origin) == nullptr || !writes) return;
    grid_.memory.write_unknown();
    flights_[warp.id].push_back({static_cast<uint32_t>(grid_.record.history.accesses.size() - 1)});
  };
  const LaneMask active = run_.history.events[event].lanes;
  if (copy.has(Flag::kThroughMap)) {
    for (const unsigned lane : Lanes(active)) {
      if (std::optional<TensorRows> rows = tensor_rows(run_, warp, copy, lane)) {
        add(lane_bit(lane), rows->bytes, std::move(rows->starts), rows->origin);
      } else if (writes) {
        grid_.record.clusters[cluster_].lost_accesses.insert(run_.history.events[event].instruction);
      }
    }
    return;
  }
  const WarpRegister& address = warp.registers[copy.data().front()];
  const WarpRegister& bytes = warp.registers[copy.input(Role::kBytes)];
  for (LaneMask rest = active; rest != 0;) {
    const LaneMask lanes = bytes.agreeing(rest);
    rest &= ~lanes;
    std::vector<uint64_t> starts;
    for (const unsigned lane : Lanes(lanes)) starts.push_back(address[lane]);
    add(lanes, bytes[first_lane(lanes)], std::move(starts), address.origin | bytes.origin);
  }
}

void GlobalUnit::wait_for_stores(const Warp& warp, const Group& group, machine::EventId event) {
  const Instruction& wait = run_.step_of(group).instruction;
  if (wait.has(Flag::kReadOnly)) return;
  const uint64_t newest = warp.operand(wait, Role::kCount, first_lane(group.lanes));
  std::erase_if(flights_[warp.id], [&](const Flight& flight) {
    GlobalAccess& store = grid_.record.history.accesses[flight.access];
    if (flight.commits > newest && (store.lanes & group.lanes) != 0) store.end = event;
    return store.end == event;
  });
}

}  // namespace warplint::simulate
