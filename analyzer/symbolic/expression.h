// Reads a condition in C's syntax.
#pragma once

#include <functional>
#include <string_view>

#include "analyzer/symbolic/terms.h"

namespace warplint::symbolic {

/// What a name stands for: an integer of 64 bits, or a double.
struct Named {
  Word word;
  bool is_real = false;
};

/// A name may select from another, as in `a.size(0)` or `p->dims[1]`. Gives nothing for an unknown one.
using Lookup = std::function<std::optional<Named>(const std::string& name)>;

struct ParsedCondition {
  Word truth;
  std::vector<std::string> unknown_names;
};

/// Integers are signed and have 64 bits. Throws InputError, with the place, for what is no expression.
ParsedCondition parse_condition(std::string_view text, Terms& terms, const Lookup& lookup);

}  // namespace warplint::symbolic
