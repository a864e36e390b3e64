// The hooks that append records to the ring, in the launches that are traced.
#pragma once

#include "runtime-verify/instrument/hook_writer.h"

namespace warplint::verify {

/// Follows find_whether_new().
void start_trace(HookWriter& out);

/// Puts the Row of an access into %wl_w0 and %wl_w1, and its value into %wl_w2. Narrows %wl_runs to the lanes that
/// reach shared or global memory.
void load_row(HookWriter& out, const Probe& probe);

/// Each lane keeps three operands of a run, in the registers whose names start with `kept`.
void keep_operands_of_run(HookWriter& out, const Probe& probe, const std::string& kept, uint32_t first_operand);

// These belong in HookWriter::if_traced().

void trace(HookWriter& out, const Probe& probe);
void trace_run(HookWriter& out, const Probe& first, const std::string& kept, uint32_t operands);
void trace_return(HookWriter& out, const Probe& probe);
void trace_exit(HookWriter& out);

}  // namespace warplint::verify
