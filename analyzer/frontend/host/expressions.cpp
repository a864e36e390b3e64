// The interpreter's expressions.
#include <clang/AST/ASTContext.h>
#include <clang/AST/RecordLayout.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analyzer/frontend/host/interpreter.h"

namespace warplint::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// Deeper expressions and calls are unknown, since following them would overflow the stack.
constexpr unsigned kMostNesting = 1000;

bool is_aggregate(clang::QualType type) { return type->isRecordType() || type->isArrayType(); }

/// What a node stands for, if it adds nothing of its own.
const clang::Expr* wrapped(const clang::Expr& node) {
  if (const auto* parentheses = dyn_cast<clang::ParenExpr>(&node)) return parentheses->getSubExpr();
  if (const auto* full = dyn_cast<clang::FullExpr>(&node)) return full->getSubExpr();
  if (const auto* bound = dyn_cast<clang::CXXBindTemporaryExpr>(&node)) return bound->getSubExpr();
  if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(&node)) return argument->getExpr();
  if (const auto* initializer = dyn_cast<clang::CXXDefaultInitExpr>(&node)) return initializer->getExpr();
  if (const auto* parameter = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&node)) return parameter->getReplacement();
  if (const auto* rewritten = dyn_cast<clang::CXXRewrittenBinaryOperator>(&node)) return rewritten->getSemanticForm();
  if (const auto* list = dyn_cast<clang::InitListExpr>(&node)) {
    const bool is_braced_value = list->getNumInits() == 1 && (!is_aggregate(list->getType()) || list->isTransparent());
    return is_braced_value ? list->getInit(0) : nullptr;
  }
  const auto* cast = dyn_cast<clang::CastExpr>(&node);
  const bool keeps_value =
      cast != nullptr &&
      llvm::is_contained(
          {clang::CK_NoOp, clang::CK_ConstructorConversion, clang::CK_UserDefinedConversion, clang::CK_BitCast,
           clang::CK_LValueBitCast, clang::CK_ArrayToPointerDecay, clang::CK_FunctionToPointerDecay},
          cast->getCastKind());
  return keeps_value ? cast->getSubExpr() : nullptr;
}

std::optional<llvm::APSInt> calculate(clang::BinaryOperatorKind operation, const llvm::APSInt& a,
                                      const llvm::APSInt& b) {
  const auto truth = [](bool holds) { return llvm::APSInt::get(static_cast<int64_t>(holds)); };
  const bool is_shift_in_range = b.ult(a.getBitWidth());
  switch (operation) {
    case clang::BO_Add:
      return a + b;
    case clang::BO_Sub:
      return a - b;
    case clang::BO_Mul:
      return a * b;
    case clang::BO_Div:
      return b != 0 ? std::optional(a / b) : std::nullopt;
    case clang::BO_Rem:
      return b != 0 ? std::optional(a % b) : std::nullopt;
    case clang::BO_Shl:
      return is_shift_in_range ? std::optional(a << b.getZExtValue()) : std::nullopt;
    case clang::BO_Shr:
      return is_shift_in_range ? std::optional(a >> b.getZExtValue()) : std::nullopt;
    case clang::BO_And:
      return a & b;
    case clang::BO_Or:
      return a | b;
    case clang::BO_Xor:
      return a ^ b;
    case clang::BO_LT:
      return truth(a < b);
    case clang::BO_GT:
      return truth(a > b);
    case clang::BO_LE:
      return truth(a <= b);
    case clang::BO_GE:
      return truth(a >= b);
    case clang::BO_EQ:
      return truth(a == b);
    case clang::BO_NE:
      return truth(a != b);
    default:
      return std::nullopt;
  }
}

}  // namespace

int64_t Interpreter::size_of(clang::QualType type) const {
  if (type->isReferenceType()) type = context_.VoidPtrTy;
  if (type->isIncompleteType() || type->isFunctionType()) return 0;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  // An empty class, and the padding at the end of a base, share their bytes with other objects.
  return record != nullptr && record->isEmpty() ? 0 : context_.getTypeInfoDataSizeInChars(type).Width.getQuantity();
}

Value Interpreter::field(const Value& object, const clang::FieldDecl& member) const {
  if (member.isBitField() || member.getParent()->isInvalidDecl()) return {};
  return object + static_cast<int64_t>(context_.getFieldOffset(&member) / context_.getCharWidth());
}

Value Interpreter::base(const Value& object, const clang::CXXRecordDecl& derived, clang::QualType base_type) const {
  if (derived.getNumVBases() != 0 || derived.isInvalidDecl()) return {};
  return object +
         context_.getASTRecordLayout(&derived).getBaseClassOffset(base_type->getAsCXXRecordDecl()).getQuantity();
}

Value Interpreter::fit(const Value& value, clang::QualType type) const {
  if (!value.as_integer() || type->isPointerType()) return value;
  if (!type->isIntegralOrEnumerationType() || context_.getIntWidth(type) > 64) return {};
  if (type->isBooleanType()) return Value::integer(static_cast<int64_t>(value.number != 0));
  const unsigned bits = context_.getIntWidth(type);
  return Value::integer(type->isSignedIntegerOrEnumerationType()
                            ? llvm::SignExtend64(value.number, bits)
                            : static_cast<int64_t>(value.number & llvm::maskTrailingOnes<uint64_t>(bits)));
}

void Interpreter::initialize(const Value& place, clang::QualType type, const clang::Expr* value) {
  if (value == nullptr) return;
  if (is_aggregate(type) && value->isPRValue()) {
    evaluate(value, place);
  } else {
    const Value result = evaluate(value);
    memory_.store(place, size_of(type), is_aggregate(type) ? Value{} : result);
  }
}

Value Interpreter::either(const clang::Expr* condition, llvm::function_ref<Value()> if_true,
                          llvm::function_ref<Value()> if_false) {
  if (const std::optional<bool> holds = evaluate(condition).truth()) return *holds ? if_true() : if_false();
  const ObjectId first_dead = next_object_;
  Memory other = memory_;
  const Value first = if_true();
  std::swap(memory_, other);
  const Value second = if_false();
  const bool differ = memory_.is_reachable() && other.is_reachable() && first != second;
  const Value result = differ ? Value{} : other.is_reachable() ? first : second;
  memory_.join(std::move(other), first_dead);
  if (differ) memory_.lose_track_of(first), memory_.lose_track_of(second);
  return result;
}

Value Interpreter::give_up_on(const clang::Stmt& node) {
  for (const clang::Stmt* child : node.children()) {
    if (const auto* operand = llvm::dyn_cast_or_null<clang::Expr>(child)) {
      memory_.lose_track_of(evaluate(operand));
    } else {
      execute(child);
    }
  }
  return {};
}

Value Interpreter::evaluate(const clang::Expr* expression, std::optional<Value> place) {
  if (expression == nullptr || !memory_.is_reachable()) return {};
  ++steps_;
  const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
  if (depth_ > kMostNesting || expression->isValueDependent() || expression->containsErrors())
    return memory_ = {}, Value{};
  const auto* folded = dyn_cast<clang::ConstantExpr>(expression);
  if (folded != nullptr && folded->getResultAPValueKind() == clang::APValue::Int && folded->isPRValue())
    return fit(Value::integer(folded->getResultAsAPSInt().extOrTrunc(64).getSExtValue()), folded->getType());
  if (const clang::Expr* inner = wrapped(*expression)) return evaluate(inner, place);

  const bool is_temporary = expression->isPRValue() && is_aggregate(expression->getType());
  if (is_temporary && !place) place = new_object();
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(expression)) {
    const auto arm = [&](const clang::Expr* value) { return [this, value, place] { return evaluate(value, place); }; };
    return either(choice->getCond(), arm(choice->getTrueExpr()), arm(choice->getFalseExpr()));
  }
  if (is_temporary) return build(*expression, *place);

  if (const auto* name = dyn_cast<clang::DeclRefExpr>(expression)) return named(*name->getDecl());
  if (const auto* cast = dyn_cast<clang::CastExpr>(expression)) return convert(*cast);
  if (const auto* invocation = dyn_cast<clang::CallExpr>(expression)) return call(*invocation, {});
  if (const auto* operation = dyn_cast<clang::UnaryOperator>(expression)) return unary(*operation);
  if (const auto* operation = dyn_cast<clang::BinaryOperator>(expression)) return binary(*operation);
  if (isa<clang::CXXThisExpr>(expression)) return frame_->self;
  if (isa<clang::CXXThrowExpr>(expression)) return jump(nullptr), Value{};
  if (const auto* access = dyn_cast<clang::MemberExpr>(expression)) {
    const Value object = evaluate(access->getBase());
    const auto* member = dyn_cast<clang::FieldDecl>(access->getMemberDecl());
    if (member == nullptr) return named(*access->getMemberDecl());
    const Value address = field(object, *member);
    return member->getType()->isReferenceType() ? memory_.load(address, size_of(member->getType())) : address;
  }
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(expression)) {
    const Value array = evaluate(element->getBase());
    return combine(clang::BO_Add, array, evaluate(element->getIdx()), element->getBase()->getType());
  }
  if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(expression)) {
    const Value object = new_object();
    initialize(object, temporary->getType(), temporary->getSubExpr());
    return object;
  }
  if (isa<clang::ImplicitValueInitExpr, clang::CXXScalarValueInitExpr, clang::InitListExpr>(expression))
    return fit(Value::integer(0), expression->getType());
  clang::Expr::EvalResult constant;
  if (expression->isPRValue() && expression->EvaluateAsInt(constant, context_))
    return fit(Value::integer(constant.Val.getInt().extOrTrunc(64).getSExtValue()), expression->getType());
  return give_up_on(*expression);
}

Value Interpreter::build(const clang::Expr& expression, const Value& place) {
  if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&expression)) {
    construct(*construction, place);
  } else if (const auto* invocation = dyn_cast<clang::CallExpr>(&expression)) {
    const Value result = place.is_address() ? place : new_object();
    call(*invocation, result);
    if (result != place) memory_.forget(result);
  } else if (const auto* list = dyn_cast<clang::InitListExpr>(&expression)) {
    const clang::FieldDecl* chosen = list->getInitializedFieldInUnion();
    if (chosen != nullptr && list->getNumInits() == 1) initialize(place, chosen->getType(), list->getInit(0));
    if (!list->getType()->isUnionType()) fill(place, list->getType(), list->inits());
  } else if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&expression)) {
    fill(place, lambda->getType(), {lambda->capture_init_begin(), lambda->capture_init_end()});
  } else {
    give_up_on(expression);
  }
  return place;
}

void Interpreter::fill(const Value& place, clang::QualType type, llvm::ArrayRef<clang::Expr*> values) {
  if (const clang::ArrayType* array = context_.getAsArrayType(type)) {
    const int64_t stride = context_.getTypeSizeInChars(array->getElementType()).getQuantity();
    for (const auto& [index, value] : llvm::enumerate(values))
      initialize(place + (static_cast<int64_t>(index) * stride), array->getElementType(), value);
    return;
  }
  const auto take = [&](const Value& part, clang::QualType part_type) {
    if (values.empty()) return;
    const clang::Expr* value = values.consume_front();
    const bool is_default = llvm::isa_and_nonnull<clang::CXXDefaultInitExpr>(value);
    const llvm::SaveAndRestore self(frame_->self, is_default ? place : frame_->self);
    initialize(part, part_type, value);
  };
  const clang::CXXRecordDecl& record = *type->getAsCXXRecordDecl();
  for (const clang::CXXBaseSpecifier& parent : record.bases())
    take(base(place, record, parent.getType()), parent.getType());
  for (const clang::FieldDecl* member : record.fields()) {
    if (!member->isUnnamedBitField()) take(field(place, *member), member->getType());
  }
}

Value Interpreter::named(const clang::ValueDecl& declaration) {
  if (const auto found = frame_->places.find(&declaration); found != frame_->places.end()) return found->second;
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration))
    return {.kind = Value::Kind::kFunction, .function = function};
  if (const auto* constant = dyn_cast<clang::EnumConstantDecl>(&declaration))
    return fit(Value::integer(constant->getInitVal().extOrTrunc(64).getSExtValue()), constant->getType());
  if (const auto* binding = dyn_cast<clang::BindingDecl>(&declaration)) return evaluate(binding->getBinding());

  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (variable == nullptr || isa<clang::ParmVarDecl>(variable) || !variable->getType().isConstant(context_)) return {};
  const clang::Expr* value = variable->getAnyInitializer(variable);
  if (value == nullptr || value->isValueDependent() || variable->evaluateValue() == nullptr) return {};
  // The constant lives as long as the expression that names it, so nothing else need keep it.
  const Value place = new_object();
  if (const clang::APValue& constant = *variable->evaluateValue(); constant.isInt()) {
    const Value number = Value::integer(constant.getInt().extOrTrunc(64).getSExtValue());
    memory_.store(place, size_of(variable->getType()), fit(number, variable->getType()));
  } else {
    frame_->places[&declaration] = place;  // Its initializer may name it.
    initialize(place, variable->getType(), value);
    frame_->places.erase(&declaration);
  }
  return place;
}

Value Interpreter::convert(const clang::CastExpr& cast) {
  const ObjectId first_new = next_object_;
  Value operand = evaluate(cast.getSubExpr());
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue: {
      const Value loaded = memory_.load(operand, size_of(cast.getType()));
      // Constants and temporaries would pile up, and each branch copies the memory.
      if (operand.object >= first_new) memory_.store(operand, size_of(cast.getType()), {});
      return loaded.kind == Value::Kind::kTensorMap ? Value{} : fit(loaded, cast.getType());
    }
    case clang::CK_IntegralCast:
      return fit(operand, cast.getType());
    case clang::CK_IntegralToBoolean:
    case clang::CK_PointerToBoolean:
      return operand.truth() ? Value::integer(static_cast<int64_t>(*operand.truth())) : Value{};
    case clang::CK_NullToPointer:
      return Value::integer(0);
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase: {
      const Value whole = operand;
      const clang::CXXRecordDecl* derived = cast.getSubExpr()->getType()->getAsCXXRecordDecl();
      if (derived == nullptr) derived = cast.getSubExpr()->getType()->getPointeeCXXRecordDecl();
      for (const clang::CXXBaseSpecifier* step : cast.path()) {
        operand = base(operand, *derived, step->getType());
        derived = step->getType()->getAsCXXRecordDecl();
      }
      if (!operand.is_address()) memory_.lose_track_of(whole);
      return operand;
    }
    case clang::CK_ToVoid:
    case clang::CK_PointerToIntegral:  // To test its alignment.
      return {};
    default:
      memory_.lose_track_of(operand);
      return {};
  }
}

Value Interpreter::unary(const clang::UnaryOperator& operation) {
  const clang::QualType type = operation.getSubExpr()->getType();
  const Value operand = evaluate(operation.getSubExpr());
  if (operation.isIncrementDecrementOp()) {
    const Value old = memory_.load(operand, size_of(type));
    const Value next = combine(operation.isIncrementOp() ? clang::BO_Add : clang::BO_Sub, old, Value::integer(1), type);
    memory_.store(operand, size_of(type), fit(next, type));
    return operation.isPrefix() ? operand : old;
  }
  switch (operation.getOpcode()) {
    case clang::UO_AddrOf:
    case clang::UO_Deref:
    case clang::UO_Plus:
    case clang::UO_Extension:
      return operand;
    case clang::UO_Minus:
      return fit(combine(clang::BO_Sub, Value::integer(0), operand, type), type);
    case clang::UO_Not:
      return fit(combine(clang::BO_Xor, Value::integer(-1), operand, type), type);
    case clang::UO_LNot:
      return combine(clang::BO_EQ, Value::integer(0), operand, type);
    default:
      return {};
  }
}

Value Interpreter::binary(const clang::BinaryOperator& operation) {
  const clang::Expr* left = operation.getLHS();
  const clang::Expr* right = operation.getRHS();
  const auto decided = [&] { return Value::integer(static_cast<int64_t>(operation.getOpcode() == clang::BO_LOr)); };
  const auto second = [&] { return evaluate(right); };
  if (operation.getOpcode() == clang::BO_LAnd) return either(left, second, decided);
  if (operation.getOpcode() == clang::BO_LOr) return either(left, decided, second);
  if (operation.isCommaOp()) return evaluate(left), second();
  if (!operation.isAssignmentOp()) {
    const Value first = evaluate(left);
    return fit(combine(operation.getOpcode(), first, second(), left->getType()), operation.getType());
  }
  Value value = second();
  const Value place = evaluate(left);
  const int64_t size = size_of(left->getType());
  if (const auto* update = dyn_cast<clang::CompoundAssignOperator>(&operation)) {
    value = combine(clang::BinaryOperator::getOpForCompoundAssignment(operation.getOpcode()), memory_.load(place, size),
                    value, update->getComputationLHSType());
  }
  memory_.store(place, size, fit(value, left->getType()));
  return place;
}

Value Interpreter::combine(clang::BinaryOperatorKind operation, const Value& left, const Value& right,
                           clang::QualType type) {
  const bool compares = clang::BinaryOperator::isComparisonOp(operation);
  if (left.is_address() && right.as_integer() && clang::BinaryOperator::isAdditiveOp(operation) &&
      type->isPointerType() && !type->getPointeeType()->isIncompleteType()) {
    const int64_t stride = context_.getTypeSizeInChars(type->getPointeeType()).getQuantity();
    return left + (static_cast<int32_t>(right.number) * (operation == clang::BO_Add ? stride : -stride));
  }
  if (compares && left.is_address() && right.is_address() && left.object == right.object)
    return combine(operation, Value::integer(left.number), Value::integer(right.number), context_.LongTy);
  if (!compares) memory_.lose_track_of(left), memory_.lose_track_of(right);
  if (!left.as_integer() || !right.as_integer() || !type->isIntegralOrEnumerationType()) return {};

  const auto wide = [&](const Value& value) {
    return llvm::APSInt(llvm::APInt(64, value.number), !type->isSignedIntegerOrEnumerationType());
  };
  const std::optional<llvm::APSInt> result = calculate(operation, wide(left), wide(right));
  return result ? Value::integer(result->getSExtValue()) : Value{};
}

}  // namespace warplint::frontend::host
