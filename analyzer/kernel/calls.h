// How far calls are inlined.
#pragma once

#include <vector>

#include "analyzer/model/inlining.h"
#include "analyzer/ptx/module.h"

namespace warplint::kernel {

/// The functions that are being inlined, from the kernel on.
using CallStack = std::vector<const ptx::Function*>;

/// Which operand of a `call` names the function.
size_t callee_operand(const ptx::Instruction& call);

/// False where one more call would recurse or nest too deeply.
bool may_inline(const CallStack& stack, const ptx::Function& callee);

/// Whether inlining would give more than kMostInstructions. It only counts, and so is quick for any tree of calls.
bool is_too_large(const ptx::Module& module, const ptx::Function& kernel);

}  // namespace warplint::kernel
