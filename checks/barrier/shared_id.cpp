#include "checks/barrier/round_order.h"
#include "checks/check.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  for (const EarlyArrival& early : run.shared<find_early_arrivals>()) {
    if (!early.is_between_groups(run)) continue;
    const machine::Round& first = *early.earlier_round;
    Candidate& candidate = found.add(
        Impact::kDisrupts, early.arrival,
        cat("barrier ", first.id, " counts ", first.threads, " threads, so ", run.who(warps_of(run, *early.round)).name,
            " can fill a round together with part of ", run.who(warps_of(run, first)).name));
    candidate.note(run.by_site(first.arrivals, "use", "the same id here")).hazard = early.hazard(run);
  }
}

}  // namespace

extern const RunCheck kBarrierSharedId{
    {"barrier-shared-id", "two groups of warps share a named barrier",
     "A named barrier counts arrivals and has no list of members. If more warps use an id than its count covers, and "
     "nothing keeps them apart, any mix of them fills a round, and the others are not waited for. Give each group "
     "its own id, or count all the threads that must meet."},
    check};

}  // namespace warplint::checks
