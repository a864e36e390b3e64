#include "analyzer/frontend/map_fields.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>

namespace warplint::frontend {
namespace {

using clang::CXXRecordDecl;
using clang::QualType;
using llvm::dyn_cast;
using llvm::dyn_cast_or_null;

const CXXRecordDecl* class_in(const clang::TemplateArgument& argument) {
  return argument.getKind() == clang::TemplateArgument::Type ? argument.getAsType()->getAsCXXRecordDecl() : nullptr;
}

/// The arguments of `record`, with a pack spread out, if it is made from CuTe's template of that name.
llvm::ArrayRef<clang::TemplateArgument> cute_arguments(const CXXRecordDecl* record, llvm::StringRef name) {
  const auto* made = dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(record);
  const auto* scope = made != nullptr ? dyn_cast<clang::NamespaceDecl>(made->getDeclContext()) : nullptr;
  if (scope == nullptr || scope->getName() != "cute" || made->getName() != name) return {};
  const llvm::ArrayRef<clang::TemplateArgument> arguments = made->getTemplateArgs().asArray();
  return arguments.front().getKind() == clang::TemplateArgument::Pack ? arguments.front().getPackAsArray() : arguments;
}

/// N, for cute::Int<N>. Otherwise 0.
uint32_t cute_constant(const clang::TemplateArgument& type) {
  const auto value = cute_arguments(class_in(type), "C");
  const bool is_number = value.size() == 1 && value.front().getKind() == clang::TemplateArgument::Integral;
  return is_number ? value.front().getAsIntegral().getLimitedValue(UINT32_MAX) : 0;
}

/// How many blocks share each copy of a cute::TiledCopy, or 0 if its layout is not plain.
uint32_t blocks_sharing(llvm::ArrayRef<clang::TemplateArgument> tiled_copy) {
  const auto layout = cute_arguments(class_in(tiled_copy[1]), "Layout");
  if (layout.size() != 2) return 0;
  const auto shape = cute_arguments(class_in(layout[0]), "tuple");
  const auto stride = cute_arguments(class_in(layout[1]), "tuple");
  if (shape.empty() || stride.empty()) return 0;
  return cute_constant(shape[0]) == 1 || cute_constant(stride[0]) != 0 ? cute_constant(shape[0]) : 0;
}

bool is_tensor_map(QualType type) {
  const clang::RecordDecl* record = type->getAsRecordDecl();
  return record != nullptr && record->getName() == "CUtensorMap_st";
}

/// What `blocks_sharing` says of the cute::TiledCopy around a field, if there is one.
using Sharers = std::optional<uint32_t>;

/// CuTe's traits give the bits of a whole tile, of which each block of a multicast copies its share.
uint32_t cute_bytes(llvm::ArrayRef<clang::TemplateArgument> traits, Sharers sharers) {
  const CXXRecordDecl* operation = class_in(traits[0]);
  if (operation == nullptr || operation->getName().contains("IM2COL") || traits.size() != 2) return 0;
  if (traits[1].getKind() != clang::TemplateArgument::Pack || traits[1].pack_size() == 0) return 0;
  const uint32_t blocks = sharers.value_or(operation->getName().contains("MULTICAST") ? 0 : 1);
  return blocks != 0 ? cute_constant(traits[1].getPackAsArray().front()) / 8 / blocks : 0;
}

void find_maps(QualType type, uint32_t parameter, uint32_t offset, Sharers sharers, std::vector<MapField>& found) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition() || record->isUnion() || record->isEmpty()) return;
  if (const auto tiled = cute_arguments(record, "TiledCopy"); tiled.size() > 1) sharers = blocks_sharing(tiled);
  const clang::ASTContext& context = record->getASTContext();
  const clang::ASTRecordLayout& layout = context.getASTRecordLayout(record);
  for (const clang::CXXBaseSpecifier& base : record->bases()) {
    if (base.isVirtual()) continue;
    const int64_t start = layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity();
    find_maps(base.getType(), parameter, offset + start, sharers, found);
  }
  for (const clang::FieldDecl* field : record->fields()) {
    const uint32_t start = offset + (layout.getFieldOffset(field->getFieldIndex()) / context.getCharWidth());
    find_maps(field->getType(), parameter, start, sharers, found);
    if (!is_tensor_map(field->getType())) continue;
    const auto traits = cute_arguments(record, "Copy_Traits");
    found.push_back(
        {parameter, start, record, offset, !traits.empty(), traits.empty() ? 0 : cute_bytes(traits, sharers)});
  }
}

}  // namespace

std::vector<MapField> map_fields_of(const clang::FunctionDecl& kernel) {
  std::vector<MapField> found;
  for (uint32_t index = 0; index < kernel.getNumParams(); ++index)
    find_maps(kernel.getParamDecl(index)->getType(), index, 0, {}, found);
  return found;
}

}  // namespace warplint::frontend
