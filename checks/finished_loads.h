// Loads that have finished in practice, although nothing that the ISA names says so.
#pragma once

#include "checks/conflict_report.h"

namespace warplint::checks {

/// For a conflict that lacks a proxy fence: whether it is a load ahead of a refill, and something between the load and
/// the release makes the load finish, in practice.
bool load_finishes_before_refill(const RunView& run, const Conflict& conflict);

/// Whether `load` is a tcgen05.ld whose value its warp stores before it lets `later` go.
bool is_stored_ahead_of(const RunView& run, const machine::Access& load, EventId later);

}  // namespace warplint::checks
