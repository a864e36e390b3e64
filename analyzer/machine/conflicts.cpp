#include "analyzer/machine/conflicts.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "analyzer/machine/store_extents.h"
#include "analyzer/model/hardware.h"

namespace warplint::machine {
namespace {

using Gap = Conflict::Gap;

constexpr size_t kMostConflicts = 256;
constexpr uint32_t kCellSize = 4;
constexpr uint32_t kCellsPerCta = (kTmemOffset + kTmemBytes) / kCellSize;

bool uses_async_proxy(const Access& access) {
  return access.agent == Agent::kBulk || access.agent == Agent::kWgmma || access.agent == Agent::kTmemQueue;
}

constexpr uint32_t kWriter = ~0U;

/// One span's part in a cell. Entries of a cell form a list through `next`.
struct Touch {
  const Access* access = nullptr;
  const Span* span = nullptr;
  uint32_t next = 0;
  LaneMask lanes = 0;
  uint8_t bytes = 0;
  bool is_guessed = false;
  uint32_t reader = kWriter;  ///< The same for all reads by one agent of one warp.
};

/// The cells in which some span starts. Two spans overlap only if one holds the start of the other, so no other cell
/// needs watching, and a large copy costs no more than the accesses to it.
class Cells {
 public:
  explicit Cells(const History& history) : starts_(size_t{history.ctas} * kCellsPerCta / 64) {
    for (const Access& access : history.accesses) {
      for (const Span& span : access.spans) {
        if (cell_of(span.address) / 64 < starts_.size())
          starts_[cell_of(span.address) / 64] |= uint64_t{1} << cell_of(span.address) % 64;
      }
    }
    uint32_t count = 0;
    for (const uint64_t word : starts_) ahead_.push_back(std::exchange(count, count + std::popcount(word)));
    heads_.resize(count);
  }

  /// Calls `visit` with the first address and the list of each watched cell that a range overlaps.
  template <typename Visit>
  void for_each(uint32_t address, uint32_t size, const Visit& visit) {
    const uint32_t first = cell_of(address);
    const uint32_t last = cell_of(address + size - 1);
    for (uint32_t word = first / 64; size != 0 && word <= last / 64 && word < starts_.size(); ++word) {
      const uint64_t below = word == first / 64 ? (uint64_t{1} << first % 64) - 1 : 0;
      uint32_t index = ahead_[word] + std::popcount(starts_[word] & below);
      for (uint64_t rest = starts_[word] & ~below; rest != 0; rest &= rest - 1) {
        const uint32_t cell = (word * 64) + std::countr_zero(rest);
        if (cell > last) return;
        visit((address / kCellSize + cell - first) * kCellSize, heads_[index++]);
      }
    }
  }

 private:
  static uint32_t cell_of(uint32_t address) {
    return (rank_of(address) * kCellsPerCta) + ((address & kSharedOffsetMask) / kCellSize);
  }

  std::vector<uint64_t> starts_;
  std::vector<uint32_t> ahead_;  ///< For each word of `starts_`, the watched cells in the words before.
  std::vector<uint32_t> heads_;
};

/// Keeps, for each cell, the last write and each warp's last read since.
class ConflictFinder {
 public:
  explicit ConflictFinder(const History& history)
      : history_(history), cells_(history), cleared_for_(history.accesses.size()) {
    for (const EventId fence : history.proxy_fences) fences_[history.events[fence].warp].push_back(fence);
  }

  std::vector<Conflict> run() {
    for (const Access& access : history_.accesses) {
      const uint32_t reader =
          access.writes ? kWriter : history_.events[access.event].warp << 8 | static_cast<uint8_t>(access.agent);
      const Span* previous = nullptr;
      for (const Span& span : access.spans) {
        // Lanes that repeat their neighbour's asynchronous operation add nothing to it.
        const bool repeats = previous != nullptr && previous->address == span.address && access.agent != Agent::kThread;
        if (!repeats) visit(access, span, reader);
        previous = &span;
      }
      if (conflicts_.size() >= kMostConflicts) break;
    }
    return std::move(conflicts_);
  }

 private:
  void visit(const Access& access, const Span& span, uint32_t reader) {
    const uint32_t certain_end = span.address + span.size;
    const uint32_t end = access.may_be_longer ? std::max(certain_end, guessed_end(access, span.address)) : certain_end;
    cells_.for_each(span.address, end - span.address, [&](uint32_t cell, uint32_t& head) {
      const uint32_t from = std::max(cell, span.address);
      const auto bytes = static_cast<uint8_t>(((1U << (std::min(end, cell + kCellSize) - from)) - 1) << (from - cell));
      touch(from, head, {&access, &span, 0, lane_bit(span.lane), bytes, cell >= certain_end, reader});
    });
  }

  /// A tensor store is guessed to take what one statement has written from its address on, up to another's start.
  uint32_t guessed_end(const Access& store, uint32_t start) {
    const uint32_t limit = extents_.limit(start);
    std::optional<uint32_t> writer;
    uint32_t end = start;
    for (uint32_t at = ~start; at != end && end < limit;) {
      at = end;
      cells_.for_each(at, 1, [&](uint32_t, uint32_t head) {
        for (uint32_t index = head; index != 0; index = touches_[index].next) {
          const Touch& old = touches_[index];
          if (!old.access->writes || old.access->agent != Agent::kThread) continue;
          const uint32_t site = history_.events[old.access->event].site;
          if (!writer) writer = site;
          if (site == writer) end = std::max(end, old.span->address + old.span->size);
        }
      });
    }
    if (writer && end < limit) end = extents_.extend(end, *writer, history_.events[store.event].warp);
    return std::min(end, limit);
  }

  void touch(uint32_t address, uint32_t& head, Touch fresh) {
    const Access& access = *fresh.access;
    for (uint32_t* link = &head; *link != 0;) {
      Touch& old = touches_[*link];
      if (old.access == &access && old.bytes == fresh.bytes) {
        old.lanes |= fresh.lanes;
        return;
      }
      if ((old.bytes & fresh.bytes) != 0 && (access.writes || old.reader == kWriter)) compare(old, fresh, address);
      if (access.writes || old.reader == fresh.reader) old.bytes &= ~fresh.bytes;
      if (old.bytes == 0) {
        spare_.push_back(std::exchange(*link, old.next));
      } else {
        link = &old.next;
      }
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

  void compare(const Touch& old, const Touch& fresh, uint32_t address) {
    const Access& first = *old.access;
    const Access& second = *fresh.access;
    const Access*& cleared_for = cleared_for_[&first - history_.accesses.data()];
    if (cleared_for == &second) return;
    if (are_compatible(first, second)) {
      cleared_for = &second;
      return;
    }
    std::optional<Gap> gap = order_gap(old, fresh);
    const bool crosses_proxies =
        first.agent <= Agent::kCopy && uses_async_proxy(second) && (address & kTmemOffset) == 0;
    if (!gap && crosses_proxies && !is_fenced(first.event, second.event)) gap = Gap::kProxyFence;
    if (gap && seen_.emplace(history_.events[first.event].site, history_.events[second.event].site, *gap).second) {
      const bool was_awaited = gap == Gap::kLaneOrder && first.agent != Agent::kThread;
      conflicts_.push_back({&first, &second, address, *gap, old.is_guessed || fresh.is_guessed,
                            was_awaited ? old.span->awaited : first.event});
    }
    if (holds_for_all_lanes(old, second)) cleared_for = &second;
  }

  /// Whether what was found for two spans holds for all others of their accesses.
  bool holds_for_all_lanes(const Touch& old, const Access& second) const {
    const Access& first = *old.access;
    const Event& earlier = history_.events[first.event];
    const WarpClock& known = history_.events[second.event].before;
    if (first.agent == Agent::kThread) return known.known_lanes(earlier.warp, first.event) == kAllLanes;
    if (lane_count(earlier.lanes) > 1 && first.agent < Agent::kWgmma) return false;
    return old.span->awaited == kNoEvent || (old.lanes & ~known.known_lanes(earlier.warp, old.span->awaited)) == 0;
  }

  bool are_compatible(const Access& first, const Access& second) const {
    const Event& a = history_.events[first.event];
    const Event& b = history_.events[second.event];
    if (&first == &second || (first.is_strong && second.is_strong)) return true;
    if (first.agent != second.agent) return false;
    if (first.agent == Agent::kTmemQueue || first.agent == Agent::kTmemTransfer) return a.warp == b.warp;
    // Threads that store from one statement to one place at the same turn, as to set a flag, agree on the value.
    const bool store_in_unison = a.site == b.site && a.occurrence == b.occurrence && first.agent <= Agent::kCopy;
    return store_in_unison || (first.agent <= Agent::kCopy && (first.rests_on_input || second.rests_on_input));
  }

  std::optional<Gap> order_gap(const Touch& old, const Touch& fresh) const {
    const Access& first = *old.access;
    const Event& later = history_.events[fresh.access->event];
    if (!history_.ends_before(first, *old.span, fresh.access->event))
      return first.agent == Agent::kThread ? Gap::kOrder : Gap::kCompletion;
    if (old.span->done && later.before.knows(*old.span->done)) return std::nullopt;
    const EventId end = first.agent == Agent::kThread ? first.event : old.span->awaited;
    const WarpId warp = history_.events[end].warp;
    const LaneMask known = later.before.known_lanes(warp, end) | (warp == later.warp ? fresh.lanes : 0);
    const bool meets_lanes = warp == later.warp && fresh.access->is_warp_wide;
    return (old.lanes & ~known) == 0 || meets_lanes ? std::nullopt : std::optional(Gap::kLaneOrder);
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
  Cells cells_;
  std::vector<const Access*> cleared_for_;  ///< For each access, the latest one that it needs no more comparing with.
  std::map<WarpId, std::vector<EventId>> fences_;
  StoreExtents extents_{history_};
  std::vector<Touch> touches_ = std::vector<Touch>(1);  ///< Index 0 ends a list.
  std::vector<uint32_t> spare_;
  std::set<std::tuple<uint32_t, uint32_t, Gap>> seen_;
  std::vector<Conflict> conflicts_;
};

}  // namespace

std::vector<Conflict> find_conflicts(const History& history) { return ConflictFinder(history).run(); }

}  // namespace warplint::machine
