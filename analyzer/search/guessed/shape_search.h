#pragma once

#include "analyzer/search/exploration.h"

namespace warplint::search {

/// Tries the blocks and clusters that nothing gives, and explores the shape that fits the kernel best.
Exploration explore_guessed_shape(const Subject& subject, const Checks& checks, const LaunchFacts& given,
                                  const Budget& budget, simulate::InputCatalog& inputs);

}  // namespace warplint::search
