// Clauses over truth values and differences of integers, decided by Z3.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "analyzer/symbolic/answer.h"

namespace warplint::symbolic {

struct Integer {
  uint32_t index = 0;
};

struct Literal {
  uint32_t index = 0;
  bool is_negated = false;

  Literal operator!() const { return {index, !is_negated}; }
};

constexpr Literal kTrue{0, false};
constexpr Literal kFalse{0, true};

class DifferenceSolver {
 public:
  DifferenceSolver();
  ~DifferenceSolver();

  Integer new_integer();
  Literal new_literal();
  /// Holds if `minuend - subtrahend >= least`.
  Literal at_least(Integer minuend, Integer subtrahend, int64_t least);

  /// One of the literals has to hold.
  void require(const std::vector<Literal>& clause);

  /// The budget is in Z3's count of its own steps, so the answer does not depend on the machine or its load.
  Answer solve(uint32_t budget);
  uint64_t steps_taken() const;

  // After kSatisfiable.
  int64_t value(Integer integer) const;
  bool holds(Literal literal) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warplint::symbolic
