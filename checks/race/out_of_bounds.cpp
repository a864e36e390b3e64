#include "checks/check.h"

namespace warplint::checks {
namespace {

using kernel::Op;
using kernel::Pc;

/// The registers that an address grows with.
std::vector<bool> terms_of(const search::Subject& subject, std::vector<kernel::Register> seeds) {
  return subject.data().spread_backward(std::move(seeds), [&](Pc pc) {
    const Op op = subject.kernel().code[pc].op;
    return op == Op::kMove || op == Op::kAdd || op == Op::kMultiply || op == Op::kMultiplyWide ||
           op == Op::kShiftLeft || op == Op::kConvert || op == Op::kOr || op == Op::kToGeneric ||
           op == Op::kFromGeneric;
  });
}

/// The branches on invented inputs that decide whether `pc` runs.
std::set<Pc> branches_on_inputs(const RunView& run, Pc pc) {
  std::set<Pc> all;
  for (std::vector<Pc> pending{pc}; !pending.empty();) {
    const Pc next = pending.back();
    pending.pop_back();
    for (const Pc branch : run.subject().control().controlling_branches(next)) {
      if (all.insert(branch).second) pending.push_back(branch);
    }
  }
  std::erase_if(all, [&](Pc branch) {
    const auto seen = run.record().branches.find(branch);
    return seen == run.record().branches.end() || !seen->second.origin.is_invented();
  });
  return all;
}

/// Whether an index that the address grows with is compared with an input, or counts the turns of a loop.
bool is_bounded_by_input(const RunView& run, const Instruction& access) {
  const search::Subject& subject = run.subject();
  const std::vector<bool> terms =
      terms_of(subject, {access.accesses_memory() ? access.inputs.front() : kernel::kNone,
                         access.op == Op::kSync ? access.input(kernel::Role::kDestination) : kernel::kNone,
                         access.op == Op::kSync ? access.input(kernel::Role::kSource) : kernel::kNone});
  std::vector<kernel::Register> compared;
  for (const auto& [pc, comparison] : run.record().comparisons)
    std::ranges::copy(subject.kernel().code[pc].inputs, back_inserter(compared));
  const std::vector<bool> limited = terms_of(subject, compared);
  for (kernel::Register reg = 0; reg < terms.size(); ++reg) {
    if (!terms[reg] || subject.kernel().registers[reg].is_constant) continue;
    const std::vector<Pc>& definitions = subject.data().definitions(reg);
    const bool counts_turns =
        definitions.size() > 1 && terms_of(subject, subject.kernel().code[definitions.back()].inputs)[reg];
    if (limited[reg] || counts_turns) return true;
  }
  return false;
}

Level ceiling(const RunView& run, const machine::Overrun& overrun) {
  if (overrun.basis != machine::Basis::kFixed) return Level::kNote;
  const Instruction& access = run.instruction(overrun.event);
  if (access.guard == kernel::kNone && branches_on_inputs(run, run.event(overrun.event).instruction).empty())
    return overrun.writes ? Level::kError : Level::kWarning;
  return is_bounded_by_input(run, access) ? Level::kNote : Level::kWarning;
}

void check(const RunView& run, Candidates& found) {
  for (const machine::Overrun& overrun : run.history().overruns) {
    // Without a size to go by, an address from invented arguments says nothing.
    const Level level = ceiling(run, overrun);
    if (!overrun.object && level == Level::kNote) continue;
    std::string object = "shared memory, which has at most";
    if (overrun.object) {
      const kernel::MemoryObject& variable = run.subject().kernel().shared[*overrun.object];
      object = variable.size != 0 ? cat('\'', run.subject().shared_variable_name(variable), "', which has")
                                  : "dynamic shared memory, of which the launch gives";
    }
    found
        .add(Impact::kLocal, overrun.event,
             cat(run.who(overrun.event).does(overrun.writes ? "write" : "read"), ' ', counted(overrun.size, "byte"),
                 " at offset ", overrun.offset, " of ", object, ' ', counted(overrun.limit, "byte")))
        .at_most(level);
  }
}

}  // namespace

extern const RunCheck kRaceOutOfBounds{
    {"race-out-of-bounds", "an access lies outside its shared variable, or beyond the dynamic size",
     "What lies past the end of a shared variable belongs to another one, often an mbarrier or the next stage. Dynamic "
     "shared memory is checked where its size is known, from the launch, the configuration or --dynamic-shared. An "
     "index that an argument bounds gives only a note where no launcher is in sight, since the host may well keep it "
     "small; a read gives at most a "
     "warning. Only whole variables have bounds: an overrun into the next member of a struct, or through a pointer "
     "that may lead into two variables, shows only as a race or an overwritten mbarrier."},
    check};

}  // namespace warplint::checks
