// A plug-in that keeps clang-tidy out of system headers. It reports nothing there, but would load and walk all of a
// precompiled one for each file, which is three quarters of its time.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class ScopeSetter : public clang::ASTConsumer {
 public:
  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<clang::Decl*> own;
    llvm::copy_if(context.getTranslationUnitDecl()->decls(), back_inserter(own), [&](const clang::Decl* declaration) {
      return !context.getSourceManager().isInSystemHeader(declaration->getLocation());
    });
    context.setTraversalScope(own);
  }
};

class TidyScope : public clang::PluginASTAction {
 public:
  bool ParseArgs(const clang::CompilerInstance& /*compiler*/, const std::vector<std::string>& /*words*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<ScopeSetter>();
  }
};

const clang::FrontendPluginRegistry::Add<TidyScope> kRegistration("tidy-scope", "skips system headers");

}  // namespace
