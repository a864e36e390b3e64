#pragma once

#include "analyzer/search/grid/grid_judge.h"

namespace warplint::search {

struct GridCase {
  const GridTrial* witness = nullptr;
  const GridSighting* sighting = nullptr;
  Level level = Level::kWarning;
  std::string conditions;  ///< On which inputs it happens.
  /// If set, it only shows what the inputs have to be like, and this goes into the ledger in place of a finding.
  std::string assumption;
};

/// Tells a fault of the kernel from one of the inputs that the search chose, and sets its level.
GridCase triage_grid(GridJudge& judge, const GridKey& key, bool block_is_guessed, bool is_strict);

}  // namespace warplint::search
