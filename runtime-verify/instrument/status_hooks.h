// The hooks that keep each thread's Status up to date, from which the host tells a hang.
#pragma once

#include "runtime-verify/instrument/hook_writer.h"

namespace warplint::verify {

void find_status(HookWriter& out);
/// Also counts the launch. Leaves each EntryOperand in its word, but with the Thread in place of the warp.
void start_thread(HookWriter& out);
/// Names the table of a function that is no kernel, so that the device linker does not drop it.
void keep_table(HookWriter& out);
/// Registers do not cross a call, so the Status carries them.
void pass_state(HookWriter& out, bool saves);

/// Sets %wl_leads in the lane that speaks for those that came with it.
void announce_blocking(HookWriter& out, const Site& site);
void announce_running(HookWriter& out);
void announce_exit(HookWriter& out);

/// Narrows %wl_runs to the lanes that have passed.
void after_try_wait(HookWriter& out, const Probe& probe);
void after_spin(HookWriter& out, const Probe& probe);

}  // namespace warplint::verify
