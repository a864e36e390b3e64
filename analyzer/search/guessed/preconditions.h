// Tells the failing inputs that a host may well rule out from those that it has to allow.
#pragma once

#include <string>

#include "analyzer/search/evidence.h"

namespace warplint::search {

/// Whether an input bounds a loop inside the work loop. Where each block does one tile, the grid is the work loop,
/// and a size in a struct bounds an inner one.
bool bounds_inner_loop(const Evidence& evidence, InputId id);
/// Where threads fetch a field each and hand it on, the loads show no record, but the entries go on to bound loops.
bool is_staged_record(const Evidence& evidence, InputId id);

bool has_offsets_out_of_order(const simulate::InputCatalog& inputs, const Trial& trial, InputId input);

/// A reason to doubt, if the inputs are guessed although the unit has code that may check them on the way to the
/// launch.
std::string unseen_checks_of_callers(const simulate::InputCatalog& inputs, const Scenario& scenario);

/// Why the host may well rule the failing inputs out, or nothing.
std::string reason_to_doubt(const Evidence& evidence);

}  // namespace warplint::search
