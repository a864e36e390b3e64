// The verdicts on launches, from records as a device would write them.
#include <gtest/gtest.h>

#include "runtime-verify/check/trace_reader.h"
#include "runtime-verify/tests/fake_device.h"

namespace warplint::verify {
namespace {

using enum isa::SyncOp;
using Scope = Site::Scope;

constexpr uint32_t kFull = 0x100;
constexpr uint32_t kEmpty = 0x108;
constexpr uint32_t kBuffer = 0x400;
constexpr uint32_t kBytes = 256;
constexpr uint32_t kRankOne = 1 << kRankShift;
constexpr uint64_t kData = 0x7f0000000000;
constexpr uint64_t kCounter = kData + 0x10000;

const Site kLoad{.kind = Site::Kind::kLoad};
const Site kStore{.kind = Site::Kind::kStore};
const Site kGlobalLoad{.kind = Site::Kind::kLoad, .space = ptx::Space::kGlobal};
const Site kGlobalStore{.kind = Site::Kind::kStore, .space = ptx::Space::kGlobal};

class Protocol : public Script {
 public:
  using Script::Script;

  void init(uint32_t address, uint32_t count, uint32_t warp = 0) {
    add(warp, {.op = kMbarrierInit}, {address, count}, 1);
  }
  void arrive(uint32_t warp, uint32_t address, LaneMask lanes = 1) {
    add(warp, {.op = kMbarrierArrive, .traits = Site::kMayBeRemote}, {address}, lanes);
  }
  void wait(uint32_t warp, uint32_t address, uint32_t parity) {
    add(warp, {.op = kMbarrierWait, .traits = Site::kByParity}, {address | parity});
  }
  void expect(uint32_t bytes) { add(0, {.op = kMbarrierArrive, .traits = Site::kExpectsBytes}, {kFull, bytes}, 1); }
  void copy(uint32_t to = kBuffer, uint32_t traits = 0) {
    add(0, {.op = kBulkLoad, .traits = traits}, {kFull, to, kBytes, 0}, 1);
  }
  void cluster_sync() {
    all({.op = kClusterArrive});
    all({.op = kClusterWait});
  }
};

/// Warp 0 fills one stage for the wgmma of warps 4 to 7. The fields plant faults.
struct Pipeline {
  bool publishes_init = true;
  uint32_t releases = 4;
  uint32_t copies = 1;
  uint32_t copy_traits = 0;
  bool producer_waits = true;
  bool awaits_wgmma = true;

  std::string verdict() const {
    Protocol script(8);
    script.init(kFull, 1);
    script.init(kEmpty, releases);
    if (publishes_init) script.sync();
    for (uint32_t step = 0; step < 3; ++step) {
      if (producer_waits) script.wait(0, kEmpty, (step + 1) % 2);
      script.expect(kBytes);
      for (uint32_t i = 0; i < copies; ++i) script.copy(kBuffer + (i * kBytes), copy_traits);
      script.all({.op = kMbarrierWait, .traits = Site::kByParity}, {kFull | step % 2}, 4);
      script.all({.op = kWgmma, .shape = isa::WgmmaShape{.n = 8}}, {kBuffer >> 4 | 8 << 16, 0}, 4);
      script.all({.op = kWgmmaCommit}, {}, 4);
      script.all({.op = kWgmmaWait, .amount = awaits_wgmma ? 0U : 1U}, {}, 4);
      for (uint32_t warp = 4; warp < 8; ++warp) script.arrive(warp, kEmpty);
    }
    return script.verdict();
  }
};

TEST(TraceChecker, JudgesAPipeline) {
  EXPECT_EQ(Pipeline{}.verdict(), "clean");
  EXPECT_EQ((Pipeline{.copies = 2, .copy_traits = Site::kThroughMap}.verdict()), "clean");
  EXPECT_EQ(Pipeline{.publishes_init = false}.verdict(), "mbarrier-uninitialized");
  EXPECT_EQ(Pipeline{.releases = 2}.verdict(), "mbarrier-arrival-count");
  EXPECT_EQ(Pipeline{.copies = 2}.verdict(), "mbarrier-byte-count");
  EXPECT_EQ(Pipeline{.producer_waits = false}.verdict(), "mbarrier-overrun");
  EXPECT_EQ(Pipeline{.awaits_wgmma = false}.verdict(), "async-buffer-reused");
  EXPECT_EQ(Pipeline{.releases = 5}.verdict(), "incomplete");
}

/// Warp 0 completes three phases, and warp 1 waits with the given parities after each.
std::string waits_verdict(const std::array<std::vector<uint32_t>, 4>& parities, bool acknowledges) {
  Protocol script(2);
  script.init(kFull, 1);
  script.sync();
  for (size_t phase = 0; phase < parities.size(); ++phase) {
    if (phase > 0) script.arrive(0, kFull);
    for (const uint32_t parity : parities[phase]) script.wait(1, kFull, parity);
    if (acknowledges) script.sync();
  }
  return script.verdict();
}

TEST(TraceChecker, FindsWaitsThatAnotherScheduleWouldMatchOtherwise) {
  EXPECT_EQ(waits_verdict({{{}, {0}, {1}, {0}}}, true), "clean");
  EXPECT_EQ(waits_verdict({{{}, {0}, {1}, {0}}}, false), "mbarrier-lapped-wait");
  EXPECT_EQ(waits_verdict({{{}, {0, 0}, {}, {}}}, false), "mbarrier-stuck-parity");
  EXPECT_EQ(waits_verdict({{{1}, {}, {}, {}}}, false), "mbarrier-start-parity");
  EXPECT_EQ(waits_verdict({{{}, {}, {}, {0}}}, false), "mbarrier-early-wait");
}

std::string store_verdict(bool fences, bool meets, bool awaits) {
  Protocol script(2);
  for (int round = 0; round < 2; ++round) {
    script.access(1, kStore, {kBuffer});
    if (fences) script.add(1, {.op = kProxyFence});
    if (meets) script.sync();
    script.add(0, {.op = kBulkStore}, {kBuffer, kBytes}, 1);
    script.add(0, {.op = kBulkCommit}, {}, 1);
    script.add(0, {.op = kBulkWait}, {}, awaits ? 1 : 2);
    script.sync();
  }
  return script.verdict();
}

TEST(TraceChecker, FollowsABulkStore) {
  EXPECT_EQ(store_verdict(true, true, true), "clean");
  EXPECT_EQ(store_verdict(false, true, true), "async-proxy-fence");
  EXPECT_EQ(store_verdict(true, false, true), "async-data-not-ready");
  EXPECT_EQ(store_verdict(true, true, false), "async-buffer-reused");
}

TEST(TraceChecker, CountsWarpsOnNamedBarriers) {
  for (const auto& [threads, expected] : {std::pair(128U, "clean"), std::pair(64U, "barrier-count")}) {
    Protocol script(4);
    script.all({.op = kBarrierSync}, {1, threads});
    EXPECT_EQ(script.verdict(), expected);
  }
}

TEST(TraceChecker, GathersTheLanesOfAWarp) {
  const auto verdict = [](const Site& low, uint32_t low_word, const std::optional<Site>& high, uint32_t high_word) {
    Protocol script(1);
    script.add(0, low, {low_word}, 0xffff);
    if (high) script.add(0, *high, {high_word}, 0xffff0000);
    return script.verdict();
  };
  const Site shuffle{.op = kShuffle};
  const Site barrier{.op = kBarrierSync, .traits = Site::kAligned};
  const Site other_barrier{.op = kBarrierSync, .traits = Site::kAligned, .chain = {{"k.cu", 2}}};
  EXPECT_EQ(verdict(shuffle, kAllLanes, shuffle, kAllLanes), "clean");
  EXPECT_EQ(verdict(shuffle, 0xffff, shuffle, 0xffff0000), "clean");
  EXPECT_EQ(verdict(shuffle, kAllLanes, std::nullopt, 0), "clean");
  EXPECT_EQ(verdict(barrier, 0, barrier, 0), "clean");
  EXPECT_EQ(verdict(shuffle, 0xffff, shuffle, 0xffff), "mask-caller-missing");
  EXPECT_EQ(verdict(shuffle, kAllLanes, shuffle, 0xffff0001), "mask-mismatch");
  EXPECT_EQ(verdict(shuffle, kAllLanes, barrier, 0), "mask-lane-missing");
  EXPECT_EQ(verdict(barrier, 0, other_barrier, 0), "divergence-block");
}

TEST(TraceChecker, NeedsWholeWarpgroups) {
  for (const auto& [op, expected] :
       {std::pair(kSetRegisters, "regs-partial-warpgroup"), std::pair(kWgmmaCommit, "divergence-warpgroup")}) {
    Protocol script(4);
    script.all({.op = op}, {}, 1);
    EXPECT_EQ(script.verdict(), expected);
  }
}

TEST(TraceChecker, KeepsABlockAliveForItsPeers) {
  for (const bool waits : {true, false}) {
    Protocol script(1, 2);
    script.init(kEmpty, 1, 1);
    script.cluster_sync();
    script.arrive(0, kRankOne | kEmpty);
    if (waits) script.wait(1, kEmpty, 0);
    EXPECT_EQ(script.verdict(), waits ? "clean" : "cluster-peer-exited");
  }
}

/// Warp 0 owns the columns and multiplies into them, and warp 1 reads the result.
struct Accumulator {
  static constexpr uint32_t kSmallestMma = 8 << 24 | 1 << 17;

  uint32_t columns = 64;
  bool relinquishes_first = false;
  uint32_t read_column = 32;
  bool meets_before_free = true;
  std::vector<uint32_t> frees{64};

  std::string verdict() const {
    Protocol script(2);
    script.init(kFull, 1);
    if (relinquishes_first) script.add(0, {.op = kTmemRelinquish});
    script.add(0, {.op = kTmemAllocate}, {columns, 0});
    script.sync();
    script.add(0, {.op = kTmemMma, .shape = isa::TmemMmaForm{}}, {0, kSmallestMma, kBuffer >> 4, 1 << 14}, 1);
    script.add(0, {.op = kTmemCommit}, {kFull}, 1);
    script.wait(1, kFull, 0);
    script.add(1, {.op = kTmemLoad, .shape = isa::TmemTransfer{32, 1}}, {32 << 16 | read_column});
    if (meets_before_free) script.sync();
    for (const uint32_t count : frees) script.add(0, {.op = kTmemFree}, {count, 0});
    return script.verdict();
  }
};

TEST(TraceChecker, FollowsTheLifeOfTensorMemory) {
  EXPECT_EQ(Accumulator{}.verdict(), "clean");
  EXPECT_EQ(Accumulator{.columns = 96}.verdict(), "tmem-bad-request");
  EXPECT_EQ(Accumulator{.relinquishes_first = true}.verdict(), "tmem-alloc-after-relinquish");
  EXPECT_EQ(Accumulator{.read_column = 64}.verdict(), "tmem-out-of-bounds");
  EXPECT_EQ(Accumulator{.meets_before_free = false}.verdict(), "tmem-use-after-free");
  EXPECT_EQ(Accumulator{.frees = {}}.verdict(), "tmem-leak");
  EXPECT_EQ(Accumulator{.frees = {32}}.verdict(), "tmem-bad-free");
  EXPECT_EQ((Accumulator{.frees = {64, 64}}.verdict()), "tmem-bad-free");
}

TEST(TraceChecker, ACopyDoesNotPublishTheStoresOfItsIssuer) {
  for (const uint32_t expecting_warp : {0, 1}) {
    Protocol script(2);
    script.init(kFull, 1);
    script.sync();
    script.access(0, kStore, {.address = kBuffer + kBytes, .lanes = 1});
    script.add(expecting_warp, {.op = kMbarrierArrive, .traits = Site::kExpectsBytes}, {kFull, kBytes}, 1);
    script.copy();
    script.wait(1, kFull, 0);
    script.access(1, kLoad, {kBuffer + kBytes});
    EXPECT_EQ(script.verdict(), expecting_warp == 0 ? "clean" : "race-between-warps");
  }
}

TEST(TraceChecker, TakesArrivalsOnTwoBlocksForOneInstruction) {
  Protocol script(1, 2);
  for (const uint32_t warp : {0, 1}) script.init(kEmpty, 2, warp);
  script.cluster_sync();
  for (uint32_t phase = 0; phase < 3; ++phase) {
    for (const uint32_t warp : {0, 1}) {
      script.arrive(warp, kEmpty, 1);
      script.arrive(warp, kRankOne | kEmpty, 2);
    }
    for (const uint32_t warp : {0, 1}) script.wait(warp, kEmpty, phase % 2);
  }
  script.cluster_sync();
  EXPECT_EQ(script.verdict(), "clean");
}

TEST(SharedRaces, OneBlockAmongManyIsFoundAndNamed) {
  Script script(2, 1, 40);
  for (uint32_t block = 0; block < 40; ++block) {
    script.access(2 * block, kStore, {kBuffer});
    for (uint32_t warp = 0; warp < 2 && block != 31; ++warp)
      script.add((2 * block) + warp, {.op = kBarrierSync}, {0, 0});
    script.access((2 * block) + 1, kLoad, {kBuffer});
  }
  const Examiner::Outcome outcome = script.outcome();
  EXPECT_EQ(outcome.blocks, 40);
  const Finding finding = outcome.verdict.finding.value_or(Finding{.notes = {{}}});
  EXPECT_EQ(finding.check, "race-between-warps");
  EXPECT_EQ(finding.notes.back().text, "in block 31");
}

TEST(SharedRaces, LanesNeedASyncwarp) {
  for (const auto op : {kWarpSync, kShuffle}) {
    Script script(1);
    script.access(0, kStore, {kBuffer});
    script.add(0, {.op = op}, {kAllLanes});
    script.access(0, kLoad, {kBuffer + 4});
    EXPECT_EQ(script.verdict(), op == kWarpSync ? "clean" : "race-between-lanes");
  }
}

TEST(SharedRaces, EveryLaneOfAStridedAccessCounts) {
  for (const uint32_t offset : {31 * 8, (31 * 8) + 4}) {
    Script script(2);
    script.access(0, kStore, {kBuffer, 8});
    script.access(1, kLoad, {kBuffer + offset, 8});
    EXPECT_EQ(script.verdict(), offset % 8 == 0 ? "race-between-warps" : "clean");
  }
}

TEST(SharedRaces, TwoStoresRaceUnlessTheyAgreeInEveryBlock) {
  for (const uint32_t last_value : {7, 8}) {
    Script script(2, 1, 8);
    for (uint32_t warp = 0; warp < 16; ++warp)
      script.access(warp, kStore, {.address = kBuffer, .value = warp == 15 ? last_value : 7});
    EXPECT_EQ(script.verdict(), last_value == 7 ? "clean" : "race-between-warps");
  }
}

TEST(SharedRaces, AnAtomicOrdersOnlyWhereItIsAFlag) {
  for (const bool steers : {true, false}) {
    Script script(2);
    const Site atomic{.kind = Site::Kind::kAtomic, .is_strong = true, .steers = steers};
    script.access(0, kStore, {.address = kBuffer, .lanes = 1});
    for (const uint32_t warp : {0, 1}) script.access(warp, atomic, {.address = kFull, .lanes = 1});
    script.access(1, kLoad, {.address = kBuffer, .lanes = 1});
    EXPECT_EQ(script.verdict(), steers ? "clean" : "race-between-warps");
  }
}

/// Each block stores a sum and takes a ticket, and the last one reads the sums.
struct LastBlock {
  std::optional<Scope> release = Scope::kDevice;
  std::optional<Scope> acquire = Scope::kDevice;
  Scope ticket = Scope::kDevice;
  bool reads_past_cache = false;

  std::string verdict() const {
    constexpr uint32_t kBlocks = 8;
    Script script(1, 1, kBlocks);
    const auto fence = [&](uint32_t block, std::optional<Scope> scope) {
      if (scope) script.add(block, {.op = kFence, .traits = Site::kReleases | Site::kAcquires, .scope = *scope}, {}, 1);
    };
    const Site atomic{
        .kind = Site::Kind::kAtomic, .space = ptx::Space::kGlobal, .scope = ticket, .is_strong = true, .steers = true};
    for (uint32_t block = 0; block < kBlocks; ++block) {
      script.access(block, kGlobalStore, {.address = kData + (uint64_t{4} * block), .lanes = 1});
      fence(block, release);
      script.access(block, atomic, {.address = kCounter, .lanes = 1});
    }
    fence(kBlocks - 1, acquire);
    Site load = kGlobalLoad;
    load.skips_cache = reads_past_cache;
    script.access(kBlocks - 1, load, {.address = kData, .lanes = 1});
    return script.verdict();
  }
};

TEST(GlobalRaces, AFlagNeedsFencesOfAScopeThatHoldsBothBlocks) {
  EXPECT_EQ(LastBlock{}.verdict(), "clean");
  EXPECT_EQ(LastBlock{.release = std::nullopt}.verdict(), "race-global-flag");
  EXPECT_EQ(LastBlock{.release = Scope::kCta}.verdict(), "race-global-flag");
  EXPECT_EQ(LastBlock{.acquire = std::nullopt}.verdict(), "race-global-flag");
  EXPECT_EQ((LastBlock{.acquire = std::nullopt, .reads_past_cache = true}.verdict()), "clean");
  EXPECT_NE(LastBlock{.ticket = Scope::kCta}.verdict(), "clean");
}

TEST(GlobalRaces, ABarrierOrdersOneBlockAlone) {
  for (const uint32_t reader : {1, 2}) {
    Script script(2, 1, 2);
    script.access(0, kGlobalStore, {kData});
    script.sync();
    script.access(reader, kGlobalLoad, {kData + 124});
    EXPECT_EQ(script.verdict(), reader == 1 ? "clean" : "race-global-memory");
  }
}

TEST(GlobalRaces, StoresOfOneValueAreHarmless) {
  for (const uint32_t value : {1, 2}) {
    Script script(1, 1, 2);
    script.access(0, kGlobalStore, {.address = kData, .stride = 0, .value = 1});
    script.access(1, kGlobalStore, {.address = kData, .stride = 0, .value = value});
    EXPECT_EQ(script.verdict(), value == 1 ? "clean" : "race-global-memory");
  }
}

TEST(Suspicions, AnAccessIsConfirmedOnItsOwnLineAndOnlyAheadOfTheGridWait) {
  const auto verdict = [](bool waits_first, std::optional<uint32_t> suspected_line) {
    Script script(1);
    if (suspected_line) script.catalog.suspicion = {"race-dependent-launch", {"k.cu", *suspected_line}};
    Site load = kGlobalLoad;
    load.chain = {{"k.cu", 7}};
    if (waits_first) script.all({.op = kGridWait});
    script.access(0, load, {kData});
    if (!waits_first) script.all({.op = kGridWait});
    return script.verdict();
  };
  EXPECT_EQ(verdict(false, 7), "race-dependent-launch");
  EXPECT_EQ(verdict(true, 7), "clean");
  EXPECT_EQ(verdict(false, 8), "clean");
  EXPECT_EQ(verdict(false, std::nullopt), "clean");
}

class Reader : public testing::Test {
 protected:
  static constexpr SiteId kRun = kFirstSite + 1;
  static constexpr SiteId kLock = kFirstSite + 4;

  Reader() {
    catalog_.add({.sites = {{.id = kFirstSite, .kind = Site::Kind::kEntry, .operands = kEntryOperands},
                            {.id = kRun, .op = kWgmma, .operands = 2, .followers = 2},
                            {.id = kRun + 1, .op = kWgmma, .operands = 4},
                            {.id = kRun + 2, .op = kWgmmaCommit},
                            {.id = kLock, .kind = Site::Kind::kAtomic, .is_strong = true, .polls = true}}});
  }

  /// Starts a launch of one warp.
  void start(uint32_t log) { ring_.add(kFirstSite, log, 1, {kWarpSize | 1 << Shape::kBlocksShift, 5, 0, 0, 1, 0}); }

  Catalog catalog_;
  Ring ring_;
  TraceReader reader_{ring_.state(), catalog_, [] {}};
};

TEST_F(Reader, WaitsForAWholeRecordAndTakesARunApart) {
  start(0);
  uint32_t& second_unit = ring_.add(kRun, 0, kAllLanes, {1, 2, 3, 4, 5, 6})[4];
  ring_.add(kExited, 0, kAllLanes);
  second_unit = 0;
  EXPECT_TRUE(reader_.poll().empty());
  second_unit = kMoreOperands;
  std::vector<Trace> traces = reader_.poll();
  ASSERT_EQ(traces.size(), 1);
  traces[0].unpack();
  const Log& log = traces[0].warps.at(0);
  ASSERT_EQ(log.events.size(), 4);
  EXPECT_EQ(log.operand(log.events[1], 3), 6);
  EXPECT_EQ(log.events[2].site->op, kWgmmaCommit);
  EXPECT_EQ(second_unit, 0);
  EXPECT_GT(ring_.state().last_free_ticket, kUnitsAhead);
}

TEST_F(Reader, KeepsTheFirstWriteAndTheLastReadOfASpin) {
  start(0);
  for (int i = 0; i < 1000; ++i) {
    ring_.add_rows(kLock, 0, 1, {0, kFull | Row::kPresent | Row::kShared});
    ring_.add(kReturned, 0, 1);
  }
  std::vector<Trace> traces = reader_.drain();
  traces.at(0).unpack();
  const std::vector<Event>& events = traces[0].warps.at(0).events;
  ASSERT_EQ(events.size(), 2);
  EXPECT_LT(events[0].order, 10);
  EXPECT_GT(events[1].order, 2990);
}

TEST_F(Reader, SeparatesTheLaunchesOfAGraphAndSaysWhichHadNotEnded) {
  start(0);
  ring_.add(kExited, 0, kAllLanes);
  start(1);
  const std::vector<Trace> traces = reader_.drain();
  ASSERT_EQ(traces.size(), 2);
  EXPECT_NE(traces[0].launch, traces[1].launch);
  EXPECT_TRUE(traces[0].is_finished);
  EXPECT_EQ(traces[1].loss, "a launch of it had not ended");
}

}  // namespace
}  // namespace warplint::verify
