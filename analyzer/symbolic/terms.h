// Terms over the inputs of a launcher or a kernel. Each is made beside the value that it has in the present run.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/symbolic/operations.h"

namespace warplint::symbolic {

using Term = uint32_t;
constexpr Term kNoTerm = 0;
using SymbolId = uint32_t;

struct Symbol {
  /// A pointer is null for 0 and well aligned for 1. Each further step moves it by one element.
  enum class Type : uint8_t { kSize, kBoolean, kFloat, kPointer, kData };
  enum class Source : uint8_t {
    kArgument,  ///< A caller may give it any value.
    kField,     ///< The same, for a part of an argument.
    kInvented,  ///< Code that was not followed computes it.
  };

  std::string name;
  uint8_t width = 32;
  Type type = Type::kSize;
  Source source = Source::kArgument;
  uint64_t initial = 1;
  std::optional<std::pair<int64_t, int64_t>> range;  ///< Both ends are included.
};

/// The symbols that do not have their initial values.
using Assignment = std::map<SymbolId, uint64_t>;

/// A value, and how it follows from the symbols. Without a term it is the same for all of them.
struct Word {
  Bits value = 0;
  Term term = kNoTerm;
  uint8_t width = 64;

  uint64_t low() const { return static_cast<uint64_t>(value); }
};

constexpr Word constant(Bits value, unsigned width) {
  return {truncated(value, width), kNoTerm, static_cast<uint8_t>(width)};
}

struct Node {
  Bits value = 0;  ///< Of a constant, or the id of a symbol.
  std::array<Term, 3> operands{};
  Op op = Op::kConstant;
  uint8_t width = 0;

  bool operator==(const Node&) const = default;
};

/// Equal terms are made once, and a term's operands come before it.
class Terms {
 public:
  explicit Terms(std::vector<Symbol> symbols = {}) : symbols_(std::move(symbols)) {}

  SymbolId add_symbol(Symbol symbol);
  const std::vector<Symbol>& symbols() const { return symbols_; }
  uint64_t value_of(SymbolId symbol, const Assignment& values) const;
  void assign(SymbolId symbol, uint64_t value, Assignment& values) const;

  Word word_of(SymbolId symbol, uint64_t value);
  Word apply(Op op, unsigned width, const Word& a, const Word& b = {}, const Word& c = {});
  /// For the operations whose result is as wide as their operands.
  Word apply(Op op, const Word& a, const Word& b) { return apply(op, a.width, a, b); }
  Word compare(Op op, const Word& a, const Word& b) { return apply(op, 1, a, b); }
  Word negation(const Word& truth) { return apply(Op::kXor, truth, constant(1, 1)); }
  Word is_nonzero(const Word& a);
  Word select(const Word& truth, const Word& a, const Word& b) { return apply(Op::kSelect, a.width, truth, a, b); }
  Word extract(const Word& whole, unsigned first_bit, unsigned width);
  Word concat(const Word& low, const Word& high);
  Word resize(const Word& a, unsigned width, bool is_signed = false);
  /// What holds where `truth` comes out as it has.
  Term as_seen(const Word& truth) { return term_of(truth.value != 0 ? truth : negation(truth)); }
  Term negation(Term truth) { return negation(Word{0, truth, 1}).term; }
  Term term_of(const Word& word);

  const Node& operator[](Term term) const { return nodes_[term]; }
  size_t size() const { return nodes_.size(); }
  /// `roots` and all that they are made of, in order.
  std::vector<Term> closure(std::span<const Term> roots) const;
  /// In order.
  const std::vector<SymbolId>& symbols_in(Term term) const { return symbol_sets_[set_of_[term]]; }

 private:
  struct Hash {
    size_t operator()(const Node& node) const;
  };

  Term intern(const Node& node);
  uint32_t united(uint32_t set, uint32_t other);
  Word word_at(Term term, Bits value) const;
  std::optional<Word> simplified(Op op, const Word& a, const Word& b, const Word& c, Bits result);

  std::vector<Symbol> symbols_;
  std::vector<Node> nodes_{{}};
  std::unordered_map<Node, Term, Hash> known_;
  std::vector<uint32_t> set_of_{0};
  std::vector<std::vector<SymbolId>> symbol_sets_{{}};
  std::map<std::vector<SymbolId>, uint32_t> known_sets_;
};

/// The values of terms under one assignment, each computed once.
class Valuation {
 public:
  explicit Valuation(const Terms& terms) : terms_(terms) {}

  void reset(const Assignment& values);
  const Assignment& assignment() const { return assignment_; }
  Bits operator()(Term term);
  /// `word` as it is under this assignment.
  Word operator()(const Word& word) {
    return word.term != kNoTerm ? Word{(*this)(word.term), word.term, word.width} : word;
  }
  bool holds(std::span<const Term> truths);

 private:
  const Terms& terms_;
  Assignment assignment_;
  std::vector<Bits> values_;
  std::vector<uint32_t> computed_in_;
  std::vector<Term> pending_;
  uint32_t generation_ = 1;
};

}  // namespace warplint::symbolic
