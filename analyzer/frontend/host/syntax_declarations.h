#pragma once

#include "analyzer/frontend/host/host_module.h"
#include "analyzer/frontend/own_files.h"

namespace clang {
class ASTContext;
class CodeGenerator;
class Decl;
}  // namespace clang

namespace warplint::frontend::host {

bool is_own(const clang::Decl& declaration, OwnFiles& own_files);

/// Answers for the module that `generator` has made.
std::unique_ptr<Declarations> declarations_of(clang::CodeGenerator& generator, clang::ASTContext& context,
                                              OwnFiles& own_files);

}  // namespace warplint::frontend::host
