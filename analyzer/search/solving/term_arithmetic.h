#pragma once

#include "analyzer/kernel/instruction.h"
#include "analyzer/symbolic/terms.h"

namespace warplint::search {

/// The result of an arithmetic instruction on words of any width, or nothing if it has no term.
std::optional<symbolic::Word> apply(symbolic::Terms& terms, const kernel::Instruction& instruction,
                                    std::span<const symbolic::Word> operands);

}  // namespace warplint::search
