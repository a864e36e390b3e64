// The hooks that append events to a thread's log, in the clusters that are traced.
#pragma once

#include "runtime-verify/instrument/hook_writer.h"

namespace warplint::verify {

/// Follows start_thread().
void start_trace(HookWriter& out);
void trace_exit(HookWriter& out);

void trace(HookWriter& out, const Site& site);
/// A branch between wgmma.fence and the commit makes ptxas add a fence of its own, so the fence claims the room. Should
/// it run out, a wgmma goes unrecorded, which leaves room for the commits.
void trace_without_branch(HookWriter& out, const Site& site);

}  // namespace warplint::verify
