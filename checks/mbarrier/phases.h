// What the mbarrier checks ask of a barrier's history.
#pragma once

#include <optional>
#include <vector>

#include "checks/check.h"

namespace warplint::checks {

using machine::Mbarrier;
using machine::Phase;

/// A wait that passed.
struct PassedWait {
  const Mbarrier* barrier = nullptr;
  EventId event = kNoEvent;
  uint32_t completed = 0;  ///< How many phases the barrier had completed then.
  bool repeats = false;    ///< The warp passed on the same phase the last time that it was at this site and barrier.
};

/// All waits of a run that passed, in their order.
const std::vector<PassedWait>& passed_waits(const RunView& run);

/// The first wait at each site that is not ordered before the completion of the next phase, after which it would block.
const std::vector<PassedWait>& lappable_waits(const RunView& run);
Hazard lapping(const RunView& run, const PassedWait& wait);

/// Whether the last two phases have completed with nobody waiting for either.
inline bool has_run_ahead(const Mbarrier& barrier) {
  const uint32_t completed = barrier.completed();
  return completed >= 2 && barrier.phases[completed - 1].waits.empty() && barrier.phases[completed - 2].waits.empty();
}
/// Whether the warp only follows along: it never arrives on any mbarrier, while another at the same wait does.
bool is_bystander(const RunView& run, const PassedWait& wait);

/// The last time before `event` that its warp passed a wait on `barrier` at the same site.
std::optional<PassedWait> previous_pass(const RunView& run, const Mbarrier& barrier, EventId event);

/// The barriers that one statement initializes in one CTA: as a rule, the stages of a ring.
std::vector<const Mbarrier*> ring_of(const RunView& run, const Mbarrier& barrier);
bool was_ever_signalled(const std::vector<const Mbarrier*>& ring);

/// The barrier that a root of a hang waits on.
inline const Mbarrier& barrier_of(const RunView& run, const Root& root) {
  return run.history().mbarriers[root.stall->object];
}

/// Whether the warp of the arrival `event` has arrived in `phase` from the same site before.
bool comes_round_again(const RunView& run, const Phase& phase, EventId event);

uint32_t arrival_count(const Phase& phase);

Remark initialization(const RunView& run, const Mbarrier& barrier);
std::vector<Remark> arrivals(const RunView& run, const Phase& phase, std::string_view rest = "here");
/// Where the warps that are blocked would have signalled the barrier.
std::vector<Remark> blocked_signals(const RunView& run, const Mbarrier& barrier);

}  // namespace warplint::checks
