// Writes records as the hooks would, and has the host's half of the checker read and judge them.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime-verify/check/examiner.h"

namespace warplint::verify {

using Words = std::vector<uint32_t>;

/// Stands in for the hooks' side of the ring.
class Ring {
 public:
  Ring() : state_(static_cast<HostState*>(std::calloc(1, sizeof(HostState))), std::free) {}

  HostState& state() { return *state_; }
  /// Returns the record.
  uint32_t* add(SiteId site, uint32_t log, LaneMask lanes, const Words& operands = {});
  uint32_t* add_rows(SiteId site, uint32_t log, LaneMask lanes, const Words& rows);

 private:
  uint32_t* append(const Words& words);

  std::unique_ptr<HostState, decltype(&std::free)> state_;
  uint64_t ticket_ = 0;
};

/// The addresses of the lanes of an access, and what they store.
struct Rows {
  uint64_t address = 0;  ///< Of lane 0.
  uint32_t stride = 4;
  LaneMask lanes = kAllLanes;
  std::optional<uint32_t> value;  ///< Otherwise each store has its own.
};

/// One launch, in the order of the calls. Warps are counted through the grid.
class Script {
 public:
  explicit Script(uint32_t warps, uint32_t blocks = 1, uint32_t clusters = 1);

  /// Sites that differ in nothing but their line are different instructions.
  void add(uint32_t warp, Site site, const Words& operands = {}, LaneMask lanes = kAllLanes);
  void access(uint32_t warp, Site site, const Rows& rows);
  /// In every warp from `first` on.
  void all(const Site& site, const Words& operands = {}, uint32_t first = 0);
  void sync() { all({.op = isa::SyncOp::kBarrierSync, .traits = Site::kAligned}, {0, 0}); }

  /// Lets every warp exit.
  Examiner::Outcome outcome();
  /// The check that fails, "incomplete" or "clean".
  std::string verdict();

  Catalog catalog;

 private:
  SiteId id_of(Site site);

  Ring ring_;
  SiteTable table_;
  uint32_t warps_;
  uint32_t stores_ = 0;
};

}  // namespace warplint::verify
