#include "analyzer/search/grid/grid_witness.h"

#include <algorithm>

namespace warplint::search {
namespace {

using machine::GlobalAccess;

constexpr size_t kMostWitnessSteps = 32;

std::string step_text(const GridView& run, const GlobalAccess& access) {
  const std::string_view verb = access.is_update ? "update" : access.writes ? "write" : "read";
  const std::string_view order = access.acquires && access.releases ? ", acquiring and releasing"
                                 : access.acquires                  ? ", acquiring"
                                 : access.releases                  ? ", releasing"
                                                                    : "";
  return cat(run.who(access.at).does(verb), ' ', run.object_name(access.at, run.history().addresses_of(access).front()),
             order, access.is_stale ? ", and may still get an earlier value" : "");
}

/// The candidate's accesses, among the last accesses to flags. Of the tries of one poll, only the last is shown.
std::vector<WitnessStep> steps_of(const GridView& run, const GridCandidate& candidate) {
  std::vector<WitnessStep> steps;
  if (candidate.accesses.empty()) return steps;
  std::set<std::tuple<uint32_t, machine::WarpId, uint32_t>> polls;
  for (uint32_t index = std::ranges::max(candidate.accesses) + 1; index-- > 0;) {
    const GlobalAccess& access = run.access(index);
    const machine::Event& event = run.history().event(access.at);
    const bool is_flag =
        access.observes || (access.writes && run.history().is_flag(run.history().addresses_of(access).front()));
    const bool is_retry = run.is_poll(access.at) && !polls.emplace(access.at.cluster, event.warp, event.site).second;
    if (std::ranges::count(candidate.accesses, index) == 0 &&
        (!is_flag || is_retry || steps.size() >= kMostWitnessSteps))
      continue;
    const Note step = run.at(access.at, step_text(run, access));
    steps.push_back({step.place, step.text});
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

GridSighting sighting_of(const GridView& run, GridCandidate candidate) {
  const machine::GridHistory& history = run.history();
  const simulate::GridLaunch& launch = run.launch(candidate.cluster);
  GridSighting sighting{.flag_inputs = run.record().flag_inputs,
                        .clusters = launch.clusters,
                        .is_size_known = launch.is_size_known,
                        .is_between_blocks = candidate.accesses.size() < 2,
                        .steps = steps_of(run, candidate)};
  for (const uint32_t index : candidate.accesses) {
    const machine::GridEvent& at = run.access(index).at;
    const simulate::GridRecord::Cluster& cluster = run.record().clusters[at.cluster];
    sighting.makers.push_back({cluster.index, history.event(at).warp, history.event(at).site});
    // Another kernel numbers its inputs in its own way.
    if (run.launch(at.cluster).inputs == launch.inputs) sighting.address_inputs |= run.record().address_origins[index];
    sighting.is_between_blocks |= history.distance(run.access(candidate.accesses.front()).at, at) > kernel::Scope::kCta;
    sighting.decided_on_made_up |= cluster.record.decided_on_made_up;
  }
  sighting.has_flag = std::ranges::any_of(run.races(), [&](const DiagnosedRace& race) {
    return race.flag && candidate.accesses == std::vector{race.first, race.second};
  });
  if (!candidate.accesses.empty()) {
    const machine::GridEvent& first = run.access(candidate.accesses.front()).at;
    const machine::Event& event = history.event(first);
    sighting.starts_with_write = run.access(candidate.accesses.front()).writes;
    const Dim3& index = run.record().clusters[first.cluster].index;
    sighting.delay = {event.warp, std::string(isa::info(run.instruction(first).sync).name),
                      run.subject(first.cluster).kernel().chain_of(event.instruction),
                      std::max(event.occurrence, 1U) - 1};
    sighting.delayed_cluster = index[0] + (launch.clusters[0] * (index[1] + (launch.clusters[1] * index[2])));
  }
  sighting.candidate = std::move(candidate);
  return sighting;
}

}  // namespace warplint::search
