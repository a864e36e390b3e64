#include <map>

#include "checks/check.h"
#include "checks/finished_loads.h"

namespace warplint::checks {
namespace {

/// An access that is issued ahead of the free may still be running at it.
void check_in_flight(const RunView& run, Candidates& found) {
  const History& history = run.history();
  for (const machine::TmemAccess& use : history.tmem_accesses) {
    const EventId freed = use.allocation ? history.tmem_allocations[*use.allocation].freed : kNoEvent;
    if (freed == kNoEvent) continue;
    for (const machine::Access& access :
         std::ranges::equal_range(history.accesses, use.event, {}, &machine::Access::event)) {
      if (access.spans.empty() || history.ends_before(access, access.spans.front(), freed)) continue;
      if (is_stored_ahead_of(run, access, freed)) continue;
      Candidate& candidate = found.add(
          Impact::kRace, freed,
          cat(run.who(freed).does("free"), " tensor memory that a ", run.operation(use.event), " may still use"));
      candidate.note({run.at(use.event, cat("it may still be in flight, which takes ", completion_of(run, access)))});
      // A load has most likely finished by then.
      if (!access.writes && access.agent == Agent::kTmemTransfer) candidate.at_most(Level::kWarning);
      return;
    }
  }
}

/// A free with cta_group::2 need not wait for its peer, and takes the columns of both CTAs.
void check_peers(const RunView& run, Candidates& found) {
  const History& history = run.history();
  for (const machine::TmemAllocation& own : history.tmem_allocations) {
    if (own.freed == kNoEvent || !run.instruction(own.freed).has(kernel::Flag::kPair)) continue;
    const auto is_under_way = [&](const machine::TmemAccess& use) {
      const machine::TmemAllocation* used = use.allocation ? &history.tmem_allocations[*use.allocation] : nullptr;
      return used != nullptr && used->cta == (own.cta ^ 1) && used->first_column == own.first_column &&
             used->allocated < own.freed && used->freed > own.allocated && !history.ordered(use.event, own.freed);
    };
    const auto use = std::ranges::find_if(history.tmem_accesses, is_under_way);
    if (use == history.tmem_accesses.end()) continue;
    Candidate& candidate = found.add(Impact::kLocal, own.freed,
                                     cat(run.who(own.freed).does("free"), " the tensor memory of a pair while CTA ",
                                         own.cta ^ 1, " may still use it; put a cluster barrier ahead of this"));
    candidate.note(run.by_site({use->event}, "use", "the columns here")).at_most(Level::kWarning);
    return;
  }
}

void check(const RunView& run, Candidates& found) {
  const History& history = run.history();
  std::map<EventId, std::vector<EventId>> unordered_by_free;
  for (const machine::TmemAccess& access : history.tmem_accesses) {
    const EventId freed = access.allocation ? history.tmem_allocations[*access.allocation].freed : kNoEvent;
    if (freed != kNoEvent && !history.ordered(access.event, freed)) unordered_by_free[freed].push_back(access.event);
  }
  // Work that is never awaited as a rule races with other work first, which is the better place to show it.
  if (unordered_by_free.empty() && std::ranges::none_of(run.conflicts(), &Conflict::is_in_tmem))
    check_in_flight(run, found);
  if (unordered_by_free.empty()) check_peers(run, found);
  for (const auto& [freed, accesses] : unordered_by_free) {
    const bool is_own = run.event(accesses.back()).warp == run.event(freed).warp;
    std::vector<Remark> uses = run.by_site(accesses, "use", "the columns here");
    uses.resize(std::min<size_t>(uses.size(), 4));
    found
        .add(Impact::kLocal, freed,
             cat(run.who(freed).does("free"), " tensor memory that ",
                 is_own ? "it uses later" : "other warps may still use; put a barrier between their last use and this"))
        .note(uses)
        .delayed = accesses.back();
  }
}

}  // namespace

extern const RunCheck kTmemUseAfterFree{
    {"tmem-use-after-free", "tensor memory can be used after it is freed",
     "All warps, and with cta_group::2 both CTAs, must be done with tensor memory before it is freed. Put a barrier "
     "that all users pass ahead of tcgen05.dealloc, and ahead of that barrier wait for their loads, stores and MMAs."},
    check};

}  // namespace warplint::checks
