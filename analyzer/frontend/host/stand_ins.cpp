#include "analyzer/frontend/host/stand_ins.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/TemplateDeduction.h>

#include "analyzer/frontend/map_fields.h"

namespace warplint::frontend::host {
namespace {

using launch::Entry;

template <typename Declaration>
Declaration* member_named(const clang::DeclContext& scope, llvm::StringRef name) {
  return scope.lookup(&scope.getParentASTContext().Idents.get(name)).template find_first<Declaration>();
}

bool describes_launch(const clang::CXXRecordDecl* record) {
  if (record == nullptr || !record->hasDefinition()) return false;
  return member_named<clang::NamedDecl>(*record->getDefinition(), "get_block_shape") != nullptr ||
         llvm::any_of(record->bases(),
                      [](const auto& base) { return describes_launch(base.getType()->getAsCXXRecordDecl()); });
}

std::optional<clang::TemplateArgument> operator_of(const clang::FunctionDecl& kernel) {
  const clang::TemplateArgumentList* arguments = kernel.getTemplateSpecializationArgs();
  if (arguments == nullptr || arguments->size() == 0 || kernel.getNumParams() != 1) return std::nullopt;
  const clang::TemplateArgument& first = arguments->get(0);
  const bool is_operator =
      first.getKind() == clang::TemplateArgument::Type && describes_launch(first.getAsType()->getAsCXXRecordDecl());
  return is_operator ? std::optional(first) : std::nullopt;
}

/// Those of a class, such as ThunderKittens's descriptors, that may encode a map of its own.
std::vector<StandIn> constructors_of_maps(const clang::FunctionDecl& kernel) {
  std::vector<StandIn> found;
  for (const MapField& map : map_fields_of(kernel)) {
    if (map.is_of_cute) continue;
    for (const clang::CXXConstructorDecl* constructor : map.owner->ctors()) {
      if (constructor->isDefaultConstructor() || constructor->isCopyOrMoveConstructor() || constructor->isDeleted())
        continue;
      found.push_back({constructor,
                       &kernel,
                       {.role = Entry::Role::kConstructor,
                        .parameter = map.parameter,
                        .object_offset = map.owner_offset,
                        .map_offset = map.offset - map.owner_offset}});
    }
  }
  return found;
}

}  // namespace

bool has_stand_in(const clang::FunctionDecl& kernel) {
  return operator_of(kernel) || !constructors_of_maps(kernel).empty();
}

std::vector<StandIn> stand_ins_for(const clang::FunctionDecl& kernel, clang::Sema& sema) {
  std::vector<StandIn> found = constructors_of_maps(kernel);
  if (const std::optional<clang::TemplateArgument> description = operator_of(kernel)) {
    const auto* models = member_named<clang::NamespaceDecl>(*sema.Context.getTranslationUnitDecl(), "__warplint");
    for (const char* name : {"launch_with_arguments", "launch_with_unchecked_arguments", "launch_with_params"}) {
      clang::TemplateArgumentListInfo arguments;
      arguments.addArgument(sema.getTrivialTemplateArgumentLoc(*description, {}, kernel.getLocation()));
      clang::FunctionDecl* made = nullptr;
      clang::sema::TemplateDeductionInfo failure(kernel.getLocation());
      if (sema.DeduceTemplateArguments(member_named<clang::FunctionTemplateDecl>(*models, name), &arguments, made,
                                       failure) == clang::TemplateDeductionResult::Success)
        found.push_back({made, &kernel, {.role = Entry::Role::kStandIn}});
    }
  }
  for (const StandIn& stand_in : found)
    sema.MarkFunctionReferenced(kernel.getLocation(), const_cast<clang::FunctionDecl*>(stand_in.function));
  return found;
}

}  // namespace warplint::frontend::host
