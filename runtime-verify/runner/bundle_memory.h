#pragma once

#include <vector>

#include "runtime-verify/formats/formats.h"

namespace warplint::verify {

/// Builds the memory and the tensor maps of a launch in the current context, and returns the bytes of its parameters.
/// Throws InputError.
std::vector<std::vector<uint8_t>> build_parameters(const formats::Launch& launch);

}  // namespace warplint::verify
