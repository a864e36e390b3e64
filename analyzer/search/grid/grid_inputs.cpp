#include "analyzer/search/grid/grid_inputs.h"

#include <algorithm>

#include "analyzer/search/grid/grid_shapes.h"
#include "analyzer/search/grid/several_blocks.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using Shape = TableFill::Shape;
using simulate::InputCatalog;

constexpr int kMostClimbs = 3;
constexpr size_t kMostTrials = 96;
/// The rest is for triage.
constexpr uint64_t kPercentForExploring = 70;
/// Up to here, each launch still gets its first run.
constexpr uint64_t kPercentForAllLaunches = 400;

std::vector<uint64_t> grid_ladder(const Input& input) {
  if (input.type == Input::Type::kBoolean || input.size == 1) return {0, 1};
  if (input.type != Input::Type::kInteger) return {0};
  if (input.kind != Input::Kind::kTable) return {2, 3, 256, 4096, 0};
  return {TableFill{Shape::kRising, 2}.encode(),
          TableFill{Shape::kRising, 128}.encode(),
          2,
          4096,
          0,
          TableFill{Shape::kScattered, 1}.encode(),
          TableFill{Shape::kScattered, 3}.encode(),
          TableFill{Shape::kScattered, 255}.encode()};
}

class GridExplorer {
 public:
  /// It stops once that part of the budget is spent.
  GridExplorer(GridJudge& judge, uint64_t percent) : judge_(judge), inputs_(judge.inputs()), percent_(percent) {}

  void run(const Scenario& first, const Scenario& deepest, const std::vector<const Trial*>& others) {
    const Scenario shallow = with_several_blocks(first);
    attempt(spread(shallow, judge_.glance(shallow)));
    for (const Trial* trial : others) {
      const bool is_of_this_launch = first.host && trial->scenario.host->site == first.host->site;
      if (is_of_this_launch && may_go_on()) attempt(spread(for_all_blocks(trial->scenario), *best_));
    }
    if (may_go_on()) attempt(spread(with_several_blocks(for_all_blocks(deepest)), *best_));
    if (may_go_on()) attempt(spread(raised(), *best_));
    const GridTrial* climbed_from = nullptr;
    for (int round = 0; round < kMostClimbs && best_ != climbed_from; ++round) {
      climbed_from = best_;
      for (InputId input = 0; input < inputs_.size(); ++input) climb(input);
    }
    try_repeated_indices();
  }

 private:
  bool may_go_on() const { return judge_.has_spent_less_than(percent_) && judge_.trials().size() < kMostTrials; }

  const GridTrial& attempt(const Scenario& scenario) {
    const GridTrial& trial = judge_.run(scenario);
    branches_ |= trial.branch_inputs;
    if (best_ == nullptr || trial.depth > best_->depth) best_ = &trial;
    return trial;
  }

  /// Leaves out what picks one cluster, and its schedule.
  Scenario for_all_blocks(const Scenario& one) const {
    Scenario all{
        .block = one.block, .cluster = one.cluster, .host = one.host, .dynamic_shared_bytes = one.dynamic_shared_bytes};
    for (const auto& [input, value] : one.values) {
      if (inputs_[input].kind <= Input::Kind::kTable) all.values[input] = value;
    }
    return all;
  }

  Scenario with_several_blocks(const Scenario& scenario) const {
    return search::with_several_blocks(inputs_, scenario, judge_.has_protocol() ? 3 : 2);
  }

  /// Strides and indices that decide no branch keep threads apart from the start.
  Scenario spread(Scenario scenario, const GridTrial& seen) const {
    const simulate::Origin shapes = grid_inputs(inputs_, scenario) | inputs_.admission().shape_origin(scenario);
    for (const InputId input : searched_inputs(inputs_, seen.address_inputs)) {
      if (!(branches_ | seen.branch_inputs | shapes).has(input))
        scenario = inputs_.with(scenario, input, spread_value(inputs_, input));
    }
    return scenario;
  }

  /// Bounds often let threads through only when several are large at once.
  Scenario raised() const {
    constexpr uint64_t kSize = 512;
    Scenario scenario = best_->scenario;
    for (const InputId input : searched_inputs(inputs_, branches_)) {
      if (inputs_[input].kind == Input::Kind::kScalar) scenario = inputs_.with(scenario, input, kSize);
    }
    return scenario;
  }

  void climb(InputId input) {
    if (!branches_.has(input) || inputs_[input].is_declared || inputs_[input].kind > Input::Kind::kTable) return;
    const GridTrial& base = *best_;
    std::vector<uint64_t> values = grid_ladder(inputs_[input]);
    if (const auto unmet = base.unmet_constants.find(input); unmet != base.unmet_constants.end())
      values.insert(values.end(), unmet->second.begin(), unmet->second.end());
    for (const uint64_t value : values) {
      const Scenario scenario = spread(inputs_.with(base.scenario, input, value), base);
      if (may_go_on()) attempt(scenario);
    }
  }

  void try_repeated_indices() {
    Scenario scenario = best_->scenario;
    for (const InputId input : searched_inputs(inputs_, best_->address_inputs)) {
      if (inputs_[input].is_per_thread && !branches_.has(input))
        scenario = inputs_.with(scenario, input, inputs_[input].initial);
    }
    judge_.run(scenario);
  }

  GridJudge& judge_;
  InputCatalog& inputs_;
  uint64_t percent_;
  const GridTrial* best_ = nullptr;
  simulate::Origin branches_;
};

/// A launch that repeats another may find other flags, or overlap another kernel, so it counts too.
std::vector<Scenario> with_repeats(GridJudge& judge, const Scenario& scenario) {
  simulate::HostLaunches& host = judge.inputs().host();
  const HostRun& run = scenario.host.value();
  const uint32_t entry = host.launcher().sites()[run.site]->entry;
  std::vector<Scenario> all{scenario};
  for (const launch::Launch& made : host.path(run).launches) {
    if (made.kernel != host.launch(run).kernel || made.occurrence > 1 ||
        (!made.is_programmatic && !judge.has_protocol()))
      continue;
    Scenario repeat = scenario;
    repeat.host = {host.launcher().site_of(entry, made)};
    if (const std::optional<Scenario> admitted = judge.inputs().admission().admit(repeat)) all.push_back(*admitted);
  }
  return all;
}

/// The host may let blocks share work only for some sizes. For each site that the deepest run of one cluster leaves
/// out, this is the cheapest run that gets there.
std::vector<const Trial*> trials_beside_deepest(const Exploration& exploration) {
  std::vector<const Trial*> trials;
  for (size_t site = 0; site < exploration.judge->subject().kernel().sites.size(); ++site) {
    const auto reaches = [&](const Trial* trial) { return trial->reaches(site); };
    if (reaches(&exploration.explorer->deepest()) || std::ranges::any_of(trials, reaches)) continue;
    const Trial* cheapest = nullptr;
    for (const auto& [scenario, trial] : exploration.judge->trials()) {
      if (scenario.host && trial.is_sound() && reaches(&trial) &&
          (cheapest == nullptr || trial.steps < cheapest->steps))
        cheapest = &trial;
    }
    if (cheapest != nullptr) trials.push_back(cheapest);
  }
  return trials;
}

}  // namespace

std::vector<InputId> searched_inputs(const InputCatalog& inputs, const simulate::Origin& origin) {
  std::vector<InputId> searched;
  for (InputId id = 0; id < inputs.size(); ++id) {
    const Input& input = inputs[id];
    if (origin.has(id) && input.kind <= Input::Kind::kTable && input.type == Input::Type::kInteger &&
        !input.is_declared)
      searched.push_back(id);
  }
  return searched;
}

uint64_t spread_value(const InputCatalog& inputs, InputId id) {
  constexpr uint32_t kLargestIndex = (1U << 28) - 1;
  constexpr std::array<uint64_t, 16> kPrimes{1009, 1171, 1303, 1459, 1607, 1759, 1913, 2069,
                                             2237, 2381, 2543, 2699, 2851, 3011, 3187, 3343};
  if (inputs[id].kind == Input::Kind::kTable) return TableFill{Shape::kScattered, kLargestIndex}.encode();
  if (inputs[id].size < sizeof(uint32_t)) return inputs[id].size == 1 ? 1 : kPrimes[id % kPrimes.size()] * 8;
  return (kPrimes[id % kPrimes.size()] + (id / kPrimes.size() * 2)) * 1024;
}

void explore_grid(GridJudge& judge, const Exploration& exploration) {
  // For each launch of the host, its first scenario and the one that reached the most.
  std::map<uint32_t, std::pair<Scenario, Scenario>> starts;
  for (const Scenario& launch : judge.inputs().admission().launches()) {
    for (const Scenario& first : with_repeats(judge, launch)) starts.try_emplace(first.host.value().site, first, first);
  }
  std::map<uint32_t, std::pair<uint32_t, size_t>> depths;
  for (const auto& [scenario, trial] : exploration.judge->trials()) {
    if (!scenario.host || !trial.is_sound()) continue;
    const std::pair depth(trial.laps, trial.branches.size());
    if (depth <= depths[scenario.host->site]) continue;
    depths[scenario.host->site] = depth;
    starts[scenario.host->site].second = scenario;
  }
  const Scenario& deepest = exploration.explorer->deepest().scenario;
  if (!deepest.host || !judge.inputs().admission().knows_cluster())
    starts = {{0, {judge.inputs().admission().start(deepest.block, deepest.cluster), deepest}}};
  else
    starts[deepest.host->site].second = deepest;
  std::erase_if(starts, [&](const auto& start) { return !judge.has_work(start.second.first); });
  const std::vector<const Trial*> others =
      judge.has_protocol() ? trials_beside_deepest(exploration) : std::vector<const Trial*>();
  uint64_t number = 0;
  for (const auto& [site, start] : starts) {
    if (judge.has_spent_less_than(kPercentForAllLaunches)) {
      GridExplorer(judge, kPercentForExploring * ++number / starts.size()).run(start.first, start.second, others);
    } else {
      judge.leave_out(start.first);
    }
  }
}

}  // namespace warplint::search
