#pragma once

#include <string>

#include <llvm/Support/Process.h>

namespace warplint::frontend {

/// Empty if it is not set.
inline std::string environment_variable(const char* name) { return llvm::sys::Process::GetEnv(name).value_or(""); }

}  // namespace warplint::frontend
