#include "analyzer/search/triage.h"

#include <algorithm>
#include <ranges>

#include "analyzer/kernel/counters.h"
#include "analyzer/search/extent.h"
#include "analyzer/search/guessed/preconditions.h"
#include "analyzer/search/passing_condition.h"

namespace warplint::search {
namespace {

constexpr size_t kMostInputsShown = 8;
constexpr uint64_t kStepsForNote = 1'000'000;
constexpr uint64_t kStepsForCondition = 10'000'000;

class Triage {
 public:
  Triage(const Exploration& exploration, const Key& key)
      : exploration_(exploration),
        judge_(*exploration.judge),
        inputs_(judge_.inputs()),
        influence_(exploration.explorer->influence()),
        evidence_{exploration, key} {}

  Case run(bool is_strict) {
    choose_witness();
    shrink();
    vary();
    find_unstated_limit();
    try_wide_grid();
    Case result{evidence_.key, evidence_.witness};
    result.is_avoidable = evidence_.is_avoidable;
    result.inputs = input_conditions(evidence_);
    result.is_assumed_harmless = evidence_.key.doubt.first == Doubt::kDroppedTile && evidence_.is_refuted();
    const bool rests_on_made_up = depends_on_made_up_value();
    const bool is_forced = !evidence_.witness->scenario.forced_branches.empty();
    const std::string doubt = reason_to_doubt(evidence_);
    if (!doubt.empty()) {
      result.level = is_strict ? Level::kWarning : Level::kNote;
      result.conditions =
          cat("inferred precondition: it fails only ", doubt, ", which the host may rule out; for example ", example());
    } else if (is_forced) {
      const kernel::Pc branch = evidence_.witness->scenario.forced_branches.begin()->first;
      result.conditions = cat("whenever it is reached; no inputs were found that turn the branch at ",
                              judge_.subject().short_place_of(branch), " its way");
    } else if (rests_on_made_up) {
      result.conditions = "with a made-up number for a value that is not simulated; for example " + example();
    } else if (!evidence_.is_refuted()) {
      result.conditions = "in every run that gets this far; for example " + example();
    } else {
      result.level = fails_on_declared_launch() ? Level::kError : Level::kWarning;
      result.conditions = cat("for some inputs; for example ", example(), counterexample());
    }
    const bool is_guessed = exploration_.block_is_guessed || rests_on_made_up || is_forced ||
                            rests_on_guessed_record() || may_be_ordered_through_global_memory();
    const Level ceiling = is_guessed ? Level::kWarning : Level::kError;
    result.level = std::min({result.level, ceiling, result.sighting().candidate.highest_level});
    if (!rests_on_made_up && !result.is_assumed_harmless && evidence_.is_refuted()) {
      result.passing_condition =
          find_passing_condition(evidence_, result.level == Level::kNote ? kStepsForNote : kStepsForCondition);
    }
    return result;
  }

 private:
  /// The less reason there is to doubt a run, the better a witness it is.
  std::tuple<bool, bool, bool, bool, bool, bool, bool, size_t, uint64_t> witness_rank(const Trial& trial) const {
    const bool has_odd_input = std::ranges::any_of(trial.scenario.values, [&](auto& entry) {
      return (entry.second == 0 && bounds_inner_loop(evidence_, entry.first)) ||
             has_offsets_out_of_order(inputs_, trial, entry.first);
    });
    return {trial.scenario.made_up.has_value(),
            trial.has_unequal_work,
            has_odd_input,
            sound_sites_.contains(Evidence::site_of(trial)),
            !trial.scenario.elements.empty(),
            !trial.is_sound(),
            trial.misses_its_data,
            trial.sightings.at(evidence_.key).occurrence,
            trial.steps};
  }

  void choose_witness() {
    for (const auto& [scenario, trial] : judge_.trials()) {
      if (trial.is_sound() && !evidence_.shows(trial)) sound_sites_.insert(Evidence::site_of(trial));
    }
    for (const auto& [scenario, trial] : judge_.trials()) {
      if (evidence_.shows(trial) &&
          (evidence_.witness == nullptr || witness_rank(trial) < witness_rank(*evidence_.witness)))
        evidence_.witness = &trial;
    }
  }

  bool adopt(const Scenario& scenario) {
    const Trial& trial = judge_.run(scenario);
    if (!evidence_.shows(trial) || (trial.has_unequal_work && !evidence_.witness->has_unequal_work)) return false;
    if (evidence_.witness->is_sound() && !trial.is_sound()) return false;
    if (trial.misses_its_data && !evidence_.witness->misses_its_data) return false;
    for (const auto& [input, value] : scenario.values) {
      if (has_offsets_out_of_order(inputs_, trial, input) &&
          !has_offsets_out_of_order(inputs_, *evidence_.witness, input))
        return false;
    }
    evidence_.witness = &trial;
    return true;
  }

  /// What offsets out of order show, rising ones may show too.
  bool put_in_order(InputId table) {
    return has_offsets_out_of_order(inputs_, *evidence_.witness, table) &&
           std::ranges::any_of(ladder(inputs_[table], false), [&](uint64_t fill) {
             return TableFill::decode(fill).shape == TableFill::Shape::kRising &&
                    adopt(inputs_.with(evidence_.witness->scenario, table, fill));
           });
  }

  void shrink() {
    Scenario truthful = evidence_.witness->scenario;
    truthful.tries_fail_first = false;
    adopt(truthful);
    for (const auto& [address, element] : std::map(evidence_.witness->scenario.elements)) {
      Scenario without = evidence_.witness->scenario;
      without.elements.erase(address);
      if (!is_settled()) adopt(without);
    }
    for (const auto& [input, value] : std::map(evidence_.witness->scenario.values)) {
      if (adopt(inputs_.with(evidence_.witness->scenario, input, inputs_[input].initial)) || put_in_order(input))
        continue;
      for (const uint64_t smaller : ladder(inputs_[input], influence_.loops.has(input))) {
        if (smaller >= value || is_settled() ||
            (smaller != 0 && adopt(inputs_.with(evidence_.witness->scenario, input, smaller))))
          break;
      }
    }
  }

  /// A note is not worth many more runs, once it is known to be one.
  bool is_settled() const {
    return judge_.steps_spent() - steps_at_start_ > kStepsForNote && !reason_to_doubt(evidence_).empty();
  }

  void vary() {
    Influence own;
    own.add(judge_.subject().control(), *evidence_.witness);
    const Scenario& deep = exploration_.explorer->deepest().scenario;
    for (InputId input = 0; input < inputs_.size(); ++input) {
      const bool was_changed = evidence_.witness->scenario.values.contains(input);
      if (!was_changed &&
          (!(own.branches | influence_.shapes | evidence_.witness->memory_inputs).has(input) || is_settled()))
        continue;
      std::vector<uint64_t> values = ladder(inputs_[input], false);
      if (!values.empty()) values.insert(values.begin(), {inputs_.value(input, deep), inputs_[input].initial});
      std::erase_if(values, [&](uint64_t value) { return value == 4096 && inputs_.value(input, deep) < 128; });
      std::ranges::copy(rounded_up(inputs_[input], inputs_.value(input, evidence_.witness->scenario)),
                        back_inserter(values));
      for (const uint64_t value : values) {
        const Trial& trial = judge_.run(inputs_.with(evidence_.witness->scenario, input, value));
        if (!evidence_.shows(trial)) evidence_.matter.insert(input);
        if (!evidence_.shows(trial) && trial.is_sound() && trial.reaches(evidence_.key.site))
          evidence_.sound_values.emplace(input, value);
        if (!evidence_.passes(trial, *evidence_.witness)) continue;
        evidence_.deciders.emplace(input, value);
        break;
      }
    }
  }

  /// The inputs that bound a loop in which an instruction walks on through shared memory.
  simulate::Origin bounds_of_walk(kernel::Pc pc) const {
    const Subject& subject = judge_.subject();
    const kernel::Instruction& step = subject.kernel().code[pc];
    const kernel::Register address = step.accesses_memory()         ? step.inputs.front()
                                     : step.op == kernel::Op::kSync ? step.input(kernel::Role::kBarrier)
                                                                    : kernel::kNone;
    simulate::Origin bounds;
    if (address == kernel::kNone) return bounds;
    const std::set<uint32_t> loops = loops_that_advance(subject.kernel(), subject.control(), subject.data(), address);
    for (const auto& [branch, seen] : evidence_.witness->branches) {
      if (loops.contains(subject.control().loop_left_by(branch))) bounds |= seen.origin;
    }
    return bounds;
  }

  /// Whether an input bounds a loop around the kernel's other loops. An inner loop may have it too, for a last tile
  /// that is not full, and then the outer one starts at the index of the block.
  bool counts_tiles(InputId input) const {
    if (!influence_.loops.has(input) || influence_.nested_loops.inputs() == 0) return false;
    const kernel::ControlFlow& control = judge_.subject().control();
    return !influence_.nested_loops.has(input) ||
           std::ranges::any_of(evidence_.witness->branches, [&](const auto& entry) {
             const auto& [branch, seen] = entry;
             const uint32_t loop = control.loop_left_by(branch);
             return loop != kernel::kNone && control.parent_loop(loop) == kernel::kNone && seen.origin.has(input) &&
                    seen.origin.has(simulate::Origin::Mark::kBlockIndex);
           });
  }

  /// The fields of a record have to agree, and the search fills them all by one pattern.
  bool rests_on_guessed_record() const {
    return std::ranges::any_of(evidence_.matter, [&](InputId id) {
      return is_staged_record(evidence_, id) || (inputs_.holds_records(id) && !inputs_[id].is_per_thread);
    });
  }

  /// A ring that wraps fails late too, whatever the launch. But an index that never wraps is meant for inputs up to
  /// some size, and a kernel with a loop over tiles may be meant for one.
  void find_unstated_limit() {
    if (evidence_.is_refuted()) return;
    const Sighting& sighting = evidence_.witness->sightings.at(evidence_.key);
    simulate::Origin walks = sighting.occurrence > 1 ? bounds_of_walk(sighting.instruction) : simulate::Origin();
    // Either access of a race may be the one that has walked into the other's buffer.
    for (const Remark& other : sighting.candidate.notes) {
      if (sighting.candidate.impact == Impact::kRace && other.pc != kernel::kNone) walks |= bounds_of_walk(other.pc);
    }
    for (const auto& [input, sound_value] : evidence_.sound_values) {
      const bool is_unbounded = !inputs_[input].is_free && !inputs_[input].range;
      if (!walks.has(input) && !(is_unbounded && counts_tiles(input)) && !evidence_.witness->misses_its_data) continue;
      evidence_.is_avoidable = true;
      evidence_.deciders.emplace(input, sound_value);
    }
  }

  /// A kernel may loop over tiles, and still be written for a grid with a block for each.
  void try_wide_grid() {
    constexpr uint64_t kWide = 4096;
    const InputId grid = inputs_.launch(Input::Kind::kGridSize, 0);
    if (inputs_[grid].is_declared || !influence_.loops.has(grid) || evidence_.is_refuted()) return;
    const Trial& trial = judge_.run(inputs_.with(evidence_.witness->scenario, grid, kWide));
    if (!trial.is_sound() || evidence_.shows(trial) || !trial.reaches(evidence_.key.site)) return;
    evidence_.is_avoidable = true;
    evidence_.matter.insert(grid);
    evidence_.deciders.emplace(grid, kWide);
  }

  /// One cluster alone lets its polls of global memory out at once, though they may wait for its own warps.
  bool may_be_ordered_through_global_memory() const {
    const Subject& subject = judge_.subject();
    if (evidence_.witness->sightings.at(evidence_.key).candidate.impact != Impact::kRace) return false;
    std::set<uint32_t> loops;
    for (kernel::Pc pc = 0; pc < subject.kernel().code.size(); ++pc) {
      if (subject.data().is_poll(pc) && subject.data().is_global(subject.kernel().code[pc]))
        loops.insert(subject.control().loop_of(pc));
    }
    return std::ranges::any_of(evidence_.witness->branches, [&](const auto& entry) {
      return loops.contains(subject.control().loop_left_by(entry.first));
    });
  }

  bool depends_on_made_up_value() {
    const Trial& witness = *evidence_.witness;
    const Candidate& candidate = witness.sightings.at(evidence_.key).candidate;
    // A wrong operand of one operation shows at another, which then waits in vain.
    const auto is_involved = [&](kernel::Pc pc) {
      return witness.program->steps[pc].site == evidence_.key.site ||
             std::ranges::count(candidate.notes, pc, &Remark::pc) != 0;
    };
    if (witness.scenario.made_up || std::ranges::any_of(witness.made_up_operands, is_involved)) return true;
    if (!witness.decided_on_made_up && witness.made_up_operands.empty()) return false;
    return std::ranges::any_of(std::array<uint32_t, 2>{0, 1}, [&](uint32_t value) {
      Scenario other = witness.scenario;
      other.made_up = value;
      const Trial& trial = judge_.run(other);
      return trial.is_sound() && !evidence_.shows(trial);
    });
  }

  bool fails_on_declared_launch() const {
    return !evidence_.matter.empty() && evidence_.witness->scenario.elements.empty() && evidence_.is_declared_in_full();
  }

  std::string example() const {
    const Scenario& scenario = evidence_.witness->scenario;
    std::vector<std::string> parts{"block " + dim_text(scenario.block)};
    if (scenario.cluster != kUnitDim) parts.push_back("cluster " + dim_text(scenario.cluster));
    std::vector<InputId> shown;
    Influence own;
    own.add(judge_.subject().control(), *evidence_.witness);
    for (InputId input = 0; input < inputs_.size(); ++input) {
      // Other runs may come from another launcher, which has other arguments.
      const Influence& influence = inputs_[input].is_of_launcher ? own : influence_;
      const bool is_argument = inputs_[input].kind == Input::Kind::kScalar && influence.loops.has(input);
      const bool was_given = inputs_[input].is_declared && !inputs_[input].is_implied;
      // Such as a status that host code only checks.
      const bool is_idle_zero = inputs_[input].is_of_launcher && inputs_.value(input, scenario) == 0 &&
                                !(own.branches | influence_.shapes | evidence_.witness->memory_inputs).has(input);
      const bool was_changed = scenario.values.contains(input) && !is_idle_zero;
      if (evidence_.matter.contains(input) || was_changed || is_argument || was_given) shown.push_back(input);
    }
    std::ranges::stable_sort(shown, {}, [&](InputId input) {
      const int weight = evidence_.deciders.contains(input) ? 2 : scenario.values.contains(input) ? 1 : 0;
      return std::tuple(shown.size() > kMostInputsShown ? -weight : 0, inputs_[input].kind, inputs_[input].position);
    });
    if (shown.size() > kMostInputsShown) shown.resize(kMostInputsShown);
    for (const InputId input : shown)
      parts.push_back(describe_value(inputs_[input], inputs_.value(input, scenario), scenario));
    for (const auto& [address, element] : scenario.elements | std::views::take(kMostInputsShown))
      parts.push_back(describe_element(inputs_, scenario, address));
    if (scenario.tries_fail_first) parts.emplace_back("a first try_wait that fails");
    return join(parts, ", ");
  }

  std::string counterexample() const {
    if (evidence_.deciders.empty()) return "";
    const auto& [input, value] = *evidence_.deciders.begin();
    return "; it passes with " + describe_value(inputs_[input], value, evidence_.witness->scenario);
  }

  const Exploration& exploration_;
  Judge& judge_;
  simulate::InputCatalog& inputs_;
  const Influence& influence_;
  Evidence evidence_;
  std::set<uint32_t> sound_sites_;
  uint64_t steps_at_start_ = judge_.steps_spent();
};

}  // namespace

Case triage(const Exploration& exploration, const Key& key, bool is_strict) {
  return Triage(exploration, key).run(is_strict);
}

}  // namespace warplint::search
