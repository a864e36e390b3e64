#include <functional>

#include "analyzer/kernel/emitter.h"
#include "analyzer/kernel/encodings.h"

namespace warplint::kernel {
namespace {

constexpr Type kPredicate{.bits = 1};
constexpr Type kWord{.bits = 32};
constexpr Type kLong{.bits = 64};

Register result_of(Emitter& e) {
  const Register result = e.written(e.operand(0)).front();
  return result != kNone ? result : e.new_register();
}

std::vector<Register> read_inputs(Emitter& e, size_t count) {
  std::vector<Register> inputs;
  for (size_t i = 1; i <= count; ++i) inputs.push_back(e.read(i));
  return inputs;
}

bool decode_direct(Emitter& e) {
  using enum Op;
  static const std::map<std::string_view, std::pair<Op, size_t>> kOperations{{"div", {kDivide, 2}},
                                                                             {"rem", {kRemainder, 2}},
                                                                             {"abs", {kAbsolute, 1}},
                                                                             {"neg", {kNegate, 1}},
                                                                             {"min", {kMinimum, 2}},
                                                                             {"max", {kMaximum, 2}},
                                                                             {"and", {kAnd, 2}},
                                                                             {"or", {kOr, 2}},
                                                                             {"xor", {kXor, 2}},
                                                                             {"not", {kNot, 1}},
                                                                             {"shl", {kShiftLeft, 2}},
                                                                             {"shr", {kShiftRight, 2}},
                                                                             {"clz", {kLeadingZeros, 1}},
                                                                             {"brev", {kReverseBits, 1}},
                                                                             {"popc", {kPopulationCount, 1}},
                                                                             {"bfe", {kExtractBits, 3}},
                                                                             {"bfi", {kInsertBits, 4}},
                                                                             {"prmt", {kPermuteBytes, 3}},
                                                                             {"lop3", {kLogic3, 4}},
                                                                             {"selp", {kSelect, 3}},
                                                                             {"fns", {kFindNthBit, 3}},
                                                                             {"sqrt", {kSquareRoot, 1}},
                                                                             {"lg2", {kLog2, 1}},
                                                                             {"ex2", {kExp2, 1}},
                                                                             {"mapa", {kMapRank, 2}}};
  const auto found = kOperations.find(e.source().opcode);
  if (found == kOperations.end()) return false;
  const auto [op, inputs] = found->second;
  const bool is_variant = (op == kPermuteBytes && e.source().qualifiers.size() > 1) ||
                          (op != kAbsolute && e.has("abs")) || e.operand_count() > inputs + 1;
  if (is_variant) return false;
  const Register value = e.compute(op, e.type(), read_inputs(e, inputs), e.has("relu") ? kNone : result_of(e));
  if (e.has("relu")) e.compute(kMaximum, e.type(), {value, e.constant(0)}, result_of(e));
  return true;
}

/// The last step of add, sub and mad, with or without the carry flag.
void emit_sum(Emitter& e, Op op, Type type, std::vector<Register> inputs) {
  if (e.source().opcode.ends_with('c')) inputs.push_back(e.carry_flag());
  const Register carry = e.has("cc") ? e.compute(op == Op::kAdd ? Op::kCarry : Op::kBorrow, type, inputs) : kNone;
  e.compute(op, type, inputs, result_of(e));
  if (carry != kNone) e.compute(Op::kMove, kWord, {carry}, e.carry_flag());
}

void decode_add(Emitter& e) { emit_sum(e, Op::kAdd, e.type(), read_inputs(e, 2)); }
void decode_subtract(Emitter& e) { emit_sum(e, Op::kSubtract, e.type(), read_inputs(e, 2)); }

Register emit_product(Emitter& e, Register result) {
  const Op op = e.has("hi") ? Op::kMultiplyHigh : e.has("wide") ? Op::kMultiplyWide : Op::kMultiply;
  return e.compute(op, e.type(), read_inputs(e, 2), result);
}

void decode_multiply(Emitter& e) { emit_product(e, result_of(e)); }

void decode_multiply_add(Emitter& e) {
  Type type = e.type();
  if (e.has("wide")) type.bits = std::min(type.bits * 2, 64);
  const Register product = emit_product(e, kNone);
  emit_sum(e, Op::kAdd, type, {product, e.read(3)});
}

void decode_reciprocal(Emitter& e) {
  const uint64_t one = e.type().bits == 64 ? 0x3ff0000000000000 : 0x3f800000;
  e.compute(Op::kDivide, e.type(), {e.constant(one), e.read(1)}, result_of(e));
}

void decode_move(Emitter& e) {
  const std::vector<Register> results = e.written(e.operand(0));
  const std::vector<Register> parts = e.read_each(e.operand(1));
  const unsigned bits = e.type().bits;
  if (results.size() == parts.size()) {
    const Type type{.bits = static_cast<uint8_t>(std::min(bits, 64U))};
    for (size_t i = 0; i < parts.size(); ++i) e.compute(Op::kMove, type, {parts[i]}, results[i]);
  } else if (results.size() == 1) {
    // A register holds 64 bits at most: of a b128, the low half.
    const unsigned width = std::max<unsigned>(bits / parts.size(), 1);
    Register packed = e.constant(0);
    for (size_t i = 0; i < parts.size() && i * width < 64; ++i) {
      packed = e.compute(Op::kInsertBits, kLong, {parts[i], packed, e.constant(i * width), e.constant(width)});
    }
    e.compute(Op::kMove, kLong, {packed}, results.front());
  } else {
    const unsigned width = bits / results.size();
    const Register packed = e.compute(Op::kMove, kLong, {e.read(1)});
    for (size_t i = 0; i < results.size(); ++i) {
      if (i * width >= 64) {
        e.emit({.op = Op::kOpaque, .results = {results[i]}, .inputs = {packed}, .offset = static_cast<int64_t>(i)});
      } else {
        e.compute(Op::kExtractBits, kLong, {packed, e.constant(i * width), e.constant(width)}, results[i]);
      }
    }
  }
}

Register emit_comparison(Emitter& e, Register result) {
  using enum Mode;
  static const std::map<std::string_view, Mode> kNames{
      {"eq", kEqual},   {"ne", kNotEqual},       {"lt", kLess},    {"le", kLessOrEqual},
      {"gt", kGreater}, {"ge", kGreaterOrEqual}, {"lo", kLess},    {"ls", kLessOrEqual},
      {"hi", kGreater}, {"hs", kGreaterOrEqual}, {"num", kAlways}, {"nan", kNever}};
  for (std::string_view word : e.source().qualifiers) {
    const bool unordered = word == "nan" || (word.size() == 3 && word.ends_with('u'));
    if (unordered && word != "nan") word.remove_suffix(1);
    const auto found = kNames.find(word);
    if (found == kNames.end()) continue;
    Instruction compare{.op = Op::kCompare, .mode = found->second, .type = e.type(), .inputs = read_inputs(e, 2)};
    compare.results = {result != kNone ? result : e.new_register({.bits = 1})};
    compare.set(Flag::kUnordered, unordered);
    return e.emit(compare).results.front();
  }
  e.fail("names no comparison");
}

/// Applies the optional ".and c", ".or c" or ".xor c" of setp and set.
Register combine_predicate(Emitter& e, Register value) {
  if (e.operand_count() < 4) return value;
  return e.compute(e.has("and") ? Op::kAnd : e.has("or") ? Op::kOr : Op::kXor, kPredicate, {value, e.read(3)});
}

void decode_set_predicate(Emitter& e) {
  const std::vector<Register> results = e.written(e.operand(0));
  if (results.size() == 1 && e.operand_count() == 3) {
    emit_comparison(e, results.front());
    return;
  }
  const Register holds = emit_comparison(e, kNone);
  const Register first = combine_predicate(e, holds);
  const Register second = combine_predicate(e, e.compute(Op::kNot, kPredicate, {holds}));
  e.compute(Op::kMove, kPredicate, {first}, results.front());
  if (results.size() > 1) e.compute(Op::kMove, kPredicate, {second}, results[1]);
}

void decode_set(Emitter& e) {
  const uint64_t truth = e.types().front().is_float() ? 0x3f800000 : 0xffffffff;
  const Register holds = combine_predicate(e, emit_comparison(e, kNone));
  e.compute(Op::kSelect, kWord, {e.constant(truth), e.constant(0), holds}, result_of(e));
}

void decode_select_by_sign(Emitter& e) {
  const Register holds = e.new_register();
  e.emit({.op = Op::kCompare,
          .mode = Mode::kGreaterOrEqual,
          .type = e.type(),
          .results = {holds},
          .inputs = {e.read(3), e.constant(0)}});
  e.compute(Op::kSelect, e.types().front(), {e.read(1), e.read(2), holds}, result_of(e));
}

void decode_convert(Emitter& e) {
  if (e.types().size() != 2 || e.operand_count() != 2) return decode_opaque(e);
  Instruction convert{.op = Op::kConvert, .type = e.types().front(), .source_type = e.type()};
  convert.mode =
      e.mode({{"rni", Mode::kNearest}, {"rzi", Mode::kTowardZero}, {"rmi", Mode::kDown}, {"rpi", Mode::kUp}});
  convert.set(Flag::kClamp, e.has("sat"));
  convert.inputs = {e.read(1)};
  convert.results = {result_of(e)};
  e.emit(convert);
}

void decode_funnel_shift(Emitter& e) {
  Instruction shift{
      .op = e.has("l") ? Op::kFunnelLeft : Op::kFunnelRight, .results = {result_of(e)}, .inputs = read_inputs(e, 3)};
  shift.set(Flag::kClamp, e.has("clamp"));
  e.emit(shift);
}

void decode_find_top_bit(Emitter& e) {
  Instruction find{.op = Op::kFindTopBit, .type = e.type(), .results = {result_of(e)}, .inputs = {e.read(1)}};
  find.mode = e.mode({{"shiftamt", Mode::kUp}});
  e.emit(find);
}

Register read_bit_count(Emitter& e, size_t index) {
  return e.compute(e.has("wrap") ? Op::kAnd : Op::kMinimum, kWord,
                   {e.read(index), e.constant(e.has("wrap") ? 31 : 32)});
}

void decode_bit_mask(Emitter& e) {
  e.compute(Op::kInsertBits, kWord, {e.constant(~0U), e.constant(0), read_bit_count(e, 1), read_bit_count(e, 2)},
            result_of(e));
}

void decode_extend(Emitter& e) {
  e.compute(Op::kExtractBits, e.type(), {e.read(1), e.constant(0), read_bit_count(e, 2)}, result_of(e));
}

void decode_multiply_24(Emitter& e) {
  if (e.has("hi")) return decode_opaque(e);
  const auto low_bits = [&](size_t index) {
    return e.compute(Op::kExtractBits, e.type(), {e.read(index), e.constant(0), e.constant(24)});
  };
  const Register product = e.compute(Op::kMultiply, e.type(), {low_bits(1), low_bits(2)});
  e.compute(Op::kAdd, e.type(), {product, e.operand_count() > 3 ? e.read(3) : e.constant(0)}, result_of(e));
}

void decode_space_operation(Emitter& e) {
  if (e.spaces().empty()) e.fail("names no space");
  const Op op = e.source().opcode == "isspacep" ? Op::kIsSpace : e.has("to") ? Op::kFromGeneric : Op::kToGeneric;
  e.emit({.op = op,
          .space = e.spaces().front(),
          .type = kLong,
          .results = {result_of(e)},
          .inputs = {e.read(e.operand(1))}});
}

void decode_rank_of_address(Emitter& e) {
  e.compute(Op::kShiftRight, kWord, {e.read(1), e.constant(kRankShift)}, result_of(e));
}

void decode_active_mask(Emitter& e) { e.emit({.op = Op::kActiveMask, .results = {result_of(e)}}); }

void decode_pending_count(Emitter& e) {
  e.compute(Op::kShiftRight, kLong, {e.read(1), e.constant(kTokenPendingShift)}, result_of(e));
}

void decode_cancel_query(Emitter& e) {
  const std::vector<Register> results = e.written(e.operand(0));
  const Register response = e.read(1);
  const auto extract = [&](const ResponseField& field, Register result) {
    e.compute(Op::kExtractBits, kLong, {response, e.constant(field.shift), e.constant(field.bits)}, result);
  };
  if (e.has("is_canceled")) return extract(kResponseValid, results.front());
  const size_t first = e.has("get_first_ctaid::z") ? 2 : e.has("get_first_ctaid::y") ? 1 : 0;
  for (size_t i = 0; i < results.size() && first + i < kResponseBlock.size(); ++i)
    extract(kResponseBlock[first + i], results[i]);
}

}  // namespace

bool decode_arithmetic(Emitter& emitter) {
  static const std::map<std::string_view, void (*)(Emitter&)> kDecoders{{"add", decode_add},
                                                                        {"addc", decode_add},
                                                                        {"sub", decode_subtract},
                                                                        {"subc", decode_subtract},
                                                                        {"mul", decode_multiply},
                                                                        {"mad", decode_multiply_add},
                                                                        {"madc", decode_multiply_add},
                                                                        {"fma", decode_multiply_add},
                                                                        {"mul24", decode_multiply_24},
                                                                        {"mad24", decode_multiply_24},
                                                                        {"rcp", decode_reciprocal},
                                                                        {"mov", decode_move},
                                                                        {"setp", decode_set_predicate},
                                                                        {"set", decode_set},
                                                                        {"slct", decode_select_by_sign},
                                                                        {"cvt", decode_convert},
                                                                        {"shf", decode_funnel_shift},
                                                                        {"bfind", decode_find_top_bit},
                                                                        {"bmsk", decode_bit_mask},
                                                                        {"szext", decode_extend},
                                                                        {"cvta", decode_space_operation},
                                                                        {"isspacep", decode_space_operation},
                                                                        {"getctarank", decode_rank_of_address},
                                                                        {"activemask", decode_active_mask},
                                                                        {"mbarrier", decode_pending_count},
                                                                        {"clusterlaunchcontrol", decode_cancel_query}};
  const std::string& opcode = emitter.source().opcode;
  const bool only_moves_bits = opcode == "mov" || opcode == "clusterlaunchcontrol";
  const auto is_simulated = [](Type type) { return type.kind != Type::Kind::kOther && type.bits <= 64; };
  if (!only_moves_bits && !std::ranges::all_of(emitter.types(), is_simulated)) return false;
  if (emitter.has("sat") && opcode != "cvt") return false;
  if ((opcode == "set" || opcode == "slct") && emitter.types().size() != 2) emitter.fail("needs two types");

  const auto found = kDecoders.find(opcode);
  if (found == kDecoders.end()) return decode_direct(emitter);
  found->second(emitter);
  return true;
}

void decode_opaque(Emitter& emitter) {
  Instruction opaque{.op = Op::kOpaque, .type = emitter.type(), .results = emitter.written(emitter.operand(0))};
  opaque.offset = static_cast<int64_t>(std::hash<std::string>{}(emitter.source().spelling()));
  for (size_t i = 1; i < emitter.operand_count(); ++i) {
    std::ranges::copy(emitter.read_each(emitter.operand(i)), back_inserter(opaque.inputs));
  }
  emitter.emit(opaque);
}

}  // namespace warplint::kernel
