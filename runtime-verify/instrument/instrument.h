#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "runtime-verify/protocol/sites.h"

namespace warplint::verify {

struct HookOptions {
  Depth depth = Depth::kCheck;
  bool can_delay = true;
  bool skips_repeats = true;  ///< Otherwise a launch that is not traced may be slow.
  /// Otherwise only those whose mask may leave lanes out. A full mask may name lanes that have exited.
  bool follows_every_shuffle = false;
  /// For a kernel with no launch bounds: the registers with which its largest block still fits.
  std::function<uint32_t(const std::string& symbol)> register_limit;
};

/// Returns the module with hooks and site tables added, and the rest of its text unchanged. Throws InputError.
std::string instrument(std::string_view text, const std::string& file_name, const HookOptions& options);

bool is_instrumented(std::string_view text);

}  // namespace warplint::verify
