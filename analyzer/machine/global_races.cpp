#include "analyzer/machine/global_races.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace warplint::machine {
namespace {

using Gap = GlobalRace::Gap;

constexpr uint64_t kCellBytes = 16;
/// Reads are looked at only in the stretches of this size that something writes.
constexpr unsigned kStretchShift = 12;
constexpr uint64_t kMostComparisons = 20'000'000;
/// Of the stores that gave a cell one value, a few stand for all.
constexpr size_t kMostEqualStores = 64;

/// The part of some lanes of an access in one cell.
struct Touch {
  uint64_t address = 0;  ///< Where the lanes' access starts.
  uint32_t access = 0;
  uint32_t first_value = 0;
  LaneMask lanes = 0;
  uint16_t bytes = 0;
  bool is_strong = false;
};

/// The stores that gave a cell's bytes their present values, and all else that has touched it since.
struct Cell {
  std::vector<Touch> stores;
  std::vector<Touch> updates;  ///< The strong writes.
  std::vector<Touch> reads;
  bool has_narrow_scope = false;
  bool has_weak_read = false;
};

class RaceFinder {
 public:
  explicit RaceFinder(const GridHistory& grid) : grid_(grid) {
    for (const GlobalAccess& access : grid.accesses) {
      std::optional<uint64_t> last;
      for (const uint64_t address : access.writes ? grid.addresses_of(access) : std::span<const uint64_t>()) {
        for (uint64_t stretch = address >> kStretchShift; stretch << kStretchShift < address + access.size; ++stretch) {
          if (std::exchange(last, stretch) != stretch) written_.insert(stretch);
        }
      }
    }
    const bool has_peers = std::ranges::any_of(grid.clusters, [&](const GridHistory::Cluster& cluster) {
      return cluster.device != grid.clusters.front().device;
    });
    full_scope_ = has_peers ? Scope::kSystem : Scope::kDevice;
  }

  GlobalRaces run() {
    for (uint32_t index = 0; index < grid_.accesses.size() && !found_.is_cut_short; ++index) {
      if (!grid_.accesses[index].is_unused) visit(index);
      found_.is_cut_short = comparisons_ > kMostComparisons;
    }
    return std::move(found_);
  }

 private:
  const GlobalAccess& access_of(const Touch& touch) const { return grid_.accesses[touch.access]; }
  uint32_t site_of(const Touch& touch) const { return grid_.event(access_of(touch).at).site; }

  void visit(uint32_t index) {
    const GlobalAccess& access = grid_.accesses[index];
    const std::span<const uint64_t> addresses = grid_.addresses_of(access);
    const bool may_merge = !access.writes || access.is_update || access.values < StoredValues::kMadeUp;
    Touch fresh{.access = index};
    if (access.rows > 1) {
      for (const uint64_t row : addresses) {
        if (access.writes || is_written(row, access.size))
          visit(access, {.address = row, .access = index, .lanes = access.lanes});
      }
      return;
    }
    size_t position = 0;
    for (const unsigned lane : Lanes(access.lanes)) {
      fresh.lanes |= lane_bit(lane);
      fresh.address = addresses[position];
      fresh.first_value = access.first_value + (position++ * access.size);
      // Lanes that repeat their neighbour go with it.
      if (position < addresses.size() && addresses[position] == fresh.address &&
          (may_merge || repeats_value(access, fresh.first_value)))
        continue;
      if (access.writes || is_written(fresh.address, access.size)) visit(access, fresh);
      fresh.lanes = 0;
    }
  }

  bool repeats_value(const GlobalAccess& access, uint32_t first_value) const {
    const std::span<const uint8_t> bytes = std::span(grid_.stored_bytes).subspan(first_value);
    return std::ranges::equal(bytes.first(access.size), bytes.subspan(access.size, access.size));
  }

  bool is_written(uint64_t address, uint32_t size) const {
    for (uint64_t stretch = address >> kStretchShift; stretch << kStretchShift < address + size; ++stretch) {
      if (written_.contains(stretch)) return true;
    }
    return false;
  }

  void visit(const GlobalAccess& access, Touch fresh) {
    fresh.is_strong = access.strength == Strength::kAtomic ||
                      (access.strength == Strength::kVolatile && grid_.is_flag(fresh.address));
    if (access.writes && !fresh.is_strong && lane_count(fresh.lanes) > 1 && access.values < StoredValues::kMadeUp)
      doubt_values(fresh);
    const uint64_t end = fresh.address + access.size;
    for (uint64_t start = fresh.address / kCellBytes * kCellBytes; start < end; start += kCellBytes) {
      const uint64_t from = std::max(start, fresh.address);
      fresh.bytes = ((1U << (std::min(end, start + kCellBytes) - from)) - 1) << (from - start);
      Cell& cell = cells_[start];
      address_ = from;
      cell.has_narrow_scope |= fresh.is_strong && access.scope < full_scope_;
      if (!access.writes) {
        read(cell, fresh);
      } else if (fresh.is_strong) {
        update(cell, fresh);
      } else {
        store(cell, fresh);
      }
    }
  }

  void read(Cell& cell, const Touch& fresh) {
    cell.has_weak_read |= !fresh.is_strong;
    // All the stores have one value, so a read needs to come after just one of them.
    if (access_of(fresh).is_non_coherent || !follows_a_store(cell, fresh)) compare_all(cell, cell.stores, fresh);
    if (!fresh.is_strong || cell.has_narrow_scope) compare_all(cell, cell.updates, fresh);
    replace_own(cell.reads, fresh);
  }

  void update(Cell& cell, const Touch& fresh) {
    if (!follows_a_store(cell, fresh)) compare_all(cell, cell.stores, fresh);
    if (cell.has_narrow_scope) compare_all(cell, cell.updates, fresh);
    if (cell.has_narrow_scope || cell.has_weak_read) compare_all(cell, cell.reads, fresh);
    replace_own(cell.updates, fresh);
  }

  void store(Cell& cell, const Touch& fresh) {
    size_t equal = 0;
    bool differs = false;
    for (const Touch& old : cell.stores) {
      if (!overlap(old, fresh)) continue;
      if (stores_alike(cell, old, fresh)) {
        ++equal;
      } else {
        differs = true;
        compare(cell, old, fresh);
      }
    }
    compare_all(cell, cell.updates, fresh);
    const bool changes_nothing = equal != 0 && !differs;
    for (const Touch& old : cell.reads) {
      if (overlap(old, fresh) && !(changes_nothing && follows_a_store(cell, old))) compare(cell, old, fresh);
    }
    if (changes_nothing) {
      if (equal < kMostEqualStores) cell.stores.push_back(fresh);
      return;
    }
    for (std::vector<Touch>* list : {&cell.stores, &cell.updates, &cell.reads}) {
      // A read that this store is not ordered after may yet meet a store from another site.
      for (Touch& old : *list) {
        if (list != &cell.reads || is_ordered(old, fresh)) old.bytes &= ~fresh.bytes;
      }
      std::erase_if(*list, [](const Touch& old) { return old.bytes == 0; });
    }
    cell.stores.push_back(fresh);
  }

  static bool overlap(const Touch& a, const Touch& b) { return (a.bytes & b.bytes) != 0; }

  /// A loop touches a cell again and again, and only its last round can be unordered with what follows.
  void replace_own(std::vector<Touch>& list, const Touch& fresh) const {
    constexpr ptrdiff_t kLookBack = 8;
    const auto is_own = [&](const Touch& old) {
      const GridEvent& at = access_of(old).at;
      return old.bytes == fresh.bytes && old.lanes == fresh.lanes && at.cluster == access_of(fresh).at.cluster &&
             site_of(old) == site_of(fresh) && grid_.event(at).warp == grid_.event(access_of(fresh).at).warp;
    };
    const auto own = std::find_if(list.end() - std::min(std::ssize(list), kLookBack), list.end(), is_own);
    if (own != list.end()) list.erase(own);
    list.push_back(fresh);
  }

  bool follows_a_store(const Cell& cell, const Touch& later) {
    return cell.stores.size() > 1 && std::ranges::any_of(cell.stores, [&](const Touch& store) {
             return (later.bytes & ~store.bytes) == 0 && store.access < later.access && follows_some_lane(store, later);
           });
  }

  bool follows_some_lane(const Touch& store, const Touch& later) {
    ++comparisons_;
    const GlobalAccess& first = access_of(store);
    if (is_in_one_warp(store, later) && !first.is_copy && (later.lanes & ~store.lanes) == 0) return true;
    return (known_lanes(store, later) & store.lanes) != 0;
  }

  bool stores_alike(const Cell& cell, const Touch& old, const Touch& fresh) {
    const GlobalAccess& first = access_of(old);
    const GlobalAccess& second = access_of(fresh);
    if (std::min(first.values, second.values) >= StoredValues::kMadeUp) {
      const uint64_t begin = std::max(old.address, fresh.address);
      const uint64_t end = std::min(old.address + first.size, fresh.address + second.size);
      const auto bytes = [&](const Touch& touch) {
        return std::span(grid_.stored_bytes).subspan(touch.first_value + begin - touch.address, end - begin);
      };
      return std::ranges::equal(bytes(old), bytes(fresh));
    }
    if (!gap_between(cell, old, fresh)) return false;
    const bool is_unknown = first.values == StoredValues::kUnknown || second.values == StoredValues::kUnknown;
    if (is_unknown && site_of(old) != site_of(fresh)) return false;
    doubt_values(old);
    doubt_values(fresh);
    return true;
  }

  void doubt_values(const Touch& store) {
    const StoredValues values = access_of(store).values;
    if (values < StoredValues::kMadeUp && doubted_.insert(site_of(store)).second)
      (values == StoredValues::kUnknown ? found_.assumed_equal : found_.stores_to_compare).push_back(store.access);
  }

  bool is_in_one_warp(const Touch& a, const Touch& b) const {
    return access_of(a).at.cluster == access_of(b).at.cluster &&
           grid_.event(access_of(a).at).warp == grid_.event(access_of(b).at).warp;
  }

  LaneMask known_lanes(const Touch& old, const Touch& fresh) const {
    const GlobalAccess& first = access_of(old);
    const GridEvent& at = access_of(fresh).at;
    // What a copy reads, it passes on with its data, whichever lanes its barrier hears of.
    if (first.is_copy && !first.writes) return grid_.ordered(first.at, at) ? kAllLanes : 0;
    return grid_.knowledge(ending_of(first), at).lanes_at(first.end);
  }

  /// An event of the warp that sees an access end.
  static GridEvent ending_of(const GlobalAccess& access) {
    return {access.at.cluster, access.end == kEndOfLaunch ? access.at.event : access.end};
  }

  /// A dependent launch starts only once each block has exited or has triggered it, and a load is over by then.
  bool is_read_ahead_of_trigger(const GlobalAccess& first, const GlobalAccess& second) const {
    if (first.writes || !grid_.awaits(first.at, second.at)) return false;
    const GridHistory::Cluster& cluster = grid_.clusters[first.at.cluster];
    return std::ranges::all_of(cluster.triggers, [&](EventId trigger) {
      return cluster.history->cta_of_event(trigger) != cluster.history->cta_of_event(first.at.event) ||
             cluster.history->ordered(first.at.event, trigger);
    });
  }

  /// What may still be wrong with two accesses that are in order.
  std::optional<Gap> gap_of_caches(const GlobalAccess& first, const GlobalAccess& second) const {
    if (!first.writes || grid_.launch_of(second.at).follows.contains(grid_.clusters[first.at.cluster].launch))
      return std::nullopt;
    if (second.is_non_coherent) return Gap::kNonCoherent;
    if (second.is_bulk && !first.is_bulk && !grid_.awaits(first.at, second.at) &&
        !grid_.has_between(&GridHistory::Cluster::proxy_fences, first.at, second.at))
      return Gap::kProxy;
    return std::nullopt;
  }

  bool is_ordered(const Touch& old, const Touch& fresh) const {
    const GlobalAccess& first = access_of(old);
    const GlobalAccess& second = access_of(fresh);
    const bool is_own_lane = old.lanes == fresh.lanes && is_in_one_warp(old, fresh);
    if (is_own_lane && first.is_copy && second.is_copy && first.writes == second.writes) return true;
    if (old.access == fresh.access) return false;
    if (first.at.cluster == second.at.cluster && first.end > second.at.event) return false;
    const LaneMask unordered = old.lanes & ~known_lanes(old, fresh);
    if (unordered == 0) return true;
    // Lanes that all stored the same each read their own store.
    if (is_in_one_warp(old, fresh) && first.writes && !old.is_strong && (fresh.lanes & ~old.lanes) == 0) return true;
    return is_in_one_warp(old, fresh) && unordered == fresh.lanes && lane_count(unordered) == 1;
  }

  /// A strong write comes before whatever follows a strong read that has seen it, or a later value.
  bool is_observed_before(const Cell& cell, const Touch& write, const Touch& later) {
    const auto passes_it_on = [&](const Touch& read) {
      ++comparisons_;
      return read.access >= write.access && read.is_strong && access_of(read).observes && overlap(read, write) &&
             grid_.ordered(access_of(read).at, access_of(later).at);
    };
    return std::any_of(cell.reads.rbegin(), cell.reads.rend(), passes_it_on) ||
           std::any_of(cell.updates.rbegin(), cell.updates.rend(), passes_it_on);
  }

  std::optional<Gap> gap_between(const Cell& cell, const Touch& old, const Touch& fresh) {
    ++comparisons_;
    const GlobalAccess& first = access_of(old);
    const GlobalAccess& second = access_of(fresh);
    const GridHistory::Cluster& here = grid_.clusters[first.at.cluster];
    const GridHistory::Cluster& there = grid_.clusters[second.at.cluster];
    if (&here != &there && fresh.access >= grid_.first_after_outside) return std::nullopt;
    if (!grid_.launches[here.launch].is_checked && !grid_.launches[there.launch].is_checked) return std::nullopt;
    const bool are_strong = old.is_strong && fresh.is_strong;
    if (are_strong && grid_.distance(first.at, second.at) <= std::min(first.scope, second.scope)) return std::nullopt;
    if (is_ordered(old, fresh)) return gap_of_caches(first, second);
    if (is_read_ahead_of_trigger(first, second)) return std::nullopt;
    if (are_strong) return Gap::kScope;
    if (old.is_strong && first.writes && is_observed_before(cell, old, fresh)) return std::nullopt;
    if (first.is_copy && first.writes && here.launch == there.launch &&
        (first.end == kEndOfLaunch || !grid_.ordered(ending_of(first), second.at)))
      return Gap::kCompletion;
    if (!first.writes && is_in_one_warp(old, fresh) && (fresh.lanes & ~first.lanes) == 0) return Gap::kConverged;
    const bool reads_flag = (old.is_strong && !first.writes) || (fresh.is_strong && !second.writes);
    return reads_flag && grid_.is_flag(address_) ? Gap::kWeakFlag : Gap::kOrder;
  }

  void compare_all(const Cell& cell, const std::vector<Touch>& list, const Touch& fresh) {
    for (const Touch& old : list) {
      if (overlap(old, fresh)) compare(cell, old, fresh);
    }
  }

  void compare(const Cell& cell, const Touch& old, const Touch& fresh) {
    const std::optional<Gap> gap = gap_between(cell, old, fresh);
    if (!gap) return;
    // A write that follows its cluster's own read of the bytes is no earlier than that read, whose race speaks for
    // both.
    const auto is_own_read = [&](const Touch& read) {
      ++comparisons_;
      return read.access > old.access && overlap(read, fresh) && grid_.ordered(access_of(read).at, access_of(fresh).at);
    };
    if (access_of(old).writes && access_of(fresh).writes && !old.is_strong && !is_in_one_warp(old, fresh) &&
        std::any_of(cell.reads.rbegin(), cell.reads.rend(), is_own_read))
      return;
    const int distance =
        is_in_one_warp(old, fresh) ? -1 : static_cast<int>(grid_.distance(access_of(old).at, access_of(fresh).at));
    if (seen_.emplace(site_of(old), site_of(fresh), *gap, distance).second)
      found_.races.push_back({old.access, fresh.access, address_, *gap});
  }

  const GridHistory& grid_;
  Scope full_scope_ = Scope::kDevice;
  std::unordered_set<uint64_t> written_;
  std::unordered_map<uint64_t, Cell> cells_;
  uint64_t address_ = 0;  ///< Of the bytes that are being compared.
  uint64_t comparisons_ = 0;
  std::set<std::tuple<uint32_t, uint32_t, Gap, int>> seen_;
  std::set<uint32_t> doubted_;
  GlobalRaces found_;
};

}  // namespace

GlobalRaces find_global_races(const GridHistory& grid) { return RaceFinder(grid).run(); }

}  // namespace warplint::machine
