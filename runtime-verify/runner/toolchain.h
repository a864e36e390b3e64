// Stand-ins for the CUDA tools, which instrument PTX on its way to ptxas. Each returns the tool's exit status.
#pragma once

#include <optional>

#include "runtime-verify/protocol/sites.h"
#include "runtime-verify/runner/process.h"

namespace warplint::verify {

/// Carries the level to the stand-ins, whose arguments belong to the real tools.
constexpr const char* kLevelVariable = "WARPLINT_VERIFY_LEVEL";

Depth chosen_depth();

/// The real "nvcc" or "ptxas", never a stand-in.
std::optional<std::filesystem::path> find_tool(const std::string& name);

/// The first argument may be the path of the nvcc to use, as a compiler launcher gets it.
int run_nvcc(Command arguments);
int run_cicc(Command arguments);
int run_ptxas(Command arguments);

/// Asks the libraries that can hand the driver either machine code or PTX for the PTX.
void prefer_ptx();

/// Points the libraries that compile at run time to the stand-ins, and to caches of their own.
void redirect_jit_compilers();

}  // namespace warplint::verify
