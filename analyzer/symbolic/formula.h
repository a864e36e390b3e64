// A question for Z3, cut loose from the terms and symbols that it came from.
#pragma once

#include <set>

#include "analyzer/symbolic/terms.h"

namespace warplint::symbolic {

/// What Z3 may choose.
struct Freedom {
  unsigned size_bits = 0;
  bool frees_reals = false;     ///< Results of real arithmetic may be anything.
  bool fixes_divisors = false;  ///< A division by a symbol is seldom decided.
};

/// The values that a part can have, read as signed numbers. Both ends are included.
struct Interval {
  __int128 low = 0;
  __int128 high = 0;

  /// The fewest bits that hold them all, with a sign.
  unsigned bits() const;
  auto operator<=>(const Interval&) const = default;
};

/// Two kernels that ask the same, about symbols of their own, get equal formulas.
struct Formula {
  struct Part {
    Op op = Op::kConstant;  ///< Op::kSymbol stands for any unknown.
    uint8_t width = 1;
    std::array<uint32_t, 3> operands{};
    /// Of a constant. Of an unknown, a value that it may have besides those of `chosen`, or 0.
    Bits value = 0;
    std::optional<Interval> chosen;  ///< Of an unknown that cannot have every value.
    Interval values;

    auto operator<=>(const Part&) const = default;
  };

  std::vector<Part> parts{{}};  ///< Operands come first. Index 0 stands for none.
  std::vector<uint32_t> truths;

  auto operator<=>(const Formula&) const = default;
};

struct Question {
  Formula formula;
  std::map<uint32_t, SymbolId> symbols;  ///< By their parts.
};

/// What rests on frozen symbols alone becomes a constant, with the value that `valuation` gives it.
Question question_for(const Terms& terms, std::span<const Term> truths, std::set<SymbolId> frozen,
                      const Freedom& freedom, Valuation& valuation);

/// Whether the intervals of its operands alone decide a comparison, or its negation.
bool is_settled(const Terms& terms, Term truth, Valuation& valuation);

}  // namespace warplint::symbolic
