#include "analyzer/search/guessed/preconditions.h"

#include <algorithm>
#include <ranges>

#include "analyzer/search/guessed/launch_guesses.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

constexpr std::string_view kRepeatedIndex = "when the data gives two threads the same index";

bool is_searched_field(const Input& input) {
  return input.kind == Input::Kind::kField && !input.is_declared && !input.range;
}

class Doubts {
 public:
  explicit Doubts(const Evidence& evidence)
      : evidence_(evidence),
        judge_(*evidence.exploration.judge),
        inputs_(judge_.inputs()),
        influence_(evidence.exploration.explorer->influence()) {}

  std::string reason() const {
    const auto always = [&](const auto& holds) {
      return !evidence_.any_trial([&](const Trial& trial) { return evidence_.shows(trial) && !holds(trial); });
    };
    for (const InputId input : evidence_.matter) {
      if (always([&](const Trial& trial) { return has_offsets_out_of_order(inputs_, trial, input); }))
        return cat("when the entries of ", inputs_[input].name, " are out of order");
    }
    if (std::string doubt = block_from_another_file(); !doubt.empty()) return doubt;
    if (needs_repeated_entries()) return std::string(kRepeatedIndex);
    const bool host_allows_it =
        evidence_.witness->scenario.host &&
        std::ranges::all_of(evidence_.matter, [&](InputId input) { return inputs_[input].is_free; });
    if (host_allows_it && inputs_.host().have_free_arguments() && evidence_.key.doubt.first != Doubt::kRepeatedIndex)
      return "";
    if (std::string doubt = doubt_of_check(); !doubt.empty()) return doubt;
    if (std::string disagreement = disagreement_with_record(); !disagreement.empty()) return disagreement;
    if (!evidence_.is_refuted()) return "";
    if (std::string doubt = unseen_checks_of_callers(inputs_, evidence_.witness->scenario); !doubt.empty())
      return doubt;
    if (always([](const Trial& trial) { return trial.has_unequal_work; }) && !evidence_.is_declared_in_full())
      return "when the CTAs of a cluster get unequal work";
    for (const InputId input : evidence_.matter) {
      if (always([&](const Trial& trial) { return empties_inner_loop(trial, input); })) {
        return cat("when ", inputs_[input].name, " empties an inner loop");
      }
    }
    if (std::string disagreement = disagreement_with_offsets(); !disagreement.empty()) return disagreement;
    if (is_order_of_longer_runs()) return "";
    // Either of two sizes can mend it, or any of several fields, so the host may well set them to agree.
    std::vector<std::string> sizes;
    std::vector<std::string> fields;
    for (const auto& [input, value] : evidence_.deciders) {
      const Input& field = inputs_[input];
      const bool is_from_host = (is_searched_field(field) && !is_lone_argument(input)) ||
                                (field.kind == Input::Kind::kTable && !field.is_per_thread);
      if (is_from_host && field.type == Input::Type::kInteger && field.size > 1) sizes.push_back(field.name);
      if (is_from_host) fields.push_back(field.name);
    }
    return sizes.size() < 2 && fields.size() < 3 ? "" : "for some values of " + listed(fields);
  }

 private:
  std::string doubt_of_check() const {
    switch (evidence_.key.doubt.first) {
      case Doubt::kRepeatedIndex:
        return std::string(kRepeatedIndex);
      case Doubt::kSomeInputs:
        if (!evidence_.is_refuted() || evidence_.is_declared_in_full()) return "";
        return evidence_.deciders.empty() ? "for some inputs"
                                          : "for some values of " + inputs_[evidence_.deciders.begin()->first].name;
      case Doubt::kSmallStride:
        return too_small_a_stride();
      case Doubt::kMissedByWrites:
      case Doubt::kDroppedTile: {
        const std::vector<InputId> sizes = sizes_in_addresses();
        return sizes.empty() ? too_small_a_block()
                             : cat("when ", inputs_[sizes.front()].name, " sends writes and reads to different places");
      }
      case Doubt::kNone:
        return "";
    }
    return "";
  }

  /// A wait that can be overtaken passes if there is too little work to overtake it, and so does a race on addresses
  /// that no input moves. That is no disagreement of sizes.
  bool is_order_of_longer_runs() const {
    const Trial& witness = *evidence_.witness;
    const Candidate& candidate = witness.sightings.at(evidence_.key).candidate;
    const bool is_fixed_race = candidate.impact == Impact::kRace && candidate.doubt == Doubt::kNone &&
                               !witness.misses_its_data && !evidence_.is_avoidable;
    return witness.completed() && (candidate.hazard || is_fixed_race) &&
           std::ranges::all_of(evidence_.deciders, [&](const auto& decider) {
             const auto [input, passing] = decider;
             const uint64_t failing = inputs_.value(input, witness.scenario);
             if (passing < failing || !is_fixed_race || inputs_[input].initial >= failing) return passing < failing;
             // A larger size passes too, where the host then makes another one smaller.
             const Trial& least = judge_.run(inputs_.with(witness.scenario, input, inputs_[input].initial));
             return least.is_sound() && !evidence_.shows(least);
           });
  }

  /// Whether the launcher passes this field of its struct as an argument of its own, and no other field decides.
  bool is_lone_argument(InputId id) const {
    const auto is_field = [&](const auto& decider) { return is_searched_field(inputs_[decider.first]); };
    if (!inputs_[id].is_of_launcher || std::ranges::count_if(evidence_.deciders, is_field) > 1) return false;
    const launch::Launch& made = inputs_.host().launch(*evidence_.witness->scenario.host);
    return std::ranges::any_of(made.parameters, [&](const launch::Contents& parameter) {
      return parameter.cells().size() == 1 && inputs_.symbols().origin_of(parameter.cells().front().word.term).has(id);
    });
  }

  /// Whether one store races with itself, in threads that each look for one value in a table that has it only once.
  bool needs_repeated_entries() const {
    const Trial& witness = *evidence_.witness;
    const Sighting& sighting = witness.sightings.at(evidence_.key);
    const auto is_same_site = [&](const Remark& note) {
      return note.pc != kernel::kNone && witness.program->steps[note.pc].site == evidence_.key.site;
    };
    if (sighting.candidate.impact != Impact::kRace ||
        judge_.subject().kernel().code[sighting.instruction].op != kernel::Op::kStore ||
        !std::ranges::all_of(sighting.candidate.notes | std::views::take(1), is_same_site))
      return false;
    const uint64_t distinct = TableFill{TableFill::Shape::kRising, 1}.encode();
    return std::ranges::any_of(evidence_.matter, [&](InputId table) {
      const auto has_no_repeats = [&](const Trial& trial) {
        return TableFill::decode(inputs_.value(table, trial.scenario)).shape == TableFill::Shape::kRising;
      };
      if (inputs_[table].kind != Input::Kind::kTable || !inputs_[table].is_per_thread) return false;
      const Trial& trial = judge_.run(inputs_.with(witness.scenario, table, distinct));
      return trial.is_sound() && trial.reaches(evidence_.key.site) &&
             !evidence_.any_trial([&](const Trial& any) { return evidence_.shows(any) && has_no_repeats(any); });
    });
  }

  bool is_from_another_file(const Input& input) const {
    return input.is_of_launcher && !input.is_declared &&
           inputs_.symbols().terms().symbols()[input.position].source == symbolic::Symbol::Source::kInvented;
  }

  /// Where another file gives the size of the block, or says which entry of a table fits the device, that is a guess,
  /// and should be one that works.
  std::string block_from_another_file() const {
    const Trial& witness = *evidence_.witness;
    std::map<Dim3, Scenario> others;
    for (const auto& [scenario, trial] : judge_.trials()) others.try_emplace(scenario.block, scenario);
    std::vector<std::map<InputId, uint64_t>> changes;
    const simulate::Origin shapes = inputs_.admission().shape_origin(witness.scenario);
    for (const auto& [block, other] : others) {
      std::map<InputId, uint64_t>& change = changes.emplace_back();
      for (InputId id = 0; id < inputs_.size(); ++id) {
        if (is_from_another_file(inputs_[id]) && inputs_.value(id, other) != inputs_.value(id, witness.scenario))
          change[id] = inputs_.value(id, other);
      }
    }
    for (InputId id = 0; id < inputs_.size(); ++id) {
      if (!shapes.has(id) || !is_from_another_file(inputs_[id])) continue;
      // No table of devices has a block of a few threads.
      if (volume(witness.scenario.block) < kWarpSize &&
          volume(inputs_.with(witness.scenario, id, kWarpSize).block) >= kWarpSize)
        return cat("for some values of ", inputs_[id].name);
      for (const uint64_t size : {32, 128, 256}) changes.push_back({{id, size}});
    }
    for (const std::map<InputId, uint64_t>& change : changes) {
      Scenario scenario = witness.scenario;
      for (const auto& [id, value] : change) scenario = inputs_.with(scenario, id, value);
      if (scenario.block == witness.scenario.block || volume(scenario.block) % kWarpSize != 0) continue;
      const Trial& trial = judge_.run(scenario);
      if (trial.is_sound() && !evidence_.shows(trial) && trial.reaches(evidence_.key.site))
        return cat("for some values of ", inputs_[change.begin()->first].name);
    }
    return "";
  }

  /// A guessed block may have too few threads to fill what the kernel reads.
  std::string too_small_a_block() const {
    if (!evidence_.exploration.block_is_guessed) return "";
    Scenario scenario = evidence_.witness->scenario;
    for (const Dim3& block : block_guesses(judge_.subject().kernel())) {
      if (volume(block) <= volume(evidence_.witness->scenario.block) || !std::has_single_bit(volume(block))) continue;
      scenario.block = block;
      const Trial trial = judge_.run_aside(scenario);
      if (evidence_.passes(trial, *evidence_.witness) && !trial.misses_its_data)
        return cat("with a block of less than ", volume(block), " threads");
    }
    return "";
  }

  /// The searched numbers, alike for all threads, that go into the witness's shared addresses.
  std::vector<InputId> sizes_in_addresses() const {
    std::vector<InputId> sizes;
    for (InputId id = 0; id < inputs_.size(); ++id) {
      const Input& input = inputs_[id];
      if (evidence_.witness->memory_inputs.has(id) && input.kind <= Input::Kind::kTable &&
          input.type == Input::Type::kInteger && !input.is_per_thread && !input.is_declared && !input.range &&
          !input.is_free)
        sizes.push_back(id);
    }
    return sizes;
  }

  /// Rows that overlap come apart for every stride from some size on. Two neighbouring sizes stand for all.
  std::string too_small_a_stride() const {
    const Trial& witness = *evidence_.witness;
    const std::vector<InputId> sizes = sizes_in_addresses();
    const auto passes_from = [&](std::span<const InputId> raised, uint64_t size) {
      return std::ranges::all_of(std::array{size, size + 1}, [&](uint64_t value) {
        Scenario scenario = witness.scenario;
        for (const InputId id : raised)
          scenario = inputs_.with(scenario, id, std::max(value, inputs_.value(id, scenario)));
        const Trial& trial = judge_.run(scenario);
        return evidence_.passes(trial, witness) && !trial.misses_its_data;
      });
    };
    const auto passes = [&](std::span<const InputId> raised) {
      const Dim3& block = witness.scenario.block;
      return std::ranges::any_of(
          std::array<uint64_t, 6>{4, 16, kWarpSize, block[0], 4 * uint64_t{volume(block)}, volume(block)},
          [&](uint64_t size) { return passes_from(raised, size); });
    };
    for (const InputId& id : sizes) {
      if (passes({&id, 1})) return cat("when ", inputs_[id].name, " is so small that addresses collide");
    }
    return sizes.size() > 1 && passes(sizes) ? "when its sizes are so small that addresses collide" : "";
  }

  bool reaches_site_in(const Trial& trial, uint32_t loop) const {
    const std::vector<kernel::Site>& sites = judge_.subject().kernel().sites;
    const auto is_inside = [&](kernel::Pc pc) { return judge_.subject().control().is_in_loop(pc, loop); };
    for (size_t site = 0; site < sites.size(); ++site) {
      if (trial.reaches(site) && std::ranges::any_of(sites[site].instructions, is_inside)) return true;
    }
    return false;
  }

  bool multiplies(const Trial& trial) const {
    const std::vector<kernel::Site>& sites = judge_.subject().kernel().sites;
    for (size_t site = 0; site < sites.size(); ++site) {
      if (is_mma(sites[site].op) && trial.reaches(site)) return true;
    }
    return false;
  }

  /// Whether the bound of an inner loop is 0, or is rounded down to no steps at all, as K = 63 is by K / 64.
  bool empties_inner_loop(const Trial& trial, InputId input) const {
    if (!bounds_inner_loop(evidence_, input)) return false;
    if (inputs_.value(input, trial.scenario) == 0) return true;
    // A block past the last tile also takes no step, but that is no fault of the size.
    const bool is_later_block = std::ranges::any_of(trial.scenario.values, [&](const auto& entry) {
      return inputs_[entry.first].kind == Input::Kind::kClusterIndex;
    });
    if (is_later_block || inputs_[input].is_divisor || multiplies(trial)) return false;
    const kernel::ControlFlow& control = judge_.subject().control();
    const bool takes_step = std::ranges::any_of(trial.branches, [&](const auto& entry) {
      const uint32_t loop = control.loop_left_by(entry.first);
      if (loop == kernel::kNone || !entry.second.origin.has(input)) return false;
      const bool is_work_loop = influence_.nested_loops.has(input) && control.parent_loop(loop) == kernel::kNone;
      return !is_work_loop && reaches_site_in(trial, loop);
    });
    return !takes_step && judge_.run(inputs_.with(trial.scenario, input, 0)).visits == trial.visits;
  }

  /// A record of work is a plan of the host's, and so are the fields that come with it. No pattern makes the two agree.
  std::string disagreement_with_record() const {
    const auto changed = std::views::keys(evidence_.witness->scenario.values);
    const auto record = std::ranges::find_if(changed, [&](InputId id) { return is_staged_record(evidence_, id); });
    const auto field = std::ranges::find_if(changed, [&](InputId id) { return is_searched_field(inputs_[id]); });
    if (record == changed.end() || field == changed.end()) return "";
    return cat("for some values of ", inputs_[*record].name, " and ", inputs_[*field].name);
  }

  /// Offsets are a plan that the host made of other inputs: a table of lengths, a count of sequences. Says which of
  /// those the witness's offsets disagree with. A length of 0 is an empty sequence, and no disagreement.
  std::string disagreement_with_offsets() const {
    const auto fill_of = [&](InputId input) {
      return TableFill::decode(inputs_.value(input, evidence_.witness->scenario));
    };
    const auto offsets = std::ranges::find_if(evidence_.matter, [&](InputId input) {
      return inputs_.holds_offsets(input) && fill_of(input).shape != TableFill::Shape::kConstant;
    });
    if (offsets == evidence_.matter.end()) return "";
    // It may take several changes at once for these offsets to fit.
    std::map<InputId, uint64_t> sound_values = evidence_.sound_values;
    const Trial& deep = evidence_.exploration.explorer->deepest();
    if (deep.is_sound() && !evidence_.shows(deep) &&
        inputs_.value(*offsets, deep.scenario) == inputs_.value(*offsets, evidence_.witness->scenario))
      sound_values.insert(deep.scenario.values.begin(), deep.scenario.values.end());
    for (const auto& [input, value] : sound_values) {
      if (value == inputs_.value(input, evidence_.witness->scenario)) continue;
      // A run that stops short of a hang says nothing of its cause.
      const auto gets_as_far = [&](const Trial& trial) {
        return trial.is_sound() && trial.laps >= evidence_.witness->laps &&
               inputs_.value(input, trial.scenario) == value;
      };
      if (evidence_.witness->failed() && !evidence_.any_trial(gets_as_far)) continue;
      const Input& other = inputs_[input];
      const bool is_lengths = other.kind == Input::Kind::kTable && input != *offsets &&
                              fill_of(input).shape == TableFill::Shape::kConstant && fill_of(input).amount != 0;
      const uint64_t count = inputs_.value(input, evidence_.witness->scenario);
      const bool is_count = other.kind <= Input::Kind::kField && other.type == Input::Type::kInteger && !other.range &&
                            value > count && (count == 0 || !influence_.loops.has(input));
      if (is_lengths || is_count) return cat("when ", inputs_[*offsets].name, " disagrees with ", other.name);
    }
    return "";
  }

  const Evidence& evidence_;
  Judge& judge_;
  const simulate::InputCatalog& inputs_;
  const Influence& influence_;
};

}  // namespace

bool bounds_inner_loop(const Evidence& evidence, InputId id) {
  const Influence& influence = evidence.exploration.explorer->influence();
  const Input& input = evidence.exploration.judge->inputs()[id];
  if (is_searched_field(input)) return influence.loops.has(id);
  return input.kind == Input::Kind::kScalar && !input.is_free && !input.is_declared && !input.range &&
         influence.nested_loops.has(id);
}

bool is_staged_record(const Evidence& evidence, InputId id) {
  const simulate::InputCatalog& inputs = evidence.exploration.judge->inputs();
  return inputs[id].is_per_thread && !inputs.holds_offsets(id) &&
         evidence.exploration.explorer->influence().loops.has(id);
}

bool has_offsets_out_of_order(const simulate::InputCatalog& inputs, const Trial& trial, InputId input) {
  return inputs.holds_offsets(input) &&
         TableFill::decode(inputs.value(input, trial.scenario)).shape == TableFill::Shape::kScattered;
}

std::string unseen_checks_of_callers(const simulate::InputCatalog& inputs, const Scenario& scenario) {
  const launch::Function* launcher = inputs.host().unfollowed_launcher(scenario.host);
  return launcher != nullptr ? cat("for some inputs, and '", launcher->name, "' was not followed as far as this launch")
                             : "";
}

std::string reason_to_doubt(const Evidence& evidence) { return Doubts(evidence).reason(); }

}  // namespace warplint::search
