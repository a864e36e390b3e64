#pragma once

#include <set>
#include <span>

#include "analyzer/search/triage.h"

namespace warplint::search {

/// The simulator's address, among the bytes of an argument or of a table.
uint64_t address_at(std::span<const uint8_t> bytes, size_t offset);

/// Whether bits of no known type point into an object of the host. Its number alone would also match most floats.
bool is_host_address(uint64_t bits);

/// A scenario's block, cluster and arguments, with no grid and no delay. Flags start at 0, and no table that has
/// addresses in it is scattered.
Reproduction launch_to_reproduce(const Subject& subject, simulate::InputCatalog& inputs, const Scenario& scenario,
                                 const std::set<uint64_t>& flag_regions = {});

/// The launch and the delay that should show a case on a GPU.
Reproduction reproduction_of(Judge& judge, const Case& found);

}  // namespace warplint::search
