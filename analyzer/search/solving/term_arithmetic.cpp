#include "analyzer/search/solving/term_arithmetic.h"

#include "analyzer/simulate/arithmetic.h"

namespace warplint::search {
namespace {

using kernel::Mode;
using kernel::Op;
using symbolic::constant;
using symbolic::kNoTerm;
using symbolic::Word;
using Operation = symbolic::Op;

class Translator {
 public:
  Translator(symbolic::Terms& terms, const kernel::Instruction& instruction, std::span<const Word> operands)
      : terms_(terms), instruction_(instruction), operands_(operands), bits_(instruction.type.bits) {}

  std::optional<Word> result() {
    if (instruction_.op == Op::kMove) return in(0);
    if (instruction_.op == Op::kSelect) return terms_.select(in(2, 1), in(0), in(1));
    if (instruction_.op == Op::kConvert) return conversion();
    if (instruction_.op == Op::kCompare) return comparison();
    return instruction_.type.is_float() ? real() : integer();
  }

 private:
  bool is_signed() const { return instruction_.type.is_signed(); }
  Word in(size_t index, unsigned width) { return terms_.resize(operands_[index], width); }
  Word in(size_t index) { return in(index, bits_); }
  Word widened(size_t index) { return terms_.resize(in(index), 2 * bits_, is_signed()); }
  Word plain(Operation operation) { return terms_.apply(operation, in(0), in(1)); }
  Word by_sign(Operation if_signed, Operation otherwise) { return plain(is_signed() ? if_signed : otherwise); }
  Word inverted(const Word& word) {
    return terms_.apply(Operation::kXor, word, constant(~symbolic::Bits{0}, word.width));
  }
  Word negated(const Word& word) { return terms_.apply(Operation::kSubtract, constant(0, word.width), word); }
  Word less(const Word& a, const Word& b) {
    return terms_.compare(instruction_.type.is_float() ? Operation::kRealLess
                          : is_signed()                ? Operation::kSignedLess
                                                       : Operation::kLess,
                          a, b);
  }
  std::optional<uint64_t> fixed(size_t index) const {
    return operands_[index].term == kNoTerm ? std::optional(operands_[index].low()) : std::nullopt;
  }

  std::optional<Word> conversion() {
    const kernel::Type from = instruction_.source_type;
    const Word source = in(0, from.bits);
    if (instruction_.has(kernel::Flag::kClamp)) return std::nullopt;
    if (!from.is_float() && !instruction_.type.is_float()) return terms_.resize(source, bits_, from.is_signed());
    if (!from.is_float())
      return terms_.apply(from.is_signed() ? Operation::kRealFromSigned : Operation::kRealFromUnsigned, bits_, source);
    const Mode mode = instruction_.mode;
    const Word whole = mode == Mode::kDown ? terms_.apply(Operation::kFloor, from.bits, source)
                       : mode == Mode::kUp ? terms_.apply(Operation::kCeiling, from.bits, source)
                                           : source;
    return terms_.apply(instruction_.type.is_float() ? Operation::kRealResize : Operation::kRealToInteger, bits_,
                        whole);
  }

  std::optional<Word> comparison() {
    const auto equal = [&] {
      return terms_.compare(instruction_.type.is_float() ? Operation::kRealEqual : Operation::kEqual, in(0), in(1));
    };
    switch (instruction_.mode) {
      case Mode::kEqual:
        return equal();
      case Mode::kNotEqual:
        return terms_.negation(equal());
      case Mode::kLess:
        return less(in(0), in(1));
      case Mode::kGreater:
        return less(in(1), in(0));
      case Mode::kLessOrEqual:
        return terms_.negation(less(in(1), in(0)));
      case Mode::kGreaterOrEqual:
        return terms_.negation(less(in(0), in(1)));
      default:
        return std::nullopt;
    }
  }

  std::optional<Word> real() {
    switch (instruction_.op) {
      case Op::kAdd:
        return plain(Operation::kRealAdd);
      case Op::kSubtract:
        return plain(Operation::kRealSubtract);
      case Op::kMultiply:
        return plain(Operation::kRealMultiply);
      case Op::kDivide:
        return plain(Operation::kRealDivide);
      default:
        return std::nullopt;
    }
  }

  std::optional<Word> integer() {
    switch (instruction_.op) {
      case Op::kAdd:
      case Op::kSubtract: {
        const Operation operation = instruction_.op == Op::kAdd ? Operation::kAdd : Operation::kSubtract;
        return operands_.size() > 2 ? terms_.apply(operation, plain(operation), in(2)) : plain(operation);
      }
      case Op::kMultiply:
        return plain(Operation::kMultiply);
      case Op::kMultiplyWide:
        return terms_.apply(Operation::kMultiply, widened(0), widened(1));
      case Op::kMultiplyHigh:
        return terms_.extract(terms_.apply(Operation::kMultiply, widened(0), widened(1)), bits_, bits_);
      case Op::kDivide:
        return by_sign(Operation::kSignedDivide, Operation::kDivide);
      case Op::kRemainder:
        return by_sign(Operation::kSignedRemainder, Operation::kRemainder);
      case Op::kAbsolute:
        return terms_.select(less(in(0), constant(0, bits_)), negated(in(0)), in(0));
      case Op::kNegate:
        return negated(in(0));
      case Op::kMinimum:
        return terms_.select(less(in(0), in(1)), in(0), in(1));
      case Op::kMaximum:
        return terms_.select(less(in(0), in(1)), in(1), in(0));
      case Op::kAnd:
        return plain(Operation::kAnd);
      case Op::kOr:
        return plain(Operation::kOr);
      case Op::kXor:
        return plain(Operation::kXor);
      case Op::kNot:
        return inverted(in(0));
      case Op::kShiftLeft:
        return plain(Operation::kShiftLeft);
      case Op::kShiftRight:
        return by_sign(Operation::kSignedShiftRight, Operation::kShiftRight);
      default:
        return bits();
    }
  }

  std::optional<Word> bits() {
    const auto pair = [&] { return terms_.concat(in(0, 32), in(1, 32)); };
    const auto field_fits = [&](size_t position, size_t length) {
      return fixed(position) && fixed(length) > 0U && *fixed(position) + *fixed(length) <= bits_;
    };
    switch (instruction_.op) {
      case Op::kFunnelLeft:
      case Op::kFunnelRight:
        if (fixed(2).value_or(32) >= 32) return std::nullopt;
        return terms_.extract(pair(), instruction_.op == Op::kFunnelLeft ? 32 - *fixed(2) : *fixed(2), 32);
      case Op::kPopulationCount:
        return terms_.apply(Operation::kPopulationCount, bits_, in(0));
      case Op::kLeadingZeros:
        return terms_.apply(Operation::kLeadingZeros, bits_, in(0));
      case Op::kExtractBits:
        if (!field_fits(1, 2)) return std::nullopt;
        return terms_.resize(terms_.extract(in(0), *fixed(1), *fixed(2)), bits_, is_signed());
      case Op::kInsertBits: {
        if (!field_fits(2, 3)) return std::nullopt;
        const Word mask = constant(symbolic::truncated(~symbolic::Bits{0}, *fixed(3)) << *fixed(2), bits_);
        const Word moved = terms_.apply(Operation::kShiftLeft, in(0), constant(*fixed(2), bits_));
        return terms_.apply(Operation::kOr, terms_.apply(Operation::kAnd, moved, mask),
                            terms_.apply(Operation::kAnd, in(1), inverted(mask)));
      }
      case Op::kPermuteBytes:
        return fixed(2) ? std::optional(permuted(pair(), *fixed(2))) : std::nullopt;
      case Op::kToGeneric:
        if (simulate::window_of(instruction_.space) == 0) return in(0);
        return terms_.concat(in(0, 32), constant(simulate::window_of(instruction_.space) >> 32, 32));
      case Op::kFromGeneric:
        return simulate::window_of(instruction_.space) == 0 ? in(0) : in(0, 32);
      default:
        return std::nullopt;
    }
  }

  Word permuted(const Word& bytes, uint64_t selectors) {
    std::optional<Word> whole;
    for (unsigned place = 0; place < 4; ++place, selectors >>= 4) {
      Word byte = terms_.extract(bytes, 8 * (selectors & 7), 8);
      if ((selectors & 8) != 0) byte = terms_.resize(terms_.extract(byte, 7, 1), 8, true);
      whole = whole ? terms_.concat(*whole, byte) : byte;
    }
    return *whole;
  }

  symbolic::Terms& terms_;
  const kernel::Instruction& instruction_;
  std::span<const Word> operands_;
  unsigned bits_;
};

}  // namespace

std::optional<Word> apply(symbolic::Terms& terms, const kernel::Instruction& instruction,
                          std::span<const Word> operands) {
  return Translator(terms, instruction, operands).result();
}

}  // namespace warplint::search
