#include "runtime-verify/check/hang.h"

#include <iomanip>
#include <utility>

namespace warplint::verify {
namespace {

using isa::SyncOp;
using enum isa::SyncOp;

bool spins(const Site& site) { return site.op == kMbarrierWait || site.polls; }

/// The ISA calls the word opaque. This layout was measured on Hopper; each count runs up to zero.
struct MbarrierWord {
  static constexpr uint64_t kCountRange = 1 << 20;

  explicit MbarrierWord(uint64_t word)
      : count(-(word >> 1) % kCountRange),
        pending(-(word >> 43) % kCountRange),
        missing_bytes(-(static_cast<int64_t>(word << 22) >> 43)),
        parity(word >> 63) {}

  bool is_plausible() const { return count != 0 && pending <= count; }

  uint64_t count;
  uint64_t pending;
  int64_t missing_bytes;
  uint64_t parity;
};

uint32_t barrier_id(const Waiter& waiter) { return waiter.status.operand % 256; }
uint32_t barrier_threads(const Waiter& waiter) { return waiter.status.operand / 256; }
uint32_t mbarrier_address(const Waiter& waiter) { return in_rank(waiter.status.operand, waiter.status.thread.rank()); }
uint32_t warp_of(const Waiter& waiter) { return waiter.status.thread.warp_in_cluster(); }

void add_waiter(Hang& hang, const Waiter& waiter) {
  if (!hang.waiters.empty()) {
    Waiter& last = hang.waiters.back();
    const bool is_alike = last.status.operand == waiter.status.operand || waiter.site->polls;
    if (warp_of(last) == warp_of(waiter) && last.site == waiter.site && is_alike) {
      last.lanes |= waiter.lanes;
      return;
    }
  }
  hang.waiters.push_back(waiter);
}

bool is_self_contained(const Hang& hang) {
  // A warpgroup that is short of registers holds its other warps up inside wgmma, where no hook is.
  if (std::ranges::any_of(hang.waiters, [](const Waiter& one) { return one.site->op == kSetRegisters; })) return true;
  std::set<uint32_t> waiting;
  for (const Waiter& waiter : hang.waiters) {
    if (waiter.site->polls || waiter.site->op == kTmemAllocate) return false;
    waiting.insert(warp_of(waiter));
  }
  return waiting.size() == hang.live_lanes.size();
}

std::string mbarrier_state(const Waiter& waiter, const std::map<uint32_t, MbarrierHistory>& histories) {
  const MbarrierWord word(waiter.status.mbarrier);
  if (!word.is_plausible()) return "its state is unknown";
  const auto history = histories.find(mbarrier_address(waiter));
  const bool knows_phase = history != histories.end() && history->second.phase % 2 == word.parity;
  const std::string phase = knows_phase        ? cat("phase ", history->second.phase)
                            : word.parity == 0 ? "an even phase"
                                               : "an odd phase";
  const std::string bytes = word.missing_bytes >= 0 ? cat(counted(word.missing_bytes, "byte"), " outstanding")
                                                    : cat(counted(-word.missing_bytes, "byte"), " more than expected");
  return cat("it is in ", phase, ", with ", word.count - word.pending, " of ", counted(word.count, "arrival"), " and ",
             bytes);
}

/// What follows "waits".
std::string awaited(const Waiter& waiter, const std::map<uint32_t, MbarrierHistory>& histories) {
  const Site& site = *waiter.site;
  if (site.op == kMbarrierWait) {
    return cat("on the mbarrier at ", hex(in_rank(waiter.status.operand, 0)),
               site.has(Site::kByParity) ? cat(" with parity ", waiter.status.detail % 2) : "", ": ",
               mbarrier_state(waiter, histories));
  }
  if (site.polls) {
    return cat("in a spin on ", site.space == ptx::Space::kShared ? "shared" : "global", " memory, and keeps reading ",
               waiter.status.detail);
  }
  if (is_cta_barrier(site.op)) {
    const uint32_t threads = barrier_threads(waiter);
    return cat("at barrier ", barrier_id(waiter), " for ",
               threads != 0 ? counted(threads, "thread") : "the whole block");
  }
  if (site.op == kSetRegisters) return cat("in setmaxnreg for ", site.amount, " registers");
  if (site.op == kTmemAllocate) return cat("for ", waiter.status.operand, " columns of tensor memory");
  if (is_collective(site.op)) return cat("in ", site.name(), " with the mask ", hex(waiter.status.operand));
  return cat("in ", site.name());
}

/// The causes of a hang, from the most telling. Each rule gives a check's name, or nothing, for one waiter.
class Diagnosis {
 public:
  Diagnosis(const Hang& hang, const Catalog& catalog, const std::map<uint32_t, MbarrierHistory>& histories)
      : hang_(hang), catalog_(catalog), histories_(histories) {}

  std::pair<const Waiter*, std::string_view> cause() const {
    for (const auto rule : {&Diagnosis::resources, &Diagnosis::split_warp, &Diagnosis::bytes, &Diagnosis::named_barrier,
                            &Diagnosis::arrivals, &Diagnosis::parity, &Diagnosis::any_mbarrier}) {
      for (const Waiter& waiter : hang_.waiters) {
        if (const std::string_view check = (this->*rule)(waiter); !check.empty()) return {&waiter, check};
      }
    }
    const auto spin = std::ranges::find_if(hang_.waiters, [](auto& one) { return one.site->polls; });
    const Waiter& waiter = spin != hang_.waiters.end() ? *spin : hang_.waiters.front();
    return {&waiter, waiter.site->op == kClusterWait ? "cluster-deadlock" : "barrier-deadlock"};
  }

 private:
  template <typename Predicate>
  long count_waiters(Predicate predicate) const {
    return std::ranges::count_if(hang_.waiters, predicate);
  }

  std::string_view resources(const Waiter& waiter) const {
    const SyncOp op = waiter.site->op;
    if (manages_tmem(op)) return "tmem-deadlock";
    if (op != kSetRegisters) return {};
    const long together = count_waiters([&](const Waiter& other) {
      return other.site->op == op && warp_of(other) / kWarpsPerWarpgroup == warp_of(waiter) / kWarpsPerWarpgroup;
    });
    return waiter.site->has(Site::kRaises) || together == kWarpsPerWarpgroup ? "regs-pool" : "regs-partial-warpgroup";
  }

  std::string_view split_warp(const Waiter& waiter) const {
    const bool is_wgmma = waiter.site->op == kWgmmaCommit || waiter.site->op == kWgmmaWait;
    const bool commit_is_split = count_waiters([](const Waiter& other) { return other.site->op == kWgmmaCommit; }) != 0;
    if (is_wgmma && waiter.lanes != kAllLanes) {
      return waiter.site->op == kWgmmaCommit || !commit_is_split ? "divergence-warpgroup" : "";
    }
    const bool is_split =
        count_waiters([&](const Waiter& other) {
          return warp_of(other) == warp_of(waiter) && other.site != waiter.site && !spins(*other.site);
        }) != 0;
    if (!is_split) return {};
    if (is_collective(waiter.site->op)) return "mask-lane-missing";
    const bool has_collective = count_waiters([](const Waiter& other) { return is_collective(other.site->op); }) != 0;
    return is_cta_barrier(waiter.site->op) && !has_collective ? "divergence-block" : "";
  }

  std::string_view bytes(const Waiter& waiter) const {
    if (waiter.site->op != kMbarrierWait) return {};
    const MbarrierWord word(waiter.status.mbarrier);
    if (!word.is_plausible()) return {};
    // Under multicast, bytes are also missing while a peer's producer is held up by something else.
    const bool awaits_peer = word.missing_bytes > 0 &&
                             has_site([](const Site& site) { return site.has(Site::kMulticast); }) &&
                             count_waiters([&](const Waiter& other) { return !arrivals(other).empty(); }) != 0;
    return word.pending == 0 && !awaits_peer ? "mbarrier-byte-count" : "";
  }

  template <typename Predicate>
  bool has_site(Predicate predicate) const {
    const SiteTable* const table = catalog_.table_of(hang_.any_thread.kernel);
    return table != nullptr && std::ranges::any_of(table->sites, predicate);
  }

  std::string_view named_barrier(const Waiter& waiter) const {
    if (!is_cta_barrier(waiter.site->op)) return {};
    const uint32_t threads = barrier_threads(waiter);
    const auto shares_role = [&](const Waiter& other) { return other.site->first_copy == waiter.site->first_copy; };
    // A barrier is only the victim when those it lacks are stuck on an mbarrier that is short of arrivals.
    if (count_waiters([&](const Waiter& other) { return !arrivals(other).empty(); }) != 0) return {};
    const bool is_too_large = threads > hang_.any_thread.shape.warps() * kWarpSize;
    const bool has_arrive = has_site([](const Site& site) { return site.op == kBarrierArrive; });
    const bool all_came = !has_arrive && count_waiters(shares_role) * kWarpSize >= threads;
    return threads != 0 && (is_too_large || all_came) ? "barrier-count" : "barrier-deadlock";
  }

  std::string_view arrivals(const Waiter& waiter) const {
    const MbarrierWord word(waiter.status.mbarrier);
    const bool is_short = waiter.site->op == kMbarrierWait && word.pending != 0 && word.pending < word.count;
    return is_short ? "mbarrier-arrival-count" : "";
  }

  /// Whether the wait guards a buffer that its warp is about to fill.
  bool precedes_copy(const Site& wait) const {
    for (SiteId id = wait.id + 1; const Site* const next = catalog_.site(id); ++id) {
      if (next->op == kBulkLoad || next->op == kCopy || next->has(Site::kExpectsBytes)) return true;
      const bool only_reads_global = next->kind == Site::Kind::kLoad && next->space != ptx::Space::kShared;
      if (next->op != kMbarrierWait && !is_collective(next->op) && !only_reads_global) break;
    }
    return false;
  }

  std::string_view parity(const Waiter& waiter) const {
    const auto history = histories_.find(mbarrier_address(waiter));
    if (waiter.site->op != kMbarrierWait || !waiter.site->has(Site::kByParity) || history == histories_.end())
      return {};
    const Thread thread = waiter.status.thread;
    const auto& parities = history->second.last_parities;
    const auto last = parities.find((thread.rank() * waiter.status.shape.warps()) + thread.warp());
    if (last != parities.end()) return last->second == waiter.status.detail % 2 ? "mbarrier-stuck-parity" : "";
    return history->second.phase == 0 && precedes_copy(*waiter.site) ? "mbarrier-start-parity" : "";
  }

  std::string_view any_mbarrier(const Waiter& waiter) const {
    const bool others_spin = count_waiters([](auto& other) { return other.site->polls; }) != 0;
    return waiter.site->op == kMbarrierWait && !others_spin ? "mbarrier-deadlock" : "";
  }

  const Hang& hang_;
  const Catalog& catalog_;
  const std::map<uint32_t, MbarrierHistory>& histories_;
};

}  // namespace

std::vector<Hang> HangWatch::update(std::span<const Status> statuses, Seconds now) {
  last_clocks_.resize(statuses.size());
  std::map<ClusterKey, std::pair<Hang, uint64_t>> clusters;
  for (size_t slot = 0; slot < statuses.size(); ++slot) {
    const Status& status = statuses[slot];
    if (status.kernel == 0 || status.site == kExited) continue;
    auto& [hang, digest] = clusters[{status.grid, status.cluster}];
    hang.any_thread = status;
    hang.live_lanes[status.thread.warp_in_cluster()] |= lane_bit(status.thread.lane());
    // Nothing clears a spin: a thread is in it for as long as it keeps writing its clock.
    const bool has_written = std::exchange(last_clocks_[slot], status.clock) != status.clock;
    const Site* const site = catalog_.site(status.site);
    const bool is_spin = site != nullptr && spins(*site);
    if (site != nullptr && (!is_spin || has_written)) {
      add_waiter(hang, {site, status, is_spin ? lane_bit(status.thread.lane()) : status.detail, slot});
    }
    // A thread may poll several mbarriers in turn, and only a wait that passes is progress.
    const bool polls_memory = is_spin && site->op != kMbarrierWait;
    const uint32_t activity = polls_memory ? status.operand + (status.detail * kHashFactor)
                              : is_spin    ? 0
                                           : status.clock;
    digest = (((digest * kHashFactor) + status.waits_passed) * kHashFactor) + activity;
  }

  std::vector<Hang> hangs;
  std::map<ClusterKey, Progress> progress;
  for (auto& [key, cluster] : clusters) {
    auto& [hang, digest] = cluster;
    const auto known = progress_.find(key);
    const bool is_stalled = known != progress_.end() && known->second.digest == digest && !hang.waiters.empty();
    progress[key] = is_stalled ? known->second : Progress{digest, now};
    hang.duration = now - progress[key].since;
    if (!is_stalled || hang.duration < (is_self_contained(hang) ? timeouts_.wait : timeouts_.spin)) continue;
    std::ranges::sort(hang.waiters, {},
                      [](const Waiter& one) { return std::pair(warp_of(one), first_lane(one.lanes)); });
    hangs.push_back(std::move(hang));
  }
  progress_ = std::move(progress);
  std::ranges::sort(hangs, {}, [](const Hang& one) {
    return std::tuple(!is_self_contained(one), one.any_thread.grid, one.any_thread.cluster);
  });
  return hangs;
}

std::vector<Note> describe_hang(const Hang& hang, const std::map<uint32_t, MbarrierHistory>& histories) {
  const Shape shape = hang.any_thread.shape;
  std::map<std::tuple<uint32_t, SourcePlace, std::string, LaneMask>, std::set<unsigned>> roles;
  for (uint32_t rank = 0; rank < shape.blocks(); ++rank) {
    for (uint32_t warp = 0; warp < shape.warps(); ++warp) {
      const uint32_t key = Thread::warp_in_cluster(rank, warp);
      bool waits = false;
      for (const Waiter& waiter : hang.waiters) {
        if (warp_of(waiter) != key) continue;
        roles[{rank, waiter.site->place(), "waiting " + awaited(waiter, histories), waiter.lanes}].insert(warp);
        waits = true;
      }
      if (!waits)
        roles[{rank, {}, hang.live_lanes.contains(key) ? "in no known wait" : "exited", kAllLanes}].insert(warp);
    }
  }
  std::vector<Note> notes{{{},
                           cat(cluster_name(hang.any_thread.cluster, shape), " made no progress for ", std::fixed,
                               std::setprecision(1), hang.duration.count(), " s")}};
  for (const auto& [role, warps] : roles) {
    const auto& [rank, place, state, lanes] = role;
    notes.push_back({place, cat(numbered("warp", warps), rank_text(rank, shape),
                                lanes != kAllLanes ? cat(" (", lanes_text(lanes), ')') : "", ": ", state)});
  }
  return notes;
}

Finding explain_hang(const Hang& hang, const Catalog& catalog, const std::map<uint32_t, MbarrierHistory>& histories) {
  const auto [waiter, check] = Diagnosis(hang, catalog, histories).cause();
  const Thread thread = waiter->status.thread;
  Finding finding =
      finding_at(*waiter->site, std::string(check),
                 cat("warp ", thread.warp(), rank_text(thread.rank(), waiter->status.shape),
                     is_self_contained(hang) ? " waits for ever " : " still waits ", awaited(*waiter, histories)));
  const auto history = histories.find(mbarrier_address(*waiter));
  if (waiter->site->op == kMbarrierWait && history != histories.end()) finding.notes = history->second.notes;
  std::ranges::move(describe_hang(hang, histories), std::back_inserter(finding.notes));
  return finding;
}

}  // namespace warplint::verify
