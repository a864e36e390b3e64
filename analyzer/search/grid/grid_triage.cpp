#include "analyzer/search/grid/grid_triage.h"

#include <algorithm>

#include "analyzer/search/grid/grid_inputs.h"
#include "analyzer/search/grid/several_blocks.h"
#include "analyzer/search/guessed/preconditions.h"
#include "analyzer/search/input_values.h"
#include "analyzer/simulate/host_launches.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using Kind = GridCandidate::Kind;
using Shape = TableFill::Shape;

constexpr size_t kMostInputsShown = 6;
constexpr size_t kMostInputsVaried = 6;
constexpr uint64_t kPercentForTriage = 150;

class Triage {
 public:
  Triage(GridJudge& judge, const GridKey& key) : judge_(judge), inputs_(judge.inputs()), key_(key) {
    const auto rank = [&](const GridTrial& trial) {
      const GridSighting& sighting = trial.sightings.at(key);
      return std::tuple(!repeats_index(trial), sighting.is_between_blocks && !sighting.is_size_known,
                        sighting.candidate.kind != Kind::kWeakFlag, sighting.candidate.highest_level != Level::kError,
                        !trial.completed, trial.scenario.values.size());
    };
    for (const auto& [scenario, trial] : judge.trials()) {
      if (trial.sightings.contains(key) && (witness_ == nullptr || rank(trial) < rank(*witness_))) witness_ = &trial;
    }
    sighting_ = &witness_->sightings.at(key);
  }

  GridCase run(bool block_is_guessed, bool is_strict) {
    GridCase result{witness_, sighting_};
    const Kind kind = sighting_->candidate.kind;
    // No index can keep an access apart from the outside world, which it is meant to meet.
    const bool is_with_outside = kind == Kind::kWeakFlag && sighting_->makers.size() == 1;
    const bool is_race = kind != Kind::kHang && kind != Kind::kLaunch && !is_with_outside;
    const bool is_lost_update = repeats_index(*witness_) && sighting_->is_size_known;
    if (is_race && !is_lost_update) result.assumption = assumption_that_ends_it();
    const bool passes_elsewhere = any_trial([&](const GridTrial& trial) { return refutes(trial); });
    const bool rests_on_grid =
        sighting_->is_between_blocks && kind != Kind::kWeakFlag && (!sighting_->is_size_known || is_grid_from_caller());
    if (is_race && result.assumption.empty() && rests_on_grid && passes_elsewhere)
      result.assumption = "the grid suits the arguments, so that blocks keep apart";

    std::string doubt;
    if (rests_on_grid && (is_race ? !sighting_->has_flag || has_searched(sighting_->flag_inputs)
                                  : passes_elsewhere || passes_in_line())) {
      doubt = "with a grid that neither a launcher nor --grid gives";
    } else if (block_is_guessed && kind != Kind::kWeakFlag && is_race) {
      doubt = "with a block that neither a launcher nor --block gives";
    } else if (kind == Kind::kHang && passes_elsewhere && changes_field()) {
      doubt = "for some values of its fields";
    } else if (kind != Kind::kWeakFlag && (passes_elsewhere || has_searched(sighting_->address_inputs))) {
      doubt = unseen_checks_of_callers(inputs_, witness_->scenario);
    }
    const bool is_certain = !passes_elsewhere && !is_lost_update;
    if (!doubt.empty()) {
      result.level = is_strict ? Level::kWarning : Level::kNote;
      result.conditions = cat("inferred precondition: it fails only ", doubt, ", which the host may rule out");
    } else {
      const bool is_guessed = block_is_guessed || sighting_->decided_on_made_up ||
                              (sighting_->is_between_blocks && !sighting_->is_size_known);
      result.level = is_certain && !is_guessed ? Level::kError : Level::kWarning;
      result.conditions = is_lost_update ? "when the data gives two threads the same index"
                          : is_certain   ? "in every run that gets this far"
                                         : "for some inputs";
    }
    result.conditions += "; for example " + example();
    result.level = std::min(result.level, sighting_->candidate.highest_level);
    return result;
  }

 private:
  template <typename Predicate>
  bool any_trial(const Predicate& holds) const {
    return std::ranges::any_of(judge_.trials(), [&](const auto& entry) { return holds(entry.second); });
  }
  bool has_searched(const simulate::Origin& origin) const { return !searched_inputs(inputs_, origin).empty(); }
  bool is_table(InputId input) const { return inputs_[input].kind == Input::Kind::kTable; }

  /// A launcher that takes its grid as a `dim3` leaves it to a caller, which knows how it must suit the arguments.
  bool is_grid_from_caller() const {
    const Scenario& scenario = witness_->scenario;
    if (!scenario.host) return false;
    symbolic::Terms& terms = inputs_.symbols().terms();
    std::set<symbolic::SymbolId> passed;
    for (const launch::Contents& parameter : inputs_.host().launch(*scenario.host).parameters) {
      for (const launch::Cell& cell : parameter.cells()) {
        const std::vector<symbolic::SymbolId>& symbols = terms.symbols_in(cell.word.term);
        passed.insert(symbols.begin(), symbols.end());
      }
    }
    return std::ranges::any_of(searched_inputs(inputs_, grid_inputs(inputs_, scenario)), [&](InputId id) {
      const Input& input = inputs_[id];
      return input.is_of_launcher && input.kind == Input::Kind::kField && !passed.contains(input.position);
    });
  }

  /// Code may number its blocks along all axes, and yet count only those of the first.
  bool passes_in_line() {
    if (sighting_->is_size_known || volume(sighting_->clusters) == sighting_->clusters[0]) return false;
    const GridTrial trial = judge_.run_in_line(witness_->scenario);
    return trial.completed && !shows(trial);
  }

  bool changes_field() const {
    return std::ranges::any_of(searched_inputs(inputs_, witness_->branch_inputs),
                               [&](InputId input) { return inputs_[input].kind == Input::Kind::kField; });
  }

  /// Whether threads update the word that their own entry of a table names, and all entries are the same.
  bool repeats_index(const GridTrial& trial) const {
    const GridSighting& sighting = trial.sightings.at(key_);
    const std::vector<InputId> indices = searched_inputs(inputs_, sighting.address_inputs);
    return sighting.candidate.kind == Kind::kLostUpdate && indices.size() == 1 && is_table(indices.front()) &&
           inputs_[indices.front()].is_per_thread &&
           TableFill::decode(inputs_.value(indices.front(), trial.scenario)).shape == Shape::kConstant;
  }

  /// Another check may word the same two accesses differently.
  bool shows(const GridTrial& trial) const {
    return std::ranges::any_of(trial.sightings, [&](const auto& entry) { return entry.first.second == key_.second; });
  }

  bool refutes(const GridTrial& trial) const {
    return !shows(trial) && trial.makes(*sighting_) && (trial.completed || !sighting_->has_flag);
  }

  /// Scenarios in which the inputs behind the addresses are as unlikely to make them meet as can be.
  std::vector<Scenario> spread_scenarios(const std::vector<InputId>& behind) const {
    const std::vector<InputId> bounds = searched_inputs(inputs_, witness_->branch_inputs);
    std::vector<Scenario> scenarios;
    for (const uint32_t size : {0, 256, 4096}) {
      for (const TableFill& fill : {TableFill{Shape::kScattered, size - 1}, TableFill{Shape::kRising, 1}}) {
        Scenario scenario = witness_->scenario;
        // Larger bounds let the larger indices through.
        for (const InputId input : size != 0 ? bounds : std::vector<InputId>()) {
          if (!is_table(input) && inputs_.value(input, scenario) > 1 && inputs_.value(input, scenario) < size)
            scenario = inputs_.with(scenario, input, size);
        }
        for (const InputId input : behind) {
          const bool is_free = !witness_->branch_inputs.has(input) ||
                               (size == 0 && (is_table(input) || !witness_->loop_inputs.has(input)));
          if (is_free || size != 0)
            scenario = inputs_.with(scenario, input,
                                    is_free           ? spread_value(inputs_, input)
                                    : is_table(input) ? fill.encode()
                                                      : size);
        }
        scenarios.push_back(std::move(scenario));
      }
    }
    return scenarios;
  }

  /// Each input alone at a few small values: a shift, a divisor, or the count that a flag is compared with.
  std::vector<Scenario> nearby_scenarios(std::vector<InputId> varied) const {
    std::erase_if(varied, [&](InputId input) { return is_table(input); });
    varied.resize(std::min(varied.size(), kMostInputsVaried));
    const uint64_t blocks = volume(sighting_->clusters) * volume(witness_->scenario.cluster);
    std::vector<Scenario> scenarios;
    for (const InputId input : varied) {
      for (const uint64_t value : {uint64_t{1}, uint64_t{12}, blocks})
        scenarios.push_back(inputs_.with(witness_->scenario, input, value));
    }
    return scenarios;
  }

  /// Why the race is none of the kernel's making, or nothing.
  std::string assumption_that_ends_it() {
    const Kind kind = sighting_->candidate.kind;
    std::vector<InputId> behind = searched_inputs(inputs_, sighting_->address_inputs);
    const bool is_by_data = std::ranges::any_of(behind, [&](InputId input) { return is_table(input); });
    for (const InputId input : searched_inputs(inputs_, witness_->branch_inputs)) {
      if (kind == Kind::kStores && is_table(input) && !sighting_->address_inputs.has(input)) behind.push_back(input);
    }
    std::vector<InputId> varied = behind;
    if (sighting_->is_between_blocks && kind != Kind::kWeakFlag)
      std::ranges::copy(searched_inputs(inputs_, sighting_->flag_inputs), back_inserter(varied));
    if (varied.empty()) return "";
    std::vector<std::string> names;
    for (const InputId input : varied) {
      if (names.size() < kMostInputsShown && std::ranges::count(names, inputs_[input].name) == 0)
        names.push_back(inputs_[input].name);
    }
    std::string assumption = cat("the values of ", listed(names), " keep threads apart");
    // A scatter is no hand-over, even if its blocks have talked to work out its indices.
    const bool is_scatter = kind == Kind::kStores && sighting_->makers.front().site == sighting_->makers.back().site;
    if (is_by_data && sighting_->is_between_blocks && (!sighting_->has_flag || is_scatter)) return assumption;

    bool is_confirmed = behind.empty() || kind == Kind::kWeakFlag;
    const auto is_ended_by = [&](const Scenario& scenario, bool may_confirm) {
      if (!judge_.trials().contains(scenario) && !judge_.has_spent_less_than(kPercentForTriage))
        return !sighting_->has_flag;
      const GridTrial& trial = judge_.run(scenario);
      is_confirmed |= may_confirm && shows(trial);
      return refutes(trial);
    };
    for (const Scenario& scenario : behind.empty() ? std::vector<Scenario>() : spread_scenarios(behind)) {
      if (is_ended_by(scenario, true)) return assumption;
    }
    for (const Scenario& scenario : kind == Kind::kWeakFlag ? std::vector<Scenario>() : nearby_scenarios(varied)) {
      if (is_ended_by(scenario, false)) return assumption;
    }
    return is_confirmed || (sighting_->has_flag && sighting_->is_size_known) ? "" : assumption;
  }

  std::string example() const {
    const Scenario& scenario = witness_->scenario;
    Dim3 grid = sighting_->clusters;
    for (size_t axis = 0; axis < grid.size(); ++axis) grid[axis] *= scenario.cluster[axis];
    std::vector<std::string> parts{"grid " + dim_text(grid), "block " + dim_text(scenario.block)};
    if (scenario.cluster != kUnitDim) parts.push_back("cluster " + dim_text(scenario.cluster));
    size_t shown = 0;
    for (const auto& [input, value] : scenario.values) {
      if ((witness_->branch_inputs | sighting_->address_inputs).has(input) && shown++ < kMostInputsShown)
        parts.push_back(describe_value(inputs_[input], value, scenario));
    }
    return join(parts, ", ");
  }

  GridJudge& judge_;
  simulate::InputCatalog& inputs_;
  const GridKey& key_;
  const GridTrial* witness_ = nullptr;
  const GridSighting* sighting_ = nullptr;
};

}  // namespace

GridCase triage_grid(GridJudge& judge, const GridKey& key, bool block_is_guessed, bool is_strict) {
  return Triage(judge, key).run(block_is_guessed, is_strict);
}

}  // namespace warplint::search
