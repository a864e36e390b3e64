#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

using machine::GlobalAccess;

/// Whether the cluster that makes an access also takes the other side of that flag.
bool has_partner_in_cluster(const GridView& run, const GlobalAccess& access) {
  return std::ranges::any_of(run.accesses_to(run.history().addresses_of(access).front()), [&](uint32_t index) {
    const GlobalAccess& other = run.access(index);
    return other.at.cluster == access.at.cluster && other.at != access.at &&
           (access.observes ? other.writes : other.observes);
  });
}

bool has_answers(const GridView& run, const GlobalAccess& access) {
  return !run.record().clusters[access.at.cluster].answered_polls.empty();
}

/// Whether the outside world has ended a poll of the word that an access reads.
bool reads_answer(const GridView& run, const GlobalAccess& access) {
  const std::set<kernel::Pc>& answered = run.record().clusters[access.at.cluster].answered_polls;
  return std::ranges::any_of(run.accesses_to(run.history().addresses_of(access).front()), [&](uint32_t index) {
    const machine::GridEvent& at = run.access(index).at;
    return at.cluster == access.at.cluster && answered.contains(run.history().event(at).instruction);
  });
}

void report(const GridView& run, uint32_t index, kernel::Pc pc, std::string message,
            std::vector<GridCandidate>& found) {
  found.push_back({.kind = GridCandidate::Kind::kWeakFlag,
                   .cluster = run.access(index).at.cluster,
                   .pc = pc,
                   .message = std::move(message),
                   .highest_level = Level::kWarning,
                   .accesses = {index}});
}

std::string flag_name(const GridView& run, const GlobalAccess& access) {
  return run.object_name(access.at, run.history().addresses_of(access).front());
}

void check_access(const GridView& run, uint32_t index, std::vector<GridCandidate>& found) {
  const GlobalAccess& access = run.access(index);
  if (!has_answers(run, access)) return;
  const bool polls = access.observes && reads_answer(run, access);
  if (!(polls || (access.releases && !access.observes)) || has_partner_in_cluster(run, access)) return;
  report(run, index, run.history().event(access.at).instruction,
         cat(run.who(access.at).does(polls ? "poll" : "release"), ' ', flag_name(run, access),
             " with scope .cta, but no thread of that block ", polls ? "writes" : "reads", " it"),
         found);
}

/// A relaxed flag leaves the order to the fences ahead of its store, or behind its poll.
void check_fences(const GridView& run, uint32_t index, std::vector<GridCandidate>& found) {
  const GlobalAccess& flag = run.access(index);
  // Its scope says whom it is for, even in a run in which a rank talks to itself.
  const bool names_system = flag.scope == kernel::Scope::kSystem && flag.strength == machine::Strength::kAtomic;
  const bool polls = run.is_poll(flag.at) && (names_system || reads_answer(run, flag));
  if (flag.acquires || flag.releases || (!polls && (flag.observes || !flag.writes))) return;
  if (names_system ? flag.is_update : !has_answers(run, flag) || has_partner_in_cluster(run, flag)) return;
  const auto is_on_its_side = [&](machine::EventId event) { return polls == (event > flag.at.event); };
  const machine::GridHistory::Cluster& cluster = run.history().clusters[flag.at.cluster];
  const auto orders_by_itself = [&](const GlobalAccess& other) {
    return other.at.cluster == flag.at.cluster && is_on_its_side(other.at.event) &&
           (polls ? other.acquires : other.releases);
  };
  if (std::ranges::any_of(cluster.device_fences, is_on_its_side) ||
      std::ranges::any_of(run.history().accesses, orders_by_itself))
    return;
  for (machine::EventId event = 0; event < cluster.history->events.size(); ++event) {
    const Instruction& fence = run.instruction({flag.at.cluster, event});
    if (fence.sync != SyncOp::kFence || fence.scope != kernel::Scope::kCta || !is_on_its_side(event) ||
        !fence.has(polls ? kernel::Flag::kAcquire : kernel::Flag::kRelease) ||
        cluster.history->events[event].warp != run.history().event(flag.at).warp)
      continue;
    return report(
        run, index, cluster.history->events[event].instruction,
        cat("this fence has scope .cta, and no wider one ", polls ? "follows the poll of " : "precedes the store to ",
            flag_name(run, flag), ", which its block shares with the outside"),
        found);
  }
}

void check(const GridView& run, std::vector<GridCandidate>& found) {
  if (std::ranges::none_of(run.history().accesses, &GlobalAccess::observes)) return;
  std::set<std::pair<kernel::Pc, bool>> seen;
  for (uint32_t index = 0; index < run.history().accesses.size(); ++index) {
    const GlobalAccess& access = run.access(index);
    if (access.strength == machine::Strength::kWeak || access.is_copy ||
        !seen.emplace(run.history().event(access.at).instruction, has_answers(run, access)).second)
      continue;
    (access.scope == kernel::Scope::kCta ? check_access : check_fences)(run, index, found);
  }
}

}  // namespace

extern const GridCheck kRaceFlagScope{
    {"race-flag-scope", "a flag that is shared with the outside of a block has scope .cta",
     "The other side of this flag is another kernel, another GPU or the host, which the scope .cta does not hold. The "
     "access then orders nothing, and a poll may never see the write. The same holds for the fence beside a relaxed "
     "flag. Use .gpu within one device, and .sys otherwise."},
    check};

}  // namespace warplint::checks
