#include "analyzer/machine/written_bytes.h"
#include "runtime-verify/check/judges.h"

namespace warplint::verify {
namespace {

using machine::EventId;

/// Calls `visit` with the address and the size of each range of shared memory in an access.
template <typename Visit>
void for_each_range(const machine::Access& access, const Visit& visit) {
  for (const machine::Span& span : access.spans) {
    if (access.footprint == nullptr) {
      visit(span.address, span.size);
      continue;
    }
    for (const isa::ByteRange& range : access.footprint->ranges())
      visit(in_rank(range.begin, rank_of(span.address)), range.end - range.begin);
  }
}

void find_unwritten_read(const SourcePlace& line, FirstFault& first) {
  if (first.playback.has_unsized_copy) return;
  machine::WrittenBytes written(first.history.ctas);
  for (const machine::Access& access : first.history.accesses) {
    const Site& site = *first.playback.sites[access.event];
    const bool is_suspect = (!access.writes || site.kind == Site::Kind::kAtomic) && site.is_on(line);
    for_each_range(access, [&](uint32_t address, uint32_t size) {
      if (is_suspect && !written.has_all(address, size)) {
        first.offer(access.event, [&] {
          return first.at(access.event, "race-unwritten-read",
                          cat("reads shared memory at ", hex(in_rank(address, 0)), ", which nothing has written"));
        });
      }
      if (access.writes && site.kind != Site::Kind::kAtomic) written.write(address, size);
    });
  }
}

/// Without a line, at any site.
void find_access_ahead_of_grid_wait(const char* check, const std::optional<SourcePlace>& line, FirstFault& first) {
  std::map<machine::WarpId, EventId> first_waits;
  for (EventId event = 0; event < first.playback.sites.size(); ++event) {
    const auto [site, warp] = first.playback.step(event);
    if (site == nullptr) continue;
    if (site->op == isa::SyncOp::kGridWait) first_waits.try_emplace(warp, event);
    const bool is_global = isa::is_load_copy(site->op) || site->op == isa::SyncOp::kBulkStore ||
                           (site->is_access() && site->space == ptx::Space::kGlobal);
    const auto comes_before = [&](const auto& wait) { return first.history.ordered(wait.second, event); };
    if (!is_global || (line && !site->is_on(*line)) || std::ranges::any_of(first_waits, comes_before)) continue;
    return first.offer(event, [&] {
      return first.at(event, check, "accesses global memory, and no griddepcontrol.wait comes before that");
    });
  }
}

void find_overrun(const std::optional<SourcePlace>& line_of_read, FirstFault& first) {
  const uint32_t end = first.trace.shared_end;
  for (const machine::Access& access : end != 0 ? first.history.accesses : std::span<const machine::Access>()) {
    const Site& site = *first.playback.sites[access.event];
    if (line_of_read ? !site.is_on(*line_of_read) : !access.writes) continue;
    for_each_range(access, [&](uint32_t address, uint32_t size) {
      if (in_rank(address, 0) + size <= end) return;
      first.offer(access.event, [&] {
        return first.at(access.event, "race-out-of-bounds",
                        cat(access.writes ? "writes" : "reads", " shared memory at ", hex(in_rank(address, 0)), " by ",
                            site.name(), ", but what the launch gives the block ends at ", hex(end)));
      });
    });
  }
}

}  // namespace

void judge_bounds(FirstFault& first) { find_overrun(std::nullopt, first); }

void judge_suspicion(const Suspicion& suspicion, FirstFault& first) {
  const auto& [check, line] = suspicion;
  if (check == "race-unwritten-read") find_unwritten_read(line, first);
  if (check == "race-out-of-bounds") find_overrun(line, first);
  if (check == "async-early-global-access" || check == "race-dependent-launch")
    find_access_ahead_of_grid_wait(check.c_str(), line, first);
  if (check == "async-missing-grid-wait") find_access_ahead_of_grid_wait(check.c_str(), std::nullopt, first);
}

}  // namespace warplint::verify
