// The bound on inlining, which the front end and the kernel form share.
#pragma once

#include <cstddef>
#include <string_view>

namespace warplint {

/// In one function with all its calls inlined.
constexpr size_t kMostInstructions = 4'000'000;

/// Stands in the PTX for the body of a function that the front end found too large.
constexpr std::string_view kTooLargeOpcode = "warplint_too_large";

}  // namespace warplint
