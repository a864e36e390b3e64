#include "analyzer/symbolic/terms.h"

#include <algorithm>
#include <unordered_set>

namespace warplint::symbolic {
namespace {

unsigned operand_count(Op op) {
  if (op == Op::kSelect) return 3;
  const bool is_unary = op == Op::kZeroExtend || op == Op::kSignExtend ||
                        (op >= Op::kLeadingZeros && op <= Op::kPopulationCount) ||
                        (op >= Op::kRealFromSigned && op != Op::kPower);
  return is_unary ? 1 : 2;
}

bool commutes(Op op) {
  return op == Op::kAdd || op == Op::kMultiply || op == Op::kAnd || op == Op::kOr || op == Op::kXor || op == Op::kEqual;
}

}  // namespace

size_t Terms::Hash::operator()(const Node& node) const {
  uint64_t hash =
      static_cast<uint64_t>(node.value) ^ (static_cast<uint64_t>(node.op) << 48) ^ uint64_t { node.width } << 56;
  for (const Term operand : node.operands) hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + operand;
  return hash;
}

SymbolId Terms::add_symbol(Symbol symbol) {
  symbols_.push_back(std::move(symbol));
  return symbols_.size() - 1;
}

uint64_t Terms::value_of(SymbolId symbol, const Assignment& values) const {
  const auto found = values.find(symbol);
  return found != values.end() ? found->second : symbols_[symbol].initial;
}

void Terms::assign(SymbolId symbol, uint64_t value, Assignment& values) const {
  values[symbol] = truncated(value, symbols_[symbol].width);
  if (values[symbol] == symbols_[symbol].initial) values.erase(symbol);
}

uint32_t Terms::united(uint32_t set, uint32_t other) {
  if (std::ranges::includes(symbol_sets_[set], symbol_sets_[other])) return set;
  std::vector<SymbolId> both;
  std::ranges::set_union(symbol_sets_[set], symbol_sets_[other], back_inserter(both));
  const auto [entry, is_new] = known_sets_.try_emplace(both, symbol_sets_.size());
  if (is_new) symbol_sets_.push_back(std::move(both));
  return entry->second;
}

Term Terms::intern(const Node& node) {
  const auto [entry, is_new] = known_.try_emplace(node, nodes_.size());
  if (!is_new) return entry->second;
  uint32_t set = set_of_[node.operands[0]];
  for (const Term operand : std::span(node.operands).subspan(1)) set = united(set, set_of_[operand]);
  if (node.op == Op::kSymbol) {
    set = symbol_sets_.size();
    symbol_sets_.push_back({static_cast<SymbolId>(node.value)});
  }
  nodes_.push_back(node);
  set_of_.push_back(set);
  return entry->second;
}

Term Terms::term_of(const Word& word) {
  return word.term != kNoTerm ? word.term : intern({.value = word.value, .width = word.width});
}

Word Terms::word_at(Term term, Bits value) const {
  const Node& node = nodes_[term];
  return {truncated(value, node.width), node.op == Op::kConstant ? kNoTerm : term, node.width};
}

Word Terms::word_of(SymbolId symbol, uint64_t value) {
  return word_at(intern({.value = symbol, .op = Op::kSymbol, .width = symbols_[symbol].width}), value);
}

std::optional<Word> Terms::simplified(Op op, const Word& a, const Word& b, const Word& c, Bits result) {
  if (op == Op::kSelect) {
    if (a.term == kNoTerm) return a.value != 0 ? b : c;
    return b.term == c.term && b.value == c.value ? std::optional(b) : std::nullopt;
  }
  if (a.term == b.term && (op == Op::kSubtract || op == Op::kXor)) return constant(0, a.width);
  if (a.term == b.term && op >= Op::kEqual && op <= Op::kSignedLess) return constant(result, 1);
  if (b.term != kNoTerm || op > Op::kSignedShiftRight) return std::nullopt;
  const bool is_all_ones = b.value == truncated(~Bits{0}, b.width);
  const bool scales = op == Op::kMultiply || op == Op::kDivide || op == Op::kSignedDivide;
  const bool is_remainder = op == Op::kRemainder || op == Op::kSignedRemainder;
  if (((op == Op::kAnd || op == Op::kMultiply) && b.value == 0) || (op == Op::kOr && is_all_ones) ||
      (is_remainder && b.value == 1))
    return constant(result, a.width);
  if (op == Op::kAnd ? is_all_ones : !is_remainder && b.value == (scales ? 1 : 0)) return a;
  // A counter that starts at a symbol would otherwise grow a chain as long as its loop.
  const Node inner = nodes_[a.term];
  if ((op == Op::kAdd || op == Op::kXor) && inner.op == op && nodes_[inner.operands[1]].op == Op::kConstant) {
    const Word both = apply(op, b, constant(nodes_[inner.operands[1]].value, b.width));
    Word sum = apply(op, word_at(inner.operands[0], 0), both);
    sum.value = result;
    return sum;
  }
  return std::nullopt;
}

Word Terms::apply(Op op, unsigned width, const Word& a, const Word& b, const Word& c) {
  const Bits result = compute(op, width, a.width, a.value, b.value, c.value);
  if ((a.term | b.term | c.term) == kNoTerm) return {result, kNoTerm, static_cast<uint8_t>(width)};
  if (commutes(op) && a.term == kNoTerm) return apply(op, width, b, a);
  if (const std::optional<Word> simple = simplified(op, a, b, c, result)) return *simple;
  const unsigned count = operand_count(op);
  const Node node{.operands = {term_of(a), count > 1 ? term_of(b) : kNoTerm, count > 2 ? term_of(c) : kNoTerm},
                  .op = op,
                  .width = static_cast<uint8_t>(width)};
  return {result, intern(node), node.width};
}

Word Terms::is_nonzero(const Word& a) {
  if (a.width == 1) return a;
  if (const Node& node = nodes_[a.term]; node.op == Op::kZeroExtend)
    return is_nonzero(word_at(node.operands[0], a.value));
  return negation(compare(Op::kEqual, a, constant(0, a.width)));
}

// Structs travel through memory and registers as wide words. A field keeps its own symbols only if they come apart.
Word Terms::extract(const Word& whole, unsigned first_bit, unsigned width) {
  if (first_bit == 0 && width == whole.width) return whole;
  const Node node = nodes_[whole.term];
  const unsigned low_width = nodes_[node.operands[0]].width;
  const bool has_low_part = node.op == Op::kConcat || node.op == Op::kZeroExtend || node.op == Op::kSignExtend;
  if (has_low_part && first_bit + width <= low_width)
    return extract(word_at(node.operands[0], whole.value), first_bit, width);
  if (node.op == Op::kZeroExtend && first_bit >= low_width) return constant(0, width);
  if (node.op == Op::kConcat && first_bit >= low_width)
    return extract(word_at(node.operands[1], whole.value >> low_width), first_bit - low_width, width);
  return apply(Op::kExtract, width, whole, constant(first_bit, 8));
}

Word Terms::concat(const Word& low, const Word& high) { return apply(Op::kConcat, low.width + high.width, low, high); }

Word Terms::resize(const Word& a, unsigned width, bool is_signed) {
  return width <= a.width ? extract(a, 0, width) : apply(is_signed ? Op::kSignExtend : Op::kZeroExtend, width, a);
}

std::vector<Term> Terms::closure(std::span<const Term> roots) const {
  std::unordered_set<Term> seen{kNoTerm};
  std::vector<Term> all;
  std::ranges::copy_if(roots, back_inserter(all), [&](Term root) { return seen.insert(root).second; });
  for (size_t next = 0; next < all.size(); ++next) {
    for (const Term operand : nodes_[all[next]].operands) {
      if (seen.insert(operand).second) all.push_back(operand);
    }
  }
  std::ranges::sort(all);
  return all;
}

void Valuation::reset(const Assignment& values) {
  assignment_ = values;
  ++generation_;
}

Bits Valuation::operator()(Term term) {
  values_.resize(terms_.size());
  computed_in_.resize(terms_.size());
  computed_in_[kNoTerm] = generation_;
  const auto is_open = [&](Term part) { return computed_in_[part] != generation_; };
  for (pending_.assign(is_open(term) ? 1 : 0, term); !pending_.empty();) {
    const Node& node = terms_[pending_.back()];
    const auto [a, b, c] = node.operands;
    if (const auto* open = std::ranges::find_if(node.operands, is_open); open != node.operands.end()) {
      pending_.push_back(*open);
      continue;
    }
    values_[pending_.back()] = node.op == Op::kConstant ? node.value
                               : node.op == Op::kSymbol
                                   ? terms_.value_of(node.value, assignment_)
                                   : compute(node.op, node.width, terms_[a].width, values_[a], values_[b], values_[c]);
    computed_in_[pending_.back()] = generation_;
    pending_.pop_back();
  }
  return values_[term];
}

bool Valuation::holds(std::span<const Term> truths) {
  return std::ranges::all_of(truths, [&](Term truth) { return (*this)(truth) != 0; });
}

}  // namespace warplint::symbolic
