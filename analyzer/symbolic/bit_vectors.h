// Hands terms to Z3.
#pragma once

#include <memory>
#include <set>

#include "analyzer/symbolic/answer.h"
#include "analyzer/symbolic/terms.h"

namespace z3 {
class context;  // NOLINT(readability-identifier-naming): it is Z3's.
}

namespace warplint::symbolic {

class BitVectors {
 public:
  /// What Z3 may choose.
  struct Freedom {
    unsigned size_bits = 0;
    bool frees_reals = false;     ///< Results of real arithmetic may be anything.
    bool fixes_divisors = false;  ///< A division by a symbol is seldom decided.
  };

  explicit BitVectors(const Terms& terms);
  ~BitVectors();

  /// Changes `values` into a solution, if there is one.
  Answer solve(std::span<const Term> truths, std::set<SymbolId> frozen, const Freedom& freedom, uint32_t effort,
               Assignment& values);
  uint64_t steps_taken() const { return steps_taken_; }

 private:
  const Terms& terms_;
  Valuation valuation_;
  std::unique_ptr<z3::context> context_;
  uint64_t steps_taken_ = 0;
};

}  // namespace warplint::symbolic
