#pragma once

#include <memory>

#include <llvm/IR/LLVMContext.h>

#include "analyzer/frontend/job.h"
#include "analyzer/launch/host/code.h"

namespace clang {
class ASTConsumer;
class CompilerInstance;
}  // namespace clang

namespace warplint::frontend::host {

/// One run of Clang over the host side.
struct HostCompilation {
  const Job& job;
  bool makes_stand_ins = true;
  bool has_parsed = false;  ///< So any error is in a stand-in.
  llvm::LLVMContext context;
  std::shared_ptr<const launch::HostCode> code;  ///< Null after an error.
};

/// It skips the bodies of device functions, which are most of what a unit costs.
std::unique_ptr<clang::ASTConsumer> make_host_reader(clang::CompilerInstance& compiler, llvm::StringRef file,
                                                     HostCompilation& compilation);

}  // namespace warplint::frontend::host
