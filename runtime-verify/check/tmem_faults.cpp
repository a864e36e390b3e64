#include "runtime-verify/check/judges.h"

namespace warplint::verify {
namespace {

using machine::EventId;
using machine::kNoEvent;

void offer(FirstFault& first, EventId event, const char* check, const std::string& predicate, EventId other = kNoEvent,
           const std::string& remark = {}) {
  first.offer(event, [&] {
    return first.at(event, check, predicate,
                    other != kNoEvent ? std::vector{first.note(other, remark)} : std::vector<Note>());
  });
}

void judge_requests(FirstFault& first) {
  namespace fault = machine::fault;
  const machine::History& history = first.history;
  if (const auto* found = history.fault<fault::TmemRelinquished>()) {
    offer(first, found->event, "tmem-alloc-after-relinquish",
          "allocates tensor memory after the block gave up the right to", found->relinquished, "gives it up here");
  }
  if (const auto* found = history.fault<fault::TmemColumnCount>())
    offer(first, found->event, "tmem-bad-request",
          cat("asks for ", found->columns, " columns, which cannot be allocated"));
  if (const auto* found = history.fault<fault::TmemGrowingRequest>()) {
    offer(first, found->event, "tmem-bad-request",
          cat("asks for ", found->columns, " columns, which is more than the request before"), found->earlier_request,
          cat("asks for ", found->earlier_columns, " here"));
  }
  if (const auto* found = history.fault<fault::TmemFreeUnallocated>()) {
    offer(first, found->event, "tmem-bad-free",
          cat("frees column ", found->first_column, ", where no allocation starts"), found->earlier_free,
          "frees it here");
  }
  if (const auto* found = history.fault<fault::TmemFreeMismatch>()) {
    offer(first, found->event, "tmem-bad-free",
          cat("frees ", found->columns, " columns, which is not what was allocated"), found->allocation,
          cat("allocates ", found->allocated_columns, " here"));
  }
}

void judge_use(FirstFault& first, const machine::TmemAccess& use) {
  const machine::History& history = first.history;
  const machine::TmemAllocation* const held = use.allocation ? &history.tmem_allocations[*use.allocation] : nullptr;
  if (held == nullptr || use.first_column + use.columns > held->first_column + held->columns) {
    return offer(
        first, use.event, "tmem-out-of-bounds",
        cat("uses ", counted(use.columns, "column"), " from column ", use.first_column, ", beyond what is allocated"));
  }
  if (held->freed == kNoEvent) return;
  if (held->freed < use.event) {
    return offer(first, use.event, "tmem-use-after-free", cat("uses column ", use.first_column, " after it was freed"),
                 held->freed, "frees it here");
  }
  const auto end = first.playback.tmem_ends.find(use.event);
  if (end != first.playback.tmem_ends.end() ? history.events[held->freed].before.knows(end->second)
                                            : history.ordered(use.event, held->freed))
    return;
  offer(first, held->freed, "tmem-use-after-free", "frees tensor memory while it may still be in use", use.event,
        "uses it here");
}

}  // namespace

void judge_tensor_memory(FirstFault& first) {
  judge_requests(first);
  for (const machine::TmemAccess& use : first.history.tmem_accesses) judge_use(first, use);
  for (const machine::TmemAllocation& held : first.history.tmem_allocations) {
    if (held.freed != kNoEvent || !first.trace.is_finished || !first.playback.stalls.empty()) continue;
    first.offer_last([&] {
      return first.at(held.allocated, "tmem-leak",
                      cat("allocates ", held.columns, " columns that are still allocated when the block exits"));
    });
  }
}

}  // namespace warplint::verify
