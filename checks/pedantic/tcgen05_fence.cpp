#include "checks/check.h"

namespace warplint::checks {
namespace {

using machine::TmemAccess;

/// Whether `warp` has that kind of fence on the way from one access to the other.
bool is_fenced(const RunView& run, EventId first, EventId second, WarpId warp, bool is_before) {
  return std::ranges::any_of(run.between(first, second, warp), [&](EventId id) {
    const Instruction& fence = run.instruction(id);
    return (fence.sync == SyncOp::kTmemFence && fence.has(kernel::Flag::kRelease) == is_before) ||
           (fence.sync == SyncOp::kTmemCommit && is_before);
  });
}

bool is_mma_side(const RunView& run, const TmemAccess& access) {
  return run.instruction(access.event).sync == SyncOp::kTmemMma ||
         run.instruction(access.event).sync == SyncOp::kTmemCopy;
}

void check(const RunView& run, Candidates& found) {
  const std::vector<TmemAccess>& accesses = run.history().tmem_accesses;
  std::set<uint32_t> sites;
  for (auto later = accesses.begin(); later != accesses.end(); ++later) {
    if (sites.contains(run.event(later->event).site)) continue;
    const auto earlier = std::find_if(std::make_reverse_iterator(later), accesses.rend(), [&](const TmemAccess& other) {
      return other.cta == later->cta && is_mma_side(run, other) != is_mma_side(run, *later) &&
             other.first_column < later->first_column + later->columns &&
             later->first_column < other.first_column + other.columns;
    });
    if (earlier == accesses.rend() || run.event(earlier->event).warp == run.event(later->event).warp) continue;
    sites.insert(run.event(later->event).site);
    for (const bool is_before : {true, false}) {
      if (is_fenced(run, earlier->event, later->event, run.event((is_before ? *earlier : *later).event).warp,
                    is_before))
        continue;
      found
          .add_note(later->event,
                    cat("this ", run.operation(later->event), " follows another warp's ", run.operation(earlier->event),
                        " with no tcgen05.fence::", is_before ? "before" : "after", "_thread_sync"))
          .note({run.at(earlier->event, "the earlier access is here")});
    }
  }
}

}  // namespace

extern const RunCheck kPedanticTcgen05Fence{
    {"pedantic-tcgen05-fence", "tensor memory changes hands without tcgen05.fence",
     "The ISA orders tcgen05 work across threads only with tcgen05.fence::before_thread_sync ahead of the barrier, "
     "which tcgen05.commit implies, and tcgen05.fence::after_thread_sync behind it. CUTLASS has neither, and ptxas "
     "emits no instruction for them.",
     false},
    check};

}  // namespace warplint::checks
