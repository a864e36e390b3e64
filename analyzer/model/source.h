#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace warplint {

struct SourcePlace {
  std::string file;
  uint32_t line = 0;    ///< From 1; 0 when the place is unknown.
  uint32_t column = 0;  ///< In bytes, from 1; 0 when unknown.

  bool known() const { return line != 0; }
  auto operator<=>(const SourcePlace&) const = default;
};

/// A place and the calls that it was inlined through, innermost first.
using InlineChain = std::vector<SourcePlace>;

/// A function with no more sites than this only wraps them: a try and a wait, or a wait, an arrival and a copy.
/// A finding points at its caller.
constexpr long kMostSitesOfWrapper = 3;

}  // namespace warplint
