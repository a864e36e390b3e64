// Whether a kernel was understood well enough to be called clean.
#pragma once

#include "analyzer/model/report.h"
#include "analyzer/search/exploration.h"

namespace warplint::search {

/// Whether the kernel does nothing because it was compiled for the wrong architecture.
bool was_emptied(const Subject& subject);

/// Whether it was emptied, or does nothing but trap, as a variant that is not meant to be launched does.
bool is_stub(const Subject& subject);

/// Adds the gaps that hold whatever the inputs.
void add_gaps_in_form(const Subject& subject, KernelSummary& summary);

/// Fills in the sites and scenarios, and adds the gaps where the runs fell short. `is_blocked` says that a reported
/// finding ends runs early, which explains what they did not reach.
void summarize_runs(const Exploration& exploration, bool is_blocked, KernelSummary& summary);

}  // namespace warplint::search
