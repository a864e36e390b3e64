#include "analyzer/simulate/footprints.h"

#include <algorithm>

#include "analyzer/isa/tensor_map.h"
#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/operands.h"
#include "analyzer/simulate/undefined_values.h"

namespace warplint::simulate {
namespace {

using kernel::Flag;
using kernel::Instruction;
using kernel::Op;
using kernel::Role;
using kernel::SyncOp;
using machine::Agent;
using machine::Extent;
using machine::Progress;
using machine::StoredValues;
using Queue = machine::CommitGroups::Kind;
using Rule = AccessLog::Rule;

constexpr uint32_t kBulkAlignment = 16;
constexpr uint32_t kTensorAlignment = 128;
constexpr uint32_t kFillAlignment = 8;

void write_spans(AccessLog& log) {
  for (const machine::Span& span : log.access().spans) log.run.machine.written.write(span.address, span.size);
}

/// Records what each span is given, where a race may turn on it. `byte_of` takes a lane and an offset.
template <typename ByteOf>
void record_values(AccessLog& log, std::span<const kernel::Register> sources, const ByteOf& byte_of) {
  machine::Access& access = log.access();
  if (log.step.stores_matrix_data || sources.empty()) return;
  access.values = StoredValues::kNotComputed;
  if (!log.step.is_compared) return;
  Origin origin;
  for (const kernel::Register source : sources) origin |= log.warp.registers[source].origin;
  log.run.record.memory_inputs |= origin;
  access.values = origin.has(Origin::Mark::kOpaque) ? StoredValues::kMadeUp : StoredValues::kKnown;
  access.first_value = log.run.history.stored_bytes.size();
  for (const machine::Span& span : access.spans) {
    for (uint32_t offset = 0; offset < span.size; ++offset)
      log.run.history.stored_bytes.push_back(byte_of(span.lane, offset));
  }
}

/// Leaves unwritten the bytes that get an undefined value.
void pass_on_undefined(AccessLog& log, std::span<const kernel::Register> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == kernel::kNone) continue;
    const WarpRegister& value = log.warp.registers[values[i]];
    const uint32_t size = log.instruction.bytes / values.size();
    for (const machine::Span& span : log.access().spans) {
      if (!has_lane(value.undefined_lanes, span.lane)) continue;
      log.run.machine.written.erase(span.address + (i * size), size);
      for (uint32_t at = span.address + (i * size); at < span.address + ((i + 1) * size); at += sizeof(uint32_t))
        log.run.undefined_stores[at / sizeof(uint32_t)] = value.undefined_since;
    }
  }
}

void name_tensor_map(AccessLog& log, Role role, unsigned lane, std::optional<Progress> done = {}) {
  if (log.run.program.edits_tensor_maps && log.instruction.has(role))
    log.run.history.global_operands.push_back({log.event, log.warp.operand(log.instruction, role, lane), done});
}

void add_sized(AccessLog& log, uint32_t address, unsigned lane, uint32_t alignment,
               const std::optional<Progress>& done) {
  const kernel::Register size = log.instruction.input(Role::kBytes);
  const uint32_t bytes = log.warp.registers[size][lane];
  log.require_alignment(address, alignment);
  if (bytes % alignment != 0) log.reject(size, Rule::kWholeSize, bytes, alignment);
  log.run.record.memory_inputs |= log.warp.registers[size].origin;
  if (log.basis_of(size) != machine::Basis::kFixed) {
    log.access().extent = Extent::kFromInputs;
    log.approximate(Approximation::kAddressRange);
  }
  // A size that the search chose may fall short of what real runs read.
  if (log.add(address, bytes, lane, done) && log.access().writes && log.access().extent == Extent::kFromInputs)
    log.write_open_ended(address);
}

void add_tensor_box(AccessLog& log, uint32_t address, unsigned lane, const std::optional<Progress>& done) {
  const TensorCopy copy = tensor_copy(log.run, log.warp, log.instruction, lane);
  log.require_alignment(address, kTensorAlignment);
  if (copy.box) {
    const isa::Footprint footprint = isa::footprint_of(*copy.box, address & kSharedOffsetMask);
    for (const isa::ByteRange& range : footprint.ranges())
      log.add(in_rank(range.begin, rank_of(address)), range.end - range.begin, lane, done);
    return;
  }
  log.approximate(copy.bytes ? Approximation::kTensorLayout : Approximation::kTensorMap);
  if (!copy.bytes) log.access().extent = Extent::kFirstBytes;
  if (log.add(address, copy.bytes.value_or(kFewestTensorBytes), lane, done) && log.access().writes)
    log.write_open_ended(address);
}

/// For an operation that takes its source out of shared memory. A tensor store skips what lies past its tensor's edge.
void check_source_is_written(AccessLog& log, bool may_skip_some) {
  UndefinedRows rows;
  const machine::WrittenBytes& written = log.run.machine.written;
  for (const machine::Span& span : log.access().spans) {
    ++rows.rows;
    if (written.has_all(span.address, span.size)) continue;
    uint32_t missing = span.address;
    while (written.has_all(missing, 1)) ++missing;
    rows.since = source_of_unwritten(log, missing);
    const bool has_some = written.has_any(span.address, span.size);
    if (has_some && may_skip_some) ++rows.rows;
    ++(has_some && !may_skip_some ? rows.partial : rows.whole);
  }
  use_rows(log.run, log.warp, log.pc, rows);
}

}  // namespace

void log_plain_access(AccessLog& log, LaneMask lanes, const LaneValues& addresses) {
  const Instruction& access = log.instruction;
  log.warp.has_unordered_accesses = log.warp.has_unfenced_accesses = true;
  log.begin(Agent::kThread, access.op != Op::kLoad, access.inputs.front());
  const uint32_t alignment = std::bit_floor(access.bytes);
  for (const unsigned lane : Lanes(lanes)) {
    if (space_of(addresses[lane]) == kernel::Space::kShared && log.add(addresses[lane], access.bytes, lane))
      log.require_alignment(addresses[lane], alignment);
  }
  if (access.op != Op::kStore) return;
  const std::span<const kernel::Register> values = std::span(access.inputs).subspan(1);
  write_spans(log);
  record_values(log, values, [&](unsigned lane, uint32_t offset) {
    const uint32_t size = access.bytes / values.size();
    return log.warp.registers[values[offset / size]][lane] >> 8 * (offset % size % sizeof(uint64_t));
  });
  if (log.run.has_undefined_values) pass_on_undefined(log, values);
}

void mark_unwritten_results(AccessLog& log) {
  const Instruction& access = log.instruction;
  const machine::WrittenBytes& written = log.run.machine.written;
  const size_t elements = log.run.kernel.code[log.pc].results.size();
  for (const machine::Span& span : log.access().spans) {
    if (written.has_all(span.address, span.size)) continue;
    for (size_t i = 0; i < elements; ++i) {
      const uint32_t size = span.size / elements;
      const uint32_t address = span.address + (i * size);
      if (written.has_all(address, size)) continue;
      if (written.has_any(address, size)) {
        log.approximate(Approximation::kDroppedData);
      } else {
        make_undefined(log.run, log.warp, log.step, access.results.empty() ? kernel::kNone : access.results[i],
                       {lane_bit(span.lane), source_of_unwritten(log, address)});
      }
    }
  }
  // Any other atomic makes something of what was there.
  if (access.mode == kernel::Mode::kExchange) write_spans(log);
}

void log_delivery(AccessLog& log, machine::Transfer& transfer, unsigned lane, uint32_t destination,
                  const Progress& landed) {
  const Instruction& copy = log.instruction;
  const Agent agent = copy.sync == SyncOp::kAsyncStore ? Agent::kAsyncStore : Agent::kBulk;
  name_tensor_map(log, Role::kSecondSource, lane, landed);
  if (!copy.has(Role::kDestination)) return;
  log.begin(agent, true, copy.input(Role::kDestination));
  if (copy.has(Flag::kThroughMap)) {
    add_tensor_box(log, destination, lane, landed);
  } else if (copy.has(Role::kBytes)) {
    add_sized(log, destination, lane, kBulkAlignment, landed);
  } else if (log.add(destination, transfer.bytes.value(), lane, landed)) {
    log.require_alignment(destination, std::bit_floor(transfer.bytes.value()));
  }
  if (!copy.has(Flag::kReduction)) write_spans(log);
  if (!transfer.bytes && !log.access().spans.empty()) transfer.unsized_access = log.run.history.accesses.size() - 1;
  if (!copy.has(Role::kSource)) return;
  log.begin(agent, false, copy.input(Role::kSource));
  add_sized(log, log.own_address(Role::kSource, lane), lane, kBulkAlignment, landed);
  check_source_is_written(log, true);
}

void log_copy(AccessLog& log) {
  log.begin(Agent::kCopy, true, log.instruction.input(Role::kDestination));
  const auto bytes = static_cast<uint32_t>(log.operand(Role::kBytes));
  for (const unsigned lane : Lanes(log.lanes)) {
    const uint32_t address = log.own_address(Role::kDestination, lane);
    if (log.add(address, bytes, lane) && bytes != 0) log.require_alignment(address, std::bit_floor(bytes));
  }
  write_spans(log);
  // Copies from one place bring the same bytes.
  const kernel::Register source = log.step.is_compared ? log.instruction.data().front() : kernel::kNone;
  record_values(log, {&source, 1},
                [&](unsigned lane, uint32_t offset) { return scramble(0, log.warp.registers[source][lane] + offset); });
  log.run.machine.groups.issue(Queue::kCopy);
}

void log_bulk_store(AccessLog& log) {
  const bool is_through_map = log.instruction.has(Flag::kThroughMap);
  name_tensor_map(log, Role::kSecondSource, first_lane(log.lanes));
  log.begin(Agent::kBulk, false, log.instruction.input(Role::kSource));
  for (const unsigned lane : Lanes(log.lanes)) {
    const uint32_t address = log.own_address(Role::kSource, lane);
    is_through_map ? add_tensor_box(log, address, lane, {}) : add_sized(log, address, lane, kBulkAlignment, {});
  }
  check_source_is_written(log, is_through_map || log.access().extent == Extent::kFromInputs);
  log.run.machine.groups.issue(Queue::kBulk);
}

void log_fill(AccessLog& log) {
  log.warp.has_unordered_accesses = log.warp.has_unfenced_accesses = true;
  log.begin(Agent::kThread, true, log.instruction.input(Role::kDestination));
  for (const unsigned lane : Lanes(log.lanes))
    add_sized(log, log.own_address(Role::kDestination, lane), lane, kFillAlignment, {});
  write_spans(log);
  for (const machine::Span& span : log.access().spans) {
    if (log.run.program.reads_shared_values)
      log.run.memory.zero(window_of(kernel::Space::kShared) | span.address, span.size);
  }
}

void log_tensor_map_fence(AccessLog& log) { name_tensor_map(log, Role::kSecondSource, first_lane(log.lanes)); }

void log_tensor_map_copy(AccessLog& log) {
  const unsigned lane = first_lane(log.lanes);
  name_tensor_map(log, Role::kDestination, lane);
  log.run.copy_map(window_of(kernel::Space::kShared) | log.own_address(Role::kSource, lane),
                   log.warp.operand(log.instruction, Role::kDestination, lane));
  log.require_same_in_all_lanes(Role::kSource);
  log.begin(Agent::kThread, false, log.instruction.input(Role::kSource));
  add_sized(log, log.own_address(Role::kSource, lane), lane, kTensorAlignment, {});
  check_source_is_written(log, true);
}

void log_tmem_allocation(AccessLog& log) {
  const uint32_t address = log.own_address(Role::kDestination, first_lane(log.lanes));
  log.require_same_in_all_lanes(Role::kCount);
  log.begin(Agent::kThread, true, log.instruction.input(Role::kDestination));
  if (log.add(address, sizeof(uint32_t), 0)) log.require_alignment(address, sizeof(uint32_t));
  write_spans(log);
}

}  // namespace warplint::simulate
