#include "checks/async/wgmma_timeline.h"
#include "checks/check.h"

namespace warplint::checks {
namespace {

using kernel::Pc;

/// Compilers move arithmetic past a fence, so between a fence and a wgmma only ldmatrix, which they leave in place,
/// counts.
std::optional<Pc> touch_between(const RunView& run, EventId from, EventId to, EventId wgmma, bool only_ldmatrix) {
  const search::Subject& subject = run.subject();
  const std::vector<Instruction>& code = subject.kernel().code;
  std::vector<bool> registers;
  for (const Pc pc : code_between(subject.kernel(), run.event(from).instruction, run.event(to).instruction)) {
    const Instruction& instruction = code[pc];
    if (only_ldmatrix ? instruction.sync != SyncOp::kLoadMatrix : only_moves(subject, instruction)) continue;
    if (registers.empty()) {
      const std::vector<kernel::Register>& inputs = run.instruction(wgmma).inputs;
      registers = subject.data().spread_backward({inputs.begin() + kernel::kRoleCount, inputs.end()},
                                                 [&](Pc step) { return code[step].op == kernel::Op::kMove; });
    }
    const auto is_its_own = [&](kernel::Register reg) {
      return reg != kernel::kNone && registers[reg] && !subject.kernel().registers[reg].is_constant;
    };
    const bool touches =
        std::ranges::any_of(instruction.results, is_its_own) || std::ranges::any_of(instruction.inputs, is_its_own);
    if (touches && is_unavoidable(subject.kernel(), run.event(from).instruction, pc, run.event(to).instruction))
      return pc;
  }
  return std::nullopt;
}

Candidate& report(const RunView& run, EventId wgmma, std::string_view since, Candidates& found) {
  Candidate& candidate =
      found.add_warning(wgmma, cat(run.who(wgmma).does("issue"), " this wgmma with no wgmma.fence ", since));
  candidate.fix = search::Insertion{run.event(wgmma).instruction, false, inline_ptx("wgmma.fence.sync.aligned")};
  return candidate;
}

/// Looks back from a wgmma to the fence or the wgmma ahead of it.
bool check_issue(const RunView& run, const WgmmaTimeline& timeline, size_t issue, std::set<std::vector<Pc>>& seen,
                 Candidates& found) {
  size_t start = issue;
  std::vector<Pc> places{run.event(timeline[issue]).instruction};
  for (SyncOp op = SyncOp::kNone; op != SyncOp::kWgmmaFence && op != SyncOp::kWgmma;) {
    if (start == 0) {
      report(run, timeline[issue], "ahead of it", found);
      return true;
    }
    op = run.instruction(timeline[--start]).sync;
    places.push_back(run.event(timeline[start]).instruction);
  }
  if (!seen.insert(places).second) return false;
  bool has_waited = false;
  for (size_t i = start; i < issue; ++i) {
    has_waited |= run.instruction(timeline[i]).sync == SyncOp::kWgmmaWait;
    const bool only_ldmatrix = !has_waited || run.instruction(timeline[start]).sync == SyncOp::kWgmmaFence;
    if (const auto touch = touch_between(run, timeline[i], timeline[i + 1], timeline[issue], only_ldmatrix)) {
      report(run, timeline[issue], "since its registers were touched", found).note({{*touch, "touched here"}});
      return true;
    }
  }
  return false;
}

void check(const RunView& run, Candidates& found) {
  std::set<std::vector<Pc>> seen;
  for (const WgmmaTimeline& timeline : run.shared<wgmma_timelines>()) {
    for (size_t i = 0; i < timeline.size(); ++i) {
      if (run.instruction(timeline[i]).sync == SyncOp::kWgmma && check_issue(run, timeline, i, seen, found)) return;
    }
  }
}

}  // namespace

extern const RunCheck kAsyncWgmmaFence{
    {"async-wgmma-fence", "a wgmma is not fenced from earlier accesses to its registers",
     "wgmma.fence must precede a warp's first wgmma, and every wgmma whose accumulator or register operand other "
     "instructions have touched since. A chain of wgmma on one accumulator needs none. ptxas repairs simple cases by "
     "adding the fence (C7519)."},
    check};

}  // namespace warplint::checks
