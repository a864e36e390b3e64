// Puts together the hook of each place. Each function returns the text to insert, or to put in an instruction's place.
#pragma once

#include <span>

#include "runtime-verify/instrument/hook_writer.h"

namespace warplint::verify {

std::string prologue(HookWriter& out);
std::string around(HookWriter& out, const Probe& probe, std::string_view original);
std::string around_call(HookWriter& out, const ptx::Instruction& call, std::string_view original);

// For deferred probes.

std::string declare_kept_words(const Probe& probe);
std::string keep_words(HookWriter& out, const Probe& probe, std::string_view original);
std::string trace_kept_words(HookWriter& out, std::span<const Probe> probes);

/// Leaves the function with `opcode`, under the guard of `instruction`.
std::string leave(HookWriter& out, const ptx::Instruction& instruction, std::string_view opcode);

}  // namespace warplint::verify
