#include "analyzer/machine/store_extents.h"

#include <algorithm>

namespace warplint::machine {

StoreExtents::StoreExtents(const History& history) : history_(history) {
  for (const Access& access : history.accesses) {
    if (access.agent != Agent::kBulk || access.writes) continue;
    for (const Span& span : access.spans) starts_.insert(span.address);
  }
}

uint32_t StoreExtents::limit(uint32_t start) const {
  const auto next = starts_.upper_bound(start);
  return next != starts_.end() ? *next : ~0U;
}

const std::set<WarpId>& StoreExtents::partners_of(WarpId issuer) {
  const auto [entry, is_new] = partners_.try_emplace(issuer);
  if (!is_new) return entry->second;
  const auto warp_of = [&](EventId event) { return history_.events[event].warp; };
  for (const Round& round : history_.rounds) {
    if (round.threads == 0 || std::ranges::count(round.arrivals, issuer, warp_of) == 0) continue;
    for (const EventId arrival : round.arrivals) entry->second.insert(warp_of(arrival));
  }
  return entry->second;
}

bool StoreExtents::stores_for_itself(WarpId writer, WarpId issuer) {
  return writer != issuer && history_.storing_warps.contains(writer) && !partners_of(issuer).contains(writer);
}

StoreExtents::Ranges StoreExtents::written_by_partners(const std::set<uint32_t>& sites, WarpId issuer) {
  const std::set<WarpId>& partners = partners_of(issuer);
  Ranges written;
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (const Access& access : history_.accesses) {
    const Event& event = history_.events[access.event];
    if (!sites.contains(event.site) || access.spans.empty() || !partners.contains(event.warp)) continue;
    if (!seen.emplace(event.instruction, access.spans.front().address).second) continue;
    for (const Span& span : access.spans) written[span.address] = span.address + span.size;
  }
  return written;
}

uint32_t StoreExtents::extend(uint32_t end, const std::set<uint32_t>& sites, WarpId issuer) {
  const auto [entry, is_new] = written_.try_emplace({sites, issuer});
  Ranges& written = entry->second;
  if (is_new) written = written_by_partners(sites, issuer);
  const auto first = written.find(end);
  for (auto next = first; next != written.end(); next = written.find(end)) end = next->second;
  if (first != written.end()) first->second = end;
  return end;
}

}  // namespace warplint::machine
