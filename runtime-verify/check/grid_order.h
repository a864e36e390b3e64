// Happens-before between the global accesses of a whole launch. A vector clock would need an entry for each of up to
// millions of warps, so this searches for a chain of flags, and only for pairs of accesses that conflict. Within a
// cluster it asks the playback.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "runtime-verify/check/global_accesses.h"
#include "runtime-verify/check/playback.h"

namespace warplint::verify {

class GridOrder {
 public:
  /// What a chain of flags has to have besides the flags.
  struct Demands {
    bool release = false;
    bool acquire = false;
    Site::Scope scope = Site::Scope::kCta;
  };

  GridOrder(std::span<const GlobalTrace> clusters, const Catalog& catalog) : clusters_(clusters), catalog_(catalog) {}

  /// The narrowest scope that holds both.
  Site::Scope common_scope(const GlobalAccess& a, const GlobalAccess& b) const;
  Demands demands(const GlobalAccess& earlier, const GlobalAccess& later) const;
  /// Whether what `lanes` do in `earlier` comes before `later` in every schedule.
  bool precedes(const GlobalAccess& earlier, LaneMask lanes, const GlobalAccess& later, Demands demands);
  /// The write of a flag that the last call followed first, or null.
  const GlobalAccess* first_flag() const { return first_flag_; }
  /// Counts the work done.
  uint64_t steps() const { return steps_; }

 private:
  /// The playback of all clusters with one digest.
  struct Inner {
    Playback playback;
    std::vector<std::vector<machine::EventId>> fences;  ///< By warp.
  };
  using Accesses = std::vector<const GlobalAccess*>;

  const Inner& inner_of(uint32_t cluster);
  void index_flags();
  bool leads_to(const GlobalAccess& from, LaneMask lanes, const GlobalAccess& to, Demands demands);
  bool is_seen_by(uint64_t flag, uint64_t written_at, const GlobalAccess& later, Demands demands);

  std::span<const GlobalTrace> clusters_;
  const Catalog& catalog_;
  std::unordered_map<const Trace*, Inner> inners_;
  std::vector<Accesses> flag_writes_;                  ///< By cluster, in order.
  std::unordered_map<uint64_t, Accesses> flag_reads_;  ///< By address; by cluster, and then in order.
  const GlobalAccess* first_flag_ = nullptr;
  uint64_t steps_ = 0;
};

}  // namespace warplint::verify
