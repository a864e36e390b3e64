#include "analyzer/machine/global_order.h"

#include <algorithm>
#include <utility>

namespace warplint::machine {
namespace {

template <typename Visit>
void for_each_word(const GridHistory& grid, const GlobalAccess& access, const Visit& visit) {
  std::optional<uint64_t> last;
  for (const uint64_t address : grid.addresses_of(access)) {
    if (std::exchange(last, address) == address) continue;
    for (uint64_t word = address / sizeof(uint32_t); word * sizeof(uint32_t) < address + access.size; ++word)
      visit(word);
  }
}

bool knows_something(const std::array<GridClock, isa::kScopeCount>& clocks) {
  return std::ranges::any_of(clocks, [](const GridClock& clock) { return clock != nullptr; });
}

using machine::join;

void join(std::array<GridClock, isa::kScopeCount>& clocks, const std::array<GridClock, isa::kScopeCount>& others) {
  for (size_t scope = 0; scope < clocks.size(); ++scope) join(clocks[scope], others[scope]);
}

}  // namespace

size_t GlobalOrder::widest(Scope scope) const {
  return static_cast<size_t>(leniency_ >= Leniency::kScopes ? Scope::kSystem : scope);
}

GlobalOrder::Clocks GlobalOrder::all_before(const GridEvent& at, LaneMask lanes, Scope scope) const {
  const GridHistory::Cluster& cluster = grid_.clusters[at.cluster];
  Clock own;
  cluster.history->release(at.event, lanes, own);
  Clocks clocks;
  std::fill_n(clocks.begin(), widest(scope) + 1, own.exported(cluster.first_warp));
  return clocks;
}

void GlobalOrder::mark(Marks& marks, const GridEvent& at, Clocks clocks) {
  std::vector<Mark>& own = marks[{at.cluster, grid_.event(at).warp}];
  for (size_t scope = 0; scope < clocks.size() && !own.empty(); ++scope) {
    GridClock all = own.back().clocks[scope];
    join(all, clocks[scope]);
    clocks[scope] = std::move(all);
  }
  if (own.empty() || own.back().clocks != clocks) own.push_back({at.event, kNoEvent, std::move(clocks)});
}

GlobalOrder::Clocks GlobalOrder::marked_before(const Marks& marks, const GridEvent& at) const {
  Clocks clocks;
  for (auto entry = marks.lower_bound({at.cluster, 0}); entry != marks.end() && entry->first.first == at.cluster;
       ++entry) {
    const bool is_own = entry->first.second == grid_.event(at).warp;
    const auto unknown = std::ranges::partition_point(entry->second, [&](const Mark& mark) {
      return is_own || (mark.handed_over != kNoEvent && grid_.ordered({at.cluster, mark.handed_over}, at));
    });
    if (unknown != entry->second.begin()) join(clocks, std::prev(unknown)->clocks);
  }
  return clocks;
}

void GlobalOrder::acquire(uint32_t cluster, const GridClock& released, WarpClock& clock) const {
  const GridHistory::Cluster& own = grid_.clusters[cluster];
  if (released) clock.join(Clock::imported(released, own.first_warp, own.history->ctas * own.history->warps_per_cta));
}

void GlobalOrder::hand_over(const GridEvent& at) {
  for (Marks* marks : {&fences_, &observations_}) {
    const auto own = marks->find({at.cluster, grid_.event(at).warp});
    if (own == marks->end()) continue;
    for (auto mark = own->second.rbegin(); mark != own->second.rend() && mark->handed_over == kNoEvent; ++mark)
      mark->handed_over = at.event;
  }
}

void GlobalOrder::release_fence(const GridEvent& at, Scope scope) {
  mark(fences_, at, all_before(at, grid_.event(at).lanes, scope));
}

void GlobalOrder::acquire_fence(const GridEvent& at, Scope scope, WarpClock& clock) {
  const Clocks seen = marked_before(observations_, at);
  GridClock all;
  for (size_t within = 0; within <= widest(scope); ++within) join(all, seen[within]);
  acquire(at.cluster, all, clock);
}

void GlobalOrder::sequential_fence(const GridEvent& at, Scope scope, WarpClock& clock) {
  const auto place = grid_.place_of(at);
  const Clocks own = all_before(at, grid_.event(at).lanes, scope);
  for (size_t within = 0; within <= widest(scope); ++within) {
    GridClock& earlier = sequential_[{within, place[within]}];
    acquire(at.cluster, earlier, clock);
    join(earlier, own[within]);
  }
}

void GlobalOrder::access(const GlobalAccess& access, WarpClock& clock) {
  if (access.observes && all_released_) read(access, clock);
  if (access.writes) write(access);
}

GlobalOrder::Message GlobalOrder::message_at(uint64_t address) const {
  const auto message = messages_.find(address / sizeof(uint32_t));
  return message == messages_.end() ? Message() : message->second;
}

void GlobalOrder::receive(const GlobalAccess& access, const Message& message, Clocks& seen) const {
  const auto place = grid_.place_of(access.at);
  for (size_t scope = 0; scope <= widest(access.scope); ++scope) {
    const auto part = message.find({scope, place[scope]});
    if (part != message.end()) join(seen[scope], part->second);
  }
}

void GlobalOrder::observe(const GlobalAccess& access, const Clocks& seen, WarpClock& clock) {
  if (!knows_something(seen)) return;
  if (!access.acquires && leniency_ == Leniency::kNone) return mark(observations_, access.at, seen);
  GridClock all;
  for (size_t scope = 0; scope <= widest(access.scope); ++scope) join(all, seen[scope]);
  acquire(access.at.cluster, all, clock);
}

void GlobalOrder::read_stale(const GlobalAccess& access, const Message& message, WarpClock& clock) {
  Clocks seen;
  receive(access, message, seen);
  observe(access, seen, clock);
}

void GlobalOrder::read(const GlobalAccess& access, WarpClock& clock) {
  Clocks seen;
  for_each_word(grid_, access, [&](uint64_t word) {
    const OwnWords::key_type own{access.at.cluster, grid_.event(access.at).warp, word};
    Clocks here;
    if (const auto message = messages_.find(word); message != messages_.end()) receive(access, message->second, here);
    if (!access.acquires) {
      if (knows_something(here)) observed_words_[own] = here;
    } else if (const auto earlier = observed_words_.find(own); earlier != observed_words_.end()) {
      join(here, earlier->second);
    }
    join(seen, here);
  });
  observe(access, seen, clock);
}

void GlobalOrder::write(const GlobalAccess& access) {
  const bool releases = access.releases || leniency_ == Leniency::kReleases;
  const Clocks released =
      releases ? all_before(access.at, access.lanes, access.scope) : marked_before(fences_, access.at);
  if (!knows_something(released) && !all_released_) return;
  join(all_released_, released.front());
  const auto place = grid_.place_of(access.at);
  for_each_word(grid_, access, [&](uint64_t word) {
    const OwnWords::key_type own{access.at.cluster, grid_.event(access.at).warp, word};
    Clocks here = released;
    if (access.releases) {
      released_words_[own] = released;
    } else if (const auto earlier = released_words_.find(own); earlier != released_words_.end()) {
      join(here, earlier->second);
    }
    // Only updates carry a release sequence on. A store to a part of a word leaves the flags beside it as they are.
    if (!access.is_update && access.size >= sizeof(uint32_t)) messages_.erase(word);
    for (size_t scope = 0; scope <= widest(access.scope); ++scope) {
      if (here[scope]) join(messages_[word][{scope, place[scope]}], here[scope]);
    }
  });
}

}  // namespace warplint::machine
