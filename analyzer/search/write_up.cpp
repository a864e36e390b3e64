#include "analyzer/search/write_up.h"

#include <algorithm>

#include "analyzer/machine/mbarrier_events.h"
#include "analyzer/search/insertion.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using machine::EventId;
using simulate::Stall;

constexpr size_t kMostBlockedRoles = 5;
constexpr size_t kMostWitnessSteps = 48;

/// Who else is blocked, causes first, and who has exited.
std::vector<Remark> describe_hang(const RunView& run, std::optional<EventId> reported) {
  std::vector<const Stall*> stalls;
  for (const Root& root : run.roots()) stalls.push_back(root.stall);
  for (const Stall& stall : run.record().stalls) stalls.push_back(&stall);

  std::vector<Remark> remarks;
  std::set<uint32_t> sites;
  if (reported) sites.insert(run.event(*reported).site);
  for (const Stall* stall : stalls) {
    if (remarks.size() == kMostBlockedRoles || !sites.insert(run.event(stall->event).site).second) continue;
    const std::string text = reported ? cat(run.who(*stall).does("wait"), " here in turn, ", run.obstacle_name(*stall))
                                      : cat("in that order, ", run.waits_for_ever(*stall));
    remarks.push_back(run.at(stall->event, text));
  }

  std::map<std::string, std::set<machine::WarpId>> exited;
  for (const EventId exit : run.history().exits) {
    const machine::WarpId warp = run.event(exit).warp;
    if (std::ranges::any_of(stalls, [&](const Stall* stall) { return run.event(stall->event).warp == warp; })) continue;
    const std::string name = run.who(std::set{warp}).name;
    if (name.starts_with("the ")) exited[name.substr(0, name.find('('))].insert(warp);
  }
  for (const auto& [title, warps] : exited) {
    if (reported) remarks.push_back({kernel::kNone, run.who(warps).does("have") + " exited"});
  }
  return remarks;
}

std::string step_text(const RunView& run, EventId id, const std::map<EventId, uint32_t>& barriers) {
  const auto stall = std::ranges::find(run.record().stalls, id, &Stall::event);
  if (stall != run.record().stalls.end()) return cat(run.who(id).does("block"), ' ', run.obstacle_name(*stall));
  if (run.instruction(id).op == kernel::Op::kExit) return run.who(id).does("exit");
  if (run.instruction(id).op != kernel::Op::kSync) return run.who(id).does("access") + " memory";
  const auto barrier = barriers.find(id);
  return cat(run.who(id).name, ": ", run.operation(id),
             barrier != barriers.end() ? " on " + run.mbarrier_name(barrier->second) : "");
}

std::map<EventId, uint32_t> barriers_by_event(const machine::History& history) {
  std::map<EventId, uint32_t> addresses;
  for (const machine::Mbarrier& barrier : history.mbarriers)
    for_each_event(barrier, [&](EventId event) { addresses[event] = barrier.address; });
  return addresses;
}

/// The last steps up to `last`, of one warp from each warpgroup and of the warps that go their own way.
std::vector<WitnessStep> witness_steps(const RunView& run, EventId last, machine::WarpId victim) {
  const std::map<EventId, uint32_t> barriers = barriers_by_event(run.history());
  const auto& visits = run.record().visits;
  std::vector<WitnessStep> steps;
  for (EventId id = last + 1; id-- > 0 && steps.size() < kMostWitnessSteps;) {
    const machine::WarpId warp = run.event(id).warp;
    const bool mirrors_neighbour =
        warp != victim && warp != run.history().warpgroup_of(warp) && visits[warp] == visits[warp - 1];
    if (!mirrors_neighbour)
      steps.push_back({run.subject().place_of(run.event(id).instruction), step_text(run, id, barriers)});
  }
  std::ranges::reverse(steps);
  return steps;
}

std::string kernel_note_start(const std::string& name) { return cat("in kernel '", name, '\''); }

Note kernel_note(const Subject& subject) {
  const SourcePlace& instantiated = subject.facts().instantiated;
  return {instantiated.known() ? instantiated : subject.place(),
          cat(kernel_note_start(subject.name()), instantiated.known() ? ", instantiated here" : "")};
}

}  // namespace

void move_to(const Subject& subject, Finding& finding) {
  for (Note& note : finding.notes) {
    if (note.text.starts_with(kernel_note_start(finding.kernels.front()))) note = kernel_note(subject);
  }
  finding.kernels = {subject.name()};
}

Finding finding_at(const Subject& subject, std::string_view check, const Remark& remark,
                   const std::vector<Remark>& notes) {
  Finding finding{.check = std::string(check), .message = remark.text, .kernels = {subject.name()}};
  subject.locate(remark.pc, finding);
  for (const Remark& note : notes)
    finding.notes.push_back({note.pc != kernel::kNone ? subject.place_of(note.pc) : SourcePlace{}, note.text});
  finding.notes.push_back(kernel_note(subject));
  return finding;
}

WriteUp write_up(Judge& judge, const Case& found) {
  const Subject& subject = judge.subject();
  const Candidate& candidate = found.sighting().candidate;
  const simulate::Record record = judge.replay(found.witness->scenario);
  const RunView run(subject, record);

  Scenario steered = found.witness->scenario;
  if (candidate.hazard) steered.steering = candidate.hazard->steering;
  const simulate::Record steered_record = candidate.hazard ? judge.replay(steered) : simulate::Record();
  const RunView failing(subject, candidate.hazard ? steered_record : record);

  std::vector<Remark> notes = candidate.notes;
  if (candidate.derails_run()) {
    const std::optional<EventId> reported = candidate.hazard ? std::nullopt : std::optional(candidate.event);
    for (const Remark& remark : describe_hang(failing, reported)) {
      if (remark.pc == kernel::kNone || std::ranges::count(notes, remark.pc, &Remark::pc) == 0) notes.push_back(remark);
    }
  }
  WriteUp result{finding_at(subject, judge.checks().over_runs[found.key.check]->info.name,
                            run.at(candidate.event, candidate.message), notes)};
  result.involved.insert(result.finding.place);
  for (const Remark& note : notes) {
    if (note.pc != kernel::kNone) result.involved.insert(subject.place_of(note.pc));
  }
  result.finding.level = found.level;
  if (const std::optional<FixIt> fix = candidate.fix ? fix_for(subject, *candidate.fix) : std::nullopt)
    result.finding.fixes.push_back(*fix);
  const std::vector<const launch::Site*>& sites = judge.inputs().host().launcher().sites();
  if (sites.size() > 1 && judge.inputs().host().are_real())
    result.finding.notes.push_back({sites[found.witness->scenario.host->site]->place, "launched here"});
  result.finding.notes.push_back({{}, found.conditions});
  if (!found.passing_condition.empty()) {
    result.finding.notes.push_back(
        {{},
         cat("it fails unless ", found.passing_condition, "; if that always holds, give the kernel `Assume: '",
             found.passing_condition, "'` in .warplint")});
  }
  const bool shows_end = candidate.hazard || candidate.impact == Impact::kExplainsHang;
  result.finding.witness =
      witness_steps(failing, shows_end ? failing.history().events.size() - 1 : candidate.event, found.sighting().warp);
  return result;
}

}  // namespace warplint::search
