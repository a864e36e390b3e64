#include "analyzer/search/explorer.h"

#include <algorithm>
#include <random>
#include <ranges>
#include <utility>

#include "analyzer/search/grid/several_blocks.h"
#include "analyzer/search/masked_data.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using simulate::Ending;

constexpr uint64_t kMostFruitlessSteps = 5'000'000;
constexpr uint64_t kStepsWorthShortening = 50'000;
constexpr int kMostClimbs = 6;
constexpr int kMostRepairs = 3;
constexpr int kMostFlipsOfValue = 3;
constexpr int kMixes = 48;
/// Sizes multiply, so a mix can take far longer than the deepest run. All of them get this many times its steps.
constexpr uint64_t kDeepRunsForMixes = 16;
constexpr uint64_t kFewestStepsForMixes = 250'000;
constexpr uint32_t kDeepVisits = 3;
constexpr size_t kPartsForLastSites = 2;
constexpr uint64_t kDeepWarps = 4;
constexpr uint64_t kNarrowGrid = 3;
constexpr uint64_t kWideGrid = 1 << 18;
constexpr uint64_t kLongSequence = 1024;
constexpr uint64_t kManyGroups = 64;
constexpr uint32_t kSeed = 1;

bool is_size(const Input& input) {
  return input.kind <= Input::Kind::kTable && input.type == Input::Type::kInteger && input.size > 1 &&
         !input.is_declared;
}

/// Runs are compared by how they ended, then by how far they got.
std::pair<int, uint64_t> depth_of(const Trial& trial) {
  if (!trial.counts()) return {trial.ending == Ending::kTooLong ? -1 : 0, trial.branches.size()};
  // Where the host computes the block, a few threads show little.
  uint64_t depth = trial.laps + std::min(volume(trial.scenario.block) / kWarpSize, kDeepWarps);
  for (size_t site = 0; site < trial.visits.front().size(); ++site) {
    uint32_t most = 0;
    for (const std::vector<uint32_t>& visits : trial.visits) most = std::max(most, visits[site]);
    depth += most == 0 ? 0 : kDeepVisits + std::min(most, kDeepVisits);
  }
  return {trial.is_sound() ? 2 : 1, depth};
}

}  // namespace

Explorer::Explorer(Judge& judge, std::vector<Scenario> starts)
    : judge_(judge),
      turner_(judge, [this](const Scenario& scenario) -> const Trial& { return attempt(scenario); }),
      starts_(std::move(starts)),
      start_(starts_.front()) {}

void Explorer::finish() {
  if (!deepest_->counts()) failed_starts_.push_back(deepest_);
  if (deepest_of_all_ == nullptr || depth_of(*deepest_) > depth_of(*deepest_of_all_)) deepest_of_all_ = deepest_;
  deepest_ = deepest_of_all_;
}

void Explorer::restart(std::vector<Scenario> starts) {
  starts_ = std::move(starts);
  start_ = starts_.front();
  deepest_ = furthest_unsound_ = nullptr;
  promising_.clear();
  affordable_.clear();
  endless_from_.clear();
}

bool Explorer::may_go_on() const { return ranks_needed_ == 0 && judge_.has_budget_left(); }

const Trial& Explorer::attempt(const Scenario& scenario) {
  const Trial& trial = judge_.run(scenario);
  ranks_needed_ = std::max(ranks_needed_, trial.ranks_needed);
  influence_.add(judge_.subject().control(), trial);
  influence_.branches |= turner_.open_inputs(trial);
  influence_.shapes |= judge_.inputs().admission().shape_origin(scenario);
  influence_.branches |= influence_.shapes;
  if (turner_.add(trial) && trial.ending != Ending::kTooLong) promising_.push_back(&trial);
  if (scenario.made_up) return trial;
  if (deepest_ == nullptr || depth_of(trial) > depth_of(*deepest_)) deepest_ = &trial;
  if (trial.counts() && !trial.is_sound() &&
      (furthest_unsound_ == nullptr || depth_of(trial) > depth_of(*furthest_unsound_)))
    furthest_unsound_ = &trial;
  return trial;
}

const Trial& Explorer::attempt(const Scenario& base, InputId input, uint64_t value) {
  const Trial& trial = attempt(judge_.inputs().with(base, input, value));
  if (trial.counts() && trial.steps <= 2 * deepest_->steps) affordable_[input].insert(value);
  return trial;
}

void Explorer::find_first_run() {
  if (attempt(start_).ending == Ending::kTooLong) {
    start_.skips_rounds = true;
    attempt(start_);
  }
  // Each run that gets past one assert may break the next.
  for (const Trial* base = nullptr; !deepest_->counts() && base != deepest_ && may_go_on();) {
    base = deepest_;
    turner_.turn_decisions(*base, true);
  }
  const simulate::InputCatalog& inputs = judge_.inputs();
  // Sizes that the solver cannot follow, as in a table, often have to be multiples of a tile all at once.
  for (const uint64_t value : {128, 1024, 2, 0}) {
    for (size_t known = 0; !deepest_->counts() && known < inputs.size();) {
      Scenario scenario = start_;
      for (InputId id = 0; id < inputs.size(); ++id) {
        if (is_size(inputs[id]) && influence_.branches.has(id)) scenario = inputs.with(scenario, id, value);
      }
      known = inputs.size();
      attempt(scenario);
    }
  }
  if (deepest_->counts() || attempt(start_).ending != Ending::kTooLong || judge_.has_lifted_limit()) return;
  deepest_ = nullptr;
  judge_.lift_step_limit();
  attempt(start_);
}

/// Returns whether the values were affordable, or else leaves the first that was not at their front.
bool Explorer::climb(const Scenario& base, InputId input, std::span<const uint64_t>& values) {
  for (; !values.empty() && may_go_on(); values = values.subspan(1)) {
    const Trial& trial = attempt(base, input, values.front());
    if (trial.is_sound() && trial.laps < deepest_->laps && values.front() > judge_.inputs().value(input, base))
      try_more_blocks(trial, input);
    const bool only_longer = &trial != deepest_ && trial.steps > deepest_->steps * 3 / 2 && deepest_->counts();
    const bool outruns_lengths = trial.failed() && judge_.inputs().holds_offsets(input) && values.front() >> 32 != 0;
    if (trial.ending == Ending::kTooLong || (only_longer && trial.completed()) || outruns_lengths) return false;
  }
  return true;
}

/// A larger size may leave a block with no work, where the kernel divides a guessed grid by it.
void Explorer::try_more_blocks(const Trial& idle, InputId size) {
  simulate::InputCatalog& inputs = judge_.inputs();
  if (!is_size(inputs[size]) || !influence_.loops.has(size)) return;
  for (InputId grid = 0; grid < inputs.size(); ++grid) {
    const bool is_guessed = inputs[grid].kind == Input::Kind::kGridSize && !inputs[grid].is_declared;
    if (is_guessed && influence_.branches.has(grid) && !influence_.loops.has(grid))
      attempt(inputs.with(idle.scenario, grid, kWideGrid));
  }
}

void Explorer::climb(InputId input) {
  simulate::InputCatalog& inputs = judge_.inputs();
  const Scenario& base = deepest_->scenario;
  std::vector<uint64_t> all = ladder(inputs[input], (influence_.loops | influence_.shapes).has(input));
  const bool is_grid = inputs[input].kind == Input::Kind::kGridSize;
  if (is_grid && inputs.value(input, base) > kNarrowGrid) {
    all.clear();
    for (uint64_t clusters = inputs.value(input, base) / 2; clusters > 0; clusters /= 2) all.push_back(clusters);
  }
  // The high word tells the shapes of a table apart, and each shape is a ladder of its own.
  for (auto start = all.cbegin(); start != all.cend();) {
    const auto end = std::find_if(start, all.cend(), [&](uint64_t value) { return value >> 32 != *start >> 32; });
    std::span<const uint64_t> values(start, end);
    start = end;
    if (climb(base, input, values) || inputs[input].kind != Input::Kind::kTable) continue;
    for (const Scenario& roomier : with_more_room(base, input)) {
      std::span<const uint64_t> rest = values;
      climb(roomier, input, rest);
    }
  }
}

/// What else may have to grow for larger entries in a table to be affordable, or to make sense at all.
std::vector<Scenario> Explorer::with_more_room(const Scenario& base, InputId table) const {
  simulate::InputCatalog& inputs = judge_.inputs();
  std::vector<Scenario> scenarios;
  // One table may hold M, N and K alike. Then only a wide grid keeps the tiles few while each takes many steps.
  const InputId grid = inputs.launch(Input::Kind::kGridSize, 0);
  if (influence_.loops.has(grid) && !inputs[grid].is_declared) scenarios.push_back(inputs.with(base, grid, kWideGrid));
  // Offsets point into sequences whose lengths another table holds.
  for (InputId other = 0; other < inputs.size() && inputs.holds_offsets(table); ++other) {
    if (other != table && inputs[other].kind == Input::Kind::kTable && influence_.branches.has(other))
      scenarios.push_back(inputs.with(base, other, kLongSequence));
  }
  return scenarios;
}

/// Where the least of several sizes bounds a loop, none of them gets a run deeper alone.
void Explorer::climb_together() {
  const simulate::InputCatalog& inputs = judge_.inputs();
  std::vector<InputId> capped;
  for (const auto& [input, values] : affordable_) {
    if (is_size(inputs[input]) && influence_.loops.has(input) && values.contains(kLongSequence))
      capped.push_back(input);
  }
  const Scenario& base = deepest_->scenario;
  for (const uint64_t size : {kManyGroups * 4, kLongSequence}) {
    Scenario scenario = base;
    for (const InputId input : capped)
      scenario = inputs.with(scenario, input, std::max(size, inputs.value(input, scenario)));
    if (capped.size() < 2 || !may_go_on() || &attempt(scenario) != deepest_) return;
  }
}

void Explorer::deepen() {
  find_first_run();
  const Trial* climbed_from = nullptr;
  for (int round = 0; round < kMostClimbs && deepest_ != climbed_from && deepest_->ending != Ending::kTooLong;
       ++round) {
    climbed_from = deepest_;
    for (InputId input = 0; input < judge_.inputs().size(); ++input) {
      if (!influence_.branches.has(input)) continue;
      const Trial* const before = deepest_;
      climb(input);
      if (deepest_->is_sound() && deepest_->steps > 2 * before->steps) {
        const Trial& shorter = shortened(*deepest_);
        if (depth_of(shorter) >= depth_of(*deepest_)) deepest_ = &shorter;
      }
    }
    if (!deepest_->counts()) flip_branches(*deepest_);
    if (deepest_ == climbed_from) turner_.turn_decisions(*deepest_, true);
    if (deepest_ == climbed_from) repair();
    if (deepest_ == climbed_from && deepest_->is_sound()) climb_together();
  }
  was_cut_short_ |= !may_go_on() && deepest_ != climbed_from;
}

/// A run that fails after getting further than any sound one may be one value short of sound, as when a field has to
/// agree with the size of the cluster.
void Explorer::repair() {
  const simulate::InputCatalog& inputs = judge_.inputs();
  const Trial* const sound = deepest_;
  const Trial* base = nullptr;
  // A change may get further and still fail, and then the next one starts from there.
  for (int round = 0; round < kMostRepairs && deepest_ == sound && base != furthest_unsound_; ++round) {
    base = furthest_unsound_;
    if (base == deepest_ || depth_of(*base).second <= depth_of(*deepest_).second) return;
    for (InputId input = 0; input < inputs.size(); ++input) {
      if (!influence_.branches.has(input) || inputs[input].kind > Input::Kind::kTable) continue;
      for (const uint64_t value : ladder(inputs[input], false)) {
        if (may_go_on() && value <= kMostBlocksPerCluster) attempt(base->scenario, input, value);
      }
    }
  }
}

/// Each variation costs a run like the one that it starts from, which may be far longer than its branches need.
const Trial& Explorer::shortened(const Trial& trial) {
  const auto ways = [](const auto& entry) { return std::tuple(entry.first, entry.second.taken, entry.second.passed); };
  const Trial* shortest = &trial;
  for (const auto& [input, value] : trial.scenario.values) {
    const Input& about = judge_.inputs()[input];
    if (!is_size(about) || about.kind == Input::Kind::kTable || !influence_.branches.has(input)) continue;
    for (const uint64_t smaller : ladder(about, true)) {
      if (smaller > value / 2 || shortest->steps < kStepsWorthShortening || !may_go_on()) break;
      const Trial& other = attempt(judge_.inputs().with(shortest->scenario, input, smaller));
      if (other.steps > shortest->steps / 2) break;
      if (depth_of(other) < depth_of(trial) || !std::ranges::equal(other.branches, trial.branches, {}, ways, ways))
        continue;
      shortest = &other;
      break;
    }
  }
  return *shortest;
}

void Explorer::flip_branches(const Trial& base) {
  const simulate::Origin deciders = turner_.open_inputs(base);
  const simulate::InputCatalog& inputs = judge_.inputs();
  for (InputId input = 0; input < inputs.size(); ++input) {
    if (!deciders.has(input)) continue;
    bool only_lengthens = false;
    for (const uint64_t value : ladder(inputs[input], false)) {
      if (!may_go_on()) return;
      // A run without end is dear, and a larger number would give another.
      const bool is_number = inputs[input].kind != Input::Kind::kTable || value >> 32 == 0;
      const auto endless = endless_from_.find(input);
      if (is_number && (only_lengthens || (endless != endless_from_.end() && value >= endless->second))) continue;
      if (++flips_[{input, value}] > kMostFlipsOfValue) continue;
      const size_t known = turner_.edge_count();
      const Trial& trial = attempt(base.scenario, input, value);
      // The solver still goes after a branch that only a larger number turns.
      only_lengthens = trial.completed() && base.completed() && turner_.edge_count() == known &&
                       value > inputs.value(input, base.scenario) &&
                       trial.steps > std::max(base.steps * 3 / 2, kStepsWorthShortening);
      if (trial.ending != Ending::kTooLong) continue;
      flips_[{input, value}] = kMostFlipsOfValue;
      if (is_number && value > inputs.value(input, base.scenario)) endless_from_[input] = value;
    }
  }
}

void Explorer::try_edges() {
  Scenario with_failing_tries = deepest_->scenario;
  with_failing_tries.tries_fail_first = true;
  attempt(with_failing_tries);
  // An edge of one loop shows best beside little work in the others.
  const Trial& shallow = attempt(start_);
  for (InputId input = 0; input < judge_.inputs().size(); ++input) {
    // A refusal matters even where nothing branches on it.
    if (judge_.inputs()[input].kind == Input::Kind::kCancellations) attempt(deepest_->scenario, input, 0);
    for (const uint64_t value : influence_.loops.has(input) ? affordable_[input] : std::set<uint64_t>{}) {
      if (may_go_on() && shallow.counts()) attempt(start_, input, value);
    }
  }
}

/// Where the tiles end inside a known grid, one cluster may have a tile for only some of its blocks.
void Explorer::try_edge_of_work() {
  simulate::InputCatalog& inputs = judge_.inputs();
  if (volume(start_.cluster) == 1) return;
  const InputId grid = inputs.launch(Input::Kind::kGridSize, 0);
  const InputId index = inputs.launch(Input::Kind::kClusterIndex, 0);
  if (!inputs[grid].is_declared || !influence_.branches.has(index)) return;
  const Trial& first = attempt(start_);
  const auto works_like_first = [&](uint64_t cluster) {
    return attempt(start_, index, cluster).visits == first.visits;
  };
  const uint64_t clusters = inputs.value(grid, start_);
  if (!first.is_sound() || works_like_first(clusters - 1)) return;
  const auto later = std::views::iota(uint64_t{1}, clusters);
  attempt(start_, index, *std::ranges::partition_point(later, works_like_first));
}

void Explorer::try_mixes() {
  std::mt19937 random(kSeed);  // NOLINT(bugprone-random-generator-seed): results must repeat.
  const uint64_t end = judge_.steps_spent() + std::max(kDeepRunsForMixes * deepest_->steps, kFewestStepsForMixes);
  for (int mix = 0; mix < kMixes && may_go_on() && judge_.steps_spent() < end; ++mix) {
    Scenario scenario = deepest_->scenario;
    scenario.tries_fail_first = random() % 2 == 0;
    for (const auto& [input, values] : affordable_) {
      if (values.empty() || random() % (influence_.loops.has(input) ? 2 : 4) != 0) continue;
      scenario = judge_.inputs().with(scenario, input,
                                      *std::next(values.begin(), static_cast<ptrdiff_t>(random() % values.size())));
    }
    attempt(scenario);
  }
}

void Explorer::try_addresses() {
  const Trial& base = *deepest_;
  for (InputId input = 0; input < judge_.inputs().size(); ++input) {
    if (!base.memory_inputs.has(input)) continue;
    for (const uint64_t value : address_ladder(judge_.inputs()[input], start_.block)) {
      const bool is_climbed = influence_.loops.has(input) && value != start_.block[0] && value != volume(start_.block);
      if (!may_go_on() || is_climbed) continue;
      const Scenario scenario = judge_.inputs().with(base.scenario, input, value);
      judge_.run_for_addresses(scenario);
      attempt(scenario);
    }
  }
  for (const Scenario& scenario : base.memory_inputs.inputs() != 0 && base.completed() && may_go_on()
                                      ? turner_.move_addresses(base)
                                      : std::vector<Scenario>()) {
    judge_.run_for_addresses(scenario);
  }
  // A hash is out of range as an index, and 0 never is.
  if (!may_go_on() || !base.memory_inputs.has(simulate::Origin::Mark::kOpaque)) return;
  Scenario with_zeros = base.scenario;
  with_zeros.made_up = 0;
  judge_.run_for_addresses(with_zeros);
}

/// Each also gets the sizes that have made this launch's runs deep.
void Explorer::try_other_starts() {
  const Scenario deep = deepest_->scenario;
  for (Scenario start : std::span(starts_).subspan(1)) {
    start.skips_rounds = start_.skips_rounds;
    attempt(start);
    start.values.insert(deep.values.begin(), deep.values.end());
    if (const std::optional<Scenario> deeper = judge_.inputs().admission().admit(start); deeper && may_go_on())
      attempt(*deeper);
  }
}

/// Where blocks share a piece of work, the first, a middle one and the last each play another part in it. The sizes for
/// which they share are seldom those of the deepest run.
void Explorer::try_other_blocks() {
  simulate::InputCatalog& inputs = judge_.inputs();
  // On the way that the host takes to a single block, a site for several may look out of reach.
  if (const Scenario wider = with_several_blocks(inputs, start_, kNarrowGrid); wider != start_ && may_go_on())
    turner_.turn_decisions(attempt(wider), true);
  std::vector<const Trial*> bases;
  std::set<std::pair<uint32_t, uint32_t>> host_paths;
  for (const auto& [scenario, trial] : judge_.trials()) {
    if (trial.is_sound() && scenario.host && !scenario.made_up) bases.push_back(&trial);
  }
  std::ranges::stable_sort(bases, {}, &Trial::steps);
  for (const Trial* base : bases) {
    if (!host_paths.emplace(base->scenario.host->site, base->scenario.host->path).second) continue;
    if (!may_go_on() || undecided_sites().empty()) return;
    for (InputId input = 0; input < inputs.size(); ++input) {
      if (inputs[input].kind != Input::Kind::kClusterIndex || !influence_.branches.has(input)) continue;
      for (const uint64_t index : ladder(inputs[input], false)) attempt(inputs.with(base->scenario, input, index));
    }
  }
}

/// A branch on a value that is not simulated, such as a sum of products, can go either way.
void Explorer::try_made_up_values() {
  if (!deepest_->decided_on_made_up || undecided_sites().empty()) return;
  for (const uint32_t value : {0, 1}) {
    Scenario scenario = deepest_->scenario;
    scenario.made_up = value;
    attempt(scenario);
  }
}

/// A table may steer a branch only once a size is large enough for a second entry to be read.
void Explorer::try_pairs() {
  const simulate::InputCatalog& inputs = judge_.inputs();
  const simulate::Origin deciders = turner_.inputs_ahead_of_new_sites(*deepest_);
  for (InputId size = 0; size < inputs.size(); ++size) {
    if (!influence_.branches.has(size) || !is_size(inputs[size]) || undecided_sites().empty()) continue;
    // The host may refuse the larger one.
    for (const uint64_t large : {kManyGroups, kLongSequence}) {
      const Scenario larger = inputs.with(start_, size, large);
      for (InputId other = 0; other < inputs.size(); ++other) {
        if (other == size || !deciders.has(other)) continue;
        for (const uint64_t value : ladder(inputs[other], false)) {
          const bool is_cheap = inputs[other].kind >= Input::Kind::kTable || value <= kManyGroups;
          if (is_cheap && may_go_on()) attempt(inputs.with(larger, other, value));
        }
      }
    }
  }
}

/// Of the runs that were cut off, the one that came by the most new sites gets more steps, and skips what repeats.
void Explorer::finish_long_run() {
  const std::vector<kernel::SiteId> sites = undecided_sites();
  const Scenario* best = nullptr;
  ptrdiff_t most = 0;
  for (const auto& [scenario, trial] : judge_.trials()) {
    const ptrdiff_t count = std::ranges::count_if(sites, [&](kernel::SiteId site) { return trial.reaches(site); });
    if (trial.ending != Ending::kTooLong || scenario.skips_rounds || count <= most) continue;
    best = &scenario;
    most = count;
  }
  if (best == nullptr) return;
  Scenario scenario = *best;
  scenario.skips_rounds = true;
  judge_.allow_long_run(scenario);
  attempt(scenario);
}

/// Whatever else has used up the budget, the solver gets a part of one for the sites that no run has reached.
void Explorer::reach_other_sites() {
  if (undecided_sites().empty() || ranks_needed_ != 0) return;
  judge_.renew_budget(kPartsForLastSites);
  try_pairs();
  while (!promising_.empty() && may_go_on()) {
    const Trial& base = *promising_.back();
    promising_.pop_back();
    turner_.turn_decisions(base, true);
  }
  finish_long_run();
}

void Explorer::widen() {
  if (deepest_->ending == Ending::kTooLong) return;
  try_other_starts();
  try_other_blocks();
  try_edges();
  try_edge_of_work();
  try_addresses();
  try_mixes();
  promising_.push_front(deepest_);
  // Some branches rest on hashes or on data, and no choice of one input turns them.
  for (uint64_t fruitless_steps = 0; !promising_.empty() && may_go_on(); promising_.pop_front()) {
    const Trial& base = shortened(*promising_.front());
    const size_t known = turner_.edge_count();
    const uint64_t spent = judge_.steps_spent();
    const bool is_fruitful = fruitless_steps < kMostFruitlessSteps;
    if (is_fruitful) flip_branches(base);
    turner_.turn_decisions(base, !is_fruitful);
    fruitless_steps = turner_.edge_count() > known ? 0 : fruitless_steps + (judge_.steps_spent() - spent);
  }
  for (const Scenario& masked : with_masked_data(judge_, *deepest_, turner_.open_inputs(*deepest_))) attempt(masked);
  reach_other_sites();
  try_made_up_values();
}

}  // namespace warplint::search
