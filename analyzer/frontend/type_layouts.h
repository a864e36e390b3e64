#pragma once

#include <map>
#include <memory>

#include <clang/AST/Type.h>

#include "analyzer/model/layout.h"

namespace clang {
class FieldDecl;
}

namespace warplint::frontend {

/// Copies type layouts out of the AST, each type once.
class TypeLayouts {
 public:
  explicit TypeLayouts(const clang::ASTContext& context) : context_(context) {}

  /// It follows `depth` pointers in a row.
  std::shared_ptr<const TypeLayout> of(clang::QualType type, unsigned depth = 0);

 private:
  TypeLayout describe(clang::QualType type, unsigned depth);
  void add_members(const clang::RecordDecl& record, unsigned depth, TypeLayout& layout);
  Variable member_for(const clang::FieldDecl& field, unsigned depth);

  const clang::ASTContext& context_;
  std::map<std::pair<const clang::Type*, unsigned>, std::shared_ptr<const TypeLayout>> known_;
};

}  // namespace warplint::frontend
