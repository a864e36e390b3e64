// Hands formulas to Z3.
#pragma once

#include <memory>

#include "analyzer/symbolic/answer.h"
#include "analyzer/symbolic/formula.h"

namespace z3 {
class context;  // NOLINT(readability-identifier-naming): it is Z3's.
}

namespace warplint::symbolic {

class BitVectors {
 public:
  struct Reply {
    Answer answer = Answer::kOutOfBudget;
    uint64_t steps = 0;
    std::map<uint32_t, uint64_t> values;  ///< Of the unknowns, by their parts.
  };

  BitVectors();
  ~BitVectors();

  /// The process remembers its replies to hard formulas, which each target and each instance of a template ask again.
  Reply solve(const Formula& formula, uint32_t effort);

 private:
  std::unique_ptr<z3::context> context_;
};

}  // namespace warplint::symbolic
