#include "runtime-verify/check/global_races.h"

#include <algorithm>
#include <ranges>

#include "runtime-verify/check/grid_order.h"

namespace warplint::verify {
namespace {

using Accesses = std::vector<const GlobalAccess*>;

/// Comparisons and steps of the search for order. They take about a minute.
constexpr uint64_t kMostSteps = 2'000'000'000;

/// The accesses to some bytes that a later one may conflict with.
struct Cell {
  Accesses stores;  ///< Plain ones, all of one value.
  Accesses loads;   ///< Plain ones, since.
  Accesses strong_writes;
  Accesses strong_reads;
};

struct OutOfBudget : std::exception {};

bool is_same_warp(const GlobalAccess& a, const GlobalAccess& b) { return a.cluster == b.cluster && a.warp == b.warp; }

/// Whether each byte belongs to the same lane in both.
bool is_same_thread(const GlobalAccess& a, const GlobalAccess& b) {
  const auto origin = [](const GlobalAccess& one) {
    return one.address - (uint64_t{one.first_lane} * one.site->amount);
  };
  return is_same_warp(a, b) && !a.is_broadcast && !b.is_broadcast && a.site->amount == b.site->amount &&
         origin(a) == origin(b);
}

class GlobalRaceFinder {
 public:
  GlobalRaceFinder(std::span<const GlobalTrace> clusters, const Catalog& catalog)
      : clusters_(clusters), order_(clusters, catalog) {}

  /// Throws a Fault or OutOfBudget.
  void run() {
    const std::vector<Start> starts = accesses_to_written_bytes();
    Accesses group;
    uint64_t end = 0;
    for (const auto& [address, access] : starts) {
      if (address >= end) {
        check_group(group, end);
        group.clear();
      }
      group.push_back(access);
      end = std::max(end, access->end());
    }
    check_group(group, end);
  }

 private:
  using Start = std::pair<uint64_t, const GlobalAccess*>;

  /// By address.
  std::vector<Start> accesses_to_written_bytes() const {
    std::vector<Start> starts;
    for (const GlobalTrace& cluster : clusters_) {
      for (const GlobalAccess& access : cluster.accesses) {
        if (access.site->writes() && !access.is_return) starts.emplace_back(access.address, &access);
      }
    }
    std::ranges::sort(starts);
    std::vector<std::pair<uint64_t, uint64_t>> written;
    for (const auto& [address, access] : starts) {
      if (written.empty() || address > written.back().second) written.emplace_back(address, address);
      written.back().second = std::max(written.back().second, access->end());
    }
    const auto writes = std::ssize(starts);
    for (const GlobalTrace& cluster : clusters_) {
      for (const GlobalAccess& access : cluster.accesses) {
        if (access.site->writes()) continue;
        const auto range = std::ranges::upper_bound(written, access.address, {}, [](auto& one) { return one.second; });
        if (range != written.end() && range->first < access.end()) starts.emplace_back(access.address, &access);
      }
    }
    std::sort(starts.begin() + writes, starts.end());
    std::ranges::inplace_merge(starts, starts.begin() + writes);
    return starts;
  }

  /// The accesses of a group overlap, directly or through others.
  void check_group(Accesses& group, uint64_t end) {
    const auto is_private = [&](const GlobalAccess* one) { return is_same_thread(*one, *group.front()); };
    const auto is_strong_everywhere = [](const GlobalAccess* one) {
      return one->site->is_strong && one->site->scope >= Site::Scope::kDevice;
    };
    if (group.size() < 2 || std::ranges::all_of(group, is_private) || std::ranges::all_of(group, is_strong_everywhere))
      return;
    const uint64_t start = group.front()->address;
    uint32_t cell_bytes = UINT32_MAX;
    for (const GlobalAccess* access : group) cell_bytes = std::min(cell_bytes, access->site->amount);
    // A long group is taken in windows, so that the cells stay few. No access is longer than one.
    constexpr uint64_t kWindowBytes = 4096;
    cells_.resize(kWindowBytes / cell_bytes);
    Accesses open;
    auto next = group.begin();
    for (uint64_t from = start; from < end; from += kWindowBytes) {
      const uint64_t to = std::min(end, from + kWindowBytes);
      std::erase_if(open, [&](const GlobalAccess* one) { return one->end() <= from; });
      for (; next != group.end() && (*next)->address < to; ++next) open.push_back(*next);
      std::ranges::stable_sort(open, {}, &GlobalAccess::order);
      for (const GlobalAccess* access : open) {
        for (uint64_t byte = std::max(from, access->address); byte < std::min(to, access->end()); byte += cell_bytes)
          touch(cells_[(byte - from) / cell_bytes], *access, byte);
      }
      for (Cell& cell : cells_ | std::views::take((to - from + cell_bytes - 1) / cell_bytes)) clear(cell);
    }
  }

  static void clear(Cell& cell) {
    for (Accesses* list : {&cell.stores, &cell.loads, &cell.strong_writes, &cell.strong_reads}) list->clear();
  }

  void touch(Cell& cell, const GlobalAccess& access, uint64_t byte) {
    const Site& site = *access.site;
    const auto require_after = [&](const Accesses& earlier) {
      for (const GlobalAccess* other : earlier) {
        if (!precedes(*other, access, byte)) fail(*other, access, byte);
      }
    };
    const bool stores_plainly = site.writes() && !site.is_strong;
    if (stores_plainly && !cell.stores.empty() && cell.strong_writes.empty() &&
        have_same_value(*cell.stores.back(), access, byte))
      return remember(cell.stores, access, byte);

    if (site.writes()) {
      require_after(cell.stores);
      require_after(cell.loads);
    } else if (!cell.stores.empty()) {
      // They all have one value, so a load needs to come after just one of them.
      const auto is_before = [&](const GlobalAccess* store) { return precedes(*store, access, byte); };
      if (std::none_of(cell.stores.rbegin(), cell.stores.rend(), is_before)) fail(*cell.stores.back(), access, byte);
    }
    if (!site.is_strong) {
      require_after(cell.strong_writes);
    } else if (!cell.strong_writes.empty()) {
      const GlobalAccess& other = *cell.strong_writes.back();
      if (std::min(site.scope, other.site->scope) < order_.common_scope(other, access) &&
          !precedes(other, access, byte))
        fail(other, access, byte);
    }
    if (stores_plainly) {
      require_after(cell.strong_reads);
      clear(cell);
    }
    remember(site.is_strong ? (site.writes() ? cell.strong_writes : cell.strong_reads)
                            : (site.writes() ? cell.stores : cell.loads),
             access, byte);
  }

  /// An access stands in for the one before it of the same lanes.
  static void remember(Accesses& list, const GlobalAccess& access, uint64_t byte) {
    if (!list.empty() && is_same_warp(*list.back(), access) && list.back()->lanes_at(byte) == access.lanes_at(byte))
      list.pop_back();
    list.push_back(&access);
  }

  bool have_same_value(const GlobalAccess& a, const GlobalAccess& b, uint64_t byte) const {
    const auto value = [&](const GlobalAccess& store) {
      return clusters_[store.cluster].values[store.first_value + store.element_at(byte)];
    };
    return value(a) == value(b);
  }

  bool precedes(const GlobalAccess& earlier, const GlobalAccess& later, uint64_t byte) {
    if (++comparisons_ + order_.steps() > kMostSteps) throw OutOfBudget();
    const LaneMask lanes = earlier.lanes_at(byte);
    if (is_same_warp(earlier, later)) {
      if (earlier.index == later.index) return false;
      // A load has been issued for all its lanes before any of them goes on to a store.
      if (!earlier.site->writes() || (later.lanes_at(byte) & ~lanes) == 0) return true;
    }
    // The cells of two accesses ask the same in turn.
    auto& [known_earlier, known_later] =
        ordered_pairs_[((earlier.order * kHashFactor) + later.order) % ordered_pairs_.size()];
    if (known_earlier == &earlier && known_later == &later) return true;
    const GridOrder::Demands demands = order_.demands(earlier, later);
    if (order_.precedes(earlier, earlier.lanes(), later, demands)) {
      known_earlier = &earlier;
      known_later = &later;
      return true;
    }
    return lanes != earlier.lanes() && order_.precedes(earlier, lanes, later, demands);
  }

  std::string name(const GlobalAccess& access) const {
    const GlobalTrace& cluster = clusters_[access.cluster];
    return cat(Wording(cluster.twin->shape).name(access.warp), " of ",
               cluster_name(cluster.cluster, cluster.twin->shape));
  }

  [[noreturn]] void fail(const GlobalAccess& earlier, const GlobalAccess& later, uint64_t byte) {
    const auto verb = [](const GlobalAccess& access) { return access.site->writes() ? " writes" : " reads"; };
    std::vector<Note> notes{{earlier.site->place(), cat(name(earlier), verb(earlier), " it here")}};
    const auto has_chain = [&](GridOrder::Demands demands) {
      if (!order_.precedes(earlier, earlier.lanes_at(byte), later, demands)) return false;
      if (const GlobalAccess* const flag = order_.first_flag())
        notes.push_back({flag->site->place(), cat(name(*flag), " sets a flag here")});
      return true;
    };
    const GridOrder::Demands demands = order_.demands(earlier, later);
    const char* check = "race-global-flag";
    std::string lack;
    if (earlier.site->is_strong && later.site->is_strong) {
      check = kGlobalRace;
      lack = "the scope of the two does not hold both";
    } else if (is_same_warp(earlier, later)) {
      check = kGlobalRace;
      lack = earlier.index == later.index ? "several lanes store different values at once"
                                          : "no __syncwarp() orders that after another lane's access";
    } else if (has_chain({demands.release, false, demands.scope})) {
      lack = "no __threadfence() or acquire follows its read of the flag, so it may get a stale value";
    } else if (demands.release && has_chain({true, false, Site::Scope::kCta})) {
      lack = "the scope of the writer's fence or flag is too narrow";
    } else if (has_chain({})) {
      lack = "no __threadfence() or release orders the other access before the flag";
    } else {
      check = kGlobalRace;
      lack = "nothing orders that after another warp's access";
    }
    throw Fault(finding_at(*later.site, check,
                           cat(name(later), verb(later), " global memory at ", hex(byte), ", and ", lack),
                           std::move(notes)));
  }

  static constexpr const char* kGlobalRace = "race-global-memory";

  std::span<const GlobalTrace> clusters_;
  GridOrder order_;
  std::vector<Cell> cells_;
  std::array<std::pair<const GlobalAccess*, const GlobalAccess*>, 1021> ordered_pairs_{};
  uint64_t comparisons_ = 0;
};

}  // namespace

TraceVerdict check_global_memory(std::vector<GlobalTrace> clusters, const Catalog& catalog) {
  for (uint32_t index = 0; index < clusters.size(); ++index) {
    for (GlobalAccess& access : clusters[index].accesses) access.cluster = index;
  }
  try {
    GlobalRaceFinder(clusters, catalog).run();
  } catch (const Fault& fault) {
    return {.finding = fault.finding};
  } catch (const OutOfBudget&) {
    return {.obstacle = "too many of its accesses to global memory meet for all of them to be compared"};
  }
  return {};
}

}  // namespace warplint::verify
