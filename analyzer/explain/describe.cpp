#include "analyzer/explain/describe.h"

#include <algorithm>

#include "analyzer/search/triage.h"

namespace warplint::explain {
namespace {

using advise::Study;
using kernel::kNone;
using kernel::SyncOp;
using simulate::Ending;

constexpr uint64_t kMostSteps = 12'000'000;

constexpr std::array kWork = std::to_array<std::pair<SyncOp, std::string_view>>({
    {SyncOp::kTryCancel, "try_cancel"},
    {SyncOp::kBulkLoad, "TMA loads"},
    {SyncOp::kCopy, "cp.async"},
    {SyncOp::kTmemMma, "tcgen05.mma"},
    {SyncOp::kWgmma, "wgmma"},
    {SyncOp::kWarpMma, "mma.sync"},
    {SyncOp::kTmemLoad, "tcgen05.ld"},
    {SyncOp::kTmemStore, "tcgen05.st"},
    {SyncOp::kAsyncStore, "st.async"},
    {SyncOp::kBulkStore, "TMA stores"},
});

Role describe_role(const Study& study, const advise::Role& role) {
  Role described{role.name, role.warps, role.registers};
  const std::vector<advise::Step>& steps = study.steps(role.lead);
  for (const auto& [op, words] : kWork) {
    if (role.operations.contains(op)) described.work.emplace_back(words);
  }
  if (role.has_exponentials) described.work.emplace_back("exponentials");
  advise::Cycle stalled = 0;
  size_t most_passes = 0;
  for (const auto& [site, passes] : study.waits_of(role.lead)) {
    for (const uint32_t index : passes) stalled += study.timeline()[{role.lead, index}].stall().length();
    if (passes.size() > most_passes) described.place = study.subject().place_of(steps[passes.front()].pc);
    most_passes = std::max(most_passes, passes.size());
  }
  described.stalled = study.timeline().share(stalled);
  return described;
}

Barrier describe_barrier(const Study& study, const advise::Barrier& barrier) {
  constexpr std::array<const char*, 3> kKinds{"mbarrier", "named", "cluster"};
  return {barrier.name,
          kKinds[static_cast<size_t>(barrier.kind)],
          barrier.elements,
          barrier.count,
          barrier.takes_bytes,
          barrier.bytes,
          barrier.arrivers,
          barrier.waiters,
          study.subject().place_of(barrier.first_use)};
}

Ring describe_ring(const advise::Ring& ring, const std::vector<Region>& regions) {
  Ring described{ring.full, ring.empty, ring.depth};
  for (const Region& region : regions) {
    const auto inside = ring.buffers.lower_bound(region.offset);
    if (inside != ring.buffers.end() && *inside < region.offset + region.size) described.buffers.push_back(region.name);
  }
  return described;
}

GlobalFlags describe_flags(const Study& study, const std::string& name, const search::GlobalFlags& flags) {
  const machine::History& history = study.trace().record.history;
  const auto roles_of = [&](const search::GlobalFlags::Side& side) {
    RoleSet roles;
    for (const machine::WarpId warp : side.warps) {
      if (warp < history.ctas * history.warps_per_cta) roles.insert(study.protocol().role_of(warp));
    }
    return roles;
  };
  return {name,
          roles_of(flags.writers),
          roles_of(flags.readers),
          {flags.writers.orders.begin(), flags.writers.orders.end()},
          {flags.readers.orders.begin(), flags.readers.orders.end()},
          flags.place};
}

std::vector<Blockage> describe_deadlock(const Study& study) {
  const search::RunView run(study.subject(), study.trace().record);
  const advise::Protocol& protocol = study.protocol();
  std::vector<Blockage> blockages;
  const auto add = [&](const simulate::Stall& stall, const std::set<machine::WarpId>& helpers, bool is_cause) {
    const machine::Event& event = run.event(stall.event);
    Blockage blockage{protocol.role_of(event.warp),
                      run.obstacle_name(stall),
                      {},
                      is_cause,
                      study.subject().place_of(event.instruction)};
    for (const machine::WarpId helper : helpers) blockage.awaited.insert(protocol.role_of(helper));
    if (const uint32_t barrier = protocol.barrier_by_event[stall.event]; !is_cause && barrier != kNone) {
      blockage.awaited = protocol.barriers[barrier].arrivers;
      blockage.awaited.erase(blockage.role);
    }
    const auto is_told = [&](const Blockage& other) {
      return other.role == blockage.role &&
             (other.place == blockage.place || stall.obstacle == simulate::Obstacle::kLanes);
    };
    if (std::ranges::none_of(blockages, is_told)) blockages.push_back(std::move(blockage));
  };
  for (const search::Root& root : run.roots()) add(*root.stall, root.helpers, true);
  for (const simulate::Stall& stall : run.record().stalls) {
    if (stall.obstacle != simulate::Obstacle::kLanes) add(stall, {}, false);
  }
  return blockages;
}

/// The run that shows the gravest hang or fault, if there is one.
std::optional<Scenario> failing_scenario(const std::vector<search::Case>& cases) {
  for (const search::Case& found : cases) {
    const search::Candidate& candidate = found.sighting().candidate;
    if (found.level == Level::kNote || !candidate.derails_run()) continue;
    Scenario scenario = found.witness->scenario;
    if (candidate.hazard) scenario.steering = candidate.hazard->steering;
    return scenario;
  }
  return std::nullopt;
}

void describe_run(const Study& study, Explanation& explanation) {
  const advise::Protocol& protocol = study.protocol();
  for (InputId id = 0; id < study.inputs().size(); ++id) {
    const Input& input = study.inputs()[id];
    if (input.type == Input::Type::kInteger && input.kind != Input::Kind::kTable &&
        (study.scenario().values.contains(id) || (input.is_declared && input.kind == Input::Kind::kScalar)))
      explanation.inputs.emplace_back(input.name, study.inputs().value(id, study.scenario()));
  }
  // Zeros are flags and strides, which say least about the size of the run.
  std::ranges::stable_partition(explanation.inputs, [](const auto& input) { return input.second != 0; });
  for (const advise::Role& role : protocol.roles) explanation.roles.push_back(describe_role(study, role));
  for (const advise::Barrier& barrier : protocol.barriers)
    explanation.barriers.push_back(describe_barrier(study, barrier));
  explanation.shared_memory = map_shared_memory(study);
  explanation.tensor_memory = map_tensor_memory(study);
  for (const advise::Ring& ring : protocol.rings)
    explanation.rings.push_back(describe_ring(ring, explanation.shared_memory));
  explanation.lanes = draw_lanes(study);
  for (const Lane& lane : explanation.lanes) {
    if (!lane.spans.empty()) explanation.cycles = std::max(explanation.cycles, lane.spans.back().end);
  }
  const Ending ending = study.trace().record.ending;
  if (ending == Ending::kCompleted) {
    explanation.bottleneck = find_bottleneck(study);
  } else if (ending == Ending::kHung) {
    explanation.deadlock = describe_deadlock(study);
  } else {
    explanation.caveat = "this run stops early, so the protocol may have more parts";
  }
}

}  // namespace

Explanation describe(const search::Subject& subject, const search::Suite& suite, search::Options options,
                     const std::function<void(const Study&)>& use) {
  Explanation explanation;
  options.inspect = [&](const search::Exploration& exploration, const std::vector<search::Case>& cases,
                        const search::Analysis& analysis) {
    explanation.kernel = analysis.summary;
    explanation.kernel.target = options.target;
    // An inferred precondition is about other inputs than those that are shown.
    std::ranges::copy_if(analysis.findings, back_inserter(explanation.findings), [](const Finding& finding) {
      return finding.level != Level::kNote || finding.check.starts_with("perf-");
    });
    explanation.declared_parameters = analysis.declared_parameters;
    explanation.block = exploration.explorer->deepest().scenario.block;
    explanation.cluster = exploration.explorer->deepest().scenario.cluster;
    if (analysis.is_stub) return;
    if (const auto study = Study::make(exploration, options, failing_scenario(cases), kMostSteps)) {
      describe_run(*study, explanation);
      for (const auto& [name, flags] : analysis.flags) explanation.flags.push_back(describe_flags(*study, name, flags));
      if (use) use(*study);
    } else {
      explanation.caveat = "its runs are too long to describe; give smaller sizes with --param";
    }
  };
  search::analyze(subject, suite, options);
  return explanation;
}

}  // namespace warplint::explain
