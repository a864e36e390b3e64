#include "analyzer/search/assumptions.h"

#include <algorithm>

#include "analyzer/simulate/admission.h"

namespace warplint::search {
namespace {

using kernel::Pc;
using enum Approximation;

/// What a run assumes at an instruction.
std::string_view wording(Approximation kind) {
  switch (kind) {
    case kTensorMap:
      return "tensor copies of unknown size move what is expected of them, and stores no more than was written for "
             "them (--tensor-map gives a size)";
    case kCopySize:
      return "copies whose size comes from arguments deliver the bytes that are expected (--param sets an argument)";
    case kMadeUpValue:
      return "a value that is not simulated, such as a clock, steers synchronization as a made-up one does";
    case kAddressRange:
      return "an address or a size from arguments or data is valid (--param sets an argument)";
    case kPlacement:
      return "a shared variable is better aligned than it declares (alignas would promise it)";
    case kTensorLayout:
      return "a tensor copy, whose map shows only its size, fills shared memory without gaps";
    case kEqualValues:
      return "unordered stores to one address write the same, though that could not be computed";
    case kDroppedData:
      return "results that come from undefined data, as past the edge of a matrix, are not used";
    case kLaneOrder:
      return "lanes that released at different times count as having released together";
    case kBoundedPoll:
      return "a polling loop does not give up by its other exit";
    case kForcedBranch:
      return "code for which no inputs were found works as it did when its branch was forced";
    case kLongRuns:
      return "a loop whose state has repeated goes on repeating it";
    case kUnconfirmedOrder:
      return "an order that steering could not bring about does not happen";
    default:
      return "";
  }
}

bool has_second_exit(const Subject& subject, Pc poll) {
  const kernel::ControlFlow& control = subject.control();
  size_t exits = 0;
  for (Pc pc = 0; pc < subject.kernel().code.size() && control.loop_of(poll) != kernel::kNone; ++pc)
    exits +=
        subject.kernel().code[pc].is_conditional_branch() && control.loop_left_by(pc) == control.loop_of(poll) ? 1 : 0;
  return exits > 1;
}

void add_at(const Subject& subject, Approximation kind, Pc pc, Ledger& ledger) {
  if (kind == kBoundedPoll && !has_second_exit(subject, pc)) return;
  // Where some runs can decode a descriptor, the others have made one up that no host would pass.
  if (kind == kDescriptor) kind = kAddressRange;
  if (wording(kind).empty()) return;
  const std::string place =
      is_worded_by_default(kind) || kind == kLongRuns ? "" : cat(", at ", subject.short_place_of(pc));
  ledger.record(kind, cat(wording(kind), place), subject.place_of(pc));
}

void add_from_form(const Judge& judge, const Scenario& launch, Ledger& ledger) {
  const Subject& subject = judge.subject();
  const kernel::Kernel& kernel = subject.kernel();
  for (const std::string& caveat : subject.unit().caveats) ledger.record(kNoSyntaxTree, caveat);
  if (subject.unit().locations.empty())
    ledger.record(kNoSyntaxTree, "only its PTX was read, so the source is free of what the checks on source find");
  if (!launch.dynamic_shared_bytes && std::ranges::count(kernel.shared, 0U, &kernel::MemoryObject::size) != 0)
    ledger.record(kSharedSize, "dynamic shared memory is as large as the code needs (--dynamic-shared sets it)");
}

}  // namespace

void add_assumptions(const Exploration& exploration, const std::vector<Case>& cases, KernelSummary& summary) {
  const Judge& judge = *exploration.judge;
  Ledger& ledger = summary.unchecked;
  ledger.add(exploration.assumptions);
  add_from_form(judge, exploration.explorer->deepest().scenario, ledger);

  std::set<machine::ApproximatedAt> made = judge.approximations();
  for (const auto& [scenario, trial] : judge.trials()) {
    if (trial.ending == simulate::Ending::kTooLong && summary.reason.empty())
      ledger.record(kLongRuns, "inputs whose runs exceed the budget of steps behave like smaller ones");
  }
  for (const Case& found : cases) {
    if (found.is_assumed_harmless) made.emplace(kDroppedData, found.sighting().instruction);
  }
  for (const auto& [site, branch] : exploration.forced_sites) made.emplace(kForcedBranch, branch);
  for (const auto& [kind, pc] : made) add_at(judge.subject(), kind, pc, ledger);

  const bool is_blocked = std::ranges::any_of(cases, [](const Case& found) {
    return found.level == Level::kError && found.sighting().candidate.derails_run();
  });
  if (!summary.unreached.empty() && summary.reason.empty() && !is_blocked) {
    ledger.record(kUnreachedSites,
                  cat("the ", counted(summary.unreached.size(), "site"),
                      " that no run reached cannot be reached from other paths than those tried"),
                  summary.unreached.front().place);
  }
}

}  // namespace warplint::search
