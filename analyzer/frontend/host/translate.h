// From LLVM's IR to the operations that warplint interprets.
#pragma once

#include "analyzer/frontend/host/operations.h"

namespace warplint::frontend::host {

/// Fills the code, slots, calls and loops of `into`. It puts the function's variables into registers first.
void translate(llvm::Function& function, HostModule& host, const ObjectIds& ids, launch::Function& into);

}  // namespace warplint::frontend::host
