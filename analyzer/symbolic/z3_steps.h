// Runs Z3 on a budget of its own steps, so that an answer does not depend on the machine or its load.
#pragma once

#include <algorithm>

#include <z3++.h>

#include "analyzer/symbolic/answer.h"

namespace warplint::symbolic {

inline Answer check(z3::solver& solver, uint32_t budget) {
  // Z3 takes 0 for no limit, and would catch Ctrl-C.
  solver.set("rlimit", std::max(budget, 1U));
  solver.set("ctrl_c", false);
  const z3::check_result result = solver.check();
  return result == z3::sat ? Answer::kSatisfiable : result == z3::unsat ? Answer::kUnsatisfiable : Answer::kOutOfBudget;
}

/// Those of all solvers in its context.
inline uint64_t steps_of(const z3::solver& solver) {
  const z3::stats statistics = solver.statistics();
  for (unsigned index = 0; index < statistics.size(); ++index) {
    if (statistics.key(index) == "rlimit count") return statistics.uint_value(index);
  }
  return 0;
}

}  // namespace warplint::symbolic
