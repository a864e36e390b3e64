#include "analyzer/machine/wgmma_queues.h"

#include <utility>

namespace warplint::machine {

Progress WgmmaQueues::issue(EventId event) {
  const WarpId warp = history_.events[event].warp;
  const auto [entry, is_new] = queues_.try_emplace(history_.warpgroup_of(warp));
  Queue& queue = entry->second;
  if (is_new) queue.counter = history_.counters++;
  warps_[warp].issues.push_back(event);
  return {queue.counter, static_cast<uint32_t>(warps_[warp].issues.size())};
}

uint32_t WgmmaQueues::needed_by_wait(WarpId warp, uint32_t newest) const {
  const std::vector<uint32_t>& groups = warps_[warp].groups;
  return groups.size() > newest ? groups[groups.size() - 1 - newest] : 0;
}

std::vector<WarpId> WgmmaQueues::laggards(WarpId warp, uint32_t count) const {
  std::vector<WarpId> behind;
  const WarpId first = history_.warpgroup_of(warp);
  for (WarpId member = first; member < first + kWarpsPerWarpgroup; ++member) {
    const bool exists = history_.cta_of(member) == history_.cta_of(warp);
    if ((exists ? warps_[member].issues.size() : 0) < count) behind.push_back(member);
  }
  return behind;
}

const Clock& WgmmaQueues::completion(WarpId warp, uint32_t count) {
  const WarpId first = history_.warpgroup_of(warp);
  Queue& queue = queues_.at(first);
  if (std::exchange(queue.completed, count) == count) return queue.completion;
  queue.completion = {};
  for (WarpId member = first; member < first + kWarpsPerWarpgroup; ++member)
    history_.release(warps_[member].issues[count - 1], 0, queue.completion);
  queue.completion.add({queue.counter, count});
  return queue.completion;
}

}  // namespace warplint::machine
