#include "analyzer/machine/commit_groups.h"

namespace warplint::machine {

std::vector<CommitGroups::Queue>& CommitGroups::queues(Kind kind, WarpId warp) {
  std::vector<Queue>& lanes = queues_[warp][static_cast<size_t>(kind)];
  lanes.resize(kWarpSize);
  return lanes;
}

void CommitGroups::issue(Kind kind) {
  const uint32_t index = history_.accesses.size() - 1;
  const Access& access = history_.accesses[index];
  std::vector<Queue>& lanes = queues(kind, history_.events[access.event].warp);
  for (uint32_t span = 0; span < access.spans.size(); ++span) {
    Queue& own = lanes[access.spans[span].lane];
    own.issued.push_back({index, span, own.commits});
  }
}

void CommitGroups::commit(Kind kind, EventId event) {
  std::vector<Queue>& lanes = queues(kind, history_.events[event].warp);
  for (const unsigned lane : Lanes(history_.events[event].lanes)) ++lanes[lane].commits;
  if (kind == Kind::kBulk && lane_count(history_.events[event].lanes) == 1)
    history_.storing_warps.insert(history_.events[event].warp);
}

void CommitGroups::wait(Kind kind, EventId event, uint32_t newest) {
  std::vector<Queue>& lanes = queues(kind, history_.events[event].warp);
  for (const unsigned lane : Lanes(history_.events[event].lanes)) {
    Queue& own = lanes[lane];
    for (; own.ended < own.issued.size() && own.issued[own.ended].group + newest < own.commits; ++own.ended)
      span_of(own.issued[own.ended]).awaited = event;
  }
}

void CommitGroups::complete_on(WarpId warp, unsigned lane, const Progress& phase) {
  const Queue& own = queues(Kind::kCopy, warp)[lane];
  for (size_t end = own.issued.size(); end > own.ended && !span_of(own.issued[end - 1]).done; --end)
    span_of(own.issued[end - 1]).done = phase;
}

}  // namespace warplint::machine
