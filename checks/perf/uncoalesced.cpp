#include "checks/perf/costly_accesses.h"

namespace warplint::checks {
namespace {

constexpr uint32_t kLineBytes = 128;
constexpr uint32_t kFewestTouched = 16;
constexpr uint32_t kLeastWaste = 24;

/// How many blocks of `bytes` an access would touch if its lanes were side by side.
uint32_t blocks_needed(const Step& step, uint32_t bytes) {
  return ((lane_count(step.active) * step.amount) + bytes - 1) / bytes;
}

void check(const Study& study, std::vector<Advice>& found) {
  // Memory moves whole sectors, and the L1 cache looks up one line at a time.
  const auto waste = [&](const Step& step) -> uint32_t {
    for (const auto& [bytes, least_ratio] : {std::pair(kSectorBytes, 4U), std::pair(kLineBytes, 8U)}) {
      const uint32_t touched = blocks_touched(study.trace(), step, bytes);
      if (touched >= kFewestTouched && touched >= least_ratio * blocks_needed(step, bytes))
        return touched - blocks_needed(step, bytes);
    }
    return 0;
  };
  for (const Step* step : find_costly_accesses(study, Space::kGlobal, kLeastWaste, waste)) {
    Advice& advice = found.emplace_back(
        Advice{step->pc,
               cat("this global access", spacing_text(study.trace().patterns[step->pattern]), " touches ",
                   counted(blocks_touched(study.trace(), *step, kLineBytes), "line"), " of 128 bytes where ",
                   blocks_needed(*step, kLineBytes), " would do; let neighbouring lanes take neighbouring elements")});
    if (step->basis == Basis::kArguments)
      advice.notes.push_back({{}, "a stride that is an argument was taken to be 32, unless --param gives it"});
  }
}

}  // namespace

extern const PerfCheck kPerfUncoalesced{
    {"perf-uncoalesced", "the lanes of a global memory access are far apart",
     "A warp's access costs one lookup for each 128-byte line that it touches, and moves each 32-byte sector whole. "
     "The check speaks where an access touches eight times the lines, or four times the sectors, that its bytes need. "
     "Index the fastest dimension by the lane, or transpose through shared memory. Addresses that come from data are "
     "not judged. Measured on an H200 (docs/performance.md), the fixture's fix is 5.7 times as fast with many blocks "
     "on each SM; with one, where latency rules and L1 keeps the lines, 0.87.",
     false},
    check};

}  // namespace warplint::checks
