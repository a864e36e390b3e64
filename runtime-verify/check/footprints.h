#pragma once

#include <map>
#include <memory>

#include "analyzer/isa/matrix_descriptor.h"
#include "analyzer/machine/machine.h"
#include "runtime-verify/check/playback.h"

namespace warplint::verify {

/// An event as it is played.
struct Turn {
  const Log& log;
  const Event& event;
  const Site& site;
  uint32_t warp = 0;
  uint32_t rank = 0;
  machine::EventId id = machine::kNoEvent;

  uint32_t operand(uint32_t index) const { return log.operand(event, index); }
  uint64_t descriptor(uint32_t index) const { return uint64_t{operand(index + 1)} << 32 | operand(index); }
};

/// Writes the bytes of shared memory that an event touches into the history, as analyzer/isa decodes them.
class Footprints {
 public:
  Footprints(Playback& playback, machine::Machine& machine, const Catalog& catalog, const PlaybackOptions& options);

  /// The address in the cluster that one in an event stands for.
  uint32_t resolve(const Turn& turn, uint32_t address) const;
  /// Notes that the block of an address has to outlive the event.
  void reach(const Turn& turn, uint32_t address);

  /// An access with a Row for each lane. Returns whether any of them is in shared memory.
  bool rows(const Turn& turn);
  /// The destination of a copy that completes on an mbarrier, and its source if that is in shared memory too.
  machine::Transfer delivery(const Turn& turn, uint32_t destination, const machine::Progress& landed);
  void bulk_store(const Turn& turn);
  void fill(const Turn& turn);
  void wmma_tile(const Turn& turn);
  void wgmma(const Turn& turn);
  /// A load, store, copy or MMA of tcgen05.
  void tensor_memory(const Turn& turn);

 private:
  using MatrixFootprints = std::map<std::pair<isa::MatrixDescriptor, isa::MatrixOperand>, isa::Footprint>;

  machine::Access& begin(const Turn& turn, machine::Agent agent, bool writes);
  bool add(uint32_t address, uint32_t size, unsigned lane, const std::optional<machine::Progress>& done = {});
  std::optional<uint32_t> add_copy(const Turn& turn, uint32_t address, uint32_t size_operand,
                                   const std::optional<machine::Progress>& done);
  void add_matrix(const Turn& turn, const std::optional<isa::MatrixDescriptor>& descriptor,
                  const isa::MatrixOperand& operand, const machine::Progress& done);
  void use_columns(const Turn& turn, uint32_t first_column, uint32_t columns);

  Playback& playback_;
  machine::History& history_;
  machine::Machine& machine_;
  const Catalog& catalog_;
  const PlaybackOptions& options_;
  std::shared_ptr<MatrixFootprints> matrices_ = std::make_shared<MatrixFootprints>();
  std::map<std::pair<uint32_t, SiteId>, uint32_t> visits_;  ///< By warp and site.
};

}  // namespace warplint::verify
