#include "checks/check.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  const Fault* fault = run.fault(FaultKind::kRegisterDirection);
  if (fault == nullptr) return;
  const bool increases = fault->value < fault->limit;
  Candidate& candidate = found.add(Impact::kDisrupts, fault->event,
                                   cat("setmaxnreg.", increases ? "inc" : "dec", " asks for ", fault->value,
                                       " registers, but ", run.who(fault->event).does("have"), ' ', fault->limit));
  // Only ptxas knows the count at launch for certain.
  if (fault->limit == run.history().launch_registers) candidate.at_most(Level::kWarning);
}

}  // namespace

extern const RunCheck kRegsDirection{
    {"regs-direction", "setmaxnreg.inc lowers the count, or setmaxnreg.dec raises it",
     "The operand of setmaxnreg is the new count of registers for each thread. With .inc it must be at least the "
     "current count, and with .dec at most. The count at launch follows from the launch bounds."},
    check};

}  // namespace warplint::checks
