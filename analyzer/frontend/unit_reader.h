#pragma once

#include <memory>
#include <span>

#include <llvm/IR/Module.h>

#include "analyzer/frontend/diagnosed_repairs.h"
#include "analyzer/frontend/job.h"
#include "analyzer/frontend/lower.h"
#include "analyzer/frontend/source_check.h"

namespace clang {
class ASTConsumer;
class CompilerInstance;
}  // namespace clang

namespace warplint::frontend {

/// One run of Clang: what it is given, and what outlives its AST.
struct Compilation {
  const Job& job;
  std::span<const SourceCheck* const> checks;
  bool was_repaired = false;
  bool has_host_side = false;  ///< Host code may say how a kernel is launched.
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;  ///< Null after an error.
  Backend backend;
  Unit unit;
  DiagnosedRepairs dropped_asserts;
};

/// Generates the module, and then reads from the AST what the module cannot say.
std::unique_ptr<clang::ASTConsumer> make_unit_reader(clang::CompilerInstance& compiler, llvm::StringRef file,
                                                     Compilation& compilation);

}  // namespace warplint::frontend
