#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/model/hardware.h"
#include "analyzer/model/text.h"
#include "runtime-verify/check/record_stream.h"
#include "runtime-verify/protocol/sites.h"

namespace warplint::verify {

struct Event {
  const Site* site = nullptr;  ///< Null where lanes exit.
  uint64_t order = 0;          ///< Its place in the ring. Whatever it observes, in any block, has an earlier one.
  LaneMask lanes = 0;
  uint32_t first_word : 31 = 0;  ///< In the words of its log.
  uint32_t is_return : 1 = 0;    ///< An atomic comes twice: as it is issued, and when it has its result.
};

/// What one warp did.
struct Log {
  std::vector<Event> events;
  std::vector<uint32_t> words;

  /// 0 for one that the site lacks.
  uint32_t operand(const Event& event, uint32_t index) const {
    return index < event.site->operands ? words[event.first_word + index] : 0;
  }

  /// Calls `visit` with the lane, the Row and the stored value of each lane of an access.
  template <typename Visit>
  void for_each_row(const Event& event, const Visit& visit) const {
    const uint32_t step = event.site->words_of_row();
    const uint32_t* row = &words[event.first_word];
    for (const unsigned lane : Lanes(event.lanes)) {
      visit(lane, Row{row[0], row[1]}, row[step - 2]);
      row += step;
    }
  }

  size_t bytes() const { return (events.size() * sizeof(Event)) + (words.size() * sizeof(uint32_t)); }
};

/// What the warps of one cluster did.
struct Trace {
  const SiteTable* kernel = nullptr;
  uint64_t launch = 0;  ///< Numbers the traced launches of a context.
  uint32_t grid = 0;
  uint32_t cluster = 0;
  Shape shape;
  uint32_t shared_end = 0;   ///< The offset at which dynamic shared memory ends, or 0 if that is not known.
  RecordStream records;      ///< Until they are unpacked.
  std::vector<Log> warps;    ///< Block by block.
  bool is_finished = false;  ///< Every lane has exited.
  bool ends_launch = false;  ///< No more traces of its launch follow.
  std::string loss;          ///< Why later events, or other clusters, are missing.

  /// Sorts the records into the logs of the warps.
  void unpack();

  /// Of a warp at its start.
  LaneMask lanes_of(uint32_t warp) const {
    const uint32_t lanes = shape.threads() - (warp % shape.warps() * kWarpSize);
    return lanes >= kWarpSize ? kAllLanes : lane_bit(lanes) - 1;
  }

  size_t bytes() const {
    size_t sum = records.bytes();
    for (const Log& log : warps) sum += log.bytes();
    return sum;
  }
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
