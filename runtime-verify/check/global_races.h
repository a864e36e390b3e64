#pragma once

#include "runtime-verify/check/global_accesses.h"
#include "runtime-verify/check/trace_checker.h"

namespace warplint::verify {

/// Looks for the first race in global memory among all clusters of a launch, each of which has passed check_trace().
TraceVerdict check_global_memory(std::vector<GlobalTrace> clusters, const Catalog& catalog);

}  // namespace warplint::verify
