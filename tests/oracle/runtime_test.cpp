// The runtime checker on the protocols that test the analyzer. Its sites and operands are those that the instrumenter
// picks from the same PTX, so only the GPU is left out.
#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "analyzer/ptx/parser.h"
#include "runtime-verify/check/judges.h"
#include "runtime-verify/instrument/probes.h"
#include "tests/oracle/brute_force.h"

namespace warplint::test {
namespace {

using namespace verify;

constexpr unsigned kSeeds = 3000;
constexpr uint32_t kMemory = 0x400;

/// What the hooks would record of a protocol, in a random order of its warps.
class Recording {
 public:
  Recording(const Protocol& protocol, unsigned seed) {
    const std::string text = ptx_of(protocol);
    const ptx::Module module = ptx::parse(text, "protocol.ptx");
    const ptx::Function& kernel = module.functions.front();
    const Plan plan = plan_probes(module, kernel, text, Depth::kCheck);
    catalog.add(plan.table);
    trace = {.kernel = &catalog.tables().begin()->second, .is_finished = true};
    trace.shape = {static_cast<uint32_t>(protocol.warps.size() * kWarpSize) | 1 << Shape::kBlocksShift};
    trace.warps.resize(protocol.warps.size());

    auto probe = plan.probes.begin();
    for (size_t index = 0; index < kernel.body.size(); ++index) {
      const ptx::Instruction& instruction = kernel.body[index];
      if (instruction.spelling() == "setp.ne.u32") warp_ = instruction.operands.back().value;
      if (instruction.spelling() == "add.u64") matrix_ = (kMemory + instruction.operands.back().value) >> 4;
      if (probe != plan.probes.end() && probe->instruction == index) record(*probe++, instruction.guard.has_value());
    }
    std::mt19937 random(seed);
    for (Log& log : trace.warps) {
      log.events.push_back({.lanes = kAllLanes});
      uint64_t time = 0;
      for (Event& event : log.events) event.order = time += 1 + (random() % 16);
    }
  }

  Catalog catalog;
  Trace trace;

 private:
  uint32_t value_of(const Word& word) const {
    if (word.kind == Word::Kind::kUpperHalf) return 0;
    const std::string& name = word.operand.name;
    return word.operand.value + (name == "memory" ? kMemory : name == "%matrix" ? matrix_ : 0);
  }

  /// Ahead of the warps' own parts, thread 0 does all that has a guard.
  void record(const Probe& probe, bool has_guard) {
    const Site& site = *catalog.site(probe.site.id);
    std::vector<uint32_t> words(probe.words.size());
    std::ranges::transform(probe.words, words.begin(), [&](const Word& word) { return value_of(word); });
    if (site.is_access()) words = {site.id, words.front() | Row::kPresent | Row::kShared};
    if (site.op == isa::SyncOp::kMbarrierWait) words = {words[0] | words[1]};
    for (uint32_t warp = 0; warp < trace.warps.size(); ++warp) {
      if (warp != warp_.value_or(has_guard ? 0 : warp)) continue;
      Log& log = trace.warps[warp];
      log.events.push_back({&site, 0, has_guard ? 1 : kAllLanes, static_cast<uint32_t>(log.words.size())});
      log.words.insert(log.words.end(), words.begin(), words.end());
    }
  }

  std::optional<uint32_t> warp_;
  uint32_t matrix_ = 0;
};

// The analyzer has to give the same answers on these seeds, in Oracle.FindsTheSameUnorderedPairsAndEachReplays.
TEST(Oracle, ATraceShowsTheSameUnorderedPairsAndEveryProtocolThatCanFail) {
  size_t races = 0;
  size_t failures = 0;
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    const Protocol protocol = random_protocol(seed);
    const Truth truth = try_every_interleaving(protocol);
    SCOPED_TRACE(cat("seed ", seed, '\n', ptx_of(protocol)));
    const Recording recording(protocol, seed);
    std::set<uint32_t> all_sites;
    for (const Site& site : recording.trace.kernel->sites) all_sites.insert(site.first_copy);
    const Playback playback = play(recording.trace, recording.catalog, {.compared_stores = all_sites});
    FirstFault first(recording.trace, playback);
    judge_barriers(first);
    judge_mbarriers(first);
    const bool is_sound = !first.finding && playback.stalls.empty() && playback.history.faults.empty();
    failures += truth.can_fail ? 1 : 0;
    if (truth.can_fail || !truth.is_ambiguous) {
      EXPECT_EQ(is_sound, !truth.can_fail) << first.finding.value_or(Finding{}).message;
    }
    if (!is_sound) continue;

    std::set<int> cells;
    for (const machine::Conflict& conflict : machine::find_races(playback.history).conflicts) {
      if (conflict.is_unordered()) cells.insert(static_cast<int>(conflict.address - kMemory) / kCellBytes);
    }
    EXPECT_EQ(cells, truth.racing_cells);
    races += cells.size();
  }
  EXPECT_GT(races, 600U);
  EXPECT_GT(failures, 100U);
}

}  // namespace
}  // namespace warplint::test
