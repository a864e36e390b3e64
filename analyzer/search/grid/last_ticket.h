#pragma once

#include "analyzer/search/subject.h"
#include "analyzer/simulate/grid.h"

namespace warplint::search {

/// Blocks draw tickets to learn which of them is the last, and may be told by an argument how many there are. Gives
/// each such argument, with the number of tickets that the whole grid draws.
std::map<InputId, uint64_t> ticket_counts(
    const Subject& subject, const simulate::InputCatalog& inputs, Scenario scenario,
    const std::function<std::unique_ptr<simulate::GridRecord>(const Scenario&)>& run);

}  // namespace warplint::search
