#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

using machine::GlobalAccess;
using machine::GridEvent;
using machine::WarpId;
using Indices = std::vector<uint32_t>;

/// One warp's accesses to global memory, in order.
struct Share {
  Indices data;
  Indices polls;    ///< Those that the outside world has ended.
  Indices signals;  ///< Strong writes.
};

/// The data that the other side of a flag touches is unknown. But what one warp of a block takes care to order with the
/// flag, the other warps' parts of the same access need too.
class Handshake {
 public:
  Handshake(const GridView& run, uint32_t cluster, std::vector<GridCandidate>& found)
      : run_(run), history_(run.history()), cluster_(cluster), found_(found) {
    const std::set<kernel::Pc>& answered = run.record().clusters[cluster].answered_polls;
    for (uint32_t index = 0; index < history_.accesses.size(); ++index) {
      const GlobalAccess& access = run.access(index);
      if (access.at.cluster != cluster) continue;
      Share& share = shares_[event(index).warp];
      if (answered.contains(event(index).instruction)) {
        share.polls.push_back(index);
      } else if (access.strength == machine::Strength::kWeak) {
        share.data.push_back(index);
      } else if (access.writes) {
        share.signals.push_back(index);
      }
    }
  }

  void check() {
    for (const auto& [warp, leader] : shares_) {
      for (const auto& [other, follower] : shares_) {
        if (leader.polls.empty() || !follower.polls.empty() || follower.data.empty() ||
            history_.distance(at(leader.polls.front()), at(follower.data.front())) != kernel::Scope::kCta)
          continue;
        if (check_wait(leader, follower) || check_signal(leader, follower)) return;
      }
    }
  }

 private:
  const GridEvent& at(uint32_t index) const { return run_.access(index).at; }
  const machine::Event& event(uint32_t index) const { return history_.event(at(index)); }
  bool ordered(uint32_t earlier, uint32_t later) const { return history_.ordered(at(earlier), at(later)); }

  /// The follower's part of the leader's access.
  std::optional<uint32_t> twin_of(uint32_t access, const Share& follower) const {
    const auto twin = std::ranges::find_if(follower.data, [&](uint32_t index) {
      return event(index).site == event(access).site && event(index).occurrence == event(access).occurrence;
    });
    return twin != follower.data.end() ? std::optional(*twin) : std::nullopt;
  }

  bool check_wait(const Share& leader, const Share& follower) {
    const uint32_t poll = leader.polls.front();
    const auto guarded = std::ranges::upper_bound(leader.data, poll);
    const bool is_held_up = std::ranges::any_of(shares_, [&](const auto& entry) {
      return !entry.second.polls.empty() && ordered(entry.second.polls.front(), follower.data.back());
    });
    if (guarded == leader.data.end() || is_held_up) return false;
    const std::optional<uint32_t> twin = twin_of(*guarded, follower);
    if (twin) report(*twin, poll, "without waiting for", "polls the flag, and only then makes its part of that access");
    return twin.has_value();
  }

  bool check_signal(const Share& leader, const Share& follower) {
    if (leader.signals.empty() || !follower.signals.empty()) return false;
    const uint32_t signal = leader.signals.back();
    const auto is_store = [&](uint32_t index) { return run_.access(index).writes; };
    const auto published = std::find_if(std::make_reverse_iterator(std::ranges::lower_bound(leader.data, signal)),
                                        leader.data.rend(), is_store);
    const std::optional<uint32_t> twin = published != leader.data.rend() ? twin_of(*published, follower) : std::nullopt;
    if (!twin || !is_meant_for_outside(*twin, follower, signal)) return false;
    const bool is_signalled = std::ranges::any_of(shares_, [&](const auto& entry) {
      return !entry.second.signals.empty() && ordered(*twin, entry.second.signals.back());
    });
    if (!is_signalled) report(*twin, signal, "perhaps after", "sets the flag, once it has made its part of that store");
    return !is_signalled;
  }

  /// A store that only sets the scene may lie beside a first handshake. Work follows it, and no fence.
  bool is_meant_for_outside(uint32_t store, const Share& follower, uint32_t signal) const {
    const bool is_fenced = std::ranges::any_of(history_.clusters[cluster_].device_fences, [&](machine::EventId fence) {
      return fence > at(store).event && history_.event({cluster_, fence}).warp == event(store).warp;
    });
    return is_fenced || (run_.access(signal).releases && event(follower.data.back()).site == event(store).site);
  }

  void report(uint32_t access, uint32_t flag, std::string_view relation, std::string_view role) {
    const auto name = [&](uint32_t index) {
      return run_.buffer_name(at(index), history_.addresses_of(run_.access(index)).front());
    };
    found_.push_back(
        {.kind = GridCandidate::Kind::kWeakFlag,
         .cluster = cluster_,
         .pc = event(access).instruction,
         .message = cat(run_.who(at(access)).does(run_.access(access).writes ? "write" : "read"), " '", name(access),
                        "' ", relation, " the flag '", name(flag), "', which its block shares with the outside"),
         .notes = {run_.at(at(flag), cat("warp ", event(flag).warp % warps_per_block(), ' ', role))},
         .highest_level = Level::kWarning,
         .accesses = {access}});
  }

  uint32_t warps_per_block() const { return history_.clusters[cluster_].history->warps_per_cta; }

  const GridView& run_;
  const machine::GridHistory& history_;
  uint32_t cluster_;
  std::vector<GridCandidate>& found_;
  std::map<WarpId, Share> shares_;
};

void check(const GridView& run, std::vector<GridCandidate>& found) {
  for (uint32_t cluster = 0; cluster < run.record().clusters.size() && found.empty(); ++cluster) {
    if (!run.record().clusters[cluster].answered_polls.empty() && run.record().ending == simulate::Ending::kCompleted)
      Handshake(run, cluster, found).check();
  }
}

}  // namespace

extern const GridCheck kRaceOutsideFlag{
    {"race-outside-flag", "a flag that is shared with the outside of a launch leaves out some warps of a block",
     "One warp talks to another GPU, another kernel or the host for its whole block, and no barrier ties the other "
     "warps to it. They then use the data before it has come, or write it after the other side was told to read it. "
     "Put __syncthreads() ahead of the store to the flag, and behind the poll."},
    check};

}  // namespace warplint::checks
