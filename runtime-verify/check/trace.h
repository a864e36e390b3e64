#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analyzer/model/hardware.h"
#include "analyzer/model/text.h"
#include "runtime-verify/protocol/sites.h"

namespace warplint::verify {

struct Event {
  const Site* site = nullptr;  ///< Null where lanes exit.
  int64_t time = 0;            ///< In cycles. Exact within a block, and close between blocks.
  LaneMask lanes = 0;
  std::array<uint32_t, 4> words{};
};

/// What the warps of one cluster did.
struct Trace {
  SiteId kernel = 0;
  uint32_t grid = 0;
  uint32_t cluster = 0;
  Shape shape;
  std::vector<std::vector<Event>> warps;  ///< Block by block, each in order of time.
  bool is_finished = false;
  bool is_cut_short = false;  ///< The warps went on, but their later events were not kept.
};

/// "block 3", or "cluster 3".
inline std::string cluster_name(uint32_t index, Shape shape) {
  return cat(shape.blocks() > 1 ? "cluster " : "block ", index);
}

/// " of rank 1", where there are ranks.
inline std::string rank_text(uint32_t rank, Shape shape) { return shape.blocks() > 1 ? cat(" of rank ", rank) : ""; }

inline std::string mbarrier_name(uint32_t address, Shape shape) {
  return cat("the mbarrier at ", hex(in_rank(address, 0)), rank_text(rank_of(address), shape));
}

}  // namespace warplint::verify
