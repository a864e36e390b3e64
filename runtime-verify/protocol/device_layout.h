// The memory that hooks write and the host reads. The device only records; every judgment is made on the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warplint::verify {

using SiteId = uint32_t;

/// Values that stand where a site could.
constexpr SiteId kRunning = 0;
constexpr SiteId kExited = 1;
constexpr SiteId kMoreOperands = 2;
constexpr SiteId kEndOfChunk = 3;
constexpr SiteId kFirstSite = 1U << 31;

/// A constant in every instrumented module. While it is zero, the hooks do nothing.
constexpr const char* kConfigSymbol = "__warplint_config";
struct Config {
  uint64_t device_state = 0;
  uint64_t host_state = 0;
  uint32_t leading_clusters = 0;  ///< These are traced, with the last one and `chosen_cluster`.
  uint32_t chosen_cluster = 0;
  uint32_t has_delays = 0;
  uint32_t jitter = 0;
  SiteId delayed_site = 0;
  uint32_t delayed_warp = 0;  ///< As Thread::warp_in_cluster().
  uint32_t delayed_turn = 0;
  uint32_t never_set = 0;
};

/// A thread of a launch in one word, which is never zero.
struct Thread {
  static constexpr unsigned kRankShift = 10;
  static constexpr unsigned kClusterShift = 14;
  static constexpr uint32_t kPresent = 1U << 31;

  uint32_t bits = 0;

  uint32_t lane() const { return bits % 32; }
  uint32_t warp() const { return bits / 32 % 32; }
  uint32_t rank() const { return (bits >> kRankShift) % 16; }
  uint32_t warp_in_cluster() const { return bits % (1U << kClusterShift) / 32; }
  static uint32_t warp_in_cluster(uint32_t rank, uint32_t warp) { return ((rank << kRankShift) / 32) + warp; }
  uint32_t cluster() const { return (bits & ~kPresent) >> kClusterShift; }  ///< The low 17 bits of its index.
};

struct Shape {
  static constexpr unsigned kBlocksShift = 11;
  static constexpr unsigned kTurnsShift = 16;  ///< Above, a thread counts its passes of the delayed site.

  uint32_t bits = 0;

  uint32_t threads() const { return bits % (1U << kBlocksShift); }
  uint32_t warps() const { return (threads() + 31) / 32; }
  uint32_t blocks() const { return bits % (1U << kTurnsShift) >> kBlocksShift; }
};

/// Where a resident thread is. Threads find theirs by SM, hardware warp slot and lane, so nothing is allocated.
struct Status {
  SiteId site = kRunning;
  uint32_t operand = 0;
  uint32_t detail = 0;  ///< In a blocking instruction, the lanes that came along; in a spin, a second operand.
  uint32_t clock = 0;   ///< Keeps changing while the thread spins.
  uint64_t mbarrier = 0;
  uint32_t waits_passed = 0;
  Shape shape;
  SiteId kernel = 0;
  uint32_t grid = 0;
  Thread thread;
  uint32_t cluster = 0;
};

constexpr uint32_t kMostMultiprocessors = 192;
constexpr uint32_t kWarpSlots = 64;

/// In device memory, because it is written often.
struct DeviceState {
  uint32_t tickets = 0;  ///< Counts the claims of chunks.
  uint32_t dropped_logs = 0;
  uint32_t has_hung = 0;  ///< Asks the threads that spin on an mbarrier for its state.
  alignas(16) std::array<Status, size_t{kMostMultiprocessors} * kWarpSlots * 32> statuses;
};

/// An operation of some lanes of one warp. With more than one operand, a kMoreOperands record follows.
struct Record {
  SiteId site = 0;
  std::array<uint32_t, 3> words{};  ///< Lanes, clock and first operand; or three more operands.
};

constexpr uint32_t kChunkBytes = 16384;
constexpr uint32_t kChunks = 8192;
/// A thread whose cursor has reached this offset claims another chunk. The rest is for a run of wgmma, which cannot.
constexpr uint32_t kChunkLimit = kChunkBytes - (64 * sizeof(Record));
constexpr unsigned kChunkClockShift = 16;

/// A piece of one thread's log. It is free while `thread` is zero.
struct Chunk {
  Thread thread;
  uint32_t grid = 0;
  uint32_t ticket = 0;
  uint32_t coarse_clock = 0;
  std::array<Record, (kChunkBytes / sizeof(Record)) - 1> records;
};

/// Lanes that broke the rule of an instruction. A site always uses the same slot, so repeats take no room.
struct LaneFault {
  SiteId site = 0;
  uint32_t active = 0;
  uint32_t mask = 0;
  Thread thread;
};

constexpr uint32_t kLaneFaults = 16384;

/// In host memory that the supervisor shares, so that it outlives a trap and the program.
struct HostState {
  std::array<LaneFault, kLaneFaults> faults;
  std::array<Chunk, kChunks> chunks;
  uint32_t last_dropped_ticket = 0;
  DeviceState snapshot;
};
static_assert(offsetof(HostState, chunks) % kChunkBytes == 0, "the low bits of a cursor are its offset in a chunk");

/// Reads a word that the device writes.
inline uint32_t read_fresh(const uint32_t& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

/// A tensor map is opaque, but the host saw it being encoded: these words tell which one a copy uses.
constexpr uint32_t kMapFormatOffset = 8;
constexpr uint32_t kMapFormatBits = 0xffff;
constexpr uint32_t kMapBoxOffset = 48;
constexpr uint32_t kHashFactor = 0x9e3779b1;

constexpr uint32_t map_fingerprint(const std::array<uint32_t, 32>& map) {
  uint32_t hash = map[kMapFormatOffset / 4] & kMapFormatBits;
  for (uint32_t word = 0; word < 4; ++word) hash = (hash * kHashFactor) + map[(kMapBoxOffset / 4) + word];
  return hash;
}

}  // namespace warplint::verify
