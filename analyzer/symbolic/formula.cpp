#include "analyzer/symbolic/formula.h"

#include <algorithm>
#include <bit>

namespace warplint::symbolic {
namespace {

using Part = Formula::Part;

Interval all_of_width(unsigned width) {
  const auto high = static_cast<__int128>(truncated(~Bits{0}, width) >> 1);
  return {-high - 1, high};
}

Interval hull(std::initializer_list<__int128> values) { return {std::min(values), std::max(values)}; }

/// As if nothing overflowed.
std::optional<Interval> exact_values(const Part& part, const Formula& formula) {
  const Part& first = formula.parts[part.operands[0]];
  const Interval a = first.values;
  const Interval b = formula.parts[part.operands[1]].values;
  const Interval c = formula.parts[part.operands[2]].values;
  if (part.width > 64 || first.width > 64) return std::nullopt;
  const bool are_natural = a.low >= 0 && b.low >= 0;
  const __int128 largest = std::max(-a.low, a.high);
  const bool shifts_evenly = b.low == b.high && b.low >= 0 && b.low < std::min<int>(part.width, 63);
  const auto only_if = [](bool holds, Interval values) { return holds ? std::optional(values) : std::nullopt; };
  switch (part.op) {
    case Op::kAdd:
      return Interval{a.low + b.low, a.high + b.high};
    case Op::kSubtract:
      return Interval{a.low - b.high, a.high - b.low};
    case Op::kMultiply:
      return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Op::kDivide:
    case Op::kSignedDivide:
      // A division by 0 gives -1.
      if (are_natural) return b.low > 0 ? Interval{a.low / b.high, a.high / b.low} : Interval{-1, a.high};
      return only_if(part.op == Op::kSignedDivide, {-largest - 1, std::max<__int128>(largest, 1)});
    case Op::kRemainder:
    case Op::kSignedRemainder:
      if (are_natural) return Interval{0, b.low > 0 ? std::min(a.high, b.high - 1) : a.high};
      return only_if(part.op == Op::kSignedRemainder, hull({a.low, 0, a.high}));
    case Op::kAnd:
      return only_if(a.low >= 0 || b.low >= 0, {0, are_natural ? std::min(a.high, b.high) : (a.low >= 0 ? a : b).high});
    case Op::kOr:
    case Op::kXor:
      return only_if(are_natural, {0, a.high + b.high});
    case Op::kShiftLeft:
      if (!shifts_evenly) return std::nullopt;
      return Interval{a.low * (int64_t{1} << b.low), a.high * (int64_t{1} << b.low)};
    case Op::kShiftRight:
    case Op::kSignedShiftRight:
      if (a.low < 0 && part.op == Op::kShiftRight) return std::nullopt;
      return shifts_evenly ? Interval{a.low >> b.low, a.high >> b.low} : hull({a.low, 0, a.high});
    case Op::kSelect:
      return hull({b.low, b.high, c.low, c.high});
    case Op::kZeroExtend:
      return a.low >= 0 ? a : Interval{0, static_cast<__int128>(truncated(~Bits{0}, first.width))};
    case Op::kSignExtend:
      return a;
    case Op::kExtract:
      return only_if(b == Interval{}, a);
    default:
      return std::nullopt;
  }
}

Interval values_of(const Part& part, const Formula& formula) {
  const __int128 value = as_signed(part.value, part.width);
  if (part.op == Op::kConstant) return {value, value};
  const std::optional<Interval> exact =
      part.chosen ? hull({part.chosen->low, part.chosen->high, value}) : exact_values(part, formula);
  const Interval all = all_of_width(part.width);
  return exact && exact->low >= all.low && exact->high <= all.high ? *exact : all;
}

Part unknown_for(const Symbol& symbol, uint64_t now, unsigned size_bits) {
  Part part{.op = Op::kSymbol, .width = symbol.width};
  if (symbol.range) {
    part.chosen = {symbol.range->first, symbol.range->second};
  } else if (symbol.type == Symbol::Type::kSize && symbol.width > size_bits) {
    part.chosen = {0, (1 << size_bits) - 1};
    part.value = now >> size_bits != 0 ? now : 0;
  }
  return part;
}

}  // namespace

unsigned Interval::bits() const {
  const auto largest = static_cast<Bits>(std::max(high, ~low));
  const auto upper = static_cast<uint64_t>(largest >> 64);
  return 1 + (upper != 0 ? 64 + std::bit_width(upper) : std::bit_width(static_cast<uint64_t>(largest)));
}

Question question_for(const Terms& terms, std::span<const Term> truths, std::set<SymbolId> frozen,
                      const Freedom& freedom, Valuation& valuation) {
  const auto freeze = [&](Term term) { frozen.insert(terms.symbols_in(term).begin(), terms.symbols_in(term).end()); };
  for (const Term term : terms.closure(truths)) {
    const Node& node = terms[term];
    if (freedom.fixes_divisors && divides(node.op)) freeze(node.operands[1]);
    if (!freedom.frees_reals && is_real(node.op)) freeze(term);
  }
  Question question;
  Formula& formula = question.formula;
  // The order of the parts follows from their use alone, and not from when their terms were made.
  std::unordered_map<Term, uint32_t> places{{kNoTerm, 0}};
  const auto is_open = [&](Term term) { return !places.contains(term); };
  for (std::vector<Term> pending(truths.rbegin(), truths.rend()); !pending.empty();) {
    const Term term = pending.back();
    const Node& node = terms[term];
    Part part{.op = node.op, .width = node.width};
    if (!is_open(term)) {
      pending.pop_back();
      continue;
    }
    if (std::ranges::all_of(terms.symbols_in(term), [&](SymbolId symbol) { return frozen.contains(symbol); })) {
      part.op = Op::kConstant;
      part.value = valuation(term);
    } else if (node.op == Op::kSymbol) {
      part = unknown_for(terms.symbols()[node.value], valuation(term), freedom.size_bits);
      question.symbols[formula.parts.size()] = node.value;
    } else if (is_real(node.op)) {
      part.op = Op::kSymbol;
    } else if (const auto* open = std::ranges::find_if(node.operands, is_open); open != node.operands.end()) {
      pending.push_back(*open);
      continue;
    } else {
      std::ranges::transform(node.operands, part.operands.begin(), [&](Term operand) { return places[operand]; });
    }
    part.values = values_of(part, formula);
    places[term] = formula.parts.size();
    formula.parts.push_back(part);
  }
  for (const Term truth : truths) formula.truths.push_back(places[truth]);
  return question;
}

bool is_settled(const Terms& terms, Term truth, Valuation& valuation) {
  const Node& node = terms[truth];
  if (node.op == Op::kXor && terms[node.operands[1]].op == Op::kConstant)
    return is_settled(terms, node.operands[0], valuation);
  if (node.op != Op::kLess && node.op != Op::kSignedLess) return false;
  const Freedom any_values{.size_bits = 64, .frees_reals = true};
  const Formula formula = question_for(terms, std::span(node.operands).first(2), {}, any_values, valuation).formula;
  const Interval a = formula.parts[formula.truths[0]].values;
  const Interval b = formula.parts[formula.truths[1]].values;
  return (node.op == Op::kSignedLess || (a.low >= 0 && b.low >= 0)) && (a.high < b.low || a.low >= b.high);
}

}  // namespace warplint::symbolic
