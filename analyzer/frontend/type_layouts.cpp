#include "analyzer/frontend/type_layouts.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>

namespace warplint::frontend {

std::shared_ptr<const TypeLayout> TypeLayouts::of(clang::QualType type, unsigned depth) {
  type = type.getCanonicalType();
  std::shared_ptr<const TypeLayout>& layout = known_[{type.getTypePtr(), depth}];
  if (!layout) layout = std::make_shared<TypeLayout>(describe(type, depth));
  return layout;
}

TypeLayout TypeLayouts::describe(clang::QualType type, unsigned depth) {
  using Kind = TypeLayout::Kind;
  TypeLayout layout;
  if (!type->isIncompleteType()) layout.size = context_.getTypeSizeInChars(type).getQuantity();
  if (const clang::ArrayType* array = context_.getAsArrayType(type)) {
    layout.kind = Kind::kArray;
    layout.members.push_back({"", 0, of(array->getElementType(), depth)});
  } else if (const clang::RecordDecl* record = type->getAsRecordDecl()) {
    layout.kind = Kind::kRecord;
    if (const clang::RecordDecl* definition = record->getDefinition()) add_members(*definition, depth, layout);
  } else if (type->isPointerType() || type->isReferenceType()) {
    layout.kind = Kind::kPointer;
    layout.size = sizeof(uint64_t);
    layout.is_reference = type->isReferenceType();
    layout.points_to_constant = type->getPointeeType().isConstQualified();
    if (depth != 0 && type->getPointeeType()->isObjectType() && !type->getPointeeType()->isVariablyModifiedType())
      layout.pointee = of(type->getPointeeType(), depth - 1);
  } else if (const clang::EnumDecl* enumeration = type->getAsEnumDecl()) {
    for (const clang::EnumConstantDecl* constant : enumeration->enumerators()) {
      const int64_t value = constant->getInitVal().extOrTrunc(64).getSExtValue();
      const auto [low, high] = layout.enumerators.value_or(std::pair(value, value));
      layout.enumerators = {std::min(low, value), std::max(high, value)};
    }
  } else if (type->isBooleanType()) {
    layout.kind = Kind::kBoolean;
  } else if (type->isRealFloatingType()) {
    layout.kind = Kind::kFloat;
  }
  return layout;
}

void TypeLayouts::add_members(const clang::RecordDecl& record, unsigned depth, TypeLayout& layout) {
  const clang::ASTRecordLayout& offsets = context_.getASTRecordLayout(&record);
  if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(&record)) {
    for (const clang::CXXBaseSpecifier& base : derived->bases()) {
      const clang::CXXRecordDecl* base_class = base.getType()->getAsCXXRecordDecl();
      if (base.isVirtual() || base_class->isEmpty()) continue;
      const auto offset = static_cast<uint64_t>(offsets.getBaseClassOffset(base_class).getQuantity());
      layout.members.push_back({"", offset, of(base.getType(), depth)});
    }
  }
  for (const clang::FieldDecl* field : record.fields()) {
    if (field->isBitField() || field->isZeroSize(context_)) continue;
    const uint64_t offset = offsets.getFieldOffset(field->getFieldIndex()) / context_.getCharWidth();
    layout.members.emplace_back(member_for(*field, depth)).offset = offset;
  }
}

/// In host code, libstdc++'s vectors and PyTorch's tensors have fields that cannot take any value.
Variable TypeLayouts::member_for(const clang::FieldDecl& field, unsigned depth) {
  const llvm::StringRef name = field.getName();
  const llvm::StringRef owner = field.getParent()->getName();
  if (owner == "intrusive_ptr" && name == "target_")
    return {"", 0,
            std::make_shared<TypeLayout>(
                TypeLayout{.kind = TypeLayout::Kind::kPointer, .size = sizeof(uint64_t), .is_reference = true})};
  Variable member{owner == "TensorBase" && name == "impl_" ? "" : name.str(), 0, of(field.getType(), depth)};
  if (owner == "_Vector_impl_data" && name != "_M_start") {
    TypeLayout end = *member.type;
    end.range_start = field.getFieldIndex() * sizeof(uint64_t);
    member.type = std::make_shared<TypeLayout>(std::move(end));
  }
  return member;
}

}  // namespace warplint::frontend
