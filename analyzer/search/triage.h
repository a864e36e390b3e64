#pragma once

#include <string>

#include "analyzer/search/exploration.h"

namespace warplint::search {

/// A candidate with its smallest witness and its level.
struct Case {
  Key key;
  const Trial* witness = nullptr;
  Level level = Level::kError;
  std::string conditions;         ///< On which inputs it happens.
  std::string passing_condition;  ///< In the syntax of --assume, or empty.
  std::vector<InputCondition> inputs;
  bool is_avoidable = false;         ///< It takes inputs past a limit that the kernel may have been written for.
  bool is_assumed_harmless = false;  ///< It goes into the ledger, and gives no finding.

  const Sighting& sighting() const { return witness->sightings.at(key); }
};

/// Shrinks a run that shows `key`, finds the inputs that matter, and sets the level by them.
Case triage(const Exploration& exploration, const Key& key, bool is_strict);

}  // namespace warplint::search
