#pragma once

#include <string>

#include "analyzer/search/evidence.h"

namespace warplint::search {

/// The simplest condition that holds for the values in `passes` that are true, and for no others: "n % 32 == 0".
struct Predicate {
  std::string text;
  std::function<bool(int64_t)> holds;
};
std::optional<Predicate> simplest_predicate(const std::string& name, const std::map<int64_t, bool>& passes);

/// A condition in C's syntax that no failing run meets, and that those near the witness meet which pass. Empty if
/// there is no simple one.
std::string find_passing_condition(const Evidence& evidence, uint64_t steps);

}  // namespace warplint::search
