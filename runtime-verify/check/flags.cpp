#include "runtime-verify/check/flags.h"

namespace warplint::verify {

bool has_flags(const Trace& trace) {
  bool reads = false;
  bool acquires = false;
  for (const Log& log : trace.warps) {
    for (const Event& event : log.events) {
      reads |= observes(event);
      acquires |= observes(event) ? event.site->steers || event.site->has(Site::kAcquires)
                                  : event.site != nullptr && event.site->op == isa::SyncOp::kFence;
    }
  }
  return reads && acquires;
}

Flags::Flags(const Trace& trace, const machine::History& history, const Footprints& footprints)
    : history_(history), footprints_(footprints) {
  if (!has_flags(trace)) return;
  for (uint32_t warp = 0; warp < trace.warps.size(); ++warp) {
    const Log& log = trace.warps[warp];
    for (const Event& event : log.events) {
      if (signals(event)) unplayed_writes_.insert(event.order);
      if (!observes(event)) continue;
      const Turn turn{log, event, *event.site, warp, history.cta_of(warp)};
      log.for_each_row(event, [&](unsigned, Row row, uint32_t) { published_.try_emplace(key_of(turn, row)); });
    }
  }
}

uint64_t Flags::key_of(const Turn& turn, Row row) const {
  return row.is_shared() ? ~uint64_t{footprints_.resolve(turn, row.shared_address())} : row.global_address();
}

void Flags::signal(const Turn& turn) {
  if (unplayed_writes_.erase(turn.event.order) == 0) return;
  turn.log.for_each_row(turn.event, [&](unsigned, Row row, uint32_t) {
    const auto flag = published_.find(key_of(turn, row));
    if (flag != published_.end()) history_.release(turn.id, turn.event.lanes, flag->second);
  });
}

void Flags::observe(const Turn& turn, machine::Clock& clock) const {
  if (published_.empty()) return;
  turn.log.for_each_row(turn.event, [&](unsigned, Row row, uint32_t) { clock.join(published_.at(key_of(turn, row))); });
}

}  // namespace warplint::verify
