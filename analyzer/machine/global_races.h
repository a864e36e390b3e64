#pragma once

#include <set>
#include <vector>

#include "analyzer/machine/grid_history.h"

namespace warplint::machine {

/// Two accesses to the same bytes of global memory, one of them a write, that the memory model does not order.
struct GlobalRace {
  enum class Gap : uint8_t {
    kOrder,
    kCompletion,   ///< The first is a bulk store that is not known to be over.
    kProxy,        ///< The second is a bulk copy, and no proxy fence shows it the first.
    kScope,        ///< Both are strong, but the scope of one leaves out the other's thread.
    kNonCoherent,  ///< The second reads through a cache that is for what the kernel does not write.
    kConverged,    ///< Lanes read together, and then one of them writes.
    kWeakFlag,     ///< One is a weak store to a flag that the other reads.
  };

  uint32_t first = 0;  ///< Indices into GridHistory::accesses.
  uint32_t second = 0;
  uint64_t address = 0;
  Gap gap = Gap::kOrder;
};

struct GlobalRaces {
  std::vector<GlobalRace> races;  ///< The first of each kind and distance between each two sites.
  /// The accesses, one for each site, that race unless they store certain values, which the run did not compute.
  std::vector<uint32_t> stores_to_compare;
  std::vector<uint32_t> assumed_equal;  ///< Likewise, where the values cannot be computed.
  bool is_cut_short = false;
};

/// Of the two accesses of each race, one at least is in a launch that is checked.
GlobalRaces find_global_races(const GridHistory& grid);

}  // namespace warplint::machine
