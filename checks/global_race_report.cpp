#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

using kernel::Scope;
using machine::GlobalAccess;
using machine::Leniency;
using search::FlagPair;
using search::scope_name;
using Gap = machine::GlobalRace::Gap;
using Kind = GridCandidate::Kind;

std::string action(const GridView& run, const GlobalAccess& access) {
  const std::string_view verb = access.is_update ? "update" : access.writes ? "write" : "read";
  if (!access.is_copy) return run.who(access.at).does(verb);
  return cat("a ", isa::info(run.instruction(access.at).sync).name, " of ", run.who(access.at).name, ' ', verb, 's');
}

Scope distance_of(const GridView& run, const DiagnosedRace& race) {
  return run.history().distance(run.access(race.first).at, run.access(race.second).at);
}

std::string_view fence_for(Scope scope) {
  return std::array{"__threadfence_block()", "fence.acq_rel.cluster", "__threadfence()",
                    "__threadfence_system()"}[static_cast<size_t>(scope)];
}

bool is_in_one_warp(const GridView& run, const machine::GridEvent& a, const machine::GridEvent& b) {
  return a.cluster == b.cluster && run.history().event(a).warp == run.history().event(b).warp;
}

/// Whether all lanes of one access are done with it before the lanes of another event of their cluster go on.
bool precedes(const GridView& run, const GlobalAccess& access, const GlobalAccess& later) {
  return run.history().clusters[later.at.cluster].history->publishes(access.at.event, later.at.event);
}

std::string missing_at_writer(const GridView& run, const DiagnosedRace& race, const GlobalAccess& flag) {
  const GlobalAccess& data = run.access(race.first);
  const Scope needed = distance_of(run, race);
  if (race.gap == Gap::kCompletion) return "no cp.async.bulk.wait_group without .read lies between the store and it";
  if (race.cure == Leniency::kReleases)
    return cat("it is relaxed, and no ", fence_for(needed), " lies between the data and it");
  if (race.cure == Leniency::kScopes)
    return cat("the flag's accesses and their fences all need the scope ", scope_name(needed));
  if (race.cure != Leniency::kNone || precedes(run, data, flag)) return "";
  if (!is_in_one_warp(run, data.at, flag.at)) return "no barrier orders the other warp's access before it";
  return flag.at < data.at ? "the other access comes after it"
                           : "no __syncwarp() orders its other lanes' accesses before it";
}

std::string missing_at_reader(const GridView& run, const DiagnosedRace& race, const GlobalAccess& flag) {
  const GlobalAccess& data = run.access(race.second);
  if (race.cure == Leniency::kAcquires)
    return cat("it is relaxed, and no ", fence_for(distance_of(run, race)), " follows it");
  if (race.cure != Leniency::kNone || run.history().ordered(flag.at, data.at)) return "";
  return is_in_one_warp(run, data.at, flag.at) ? "the access comes ahead of it"
                                               : "no barrier makes the other warps wait for it";
}

std::string missing_edge(const GridView& run, const DiagnosedRace& race) {
  const Scope distance = distance_of(run, race);
  switch (race.gap) {
    case Gap::kCompletion:
      return "it may still be in flight, which takes cp.async.bulk.wait_group without .read, and then a barrier";
    case Gap::kScope:
      return cat("both need the scope ", scope_name(distance), " to be atomic with each other");
    case Gap::kNonCoherent:
      return "ld.global.nc, which __ldg and a const __restrict__ pointer give, may not see it";
    case Gap::kProxy:
      return "a bulk copy sees it only after fence.proxy.async";
    case Gap::kWeakFlag:
      return "a store to a flag has to be volatile or atomic";
    case Gap::kConverged:
    case Gap::kOrder:
      break;
  }
  const machine::GridEvent& first = run.access(race.first).at;
  const machine::GridEvent& second = run.access(race.second).at;
  if (run.history().awaits(first, second)) return "that launch may still run until griddepcontrol.wait";
  if (distance == Scope::kDevice && &run.launch(first.cluster) != &run.launch(second.cluster))
    return "the two launches are on different streams, and no event orders them";
  if (is_in_one_warp(run, first, second)) return "its lanes need __syncwarp() after it";
  return std::array{"no barrier lies between the two", "no cluster barrier lies between the two",
                    "nothing orders the two blocks", "nothing orders the two devices"}[static_cast<size_t>(distance)];
}

/// Whether the threads of one access also make an access like the other to the same bytes: they read, and write back.
bool is_lost_update(const GridView& run, const DiagnosedRace& race) {
  const GlobalAccess& first = run.access(race.first);
  const GlobalAccess& second = run.access(race.second);
  if (first.writes == second.writes || first.is_copy || second.is_copy) return false;
  const GlobalAccess& read = first.writes ? second : first;
  const GlobalAccess& write = first.writes ? first : second;
  return std::ranges::any_of(run.accesses_to(race.address), [&](uint32_t index) {
    const GlobalAccess& own = run.access(index);
    return run.history().event(own.at).site == run.history().event(read.at).site && own.at < write.at &&
           is_in_one_warp(run, own.at, write.at);
  });
}

}  // namespace

bool breaks_only_the_letter(const GridView& run, const DiagnosedRace& race) {
  if (race.gap == Gap::kConverged || race.gap == Gap::kWeakFlag) return true;
  // A fence has brought the store to L2, from where the copy reads.
  if (race.gap == Gap::kProxy) {
    return distance_of(run, race) >= Scope::kDevice ||
           run.history().has_between(&machine::GridHistory::Cluster::device_fences, run.access(race.first).at,
                                     run.access(race.second).at);
  }
  if (race.cure == Leniency::kNone) return false;
  // A load has its value before its thread goes on, and no store is made on a guess.
  const GlobalAccess& second = run.access(race.second);
  if (!run.access(race.first).writes) return true;
  if (race.cure != Leniency::kAcquires) return false;
  if (!second.writes)
    return second.strength != machine::Strength::kWeak || second.is_copy || distance_of(run, race) == Scope::kCta;
  // A lock is there to order whatever may come to stand behind it.
  return second.is_update || !race.flag ||
         run.instruction(run.access(race.flag->read).at).mode != kernel::Mode::kCompareAndSwap;
}

bool is_with_launch_before(const GridView& run, const DiagnosedRace& race) {
  return race.cure == Leniency::kNone && run.history().awaits(run.access(race.first).at, run.access(race.second).at);
}

bool is_past_a_flag(const GridView& run, const DiagnosedRace& race) {
  if (is_with_launch_before(run, race) || race.gap == Gap::kProxy || run.plan().reads_stale) return false;
  if (race.gap == Gap::kScope) return run.history().is_flag(race.address);
  return race.gap != Gap::kNonCoherent && race.flag &&
         !(missing_at_writer(run, race, run.access(race.flag->write)) +
           missing_at_reader(run, race, run.access(race.flag->read)))
              .empty();
}

GridCandidate report_global_race(const GridView& run, const DiagnosedRace& race) {
  const GlobalAccess& first = run.access(race.first);
  const GlobalAccess& second = run.access(race.second);
  // The finding is in the kernel under analysis.
  const bool is_swapped = !run.history().launch_of(second.at).is_checked;
  const GlobalAccess& here = is_swapped ? first : second;
  const GlobalAccess& there = is_swapped ? second : first;
  const std::string object = run.object_name(here.at, race.address);
  GridCandidate candidate{.cluster = here.at.cluster,
                          .pc = run.history().event(here.at).instruction,
                          .message = cat(action(run, here), ' ', object,
                                         race.gap == Gap::kNonCoherent ? " through the read-only cache, after "
                                         : race.gap == Gap::kProxy     ? " with no proxy fence since "
                                                                       : ", unordered with when ",
                                         action(run, there), " it"),
                          .accesses = {race.first, race.second}};
  if (race.cure != Leniency::kNone || (race.gap == Gap::kScope && run.history().is_flag(race.address))) {
    candidate.kind = Kind::kWeakFlag;
  } else if (first.writes && second.writes) {
    candidate.kind = Kind::kStores;
  } else if (is_lost_update(run, race)) {
    candidate.kind = Kind::kLostUpdate;
  }
  // Some code means a stale read of what atomics change, or does not care whose store wins.
  const bool is_plain = first.strength == machine::Strength::kWeak && second.strength == machine::Strength::kWeak;
  // A call that warplint cannot follow may order two streams.
  const bool is_across_streams =
      &run.launch(first.at.cluster) != &run.launch(second.at.cluster) && !is_with_launch_before(run, race);
  if (race.gap != Gap::kOrder || !is_plain || race.flag || first.writes == second.writes || is_across_streams ||
      run.plan().reads_stale || is_in_one_warp(run, first.at, second.at))
    candidate.highest_level = Level::kWarning;
  if (race.first == race.second) {
    candidate.message = cat(run.who(first.at).does("write"), " different values to ", object, " at once");
  } else if (race.gap == Gap::kScope || !is_past_a_flag(run, race)) {
    candidate.notes.push_back(run.at(there.at, "the other access is here; " + missing_edge(run, race)));
  } else {
    const auto add_flag = [&](const GlobalAccess& flag, std::string_view verb, const std::string& missing) {
      candidate.notes.push_back(run.at(
          flag.at, cat(run.who(flag.at).does(verb), " the flag here", missing.empty() ? "" : ", but " + missing)));
    };
    const FlagPair flag = race.flag.value();
    candidate.notes.push_back(run.at(there.at, "the other access is here"));
    add_flag(run.access(flag.write), "set", missing_at_writer(run, race, run.access(flag.write)));
    add_flag(run.access(flag.read), "read", missing_at_reader(run, race, run.access(flag.read)));
  }
  for (uint32_t index = race.second; run.plan().reads_stale && index-- > 0;) {
    const GlobalAccess& read = run.access(index);
    if (!read.is_stale || !run.history().ordered(read.at, second.at)) continue;
    candidate.notes.push_back(
        run.at(read.at, cat(run.who(read.at).does("get"), " here a value that another thread has ",
                            "replaced; only fence.sc, or __threadfence(), in both rules that out")));
    break;
  }
  return candidate;
}

}  // namespace warplint::checks
