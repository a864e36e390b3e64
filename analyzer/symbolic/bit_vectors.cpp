#include "analyzer/symbolic/bit_vectors.h"

#include <z3++.h>

#include "analyzer/symbolic/z3_steps.h"

namespace warplint::symbolic {
namespace {

/// Z3 does not count the turning of terms into clauses, which takes this long for each pair of bits in a product.
constexpr uint64_t kStepsOfTerm = 20;

z3::expr number(z3::context& context, Bits value, unsigned width) {
  if (width <= 64) return context.bv_val(static_cast<uint64_t>(value), width);
  return z3::concat(number(context, value >> 64, width - 64), number(context, value, 64));
}

z3::expr as_bit(const z3::expr& truth) { return z3::ite(truth, truth.ctx().bv_val(1, 1), truth.ctx().bv_val(0, 1)); }

z3::expr count_bits(Op op, const z3::expr& a, unsigned width) {
  z3::expr count = a.ctx().bv_val(op == Op::kPopulationCount ? 0 : width, width);
  for (unsigned bit = 0; bit < width; ++bit) {
    const unsigned place = op == Op::kTrailingZeros ? width - 1 - bit : bit;
    const z3::expr with_bit = op == Op::kPopulationCount ? count + 1 : a.ctx().bv_val(width - 1 - bit, width);
    count = z3::ite(a.extract(place, place) == 1, with_bit, count);
  }
  return count;
}

z3::expr combine(const Node& node, const z3::expr& a, const z3::expr& b, const z3::expr& c) {
  switch (node.op) {
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return z3::udiv(a, b);
    case Op::kSignedDivide:
      return a / b;
    case Op::kRemainder:
      return z3::urem(a, b);
    case Op::kSignedRemainder:
      return z3::srem(a, b);
    case Op::kAnd:
      return a & b;
    case Op::kOr:
      return a | b;
    case Op::kXor:
      return a ^ b;
    case Op::kShiftLeft:
      return z3::shl(a, b);
    case Op::kShiftRight:
      return z3::lshr(a, b);
    case Op::kSignedShiftRight:
      return z3::ashr(a, b);
    case Op::kEqual:
      return as_bit(a == b);
    case Op::kLess:
      return as_bit(z3::ult(a, b));
    case Op::kSignedLess:
      return as_bit(a < b);
    case Op::kSelect:
      return z3::ite(a == 1, b, c);
    case Op::kZeroExtend:
      return z3::zext(a, node.width - a.get_sort().bv_size());
    case Op::kSignExtend:
      return z3::sext(a, node.width - a.get_sort().bv_size());
    case Op::kExtract:
      return a.extract(b.get_numeral_uint() + node.width - 1, b.get_numeral_uint());
    case Op::kConcat:
      return z3::concat(b, a);
    default:
      return count_bits(node.op, a, node.width);
  }
}

bool divides(Op op) { return op >= Op::kDivide && op <= Op::kSignedRemainder; }

}  // namespace

BitVectors::BitVectors(const Terms& terms)
    : terms_(terms), valuation_(terms), context_(std::make_unique<z3::context>()) {}
BitVectors::~BitVectors() = default;

Answer BitVectors::solve(std::span<const Term> truths, std::set<SymbolId> frozen, const Freedom& freedom,
                         uint32_t effort, Assignment& values) {
  z3::context& context = *context_;
  const std::vector<Term> parts = terms_.closure(truths);
  const auto freeze = [&](Term term) { frozen.insert(terms_.symbols_in(term).begin(), terms_.symbols_in(term).end()); };
  for (const Term part : parts) {
    const Node& node = terms_[part];
    if (freedom.fixes_divisors && divides(node.op)) freeze(node.operands[1]);
    if (!freedom.frees_reals && is_real(node.op)) freeze(part);
  }
  const auto is_fixed = [&](Term term) {
    return std::ranges::all_of(terms_.symbols_in(term), [&](SymbolId symbol) { return frozen.contains(symbol); });
  };
  uint64_t size = 0;
  for (const Term part : parts) {
    const Node& node = terms_[part];
    const bool is_quadratic = (node.op == Op::kMultiply || divides(node.op)) && !is_fixed(part);
    size += kStepsOfTerm + (is_quadratic ? uint64_t{node.width} * node.width : 0);
  }
  steps_taken_ += std::min<uint64_t>(size, effort);
  if (size >= effort) return Answer::kOutOfBudget;

  z3::solver solver(context, "QF_BV");
  valuation_.reset(values);
  std::unordered_map<Term, z3::expr> made{{kNoTerm, context.bv_val(0, 1)}};
  std::vector<std::pair<SymbolId, z3::expr>> chosen;
  const auto any_value = [&](Term term, unsigned width) {
    return context.constant(context.int_symbol(static_cast<int>(term)), context.bv_sort(width));
  };
  const auto choose = [&](Term term, SymbolId id) {
    const Symbol& symbol = terms_.symbols()[id];
    const uint64_t now = terms_.value_of(id, values);
    z3::expr value = any_value(term, symbol.width);
    if (symbol.range) {
      solver.add(value >= number(context, symbol.range->first, symbol.width) &&
                 value <= number(context, symbol.range->second, symbol.width));
    } else if (symbol.type == Symbol::Type::kSize && symbol.width > freedom.size_bits) {
      value = z3::zext(any_value(term, freedom.size_bits), symbol.width - freedom.size_bits);
      if (now >> freedom.size_bits != 0)
        value = z3::ite(any_value(term, 1) == 1, number(context, now, symbol.width), value);
    }
    return chosen.emplace_back(id, value).second;
  };
  for (const Term part : parts) {
    const Node& node = terms_[part];
    const auto [a, b, c] = node.operands;
    made.emplace(part, is_fixed(part)           ? number(context, valuation_(part), node.width)
                       : node.op == Op::kSymbol ? choose(part, node.value)
                       : is_real(node.op)       ? any_value(part, node.width)
                                                : combine(node, made.at(a), made.at(b), made.at(c)));
  }
  for (const Term truth : truths) solver.add(made.at(truth) == 1);

  const uint64_t before = steps_of(solver);
  const Answer answer = check(solver, effort - size);
  steps_taken_ += steps_of(solver) - before;
  if (answer != Answer::kSatisfiable) return answer;
  const z3::model model = solver.get_model();
  for (const auto& [symbol, value] : chosen)
    terms_.assign(symbol, model.eval(value, true).get_numeral_uint64(), values);
  return answer;
}

}  // namespace warplint::symbolic
