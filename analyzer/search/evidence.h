#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/search/exploration.h"
#include "analyzer/simulate/admission.h"

namespace warplint::search {

/// What the runs show of one candidate, and of the inputs of its witness when they are varied one at a time.
struct Evidence {
  const Exploration& exploration;
  Key key;
  const Trial* witness = nullptr;
  std::set<InputId> matter;                  ///< Another value makes the candidate go away.
  std::map<InputId, uint64_t> sound_values;  ///< This value gives a sound run that comes by the site.
  std::map<InputId, uint64_t> deciders;      ///< This value gets the run past the very occurrence that fails.
  /// No run gets past that occurrence, but a kernel may well be written for launches that never come to it.
  bool is_avoidable = false;

  static uint32_t site_of(const Trial& trial) { return trial.scenario.host.value_or(HostRun()).site; }

  bool shows(const Trial& trial) const { return trial.sightings.contains(key); }

  /// Whether a run gets past the very occurrence at which `failing` fails.
  bool passes(const Trial& trial, const Trial& failing) const { return trial.is_sound() && gets_past(trial, failing); }

  /// As `passes`, for a run that may have a fault of its own.
  bool gets_past(const Trial& trial, const Trial& failing) const {
    const Sighting& sighting = failing.sightings.at(key);
    if (shows(trial) || site_of(trial) != site_of(failing)) return false;
    // A smaller block passes by not having the warp.
    return sighting.warp < trial.visits.size() ? trial.visits[sighting.warp][key.site] >= sighting.occurrence
                                               : trial.reaches(key.site);
  }

  template <typename Predicate>
  bool any_trial(const Predicate& holds) const {
    return std::ranges::any_of(exploration.judge->trials(), [&](const auto& entry) { return holds(entry.second); });
  }

  /// It is enough that one occurrence passes which fails elsewhere. Later ones may simply lie beyond all sound runs.
  bool is_refuted() const {
    return is_avoidable || any_trial([&](const Trial& failing) {
             return shows(failing) && site_of(failing) == site_of(*witness) && any_trial([&](const Trial& trial) {
                      // Where more work gets past a hang, a fault of that work is another one.
                      const bool has_less_work = failing.failed() && failing.laps < trial.laps;
                      return (has_less_work ? trial.completed() : trial.is_sound()) && gets_past(trial, failing);
                    });
           });
  }

  /// Whether the user gave or bounded every input that matters, but for which cluster of a fixed grid is looked at.
  bool is_declared_in_full() const {
    simulate::InputCatalog& inputs = exploration.judge->inputs();
    return std::ranges::all_of(matter, [&](InputId input) {
      if (inputs[input].kind != Input::Kind::kClusterIndex)
        return inputs[input].range || inputs.admission().is_bounded(input);
      const std::optional<symbolic::Word> grid = inputs.host_grid(witness->scenario, inputs[input].position);
      return grid ? grid->term == symbolic::kNoTerm
                  : inputs[inputs.launch(Input::Kind::kGridSize, inputs[input].position)].is_declared;
    });
  }
};

}  // namespace warplint::search
