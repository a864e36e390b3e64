#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime-verify/check/catalog.h"
#include "runtime-verify/check/trace.h"

namespace warplint::verify {

/// What the traces that are being read, those that wait for a check, and the global accesses of launches may each take.
size_t memory_budget();

/// Sorts the records of the ring into one trace for each cluster, and frees their room.
class TraceReader {
 public:
  /// `refresh_catalog` has to bring in all that the agent has sent so far.
  TraceReader(HostState& state, const Catalog& catalog, std::function<void()> refresh_catalog)
      : state_(state), catalog_(catalog), refresh_catalog_(std::move(refresh_catalog)) {}

  /// The traces of the clusters that have ended, not yet unpacked. It reads a bounded part of the ring.
  std::vector<Trace> poll();
  /// Whether the last poll found any record.
  bool is_busy() const { return is_busy_; }

  /// The rest, likewise, once the device has stopped or hangs.
  std::vector<Trace> drain();

 private:
  struct Launch;
  struct Recording {
    Trace trace;
    Launch* launch = nullptr;
    uint32_t live_threads = 0;
  };
  struct Launch {
    uint64_t number = 0;
    uint32_t clusters_to_come = 0;
    bool cancels_clusters = false;
    std::unordered_map<uint32_t, Recording> recordings;
  };
  struct Writer {
    Recording* recording = nullptr;
    uint32_t warp = 0;
    LaneMask live = 0;
    RecordStream::Record* last = nullptr;  ///< With a site.
    RecordStream::Record* return_of_last = nullptr;
  };

  const Site* site_of(SiteId id);
  /// Returns the units of the record, or 0 if it is not whole yet.
  uint32_t read(const uint32_t* record);
  Writer* writer_of(uint32_t log);
  /// Null if the trace has broken off.
  RecordStream::Record* append(const Writer& writer, const Site* site, LaneMask lanes,
                               std::span<const uint32_t> words = {});
  void start_warp(uint32_t log, const Site& entry, std::span<const uint32_t> operands);
  void add(Writer& writer, const Site& site, LaneMask lanes, std::span<const uint32_t> words);
  void add_return(Writer& writer, LaneMask lanes);
  void exit(uint32_t log, Writer& writer, LaneMask lanes);
  void skip(uint32_t units);

  HostState& state_;
  const Catalog& catalog_;
  std::function<void()> refresh_catalog_;
  std::array<const Site*, 1024> recent_sites_{};
  std::map<std::pair<SiteId, uint32_t>, Launch> launches_;  ///< By kernel and grid.
  std::unordered_map<uint32_t, Writer> writers_;            ///< By the number of their log.
  std::array<std::pair<uint32_t, Writer*>, 1 << 14> recent_writers_{};
  std::vector<Trace> finished_;
  uint64_t ticket_ = 0;
  uint64_t launch_count_ = 0;
  size_t open_bytes_ = 0;
  size_t most_open_bytes_ = memory_budget();
  bool is_busy_ = false;
};

}  // namespace warplint::verify
