#pragma once

namespace llvm {
class Function;
}

namespace warplint::frontend {

/// Some asm statements write to a register that they declare as an input. nvcc hands that same register to the
/// statements that follow, and shipping code relies on it. This makes the register an output.
void declare_written_inputs(llvm::Function& function);

}  // namespace warplint::frontend
