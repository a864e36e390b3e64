// A launch finds out by itself whether it repeats an earlier one. So this also works where the host sees no launch, as
// in a graph, and costs the host nothing.
#pragma once

#include "runtime-verify/instrument/hook_writer.h"

namespace warplint::verify {

/// Follows start_thread(), and keeps its words. Sets %wl_logs alike in all threads of the launch.
void find_whether_new(HookWriter& out);

}  // namespace warplint::verify
