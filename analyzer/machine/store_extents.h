#pragma once

#include <map>
#include <set>

#include "analyzer/machine/history.h"

namespace warplint::machine {

/// What the whole run says about how far tensor stores of unknown size reach.
class StoreExtents {
 public:
  explicit StoreExtents(const History& history);

  /// Where the next store starts, which no store from `start` is taken to reach.
  uint32_t limit(uint32_t start) const;
  /// Moves `end` past what `sites` write from there on, sooner or later, in warps that share a named barrier with
  /// `issuer`. They fill a box together, although this run may have issued its store ahead of their writes.
  uint32_t extend(uint32_t end, const std::set<uint32_t>& sites, WarpId issuer);
  /// Whether a warp's writes are for stores of its own, which this run may have skipped as out of range.
  bool stores_for_itself(WarpId writer, WarpId issuer);

 private:
  using Ranges = std::map<uint32_t, uint32_t>;

  const std::set<WarpId>& partners_of(WarpId issuer);
  Ranges written_by_partners(const std::set<uint32_t>& sites, WarpId issuer);

  const History& history_;
  std::set<uint32_t> starts_;
  std::map<WarpId, std::set<WarpId>> partners_;
  std::map<std::pair<std::set<uint32_t>, WarpId>, Ranges> written_;
};

}  // namespace warplint::machine
