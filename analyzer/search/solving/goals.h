// What would have to hold for a run to go another way.
#pragma once

#include <set>

#include "analyzer/search/solving/shadow.h"

namespace warplint::search {

/// For all threads and rounds in which a run came by a decision.
struct Goal {
  symbolic::Word with_guards = symbolic::constant(0, 1);  ///< Some thread gets there, and then goes this way.
  symbolic::Word with_path = symbolic::constant(0, 1);    ///< It also makes all its other decisions as before.
  bool is_exact = true;
  bool was_taken = false;  ///< The run itself went this way.
};

/// Leaves out the edges whose decision the run does not come by.
std::map<Edge, Goal> find_goals(Judge& judge, const Decisions& decisions, const Trial& trial,
                                const std::set<Edge>& edges, RoundSymbols& rounds);

/// Each says that an access lands on another warp's, with no barrier between them, or past the end of its variable.
std::vector<symbolic::Term> find_address_goals(Judge& judge, const Decisions& decisions, const Trial& trial);

}  // namespace warplint::search
