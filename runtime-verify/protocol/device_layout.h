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
constexpr SiteId kReturned = 3;  ///< The last atomic of these lanes has its result.
constexpr SiteId kFirstSite = 1U << 31;

/// A constant in every instrumented module. While it is zero, the hooks do nothing.
constexpr const char* kConfigSymbol = "__warplint_config";
struct Config {
  uint64_t device_state = 0;
  uint64_t host_state = 0;
  uint32_t checks_repeats = 0;
  uint32_t has_delays = 0;
  uint32_t jitter = 0;
  SiteId delayed_site = 0;
  uint32_t delayed_warp = 0;       ///< As Thread::warp_in_cluster().
  uint32_t delayed_warp_bits = 0;  ///< Those that have to match. Without the lowest five, a whole block is held.
  uint32_t delayed_cluster = 0;
  uint32_t delayed_turn = 0;
  uint32_t never_set = 0;
};

/// A thread of a cluster.
struct Thread {
  static constexpr unsigned kRankShift = 10;

  uint32_t bits = 0;

  uint32_t lane() const { return bits % 32; }
  uint32_t warp() const { return bits / 32 % 32; }
  uint32_t rank() const { return bits >> kRankShift; }
  uint32_t warp_in_cluster() const { return bits / 32; }
  static uint32_t warp_in_cluster(uint32_t rank, uint32_t warp) { return ((rank << kRankShift) / 32) + warp; }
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

constexpr uint32_t kMostKernels = 1 << 16;

/// What the supervisor sees in a snapshot. It is in device memory, because it is written often.
struct DeviceState {
  uint32_t has_hung = 0;  ///< Asks the threads that spin on an mbarrier for its state.
  /// By the number that the agent writes ahead of a kernel's table. Only the device sees what a graph launches.
  std::array<uint32_t, kMostKernels> launches{};
  alignas(16) std::array<Status, size_t{kMostMultiprocessors} * kWarpSlots * 32> statuses;
};

/// The first launch with some kernel, shape and parameters. A launch that finds another in its slot is always traced.
struct KnownLaunch {
  uint32_t hash = 0;
  uint32_t grid = 0;
  uint64_t started_threads = 0;  ///< Tells the runs of a graph's node apart, which all have one grid number.
};

constexpr unsigned kKnownLaunchBits = 20;

struct DeviceMemory {
  /// One atomic on these two gives a warp its place in the ring, and tells it whether that place is free.
  uint32_t last_free_ticket = 0;
  uint32_t next_ticket = 0;
  uint32_t logs = 0;  ///< Numbers the traced warps.
  alignas(128) std::array<KnownLaunch, size_t{1} << kKnownLaunchBits> known_launches;
  DeviceState state;
};

/// The ring is made of these, and a ticket counts them. The host clears what it has read, and each store of the device
/// has a word that is never zero, so the host can tell when a record is whole.
///
/// A record is an operation of some lanes of one warp. Its first unit holds the site, the warp's number, the lanes and
/// the first operand. Then come units with kMoreOperands and three operands each, or for an access a Row for each lane.
/// A run of wgmma makes one record, with the operands of all of them.
using Unit = std::array<uint32_t, 4>;

constexpr uint32_t kRingUnits = 1 << 22;
/// A record does not wrap around, and so may reach this far past the end.
constexpr uint32_t kLongestRecord = 33;
/// Only for a part of a warp. While it sleeps, the other lanes would go on without it, and many kernels rely on their
/// not doing that. So whole warps stop first.
constexpr uint32_t kReservedUnits = kRingUnits / 4;
/// A whole warp waits until its ticket is this close to what the host has read.
constexpr uint32_t kUnitsAhead = kRingUnits - kReservedUnits - (2 * kLongestRecord);
constexpr uint32_t kFirstLog = 1U << 31;

/// Each lane writes at most one unit of a run.
constexpr uint32_t kMostOperands = 1 + (3 * 31);

constexpr uint32_t units_of_operands(uint32_t operands) { return (operands + 4) / 3; }

/// What one lane accesses. Where a store may go to global memory, its value and a spare word follow.
struct Row {
  static constexpr uint32_t kPresent = 1U << 31;
  static constexpr uint32_t kShared = 1U << 30;

  uint32_t low = 0;  ///< In shared memory, the value of a store.
  uint32_t high = 0;

  bool is_shared() const { return (high & kShared) != 0; }
  uint32_t shared_address() const { return high % kShared; }
  uint64_t global_address() const { return uint64_t{high % kShared} << 32 | low; }
};

/// The operands of the record with which a warp starts.
enum EntryOperand : uint8_t {
  kEntryShape,
  kEntryGrid,
  kEntryCluster,
  kEntryWarp,
  kEntryClusters,
  kEntrySharedEnd,  ///< Of dynamic shared memory, or 0 if the kernel names none.
  kEntryOperands,
};

/// Lanes that broke the rule of an instruction, or that trap. A site always uses the same slot, so repeats take no
/// room.
struct LaneFault {
  SiteId site = 0;
  uint32_t active = 0;
  uint32_t mask = 0;
  Thread thread;
};

constexpr uint32_t kLaneFaults = 16384;

/// In host memory that the supervisor shares, so that it outlives a trap and the program.
struct HostState {
  uint32_t last_free_ticket = 0;
  uint32_t is_abandoned = 0;  ///< Nobody reads the ring any more, so nobody waits for room in it.
  alignas(128) std::array<LaneFault, kLaneFaults> faults;
  std::array<Unit, kRingUnits + kLongestRecord> ring;
  DeviceState snapshot;
};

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
