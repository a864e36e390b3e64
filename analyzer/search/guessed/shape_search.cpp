#include "analyzer/search/guessed/shape_search.h"

#include <algorithm>
#include <bit>

#include "analyzer/search/guessed/launch_guesses.h"
#include "analyzer/search/launch_registers.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

constexpr uint32_t kMostPortableBlocksPerCluster = 8;

std::optional<Dim3> first_of(std::initializer_list<std::optional<Dim3>> sources) {
  const auto* found = std::ranges::find_if(sources, [](const std::optional<Dim3>& dim) { return dim.has_value(); });
  return found != sources.end() ? *found : std::nullopt;
}

class ShapeSearch {
 public:
  ShapeSearch(const Subject& subject, const Checks& checks, const LaunchFacts& given, const Budget& budget,
              simulate::InputCatalog& inputs)
      : subject_(subject),
        kernel_(subject.kernel()),
        checks_(checks),
        given_(given),
        budget_(budget),
        inputs_(inputs) {}

  Exploration run() {
    const std::vector<Scenario>& launches = inputs_.admission().launches();
    const std::optional<Dim3> block =
        launches.empty() ? first_of({given_.block, kernel_.required_block}) : launches.front().block;
    known_cluster_ = first_of({given_.cluster, kernel_.required_cluster});
    blocks_ = block ? std::vector{*block} : block_guesses(kernel_);
    for (uint32_t ranks = fewest_ranks(kernel_);;) {
      Exploration best = known_cluster_ ? choose_block(*known_cluster_) : choose_cluster(ranks);
      declare_grid(best.explorer->deepest().scenario.cluster);
      best.explorer->widen();
      ranks = best.explorer->ranks_needed();
      if (ranks != 0) continue;
      best.explorer->finish();
      note_assumptions(best, !block);
      return best;
    }
  }

 private:
  void declare_grid(const Dim3& cluster) const {
    if (given_.grid) search::declare_grid(subject_, *given_.grid, cluster, known_cluster_.has_value(), inputs_);
  }

  Exploration deepen(const Dim3& block, const Dim3& cluster) const {
    std::vector<Scenario> starts = inputs_.admission().launches();
    for (Scenario& start : starts) start.cluster = cluster;
    if (starts.empty()) starts.push_back(inputs_.admission().start(block, cluster));
    Exploration exploration;
    exploration.judge = std::make_unique<Judge>(
        subject_, checks_, inputs_, Judge::Launch{!known_cluster_, launch_registers(kernel_, given_, block)}, budget_);
    exploration.explorer = std::make_unique<Explorer>(*exploration.judge, std::move(starts));
    exploration.explorer->deepen();
    return exploration;
  }

  /// How well a block fills the kernel's roles.
  struct Fit {
    size_t sites_in_sound_runs = 0;
    size_t sites_in_any_run = 0;
    bool is_quiet = true;
    bool has_quiet_run = false;  ///< It reaches as much as the deepest. Others may fail on sizes that no host passes.
    bool has_only_races = true;
    uint32_t laps_before_failure = 0;
    bool works = false;  ///< Sound runs exist, and get as far as any that fails on the first inputs or with equal work.

    auto operator<=>(const Fit&) const = default;
  };

  Fit fit_of(const Exploration& exploration) const {
    std::set<size_t> sound;
    std::set<size_t> any;
    std::set<size_t> needed;
    Fit fit;
    for (const auto& [scenario, trial] : exploration.judge->trials()) {
      for (const auto& [key, sighting] : trial.sightings) {
        // Too small a block leaves part of a tile unwritten.
        fit.is_quiet &= sighting.candidate.doubt != Doubt::kNone && sighting.candidate.doubt != Doubt::kMissedByWrites;
        fit.has_only_races &= sighting.candidate.impact == Impact::kRace;
      }
      const bool is_shallow = scenario.values.empty();
      if (trial.failed()) fit.laps_before_failure = std::max(fit.laps_before_failure, trial.laps);
      for (size_t site = 0; site < kernel_.sites.size(); ++site) {
        if (!trial.reaches(site)) continue;
        any.insert(site);
        if (trial.failed() && (!trial.has_unequal_work || is_shallow)) needed.insert(site);
        if (trial.is_sound()) sound.insert(site);
      }
    }
    const Trial& deepest = exploration.explorer->deepest();
    const bool is_lone_warp = volume(deepest.scenario.block) <= kWarpSize && has_block_barrier(kernel_);
    fit.is_quiet &= deepest.completed() && !is_lone_warp;
    fit.has_quiet_run = !is_lone_warp && std::ranges::any_of(exploration.judge->trials(), [&](const auto& entry) {
      return entry.second.is_sound() && entry.second.sightings.empty() && entry.second.visits == deepest.visits;
    });
    fit.sites_in_sound_runs = sound.size();
    fit.sites_in_any_run = any.size();
    fit.works = !sound.empty() && std::ranges::includes(sound, needed);
    return fit;
  }

  Exploration choose_block(const Dim3& cluster) const {
    declare_grid(cluster);
    Exploration best;
    Fit best_fit;
    std::set<std::set<Key>> outcomes;
    for (const Dim3& block : blocks_) {
      Exploration exploration = deepen(block, cluster);
      if (exploration.explorer->ranks_needed() != 0) return exploration;
      const Fit fit = fit_of(exploration);
      const bool is_endless = exploration.explorer->deepest().ending == simulate::Ending::kTooLong;
      outcomes.insert(exploration.judge->keys_seen());
      if (!best.judge || fit > best_fit) {
        best = std::move(exploration);
        best_fit = fit;
      }
      if (is_endless || (fit.is_quiet && fit.sites_in_sound_runs == kernel_.sites.size())) break;
    }
    // A launch bound leaves only the rows to guess, and code that ranks its threads linearly cannot tell them apart.
    best.block_is_guessed = blocks_.size() > 1 && (!kernel_.largest_block || outcomes.size() > 1);
    return best;
  }

  /// The smallest cluster of `ranks` or more that holds every rank that the code names. Where the kernel fails in
  /// that one but works in another shape, or in the next size, it was written for that.
  Exploration choose_cluster(uint32_t ranks) const {
    Exploration first;
    Fit first_fit;
    for (uint32_t largest = kMostBlocksPerCluster; ranks <= largest;) {
      uint32_t next = kMostBlocksPerCluster + 1;
      for (const Dim3& cluster : cluster_shapes(kernel_, ranks)) {
        Exploration exploration = choose_block(cluster);
        const uint32_t needed = exploration.explorer->ranks_needed();
        next = std::min(next, needed != 0 ? needed : 2 * std::bit_floor(ranks));
        if (needed != 0) continue;
        const Fit fit = fit_of(exploration);
        const bool is_endless = exploration.explorer->deepest().ending == simulate::Ending::kTooLong;
        if (!first.judge && (is_endless || !has_cluster_barrier(kernel_))) return exploration;
        if (fit.works && fit.sites_in_sound_runs >= first_fit.sites_in_sound_runs) return exploration;
        if (!first.judge) {
          const bool may_grow = ranks == 1 || fit.sites_in_sound_runs == 0;
          largest = may_grow ? std::min(2 * ranks, kMostPortableBlocksPerCluster) : ranks;
        } else if (fit.sites_in_sound_runs <= first_fit.sites_in_sound_runs) {
          continue;
        }
        first = std::move(exploration);
        first_fit = fit;
      }
      ranks = next;
    }
    return first;
  }

  void note_assumptions(Exploration& exploration, bool block_was_unknown) const {
    const Scenario& shape = exploration.explorer->deepest().scenario;
    Ledger& assumptions = exploration.assumptions;
    if (block_was_unknown && !kernel_.sites.empty()) {
      assumptions.record(Approximation::kBlock,
                         cat("block ", dim_text(shape.block),
                             exploration.block_is_guessed ? ", a guess (--block sets it)" : ", its launch bound"));
    }
    if (!known_cluster_ && (uses_cluster(kernel_) || shape.cluster != kUnitDim)) {
      assumptions.record(
          Approximation::kCluster,
          cat("cluster ", dim_text(shape.cluster), ", the smallest that fits what the code does (--cluster sets it)"));
    }
  }

  const Subject& subject_;
  const kernel::Kernel& kernel_;
  const Checks& checks_;
  const LaunchFacts& given_;
  const Budget& budget_;
  simulate::InputCatalog& inputs_;
  std::optional<Dim3> known_cluster_;
  std::vector<Dim3> blocks_;
};

}  // namespace

Exploration explore_guessed_shape(const Subject& subject, const Checks& checks, const LaunchFacts& given,
                                  const Budget& budget, simulate::InputCatalog& inputs) {
  return ShapeSearch(subject, checks, given, budget, inputs).run();
}

}  // namespace warplint::search
