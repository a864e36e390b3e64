// Finds values of the symbols under which a term holds.
#pragma once

#include <memory>
#include <set>

#include "analyzer/symbolic/answer.h"
#include "analyzer/symbolic/terms.h"

namespace warplint::symbolic {

class BitVectors;

struct Query {
  Term goal = kNoTerm;
  std::vector<Term> conditions;  ///< They hold under `start`, and have to go on holding.
  Assignment start;              ///< A solution stays close to it.
  std::set<SymbolId> frozen;
  uint64_t effort = 1'500'000;
};

struct Solution {
  Answer answer = Answer::kOutOfBudget;
  Assignment values;
};

class Solver {
 public:
  /// `effort` is for all queries together, in Z3's count of its own steps, so answers do not depend on the machine.
  Solver(Terms& terms, uint64_t effort);
  ~Solver();

  /// Changes one symbol to a likely value, the nearest first. It is cheap, and proves nothing if it fails.
  std::optional<Assignment> guess(const Query& query);
  /// Guesses, and then asks Z3, to which a size is a number from 0 to `kLargestSize`.
  Solution solve(const Query& query);

  static constexpr unsigned kSizeBits = 20;
  static constexpr uint64_t kLargestSize = (1 << kSizeBits) - 1;

 private:
  /// The goal, and then the conditions that share a symbol with it, or with one of those.
  std::vector<Term> related(const Query& query) const;
  std::vector<uint64_t> likely_values(SymbolId symbol, const Query& query);
  /// Products and quotients of symbols are hard for Z3, and often easy to hit by chance.
  std::optional<Assignment> guess_several(const Query& query, std::span<const Term> truths);
  Assignment shrunk(Assignment values, std::span<const Term> truths, const Assignment& start);
  bool satisfies(const Assignment& values, std::span<const Term> truths);

  Terms& terms_;
  Valuation valuation_;
  std::unique_ptr<BitVectors> bit_vectors_;  ///< Most kernels never need it.
  uint64_t effort_;
};

}  // namespace warplint::symbolic
