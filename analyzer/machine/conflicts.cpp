#include "analyzer/machine/conflicts.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "analyzer/machine/store_extents.h"
#include "analyzer/machine/watched_cells.h"

namespace warplint::machine {
namespace {

using Gap = Conflict::Gap;

constexpr size_t kMostConflicts = 256;

bool uses_async_proxy(const Access& access) {
  return access.agent == Agent::kBulk || access.agent == Agent::kWgmma || access.agent == Agent::kTmemQueue;
}

/// One span's part in a cell. Entries of a cell form a list through `next`.
struct Touch {
  const Access* access = nullptr;
  const Span* span = nullptr;
  uint32_t next = 0;
  LaneMask lanes = 0;
  uint32_t actor = 0;  ///< The same for all touches of one kind by one agent of one warp.
  uint8_t bytes = 0;
  bool is_guessed = false;
  bool is_strong = false;
  bool is_overwritten = false;  ///< It came before the stores that the cell now has.

  /// It gives the bytes a new value, whatever they held.
  bool overwrites() const { return access->writes && !is_strong; }
  bool has_values() const { return overwrites() && access->values >= StoredValues::kMadeUp; }
};

/// The touches of one cell. A read need not look at those of other warps, so reads are kept apart by warp.
struct Touches {
  static constexpr size_t kListsOfReads = 15;

  uint32_t writes = 0;
  std::array<uint32_t, kListsOfReads> reads{};
};

/// Keeps for each cell the last store, with all others of the same value, and each lane's last read and atomic since.
class RaceFinder {
 public:
  explicit RaceFinder(const History& history)
      : history_(history), cells_(history), heads_(cells_.size()), cleared_for_(history.accesses.size()) {
    for (const EventId fence : history.proxy_fences) fences_[history.events[fence].warp].push_back(fence);
  }

  Races run() {
    for (const Access& access : history_.accesses) {
      // Lanes that repeat their neighbour's read, atomic or asynchronous operation go with it.
      const bool may_merge = !access.writes || !access.is_generic() || access.strength == Strength::kAtomic;
      for (auto span = access.spans.begin(); span != access.spans.end();) {
        const Span& first = *span++;
        LaneMask lanes = lane_bit(first.lane);
        for (; may_merge && span != access.spans.end() && span->address == first.address; ++span)
          lanes |= access.agent == Agent::kThread ? lane_bit(span->lane) : 0;
        visit(access, first, lanes);
      }
      if (races_.conflicts.size() >= kMostConflicts) {
        approximate(Approximation::kBudget, access);
        break;
      }
    }
    return std::move(races_);
  }

 private:
  const Event& event_of(const Access& access) const { return history_.events[access.event]; }
  void approximate(Approximation kind, const Access& at) {
    races_.approximations.emplace(kind, event_of(at).instruction);
  }

  void visit(const Access& access, const Span& span, LaneMask lanes) {
    Touch fresh{.access = &access, .span = &span, .lanes = lanes, .bytes = 0xf};
    fresh.is_strong = access.strength == Strength::kAtomic ||
                      (access.strength == Strength::kVolatile && history_.flags.contains(span.address));
    fresh.actor = event_of(access).warp << 8 | static_cast<uint8_t>(access.agent) << 2 | (access.writes ? 2 : 0) |
                  (fresh.is_strong ? 1 : 0);
    if (access.footprint != nullptr) {
      for (const WatchedCells::Cell& cell : cells_.cells_of(access.footprint, rank_of(span.address)))
        touch(cell.address, heads_[cell.number], fresh);
      return;
    }
    const uint32_t certain_end = span.address + (access.extent == Extent::kInferred ? kFewestTensorBytes : span.size);
    uint32_t end = span.address + span.size;
    if (access.extent == Extent::kFirstBytes && !access.writes) end = std::max(end, guessed_end(access, span.address));
    cells_.for_each(span.address, end - span.address, [&](const WatchedCells::Cell& cell) {
      const uint32_t from = std::max(cell.address, span.address);
      fresh.bytes = ((1U << (std::min(end, cell.address + kCellSize) - from)) - 1) << (from - cell.address);
      fresh.is_guessed = cell.address >= certain_end;
      touch(from, heads_[cell.number], fresh);
    });
  }

  /// Whether the warp of one event has a proxy fence after it, and ahead of another in this run.
  bool fences_before(EventId event, EventId later) const {
    const auto fences = fences_.find(history_.events[event].warp);
    if (fences == fences_.end()) return false;
    const auto next = std::ranges::upper_bound(fences->second, event);
    return next != fences->second.end() && *next < later;
  }

  /// Whether a warp fenced one write, to hand it to a copy, before it made another.
  bool is_of_earlier_batch(EventId write, EventId other) const {
    return history_.events[write].warp == history_.events[other].warp && fences_before(write, other);
  }

  /// A tensor store is guessed to take what the statements of its first row have written from its address on, up to
  /// another's start.
  uint32_t guessed_end(const Access& store, uint32_t start) {
    constexpr uint32_t kBoxAlignment = 128;
    const uint32_t limit = extents_.limit(start);
    std::set<uint32_t> writers;
    EventId first_write = kNoEvent;
    bool meets_stale = false;
    uint32_t end = start;
    for (uint32_t at = ~start; at != end && end < limit;) {
      at = end;
      cells_.for_each(at, 1, [&](const WatchedCells::Cell& cell) {
        for (uint32_t index = heads_[cell.number].writes; index != 0; index = touches_[index].next) {
          const Touch& old = touches_[index];
          if (old.access->agent != Agent::kThread ||
              extents_.stores_for_itself(event_of(*old.access).warp, event_of(store).warp))
            continue;
          const uint32_t site = history_.events[old.access->event].site;
          if (writers.empty()) first_write = old.access->event;
          const bool is_stale = is_of_earlier_batch(old.access->event, first_write);
          meets_stale |= is_stale;
          if (!is_stale && at < start + kBoxAlignment) writers.insert(site);
          if (!is_stale && writers.contains(site)) end = std::max(end, old.span->address + old.span->size);
        }
      });
    }
    if (!writers.empty() && end < limit && !meets_stale) end = extents_.extend(end, writers, event_of(store).warp);
    return std::min(end, limit);
  }

  /// Compares a touch with those of one list, and drops what it supersedes. Gives the entry of its own access, or null.
  Touch* meet(uint32_t address, uint32_t& head, const Touch& fresh, const Touches& cell, bool changes_nothing) {
    Touch* twin = nullptr;
    for (uint32_t* link = &head; *link != 0;) {
      Touch& old = touches_[*link];
      if (old.access == fresh.access && old.bytes == fresh.bytes) twin = &old;
      if ((old.bytes & fresh.bytes) != 0) {
        const bool is_harmless = changes_nothing && !old.is_overwritten;
        if ((fresh.access->writes || &head == &cell.writes) && !is_harmless) compare(old, fresh, address, cell.writes);
        if (old.access != fresh.access) supersede(old, fresh, changes_nothing);
      }
      if (old.bytes == 0) {
        spare_.push_back(std::exchange(*link, old.next));
      } else {
        link = &old.next;
      }
    }
    return twin;
  }

  void touch(uint32_t address, Touches& cell, Touch fresh) {
    const bool changes_nothing = fresh.has_values() && repeats_stores(cell.writes, fresh);
    const bool writes = fresh.access->writes;
    uint32_t& head = writes ? cell.writes : cell.reads[event_of(*fresh.access).warp % Touches::kListsOfReads];
    if (writes) {
      for (uint32_t& reads : cell.reads | std::views::reverse) {
        if (reads != 0) meet(address, reads, fresh, cell, changes_nothing);
      }
    } else {
      meet(address, cell.writes, fresh, cell, changes_nothing);
    }
    Touch* const twin = meet(address, head, fresh, cell, changes_nothing);
    if (twin != nullptr) {
      twin->lanes |= fresh.lanes;
      return;
    }
    fresh.next = head;
    if (spare_.empty()) {
      head = touches_.size();
      touches_.push_back(fresh);
    } else {
      touches_[head = spare_.back()] = fresh;
      spare_.pop_back();
    }
  }

  /// Takes out of `old` what no later access needs to be compared with.
  void supersede(Touch& old, const Touch& fresh, bool changes_nothing) const {
    if (fresh.overwrites() && !changes_nothing) {
      // Another store of the same value may follow, which has to come after the readers of the old one too.
      if (fresh.has_values() && !old.overwrites() && !old.is_overwritten) {
        old.is_overwritten = true;
      } else {
        old.bytes &= ~fresh.bytes;
      }
    } else if (old.actor == fresh.actor && !old.is_overwritten) {
      LaneMask covered = kAllLanes;
      if (old.access->is_generic() && !fresh.access->is_warp_wide) {
        covered = fresh.lanes;
        if (!old.access->writes || old.is_strong)
          covered |= event_of(*fresh.access).before.known_lanes(event_of(*old.access).warp, old.access->event);
      }
      if ((old.lanes & ~covered) == 0) {
        old.bytes &= ~fresh.bytes;
      } else if ((old.bytes & ~fresh.bytes) == 0) {
        old.lanes &= ~covered;
      }
    }
  }

  /// Whether a store writes what the stores in the cell have put there already.
  bool repeats_stores(uint32_t head, const Touch& fresh) {
    uint8_t covered = 0;
    for (uint32_t index = head; index != 0; index = touches_[index].next) {
      const Touch& old = touches_[index];
      if ((old.bytes & fresh.bytes) == 0 || old.is_overwritten) continue;
      if (!old.has_values() || !have_equal_values(old, fresh)) return false;
      if (old.access != fresh.access) covered |= old.bytes;
      if (old.access->values == StoredValues::kMadeUp && event_of(*old.access).warp != event_of(*fresh.access).warp &&
          order_gap(old, fresh))
        approximate(Approximation::kEqualValues, *fresh.access);
    }
    return (fresh.bytes & ~covered) == 0;
  }

  /// In all the bytes that the two spans share.
  bool have_equal_values(const Touch& old, const Touch& fresh) const {
    const uint32_t begin = std::max(old.span->address, fresh.span->address);
    const uint32_t end = std::min(old.span->address + old.span->size, fresh.span->address + fresh.span->size);
    const auto values = [&](const Touch& touch) {
      const size_t earlier_spans = touch.span - touch.access->spans.data();
      return std::span(history_.stored_bytes)
          .subspan(touch.access->first_value + (earlier_spans * touch.span->size) + begin - touch.span->address,
                   end - begin);
    };
    return std::ranges::equal(values(old), values(fresh));
  }

  void compare(const Touch& old, const Touch& fresh, uint32_t address, uint32_t head) {
    const Access& first = *old.access;
    const Access& second = *fresh.access;
    const Access*& cleared_for = cleared_for_[&first - history_.accesses.data()];
    if (cleared_for == &second || (old.is_strong && fresh.is_strong)) return;
    if (run_in_order(first, second)) {
      cleared_for = &second;
      return;
    }
    // Nothing orders the lanes of one instruction.
    std::optional<Gap> gap = &first == &second ? Gap::kLaneOrder : order_gap(old, fresh);
    if (gap && is_benign(old, fresh, head)) return;
    const bool crosses_proxies = first.is_generic() && uses_async_proxy(second) && (address & kTmemOffset) == 0;
    if (!gap && crosses_proxies && !is_fenced(first.event, second.event)) gap = Gap::kProxyFence;
    if (gap == Gap::kLaneOrder && crosses_proxies && !fences_before(first.event, second.event) &&
        !is_fenced(first.event, second.event))
      report(old, fresh, address, Gap::kProxyFence);
    if (gap) report(old, fresh, address, *gap);
    if (&first != &second && holds_for_all_lanes(old, second) && (!gap || !old.has_values())) cleared_for = &second;
  }

  void report(const Touch& old, const Touch& fresh, uint32_t address, Gap gap) {
    const Access& first = *old.access;
    const Access& second = *fresh.access;
    if (!seen_.emplace(event_of(first).site, event_of(second).site, gap).second) return;
    const bool was_awaited = gap == Gap::kLaneOrder && first.agent != Agent::kThread && &first != &second;
    const bool has_made_up_values = old.overwrites() && fresh.overwrites() &&
                                    (first.values == StoredValues::kMadeUp || second.values == StoredValues::kMadeUp);
    races_.conflicts.push_back({&first, &second, address, gap, old.is_guessed || fresh.is_guessed || has_made_up_values,
                                was_awaited ? old.span->awaited : first.event});
  }

  /// Whether what was found for two spans holds for all others of their accesses.
  bool holds_for_all_lanes(const Touch& old, const Access& second) const {
    const Access& first = *old.access;
    const Event& earlier = event_of(first);
    const WarpClock& known = event_of(second).before;
    if (first.agent == Agent::kThread) return known.known_lanes(earlier.warp, first.event) == kAllLanes;
    if (lane_count(earlier.lanes) > 1 && first.agent < Agent::kWgmma) return false;
    return old.span->awaited == kNoEvent || (old.lanes & ~known.known_lanes(earlier.warp, old.span->awaited)) == 0;
  }

  bool run_in_order(const Access& first, const Access& second) const {
    if (&first == &second) return !first.is_generic() || first.is_warp_wide;
    return first.agent == second.agent && (first.agent == Agent::kTmemQueue || first.agent == Agent::kTmemTransfer) &&
           event_of(first).warp == event_of(second).warp;
  }

  /// For two accesses that lack an order: whether every order has the same outcome.
  bool is_benign(const Touch& old, const Touch& fresh, uint32_t head) {
    if (!old.overwrites() || !old.access->is_generic() || !fresh.access->is_generic()) return false;
    if (fresh.overwrites()) return may_store_alike(old, fresh);
    // All the stores of a cell have one value, so a read needs to come after just one of them.
    for (uint32_t index = head; index != 0 && old.has_values() && !fresh.access->writes; index = touches_[index].next) {
      const Touch& store = touches_[index];
      if (store.has_values() && (fresh.bytes & ~store.bytes) == 0 && follows_some_lane(store, fresh)) return true;
    }
    return false;
  }

  bool may_store_alike(const Touch& old, const Touch& fresh) {
    const Access& first = *old.access;
    const Access& second = *fresh.access;
    if (old.has_values() && fresh.has_values()) return have_equal_values(old, fresh);
    if (first.values == StoredValues::kUnknown || second.values == StoredValues::kUnknown) {
      // Where a tile is too small for all warps, they compute and store the same.
      const bool is_in_unison =
          event_of(first).site == event_of(second).site && event_of(first).occurrence == event_of(second).occurrence;
      if (is_in_unison) approximate(Approximation::kEqualValues, second);
      return is_in_unison;
    }
    races_.stores_to_compare.insert({event_of(first).site, event_of(second).site});
    return true;
  }

  bool follows_some_lane(const Touch& store, const Touch& read) {
    if (event_of(*store.access).warp == event_of(*read.access).warp && store.access->agent == Agent::kThread &&
        (read.lanes & ~store.lanes) == 0)
      return true;
    for (Touch one = store; const unsigned lane : Lanes(store.lanes)) {
      one.lanes = lane_bit(lane);
      if (!order_gap(one, read)) return true;
    }
    return false;
  }

  std::optional<Gap> order_gap(const Touch& old, const Touch& fresh) {
    const Access& first = *old.access;
    const Event& later = event_of(*fresh.access);
    if (!history_.ends_before(first, *old.span, fresh.access->event))
      return first.agent == Agent::kThread ? Gap::kOrder : Gap::kCompletion;
    if (old.span->done && later.before.knows(*old.span->done)) return std::nullopt;
    const EventId end = first.agent == Agent::kThread ? first.event : old.span->awaited;
    const WarpId warp = history_.events[end].warp;
    const Knowledge known = later.before.of(warp);
    const LaneMask unordered = old.lanes & ~known.lanes_at(end);
    if (warp == later.warp && (fresh.access->is_warp_wide || (old.lanes == fresh.lanes && lane_count(old.lanes) == 1)))
      return std::nullopt;
    // A clock has one time for all the lanes that it knows only some of.
    if (unordered == 0 && known.all <= end && (old.lanes & ~history_.events[known.latest - 1].lanes) != 0)
      approximate(Approximation::kLaneOrder, *fresh.access);
    const bool is_own_lane = warp == later.warp && unordered == fresh.lanes && lane_count(unordered) == 1;
    return unordered == 0 || is_own_lane ? std::nullopt : std::optional(Gap::kLaneOrder);
  }

  /// A proxy fence anywhere on the way from one to the other will do.
  bool is_fenced(EventId first, EventId second) const {
    return std::ranges::any_of(fences_, [&](const auto& entry) {
      const std::vector<EventId>& fences = entry.second;
      const auto unknown =
          std::ranges::partition_point(fences, [&](EventId fence) { return history_.ordered(fence, second); });
      return unknown != fences.begin() && history_.ordered(first, *std::prev(unknown));
    });
  }

  const History& history_;
  WatchedCells cells_;
  std::vector<Touches> heads_;              ///< By cell.
  std::vector<const Access*> cleared_for_;  ///< For each access, the latest one that it needs no more comparing with.
  std::map<WarpId, std::vector<EventId>> fences_;
  StoreExtents extents_{history_};
  std::vector<Touch> touches_ = std::vector<Touch>(1);  ///< Index 0 ends a list.
  std::vector<uint32_t> spare_;
  std::set<std::tuple<uint32_t, uint32_t, Gap>> seen_;
  Races races_;
};

}  // namespace

Races find_races(const History& history) { return RaceFinder(history).run(); }

}  // namespace warplint::machine
