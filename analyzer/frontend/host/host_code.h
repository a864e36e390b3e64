#pragma once

#include <span>

#include "analyzer/frontend/host/host_module.h"

namespace warplint::frontend::host {

/// An entry that the syntax tree has suggested.
struct GivenEntry {
  llvm::Function* function = nullptr;
  llvm::Function* stub = nullptr;
  launch::Entry entry;
};

/// Chooses the entries of a module, and translates all that they lead to. It changes the module.
launch::HostCode host_code_of(llvm::Module& module, Declarations& declarations, std::span<const GivenEntry> given);

}  // namespace warplint::frontend::host
