#include "runtime-verify/check/shared_memory.h"

namespace warplint::verify {
namespace {

std::string verb(const Access& access) { return access.writes ? "writes" : "reads"; }

}  // namespace

void SharedMemory::require_order(const Access& earlier, const Access& later) const {
  const bool is_ordered = order_.of(later.step.warp).has(earlier.end());
  const bool needs_fence = earlier.writes && !earlier.completion && !later.writes && later.completion;
  if (is_ordered && (!needs_fence || order_.is_fenced(earlier.step, later.step.warp))) return;
  // Two writers often store the same value on purpose.
  if (earlier.writes && later.writes && earlier.completion.has_value() == later.completion.has_value()) return;

  const uint32_t address = std::max(earlier.address, later.address);
  const std::string action = cat(verb(later), " shared memory at ", hex(in_rank(address, 0)),
                                 rank_text(rank_of(address), order_.shape()), " by ", later.step.site->name());
  const std::string other = earlier.step.site->name();
  const Note note = order_.note(earlier.step, cat(verb(earlier), " it here"));
  if (is_ordered) {
    order_.fail(later.step, "async-proxy-fence", cat(action, ", with no fence.proxy.async since it was stored"),
                {note});
  }
  if (earlier.completion) {
    order_.fail(later.step, later.writes ? "async-buffer-reused" : "async-data-not-ready",
                cat(action, " while a ", other, " that ", verb(earlier), " it may be in flight"), {note});
  }
  order_.fail(later.step, later.completion && later.writes ? "async-buffer-reused" : "race-between-warps",
              cat(action, ", and nothing orders that after another warp's ", other), {note});
}

/// Forgets what the new access stands in for.
void SharedMemory::compare(std::vector<Access>& earlier, const Access& access) const {
  std::erase_if(earlier, [&](const Access& old) {
    if (old.address >= access.address + access.size || access.address >= old.address + old.size) return false;
    if (old.writes || access.writes) require_order(old, access);
    const bool is_covered = access.address <= old.address && old.address + old.size <= access.address + access.size;
    return is_covered && (access.writes || (!old.writes && old.end().slot == access.end().slot));
  });
}

void SharedMemory::access(const Access& access) {
  if (!is_checked_) return;
  const uint32_t line = access.address / kLineBytes;
  compare(long_accesses_, access);
  const auto end = lines_.upper_bound((access.address + access.size) / kLineBytes);
  for (auto at = lines_.lower_bound(line == 0 ? 0 : line - 1); at != end; ++at) compare(at->second, access);
  (access.size > kLineBytes ? long_accesses_ : lines_[line]).push_back(access);
}

void SharedMemory::read_matrices(const Step& step, uint32_t descriptors, bool reads_a, Epoch end) {
  const auto read = [&](uint32_t descriptor) {
    access({step, in_rank(descriptor_address(descriptor), order_.rank_of(step.warp)), kFewestTensorBytes, false, end});
  };
  read(descriptors);
  if (reads_a && step.site->has(Site::kReadsSharedA)) read(descriptors >> 16);
}

}  // namespace warplint::verify
