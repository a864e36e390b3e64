#include "runtime-verify/check/footprints.h"

#include "analyzer/isa/tensor_map.h"
#include "analyzer/isa/tensor_memory_layout.h"

namespace warplint::verify {
namespace {

using isa::SyncOp;
using machine::Agent;
using machine::Progress;
using machine::StoredValues;
using machine::Strength;
using Queue = machine::CommitGroups::Kind;

/// A copy between blocks has its source here, and that of an image its halo.
constexpr uint32_t kLastOperandOfCopy = 4;

Strength strength_of(const Site& site, bool writes) {
  if (site.op != SyncOp::kNone) return writes && site.has(Site::kReduces) ? Strength::kAtomic : Strength::kWeak;
  if (site.kind == Site::Kind::kAtomic || site.has(Site::kAcquires) || site.has(Site::kReleases))
    return Strength::kAtomic;
  return site.is_strong ? Strength::kVolatile : Strength::kWeak;
}

/// What a site lacks is of size zero.
template <typename Fields>
Fields shape_of(const Site& site) {
  const auto* const fields = std::get_if<Fields>(&site.shape);
  return fields != nullptr ? *fields : Fields{};
}

}  // namespace

Footprints::Footprints(Playback& playback, machine::Machine& machine, const Catalog& catalog,
                       const PlaybackOptions& options)
    : playback_(playback), history_(playback.history), machine_(machine), catalog_(catalog), options_(options) {
  history_.footprints = matrices_;
}

uint32_t Footprints::resolve(const Turn& turn, uint32_t address) const {
  return turn.site.has(Site::kMayBeRemote) && history_.ctas > 1 ? address : in_rank(address, turn.rank);
}

void Footprints::reach(const Turn& turn, uint32_t address) {
  const uint32_t rank = rank_of(address);
  std::vector<machine::RemoteOperation>& remote = history_.remote_operations;
  if (rank == turn.rank || rank >= history_.ctas) return;
  if (remote.empty() || remote.back().event != turn.id || remote.back().target != rank)
    remote.push_back({turn.id, rank});
}

machine::Access& Footprints::begin(const Turn& turn, Agent agent, bool writes) {
  return history_.accesses.emplace_back(machine::Access{.event = turn.id,
                                                        .agent = agent,
                                                        .writes = writes,
                                                        .strength = strength_of(turn.site, writes),
                                                        .is_warp_wide = turn.site.has(Site::kAligned),
                                                        .values = StoredValues::kUnknown});
}

/// The device itself faults on an address that is out of range.
bool Footprints::add(uint32_t address, uint32_t size, unsigned lane, const std::optional<Progress>& done) {
  const bool exists =
      rank_of(address) < history_.ctas && uint64_t{address & kSharedOffsetMask} + size <= kLargestSharedMemory;
  if (exists && options_.logs_accesses) history_.add_span(address, size, lane, done);
  return exists && options_.logs_accesses;
}

bool Footprints::rows(const Turn& turn) {
  const Site& site = turn.site;
  if (site.space == ptx::Space::kGlobal) return false;
  const bool is_matrix = site.op == SyncOp::kLoadMatrix || site.op == SyncOp::kStoreMatrix;
  const unsigned lanes = is_matrix ? shape_of<isa::MatrixRows>(site).rows : kWarpSize;
  machine::Access& access = begin(turn, site.op == SyncOp::kCopy ? Agent::kCopy : Agent::kThread, site.writes());
  if (site.op == SyncOp::kStoreMatrix) history_.events[turn.id].occurrence = ++visits_[{turn.warp, site.first_copy}];
  if (site.kind == Site::Kind::kStore && !is_matrix) {
    access.values =
        options_.compared_stores.contains(site.first_copy) ? StoredValues::kKnown : StoredValues::kNotComputed;
    access.first_value = history_.stored_bytes.size();
  }
  bool is_shared = false;
  turn.log.for_each_row(turn.event, [&](unsigned lane, Row row, uint32_t value) {
    if (!row.is_shared() || lane >= lanes) return;
    is_shared = true;
    const uint32_t address = resolve(turn, row.shared_address());
    reach(turn, address);
    if (!add(address, site.amount, lane)) return;
    if (site.steers || site.kind == Site::Kind::kAtomic) history_.flags.insert(address);
    for (uint32_t byte = 0; access.values == StoredValues::kKnown && byte < site.amount; ++byte)
      history_.stored_bytes.push_back(value >> 8 * (byte % sizeof value));
  });
  if (site.op == SyncOp::kCopy) machine_.groups.issue(Queue::kCopy);
  return is_shared;
}

/// Returns the bytes that an mbarrier counts, if they are known.
std::optional<uint32_t> Footprints::add_copy(const Turn& turn, uint32_t address, uint32_t size_operand,
                                             const std::optional<Progress>& done) {
  const unsigned lane = first_lane(turn.event.lanes);
  if (!turn.site.has(Site::kThroughMap)) {
    add(address, size_operand, lane, done);
    return size_operand;
  }
  const std::optional<TensorBox> whole = catalog_.box(size_operand);
  if (!whole) {
    playback_.has_unsized_copy = true;
    add(address, kFewestTensorBytes, lane, done);
    return std::nullopt;
  }
  const TensorBox box = isa::copied_box(*whole, shape_of<isa::TensorMode>(turn.site), turn.operand(kLastOperandOfCopy));
  const isa::Footprint footprint = isa::footprint_of(box, address & kSharedOffsetMask);
  for (const isa::ByteRange& range : footprint.ranges())
    add(in_rank(range.begin, rank_of(address)), range.end - range.begin, lane, done);
  return box.bytes();
}

machine::Transfer Footprints::delivery(const Turn& turn, uint32_t destination, const Progress& landed) {
  const Agent agent = turn.site.op == SyncOp::kAsyncStore ? Agent::kAsyncStore : Agent::kBulk;
  begin(turn, agent, true);
  const machine::Transfer transfer{.event = turn.id, .bytes = add_copy(turn, destination, turn.operand(2), landed)};
  if (turn.site.operands > kLastOperandOfCopy && !turn.site.has(Site::kThroughMap)) {
    begin(turn, agent, false);
    add_copy(turn, in_rank(turn.operand(kLastOperandOfCopy), turn.rank), turn.operand(2), landed);
  }
  return transfer;
}

void Footprints::bulk_store(const Turn& turn) {
  begin(turn, Agent::kBulk, false);
  add_copy(turn, in_rank(turn.operand(0), turn.rank), turn.operand(1), {});
  machine_.groups.issue(Queue::kBulk);
}

void Footprints::fill(const Turn& turn) {
  begin(turn, Agent::kThread, true);
  add(in_rank(turn.operand(0), turn.rank), turn.operand(1), first_lane(turn.event.lanes));
}

/// The hook gives a tile in global memory an address that is out of range.
void Footprints::wmma_tile(const Turn& turn) {
  const auto tile = shape_of<isa::WmmaTile>(turn.site);
  const uint32_t line_bytes = tile.line_elements * tile.element_bits / 8;
  const uint32_t stride = turn.site.operands > 1 ? turn.operand(1) * tile.element_bits / 8 : line_bytes;
  const uint32_t start = in_rank(turn.operand(0), turn.rank);
  if ((start & kSharedOffsetMask) >= kLargestSharedMemory) return;
  begin(turn, Agent::kThread, turn.site.op == SyncOp::kWmmaStore);
  history_.events[turn.id].occurrence = ++visits_[{turn.warp, turn.site.first_copy}];
  for (uint32_t line = 0; line < tile.lines; ++line) add(start + (line * stride), line_bytes, 0);
}

void Footprints::add_matrix(const Turn& turn, const std::optional<isa::MatrixDescriptor>& descriptor,
                            const isa::MatrixOperand& operand, const Progress& done) {
  playback_.has_unknown_descriptor |= !descriptor;
  if (!descriptor || !options_.logs_accesses) return;
  const auto [entry, is_new] = matrices_->try_emplace({*descriptor, operand});
  if (is_new) entry->second = isa::footprint_of(*descriptor, operand);
  const isa::Footprint& footprint = entry->second;
  const isa::ByteRange hull = footprint.hull();
  begin(turn, turn.site.op == SyncOp::kWgmma ? Agent::kWgmma : Agent::kTmemQueue, false).footprint =
      footprint.ranges().size() > 1 ? &footprint : nullptr;
  const unsigned lane = first_lane(turn.event.lanes);
  add(in_rank(hull.begin, turn.rank), hull.end - hull.begin, lane, done);
  if (turn.site.has(Site::kOfPair)) add(in_rank(hull.begin, turn.rank ^ 1), hull.end - hull.begin, lane, done);
}

void Footprints::wgmma(const Turn& turn) {
  const auto shape = shape_of<isa::WgmmaShape>(turn.site);
  const Progress done = machine_.wgmma.issue(turn.id);
  add_matrix(turn, isa::wgmma_descriptor(turn.descriptor(0)), isa::wgmma_b(shape), done);
  if (!turn.site.has(Site::kReadsSharedA)) return;
  const unsigned warp = turn.warp - history_.warpgroup_of(turn.warp);
  add_matrix(turn, isa::wgmma_descriptor(turn.descriptor(2)), isa::wgmma_a(shape, warp), done);
}

void Footprints::use_columns(const Turn& turn, uint32_t first_column, uint32_t columns) {
  machine_.tmem.access(turn.id, turn.rank, first_column, columns);
}

void Footprints::tensor_memory(const Turn& turn) {
  const Site& site = turn.site;
  const uint32_t address = turn.operand(0);
  if (site.op == SyncOp::kTmemLoad || site.op == SyncOp::kTmemStore)
    return use_columns(turn, tmem_column(address), shape_of<isa::TmemTransfer>(site).columns);

  const Progress done = playback_.tmem_ends[turn.id] = machine_.tmem.enqueue(turn.warp);
  if (site.op == SyncOp::kTmemCopy) {
    const auto shape = shape_of<isa::TmemCopyShape>(site);
    const bool is_shift = site.operands == 1;
    if (!is_shift) add_matrix(turn, isa::tcgen05_descriptor(turn.descriptor(1)), isa::copy_source(shape), done);
    return use_columns(turn, tmem_column(address), isa::copy_region(shape, address, is_shift).columns);
  }
  const std::optional<isa::TmemMma> mma = isa::TmemMma::decode(shape_of<isa::TmemMmaForm>(site), turn.operand(1));
  playback_.has_unknown_descriptor |= !mma;
  if (!mma) return;
  add_matrix(turn, isa::tcgen05_descriptor(turn.descriptor(2)), mma->shared_b(), done);
  if (site.has(Site::kReadsSharedA))
    add_matrix(turn, isa::tcgen05_descriptor(turn.descriptor(4)), mma->shared_a(), done);
  use_columns(turn, tmem_column(address), mma->accumulator(address).columns);
}

}  // namespace warplint::verify
