#include "runtime-verify/check/global_accesses.h"

namespace warplint::verify {
namespace {

/// Whether the next lane can be part of `access`, which it then is.
bool extend(GlobalAccess& access, unsigned lane, uint64_t address, bool has_same_value) {
  if (lane != unsigned{access.first_lane} + access.lane_count) return false;
  const bool repeats = address == access.address && has_same_value && (access.is_broadcast || access.lane_count == 1);
  if (!repeats && (access.is_broadcast || address != access.end())) return false;
  access.is_broadcast = repeats ? 1 : 0;
  ++access.lane_count;
  return true;
}

}  // namespace

GlobalTrace global_part_of(const Trace& trace) {
  GlobalTrace part{.cluster = trace.cluster};
  for (size_t warp = 0; warp < trace.warps.size(); ++warp) {
    const Log& log = trace.warps[warp];
    for (uint32_t index = 0; index < log.events.size(); ++index) {
      const Event& event = log.events[index];
      if (event.site == nullptr || !event.site->is_access() || event.site->space == ptx::Space::kShared) continue;
      const bool stores = event.site->kind == Site::Kind::kStore;
      const size_t first = part.accesses.size();
      log.for_each_row(event, [&](unsigned lane, Row row, uint32_t value) {
        if (row.is_shared()) return;
        if (part.accesses.size() == first ||
            !extend(part.accesses.back(), lane, row.global_address(), !stores || value == part.values.back())) {
          part.accesses.push_back({.address = row.global_address(),
                                   .order = event.order,
                                   .site = event.site,
                                   .index = index,
                                   .first_value = static_cast<uint32_t>(part.values.size()),
                                   .warp = static_cast<uint16_t>(warp),
                                   .first_lane = static_cast<uint8_t>(lane),
                                   .is_return = static_cast<uint8_t>(event.is_return)});
        }
        if (stores && !part.accesses.back().is_broadcast) part.values.push_back(value);
      });
    }
  }
  return part;
}

}  // namespace warplint::verify
