// Which bytes of shared and tensor memory an instruction touches, written to the history for the race checks.
// An address made from invented data is left out, since invented indices collide.
#pragma once

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

/// A load, store or atomic.
void log_plain_access(RunState& run, Warp& warp, machine::EventId event, LaneMask lanes, const LaneValues& addresses);

/// A copy that is over when the phase `landed` is.
void log_delivery(RunState& run, const Warp& warp, const machine::Transfer& transfer, unsigned lane,
                  uint32_t destination, const machine::Progress& landed);

/// Any other operation: its accesses, or the groups that it commits or waits for.
void log_operation(RunState& run, const Warp& warp, machine::EventId event);

}  // namespace warplint::simulate
