#include "analyzer/advise/study.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/advise/showcase.h"

namespace warplint::advise {
namespace {

using simulate::Ending;

constexpr uint64_t kMostExtraSteps = 300'000;
constexpr double kLeastGain = 0.03;
constexpr size_t kMostLegalityRuns = 24;

}  // namespace

std::unique_ptr<Study> Study::make(const search::Exploration& exploration, const search::Options& options,
                                   const std::optional<Scenario>& given, uint64_t most_steps) {
  search::Judge& judge = *exploration.judge;
  const search::Trial& deepest = exploration.explorer->deepest();
  if (!given && deepest.steps > most_steps) return nullptr;
  Scenario scenario = given ? *given : with_long_main_loop(exploration);
  simulate::Limits limits{most_steps, judge.launch().registers};
  // A lone try that fails leaves the blocking to the wait behind it, which is where a warp would stall.
  if (!given) scenario.tries_fail_first = true;
  Trace trace = record_trace(judge.subject(), judge.inputs(), scenario, limits);
  if (trace.record.ending == Ending::kTooLong) return nullptr;

  const Scenario larger = with_ordinary_sizes(exploration, scenario, trace.sizes);
  if (!given && larger != scenario && judge.run(larger).is_sound()) {
    limits.steps = std::min(most_steps, trace.record.steps + kMostExtraSteps);
    Trace longer = record_trace(judge.subject(), judge.inputs(), larger, limits);
    if (longer.record.ending == Ending::kCompleted) {
      trace = std::move(longer);
      scenario = larger;
    }
  }
  limits.steps = 2 * most_steps;
  return std::make_unique<Study>(exploration, options, std::move(scenario), limits, std::move(trace));
}

Study::Study(const search::Exploration& exploration, const search::Options& options, Scenario scenario,
             simulate::Limits limits, Trace trace)
    : judge_(*exploration.judge),
      options_(options),
      knows_block_(!exploration.block_is_guessed),
      scenario_(std::move(scenario)),
      limits_(std::move(limits)),
      hardware_(hardware_for(options.target)),
      loops_(subject()),
      trace_(std::move(trace)),
      protocol_(find_protocol(judge_, loops_, trace_)),
      timeline_(trace_, hardware_) {}

const Assembly* Study::assembly() const {
  if (!std::exchange(is_assembled_, true) && options_.assemble) assembly_ = options_.assemble(kernel().symbol);
  return assembly_ ? &*assembly_ : nullptr;
}

bool Study::fills_sm() const {
  constexpr uint32_t kFewBlocks = 2;
  uint64_t shared_bytes = 0;
  for (const WarpTrace& warp : trace_.warps) {
    for (const Step& step : warp.steps) {
      if (step.space == Space::kShared && step.basis != Basis::kInventedData)
        shared_bytes = std::max(shared_bytes, step.address + step.amount);
    }
  }
  return kernel().fewest_blocks_per_sm.value_or(kNone) <= kFewBlocks || !history().register_changes.empty() ||
         (kFewBlocks + 1) * shared_bytes > uint64_t{hardware_.shared_kib} * 1024;
}

std::map<kernel::SiteId, std::vector<uint32_t>> Study::waits_of(WarpId warp) const {
  std::map<kernel::SiteId, std::vector<uint32_t>> waits;
  for (uint32_t index = 0; index < steps(warp).size(); ++index) {
    const Step& step = steps(warp)[index];
    if (step.event != machine::kNoEvent && is_wait(instruction(step).sync))
      waits[instruction(step).site].push_back(index);
  }
  return waits;
}

Cycle Study::stalled_on(WarpId warp, uint32_t barrier) const {
  Cycle total = 0;
  bool is_first = true;
  for (uint32_t index = 0; index < steps(warp).size(); ++index) {
    const Step& step = steps(warp)[index];
    if (protocol_.barrier_of(step) == barrier && is_wait(instruction(step).sync) && !std::exchange(is_first, false))
      total += timeline_[{warp, index}].stall().length();
  }
  return total;
}

search::Actors Study::who(const Role& role) const {
  const std::string warps = numbered("warp", role.warps);
  if (protocol_.roles.size() == 1 || role.title == "worker") return {warps, role.warps.size() > 1};
  return {cat(role.name.starts_with(role.title + ' ') ? "" : "the ", role.name,
              role.name == "softmax" || role.name == "rescale" ? " role (" : " (", warps, ')')};
}

std::string Study::awaited_by(const Step& wait) const {
  if (const uint32_t index = protocol_.barrier_of(wait); index != kNone) {
    const Barrier& barrier = protocol_.barriers[index];
    return barrier.kind == Barrier::Kind::kMbarrier ? cat('\'', barrier.name, '\'') : barrier.name;
  }
  const std::span<const StepRef> causes = trace_.causes_of(wait);
  return std::string(isa::info(causes.empty() ? instruction(wait).sync : trace_.instruction(causes.back()).sync).name);
}

SourcePlace Study::place_beside(Pc pc, Pc neighbour) const {
  const InlineChain& chain = kernel().chain_of(pc);
  const InlineChain& other = kernel().chain_of(neighbour);
  const auto frame = std::mismatch(chain.rbegin(), chain.rend(), other.rbegin(), other.rend()).first;
  return frame != chain.rend() ? *frame : subject().place_of(pc);
}

std::optional<double> Study::gain_of(const kernel::Kernel& edited) const {
  const search::Subject moved(edited, subject().unit(), subject().name());
  const Trace trace = record_trace(moved, judge_.inputs(), scenario_, limits_);
  if (trace.record.ending != Ending::kCompleted) return std::nullopt;
  const double gain = 1 - timeline_.share(Timeline(trace, hardware_).length());
  return gain >= kLeastGain && stays_clean(moved) ? std::optional(gain) : std::nullopt;
}

bool Study::stays_clean(const search::Subject& edited) const {
  // Runs of different lengths stand for the edges: no work, one step, a ring that wraps.
  std::map<uint64_t, const Scenario*> by_length;
  std::set<uint32_t> known;
  for (const auto& [scenario, trial] : judge_.trials()) {
    if (!trial.is_sound()) continue;
    by_length.emplace(trial.steps, &scenario);
    for (const auto& [key, sighting] : trial.sightings) known.insert(key.check);
  }
  std::vector<const Scenario*> scenarios{&scenario_};
  for (const auto& [steps, scenario] : by_length) {
    if (scenarios.size() < kMostLegalityRuns) scenarios.push_back(scenario);
  }
  search::Judge judge(edited, judge_.checks(), judge_.inputs(), judge_.launch(), judge_.budget());
  judge.lift_step_limit();
  return std::ranges::all_of(scenarios, [&](const Scenario* scenario) {
    const search::Trial& trial = judge.run(*scenario);
    return trial.is_sound() &&
           std::ranges::all_of(trial.sightings, [&](const auto& seen) { return known.contains(seen.first.check); });
  });
}

std::string estimated(double share) { return cat("an estimated ", std::lround(100 * share), '%'); }

}  // namespace warplint::advise
