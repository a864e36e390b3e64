#include "analyzer/symbolic/bit_vectors.h"

#include <bit>

#include <z3++.h>

#include "analyzer/symbolic/z3_steps.h"

namespace warplint::symbolic {
namespace {

using Part = Formula::Part;

/// Z3 does not count the turning of terms into clauses, which takes this long for each pair of bits in a product.
constexpr uint64_t kStepsOfTerm = 20;
/// A new context takes about as long to make.
constexpr uint32_t kQuickSteps = 10'000;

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

z3::expr combine(const Part& part, const z3::expr& a, const z3::expr& b, const z3::expr& c) {
  switch (part.op) {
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
      return z3::zext(a, part.width - a.get_sort().bv_size());
    case Op::kSignExtend:
      return z3::sext(a, part.width - a.get_sort().bv_size());
    case Op::kExtract:
      return a.extract(b.get_numeral_uint() + part.width - 1, b.get_numeral_uint());
    case Op::kConcat:
      return z3::concat(b, a);
    default:
      return count_bits(part.op, a, part.width);
  }
}

/// Z3 would build a whole divider for it.
z3::expr divided_by_power(Op op, const z3::expr& a, int power) {
  const auto width = static_cast<int>(a.get_sort().bv_size());
  const z3::expr towards_zero = a + z3::lshr(z3::ashr(a, width - 1), width - power);
  return op == Op::kSignedDivide ? z3::ashr(towards_zero, power) : a - z3::shl(z3::ashr(towards_zero, power), power);
}

/// The work on a product or a quotient grows with the square of its width, and sizes fill few of their 64 bits.
unsigned working_width(const Part& part, const Formula& formula) {
  const Interval& a = formula.parts[part.operands[0]].values;
  const Interval& b = formula.parts[part.operands[1]].values;
  const bool is_unsigned = part.op == Op::kDivide || part.op == Op::kRemainder;
  if (is_unsigned && (a.low < 0 || b.low < 0)) return part.width;
  return std::min<unsigned>(std::max({a.bits(), b.bits(), part.values.bits()}), part.width);
}

bool is_quadratic(Op op) { return op == Op::kMultiply || divides(op); }

bool is_power_of_two(const Part& part) {
  return part.op == Op::kConstant && part.width <= 64 && part.values.low > 1 &&
         std::has_single_bit(static_cast<uint64_t>(part.value));
}

z3::expr product_or_quotient(const Part& part, const Formula& formula, const z3::expr& a, const z3::expr& b) {
  const Part& divisor = formula.parts[part.operands[1]];
  const bool is_signed = part.op == Op::kSignedDivide || part.op == Op::kSignedRemainder;
  const bool are_natural = formula.parts[part.operands[0]].values.low >= 0 && divisor.values.low >= 0;
  if (is_signed && !are_natural && is_power_of_two(divisor))
    return divided_by_power(part.op, a, std::countr_zero(static_cast<uint64_t>(divisor.value)));
  Part narrow = part;
  narrow.width = working_width(part, formula);
  if (is_signed && are_natural) narrow.op = part.op == Op::kSignedDivide ? Op::kDivide : Op::kRemainder;
  const z3::expr result = combine(narrow, a.extract(narrow.width - 1, 0), b.extract(narrow.width - 1, 0), b);
  return (part.values.low >= 0 ? z3::zext : z3::sext)(result, part.width - narrow.width);
}

z3::expr unknown(z3::solver& solver, const Part& part, uint32_t index) {
  z3::context& context = solver.ctx();
  const auto any_value = [&](unsigned width) {
    return context.constant(context.int_symbol(static_cast<int>(index)), context.bv_sort(width));
  };
  if (!part.chosen) return any_value(part.width);
  const auto [low, high] = *part.chosen;
  if (low != 0 || high <= 1 || !std::has_single_bit(static_cast<uint64_t>(high) + 1)) {
    const z3::expr value = any_value(part.width);
    solver.add(value >= number(context, low, part.width) && value <= number(context, high, part.width));
    return value;
  }
  const unsigned bits = std::min<unsigned>(part.chosen->bits() - 1, part.width);
  const z3::expr value = z3::zext(any_value(bits), part.width - bits);
  return part.value != 0 ? z3::ite(any_value(1) == 1, number(context, part.value, part.width), value) : value;
}

BitVectors::Reply ask(z3::context& context, const Formula& formula, uint32_t effort) {
  z3::solver solver(context, "QF_BV");
  std::vector<z3::expr> made;
  for (const Part& part : formula.parts) {
    const auto [a, b, c] = part.operands;
    made.push_back(part.op == Op::kConstant ? number(context, part.value, part.width)
                   : part.op == Op::kSymbol ? unknown(solver, part, made.size())
                   : is_quadratic(part.op)  ? product_or_quotient(part, formula, made[a], made[b])
                                            : combine(part, made[a], made[b], made[c]));
  }
  for (const uint32_t truth : formula.truths) solver.add(made[truth] == 1);

  const uint64_t before = steps_of(solver);
  BitVectors::Reply reply{check(solver, effort), steps_of(solver) - before};
  if (reply.answer != Answer::kSatisfiable) return reply;
  const z3::model model = solver.get_model();
  for (uint32_t index = 0; index < made.size(); ++index) {
    if (formula.parts[index].op == Op::kSymbol && formula.parts[index].width <= 64)
      reply.values[index] = model.eval(made[index], true).get_numeral_uint64();
  }
  return reply;
}

/// What a context has seen steers Z3. In a new one, the reply is the same whichever process or kernel asks first.
BitVectors::Reply ask_once(const Formula& formula, uint32_t effort) {
  static std::map<std::pair<uint32_t, Formula>, BitVectors::Reply> replies;
  const auto known = replies.find({effort, formula});
  if (known != replies.end()) return known->second;
  z3::context context;
  return replies[{effort, formula}] = ask(context, formula, effort);
}

}  // namespace

BitVectors::BitVectors() : context_(std::make_unique<z3::context>()) {}
BitVectors::~BitVectors() = default;

BitVectors::Reply BitVectors::solve(const Formula& formula, uint32_t effort) {
  uint64_t size = 0;
  for (const Part& part : formula.parts) {
    const uint64_t width = is_quadratic(part.op) ? working_width(part, formula) : 0;
    size += kStepsOfTerm + (width * width);
  }
  if (size >= effort) return {.steps = effort};
  Reply reply = size < kQuickSteps ? ask(*context_, formula, std::min<uint64_t>(kQuickSteps, effort - size)) : Reply();
  if (reply.answer == Answer::kOutOfBudget && reply.steps < effort - size) reply = ask_once(formula, effort - size);
  reply.steps += size;
  return reply;
}

}  // namespace warplint::symbolic
