// The calls that are answered without code.
#pragma once

#include "analyzer/launch/host/run.h"

namespace warplint::launch {

/// For the primitives that the models of libraries are built from.
Word call_primitive(Run& run, Primitive primitive, std::span<const Word> arguments);

/// For a function of another unit, which is null behind an unknown pointer. Its results are symbols, and it may write
/// what it gets a pointer to.
std::vector<Word> call_unknown(Run& run, const Function* callee, uint64_t address, const Call& call,
                               std::span<const Word> arguments);

}  // namespace warplint::launch
