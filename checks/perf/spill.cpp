#include "checks/perf/assembled.h"

namespace warplint::checks {
namespace {

constexpr size_t kMostLines = 4;

void check(const Study& study, std::vector<Advice>& found) {
  const Assembly* assembly = study.assembly();
  if (assembly == nullptr) return;
  std::map<InlineChain, uint32_t> by_chain;
  for (const InlineChain& chain : assembly->spills) ++by_chain[chain];

  struct Line {
    Pc pc = kNone;
    uint32_t depth = 0;
    uint32_t spills = 0;
  };
  std::map<SourcePlace, Line> by_line;
  for (const auto& [chain, spills] : by_chain) {
    const Pc pc = instruction_at(study.kernel(), chain);
    if (pc == kNone) continue;
    const SourcePlace place = study.subject().place_of(pc);
    Line& line = by_line[{place.file, place.line}];
    line = {pc, study.loops().depth_at(pc), line.spills + spills};
  }
  std::vector<Line> lines;
  for (const auto& [place, line] : by_line) {
    if (line.depth > 0) lines.push_back(line);
  }
  if (lines.empty()) return;
  std::ranges::stable_sort(lines, std::greater(), [](const Line& line) { return std::pair(line.depth, line.spills); });
  lines.resize(std::min(lines.size(), kMostLines));

  Advice& advice = found.emplace_back(
      Advice{lines.front().pc, cat("ptxas spills in a loop, with ", counted(lines.front().spills, "instruction"),
                                   " at this line; the kernel has ", assembly->registers, " registers, and ",
                                   assembly->spill_store_bytes, " bytes of spill stores")});
  for (const Line& line : std::span(lines).subspan(1))
    advice.notes.push_back({study.subject().place_of(line.pc), cat("and with ", line.spills, " here")});
}

}  // namespace

extern const PerfCheck kPerfSpill{
    {"perf-spill", "ptxas spills registers inside a loop",
     "The note names the lines that ptxas gives to its spill stores and loads, innermost loop first. Raise the "
     "register limit or the role's setmaxnreg, or keep fewer values alive. The check is off by default, because it "
     "compiles the file once more, with nvcc and ptxas. Measured on an H200 (docs/performance.md), the fixture's fix "
     "is 8.4 times as fast with one block on each SM; with many, 12.",
     false},
    check};

}  // namespace warplint::checks
