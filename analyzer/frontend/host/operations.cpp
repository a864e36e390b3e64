#include "analyzer/frontend/host/operations.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "analyzer/frontend/files.h"

namespace warplint::frontend::host {
namespace {

using launch::Scalar;
using launch::Slot;
using llvm::dyn_cast;
using llvm::Instruction;
using symbolic::Bits;
using symbolic::Op;
using Kind = launch::Operation::Kind;

Bits bits_of(const llvm::APInt& number) {
  const llvm::APInt wide = number.zextOrTrunc(128);
  return Bits{wide.extractBitsAsZExtValue(64, 64)} << 64 | wide.extractBitsAsZExtValue(64, 0);
}

Bits scalar_value(const llvm::Constant& constant, const llvm::DataLayout& layout, const ObjectIds& ids) {
  if (const auto* integer = dyn_cast<llvm::ConstantInt>(&constant)) return bits_of(integer->getValue());
  if (const auto* real = dyn_cast<llvm::ConstantFP>(&constant)) return bits_of(real->getValue().bitcastToAPInt());
  if (const auto* object = dyn_cast<llvm::GlobalObject>(&constant)) return launch::address_of(ids.lookup(object));
  if (!llvm::isa<llvm::ConstantExpr, llvm::GlobalAlias>(constant)) return 0;
  const auto operand = [&](unsigned index) {
    return scalar_value(*llvm::cast<llvm::Constant>(constant.getOperand(index)), layout, ids);
  };
  llvm::APInt offset(64, 0);
  if (const auto* element = dyn_cast<llvm::GEPOperator>(&constant)) element->accumulateConstantOffset(layout, offset);
  const unsigned opcode = llvm::Operator::getOpcode(&constant);
  return operand(0) + offset.getZExtValue() +
         (opcode == Instruction::Add   ? operand(1)
          : opcode == Instruction::Sub ? -operand(1)
                                       : 0);
}

std::optional<Op> binary_op(unsigned opcode) {
  static const std::map<unsigned, Op> kOps{{Instruction::Add, Op::kAdd},
                                           {Instruction::Sub, Op::kSubtract},
                                           {Instruction::Mul, Op::kMultiply},
                                           {Instruction::UDiv, Op::kDivide},
                                           {Instruction::SDiv, Op::kSignedDivide},
                                           {Instruction::URem, Op::kRemainder},
                                           {Instruction::SRem, Op::kSignedRemainder},
                                           {Instruction::And, Op::kAnd},
                                           {Instruction::Or, Op::kOr},
                                           {Instruction::Xor, Op::kXor},
                                           {Instruction::Shl, Op::kShiftLeft},
                                           {Instruction::LShr, Op::kShiftRight},
                                           {Instruction::AShr, Op::kSignedShiftRight},
                                           {Instruction::FAdd, Op::kRealAdd},
                                           {Instruction::FSub, Op::kRealSubtract},
                                           {Instruction::FMul, Op::kRealMultiply},
                                           {Instruction::FDiv, Op::kRealDivide}};
  const auto found = kOps.find(opcode);
  return found != kOps.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Op> intrinsic_op(llvm::Intrinsic::ID id) {
  namespace intrinsic = llvm::Intrinsic;
  static const std::map<intrinsic::ID, Op> kOps{{intrinsic::ctlz, Op::kLeadingZeros},
                                                {intrinsic::cttz, Op::kTrailingZeros},
                                                {intrinsic::ctpop, Op::kPopulationCount},
                                                {intrinsic::floor, Op::kFloor},
                                                {intrinsic::ceil, Op::kCeiling},
                                                {intrinsic::round, Op::kRound},
                                                {intrinsic::sqrt, Op::kSquareRoot},
                                                {intrinsic::log, Op::kLog},
                                                {intrinsic::log2, Op::kLog2},
                                                {intrinsic::pow, Op::kPower}};
  const auto found = kOps.find(id);
  return found != kOps.end() ? std::optional(found->second) : std::nullopt;
}

/// Arithmetic is modelled for integers, floats and doubles.
bool is_plain(const llvm::Value* value) {
  const llvm::Type* type = value->getType();
  return type->isIntOrPtrTy() || type->isFloatTy() || type->isDoubleTy();
}

/// How many scalars of a struct come ahead of a member.
uint32_t first_part(llvm::Type* type, llvm::ArrayRef<unsigned> indices, const llvm::DataLayout& layout) {
  uint32_t part = 0;
  for (const unsigned index : indices) {
    for (unsigned earlier = 0; earlier < index; ++earlier)
      part += scalars_of(*llvm::ExtractValueInst::getIndexedType(type, earlier), layout).size();
    type = llvm::ExtractValueInst::getIndexedType(type, index);
  }
  return part;
}

}  // namespace

SourcePlace place_of(const llvm::DebugLoc& location) {
  if (!location) return {};
  const std::filesystem::path file =
      std::filesystem::path(location->getDirectory().str()) / location->getFilename().str();
  return {without_dots(file.string()), location.getLine(), location.getCol()};
}

void add_contents(const llvm::Constant& constant, uint64_t offset, const llvm::DataLayout& layout, const ObjectIds& ids,
                  std::vector<std::pair<uint64_t, launch::Word>>& contents) {
  llvm::Type* type = constant.getType();
  if (constant.isNullValue() || llvm::isa<llvm::UndefValue>(constant)) return;
  if (!type->isAggregateType() && !type->isVectorTy()) {
    const unsigned width = llvm::alignTo(scalars_of(*type, layout).front().width, 8);
    contents.emplace_back(offset, symbolic::constant(scalar_value(constant, layout, ids), width));
    return;
  }
  auto* record = dyn_cast<llvm::StructType>(type);
  for (unsigned index = 0; const llvm::Constant* part = constant.getAggregateElement(index); ++index) {
    const uint64_t start = record != nullptr ? layout.getStructLayout(record)->getElementOffset(index)
                                             : index * layout.getTypeAllocSize(part->getType());
    add_contents(*part, offset + start, layout, ids, contents);
  }
}

OperationWriter::OperationWriter(const llvm::Function& function, const HostModule& host, const ObjectIds& ids,
                                 launch::Function& into)
    : host_(host), ids_(ids), layout_(function.getDataLayout()), into_(into) {
  constant(0, 64);
  for (const llvm::Argument& argument : function.args()) slot(argument);
  into.argument_count = into.slots.size() - 1;
  for (const llvm::Argument& argument : function.args()) {
    if (!argument.hasByValAttr()) continue;
    const Slot size = constant(layout_.getTypeAllocSize(argument.getParamByValType()), 64);
    const Slot own = constant(0, 64);
    emit({.kind = Kind::kAllocate, .result = own, .inputs = {size}});
    call_primitive("copy", {own, slot(argument), size});
    slots_[&argument] = own;
  }
}

void OperationWriter::emit(launch::Operation operation) {
  operation.is_in_loop = is_in_loop;
  into_.code.push_back(operation);
}

Slot OperationWriter::constant(Bits value, unsigned width) {
  into_.slots.push_back(symbolic::constant(value, width));
  return into_.slots.size() - 1;
}

Slot OperationWriter::slot(const llvm::Value& value) {
  const auto [entry, is_new] = slots_.try_emplace(&value, into_.slots.size());
  if (!is_new) return entry->second;
  std::vector<std::pair<uint64_t, launch::Word>> contents;
  if (const auto* known = dyn_cast<llvm::Constant>(&value)) add_contents(*known, 0, layout_, ids_, contents);
  for (const Scalar& scalar : scalars_of(*value.getType(), layout_)) {
    Bits bits = 0;
    for (const auto& [offset, word] : contents) {
      if (offset >= scalar.offset && 8 * (offset - scalar.offset) < scalar.width)
        bits |= word.value << 8 * (offset - scalar.offset);
    }
    constant(bits, scalar.width);
  }
  return entry->second;
}

Slot OperationWriter::compute(Op op, unsigned width, Slot a, Slot b, Slot c) {
  const Slot result = constant(0, width);
  emit({.op = op, .width = static_cast<uint8_t>(width), .result = result, .inputs = {a, b, c}});
  return result;
}

Slot OperationWriter::resize(Slot source, unsigned width, bool is_signed) {
  const Slot result = compute(is_signed ? Op::kSignExtend : Op::kZeroExtend, width, source);
  into_.code.back().kind = Kind::kResize;
  return result;
}

void OperationWriter::move(Slot target, Slot source) {
  emit({.kind = Kind::kResize,
        .op = Op::kZeroExtend,
        .width = into_.slots[target].width,
        .result = target,
        .inputs = {source}});
}

void OperationWriter::define(const Instruction& instruction, Slot source, uint32_t part) {
  const bool is_fresh = source >= first_temporary_ && !into_.code.empty() && into_.code.back().result == source;
  if (is_fresh && slot_count(instruction) == 1 && slots_.try_emplace(&instruction, source).second) return;
  move(slot(instruction) + part, source);
}

Slot OperationWriter::displaced(Slot address, uint64_t offset) {
  return offset != 0 ? binary(Op::kAdd, address, constant(offset, 64)) : address;
}

Slot OperationWriter::load(Slot address, const Scalar& scalar) {
  const Slot place = displaced(address, scalar.offset);
  const Slot result = constant(0, scalar.width);
  emit({.kind = Kind::kLoad,
        .width = scalar.width,
        .is_pointer = scalar.is_pointer,
        .result = result,
        .inputs = {place}});
  return result;
}

void OperationWriter::call_primitive(std::string_view name, std::vector<Slot> arguments) {
  into_.calls.push_back({slot(host_.primitive(name)), std::move(arguments)});
  emit({.kind = Kind::kCall, .index = static_cast<uint32_t>(into_.calls.size() - 1)});
}

void OperationWriter::add(const Instruction& instruction, bool launch_follows) {
  first_temporary_ = into_.slots.size();
  const auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(&instruction);
  const auto* call = dyn_cast<llvm::CallBase>(&instruction);
  if (llvm::isa<llvm::PHINode>(instruction) || add_access(instruction) || add_aggregate(instruction)) return;
  if (intrinsic != nullptr && add_intrinsic(*intrinsic)) return;
  if (call != nullptr && intrinsic == nullptr && !call->isInlineAsm()) return add_call(*call, launch_follows);
  const bool is_modelled = is_plain(&instruction) && llvm::all_of(instruction.operand_values(), is_plain);
  const std::optional<Slot> result = llvm::isa<llvm::BitCastInst, llvm::FreezeInst>(instruction)
                                         ? slot(*instruction.getOperand(0))
                                     : !is_modelled         ? std::nullopt
                                     : intrinsic != nullptr ? intrinsic_result(*intrinsic)
                                                            : scalar_result(instruction);
  if (result) return define(instruction, *result);
  for (const auto [part, scalar] : llvm::enumerate(scalars_of(*instruction.getType(), layout_)))
    emit({.kind = Kind::kInvent,
          .width = scalar.width,
          .is_pointer = scalar.is_pointer,
          .result = static_cast<Slot>(slot(instruction) + part)});
}

bool OperationWriter::add_access(const Instruction& instruction) {
  const auto operand = [&](unsigned index) { return slot(*instruction.getOperand(index)); };
  const std::vector<Scalar> scalars = scalars_of(*instruction.getType(), layout_);
  if (const auto* variable = dyn_cast<llvm::AllocaInst>(&instruction)) {
    Slot size = constant(layout_.getTypeAllocSize(variable->getAllocatedType()), 64);
    if (variable->isArrayAllocation()) size = binary(Op::kMultiply, size, resize(operand(0), 64));
    emit({.kind = Kind::kAllocate, .result = slot(instruction), .inputs = {size}});
  } else if (llvm::isa<llvm::LoadInst>(instruction)) {
    for (const auto [part, scalar] : llvm::enumerate(scalars)) define(instruction, load(operand(0), scalar), part);
  } else if (llvm::isa<llvm::StoreInst>(instruction)) {
    for (const auto [part, scalar] : llvm::enumerate(scalars_of(*instruction.getOperand(0)->getType(), layout_)))
      store(displaced(operand(1), scalar.offset), operand(0) + part);
  } else if (const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    using Update = llvm::AtomicRMWInst;
    static const std::map<Update::BinOp, Op> kOps{{Update::Add, Op::kAdd},
                                                  {Update::Sub, Op::kSubtract},
                                                  {Update::And, Op::kAnd},
                                                  {Update::Or, Op::kOr},
                                                  {Update::Xor, Op::kXor}};
    const auto op = kOps.find(update->getOperation());
    if (op == kOps.end() && update->getOperation() != Update::Xchg) return false;
    const Slot old = load(operand(0), scalars.front());
    store(operand(0), op != kOps.end() ? binary(op->second, old, operand(1)) : operand(1));
    define(instruction, old);
  } else if (llvm::isa<llvm::AtomicCmpXchgInst>(instruction)) {
    const Slot old = load(operand(0), scalars.front());
    const Slot matches = compute(Op::kEqual, 1, old, operand(1));
    store(operand(0), select(matches, operand(2), old));
    define(instruction, old);
    define(instruction, matches, 1);
  } else {
    return false;
  }
  return true;
}

bool OperationWriter::add_aggregate(const Instruction& instruction) {
  const auto operand = [&](unsigned index) { return slot(*instruction.getOperand(index)); };
  if (const auto* extraction = dyn_cast<llvm::ExtractValueInst>(&instruction)) {
    const Slot first = operand(0) + first_part(instruction.getOperand(0)->getType(), extraction->getIndices(), layout_);
    for (uint32_t part = 0; part < slot_count(instruction); ++part) define(instruction, first + part, part);
  } else if (const auto* insertion = dyn_cast<llvm::InsertValueInst>(&instruction)) {
    const uint32_t first = first_part(instruction.getType(), insertion->getIndices(), layout_);
    for (uint32_t part = 0; part < slot_count(instruction); ++part)
      define(instruction,
             part - first < slot_count(*instruction.getOperand(1)) ? operand(1) + part - first : operand(0) + part,
             part);
  } else {
    return false;
  }
  return true;
}

std::optional<Slot> OperationWriter::scalar_result(const Instruction& instruction) {
  const auto operand = [&](unsigned index) { return slot(*instruction.getOperand(index)); };
  if (const std::optional<Op> op = binary_op(instruction.getOpcode())) return binary(*op, operand(0), operand(1));
  if (const auto* test = dyn_cast<llvm::CmpInst>(&instruction)) return comparison(*test);
  if (llvm::isa<llvm::GetElementPtrInst>(instruction)) return element_address(instruction);
  if (instruction.getOpcode() == Instruction::FNeg)
    return binary(Op::kXor, operand(0), constant(Bits{1} << (width_of(operand(0)) - 1), width_of(operand(0))));
  if (!llvm::isa<llvm::SelectInst>(instruction)) return conversion(instruction);
  emit({.kind = Kind::kChoose, .inputs = {operand(0)}});
  return select(operand(0), operand(1), operand(2));
}

std::optional<Slot> OperationWriter::conversion(const Instruction& instruction) {
  if (!instruction.isCast()) return std::nullopt;
  const Slot source = slot(*instruction.getOperand(0));
  const unsigned width = scalars_of(*instruction.getType(), layout_).front().width;
  switch (instruction.getOpcode()) {
    case Instruction::SIToFP:
      return compute(Op::kRealFromSigned, width, source);
    case Instruction::UIToFP:
      return compute(Op::kRealFromUnsigned, width, source);
    case Instruction::FPToSI:
    case Instruction::FPToUI:
      return compute(Op::kRealToInteger, width, source);
    case Instruction::FPExt:
    case Instruction::FPTrunc:
      return compute(Op::kRealResize, width, source);
    default:
      return resize(source, width, instruction.getOpcode() == Instruction::SExt);
  }
}

Slot OperationWriter::comparison(const llvm::CmpInst& instruction) {
  using Test = llvm::CmpInst;
  const Slot a = slot(*instruction.getOperand(0));
  const Slot b = slot(*instruction.getOperand(1));
  const Test::Predicate predicate = instruction.getPredicate();
  if (instruction.isFPPredicate()) {
    // The predicate has a bit for each outcome that it accepts.
    const bool is_inverse = (predicate & Test::FCMP_UNO) != 0;
    const unsigned accepted = is_inverse ? instruction.getInversePredicate() : predicate;
    Slot holds = constant(is_inverse ? 1 : 0, 1);
    if ((accepted & Test::FCMP_OEQ) != 0) holds = binary(Op::kXor, holds, compute(Op::kRealEqual, 1, a, b));
    if ((accepted & Test::FCMP_OLT) != 0) holds = binary(Op::kXor, holds, compute(Op::kRealLess, 1, a, b));
    if ((accepted & Test::FCMP_OGT) != 0) holds = binary(Op::kXor, holds, compute(Op::kRealLess, 1, b, a));
    return holds;
  }
  const bool is_negated = predicate == Test::ICMP_NE || instruction.isNonStrictPredicate();
  const Test::Predicate strict = is_negated ? instruction.getInversePredicate() : predicate;
  const bool is_swapped = llvm::ICmpInst::isGT(strict);
  const Op op = strict == Test::ICMP_EQ ? Op::kEqual : instruction.isSigned() ? Op::kSignedLess : Op::kLess;
  const Slot holds = compute(op, 1, is_swapped ? b : a, is_swapped ? a : b);
  return is_negated ? negation(holds) : holds;
}

Slot OperationWriter::element_address(const Instruction& instruction) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
  llvm::APInt offset(64, 0);
  llvm::cast<llvm::GEPOperator>(instruction).collectOffset(layout_, 64, indices, offset);
  Slot address = slot(*instruction.getOperand(0));
  for (const auto& [index, scale] : indices)
    address = binary(Op::kAdd, address,
                     binary(Op::kMultiply, resize(slot(*index), 64, true), constant(scale.getZExtValue(), 64)));
  return displaced(address, offset.getZExtValue());
}

bool OperationWriter::add_intrinsic(const llvm::IntrinsicInst& call) {
  const auto operand = [&](unsigned index) { return slot(*call.getOperand(index)); };
  if (llvm::isa<llvm::MemIntrinsic>(call)) {
    call_primitive(llvm::isa<llvm::MemSetInst>(call) ? "fill" : "copy", {operand(0), operand(1), operand(2)});
    return true;
  }
  const auto* checked = dyn_cast<llvm::WithOverflowInst>(&call);
  if (checked == nullptr || width_of(operand(0)) > 64) return false;
  const unsigned width = width_of(operand(0));
  const auto widened = [&](Slot narrow) { return resize(narrow, 2 * width, checked->isSigned()); };
  const Op op = binary_op(checked->getBinaryOp()).value_or(Op::kAdd);
  const Slot result = binary(op, operand(0), operand(1));
  define(call, result);
  define(call, negation(compute(Op::kEqual, 1, widened(result), binary(op, widened(operand(0)), widened(operand(1))))),
         1);
  return true;
}

std::optional<Slot> OperationWriter::intrinsic_result(const llvm::IntrinsicInst& call) {
  namespace intrinsic = llvm::Intrinsic;
  if (call.arg_empty()) return 0;
  const Slot a = slot(*call.getArgOperand(0));
  const Slot b = call.arg_size() > 1 ? slot(*call.getArgOperand(1)) : 0;
  if (const std::optional<Op> op = intrinsic_op(call.getIntrinsicID()))
    return binary(*op, a, *op == Op::kPower ? b : 0);
  const auto extreme = [&](Op less, bool is_least) {
    return select(compute(less, 1, a, b), is_least ? a : b, is_least ? b : a);
  };
  const Slot zero = constant(0, width_of(a));
  switch (call.getIntrinsicID()) {
    case intrinsic::expect:
    case intrinsic::expect_with_probability:
    case intrinsic::launder_invariant_group:
    case intrinsic::threadlocal_address:
      return a;
    case intrinsic::is_constant:
      return constant(0, 1);
    case intrinsic::objectsize:
      return constant(~Bits{0}, 64);
    case intrinsic::smin:
      return extreme(Op::kSignedLess, true);
    case intrinsic::smax:
      return extreme(Op::kSignedLess, false);
    case intrinsic::umin:
      return extreme(Op::kLess, true);
    case intrinsic::umax:
      return extreme(Op::kLess, false);
    case intrinsic::minnum:
      return extreme(Op::kRealLess, true);
    case intrinsic::maxnum:
      return extreme(Op::kRealLess, false);
    case intrinsic::abs:
      return select(compute(Op::kSignedLess, 1, a, zero), binary(Op::kSubtract, zero, a), a);
    case intrinsic::fabs:
      return binary(Op::kAnd, a, constant((Bits{1} << (width_of(a) - 1)) - 1, width_of(a)));
    case intrinsic::fma:
    case intrinsic::fmuladd:
      return binary(Op::kRealAdd, binary(Op::kRealMultiply, a, b), slot(*call.getArgOperand(2)));
    default:
      return std::nullopt;
  }
}

void OperationWriter::add_call(const llvm::CallBase& call, bool launch_follows) {
  launch::Call made{.callee = slot(*call.getCalledOperand()),
                    .results = scalars_of(*call.getType(), layout_),
                    .launch_follows = launch_follows};
  // Only a launch, or a run that is lost, asks where it is.
  if (into_.is_own || host_.may_launch(call)) made.place = place_of(call.getDebugLoc());
  if (call.hasStructRetAttr()) made.returned_bytes = layout_.getTypeAllocSize(call.getParamStructRetType(0));
  for (const llvm::Value* argument : call.args()) {
    for (uint32_t part = 0; part < slot_count(*argument); ++part) made.arguments.push_back(slot(*argument) + part);
  }
  emit({.kind = Kind::kCall, .result = slot(call), .index = static_cast<uint32_t>(into_.calls.size())});
  into_.calls.push_back(std::move(made));
}

}  // namespace warplint::frontend::host
