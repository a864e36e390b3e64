#include "analyzer/frontend/host/host_reader.h"

#include <clang/AST/Attr.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Sema/Sema.h>

#include "analyzer/frontend/host/host_code.h"
#include "analyzer/frontend/host/stand_ins.h"
#include "analyzer/frontend/host/syntax_declarations.h"

namespace warplint::frontend::host {
namespace {

using clang::FunctionDecl;
using llvm::dyn_cast;

bool is_for_device_only(const FunctionDecl& function) {
  return function.hasAttr<clang::CUDAGlobalAttr>() ||
         (function.hasAttr<clang::CUDADeviceAttr>() && !function.hasAttr<clang::CUDAHostAttr>());
}

clang::GlobalDecl global_of(const FunctionDecl& function) {
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function))
    return {constructor, clang::Ctor_Complete};
  return function.hasAttr<clang::CUDAGlobalAttr>() ? clang::GlobalDecl(&function, clang::KernelReferenceKind::Stub)
                                                   : clang::GlobalDecl(&function);
}

class HostReader : public clang::MultiplexConsumer {
 public:
  HostReader(HostCompilation& compilation, std::unique_ptr<clang::CodeGenerator> generator)
      : MultiplexConsumer(std::move(generator)),
        compilation_(compilation),
        own_files_(compilation.job),
        generator_(static_cast<clang::CodeGenerator&>(*Consumers.front())) {}

  void InitializeSema(clang::Sema& sema) override { sema_ = &sema; }

  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const FunctionDecl* function = declaration->getAsFunction();
    return function != nullptr && is_for_device_only(*function);
  }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (clang::Decl* declaration : group) visit(*declaration);
    return MultiplexConsumer::HandleTopLevelDecl(group);
  }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    compilation_.has_parsed = !context.getDiagnostics().hasErrorOccurred();
    if (!compilation_.has_parsed) return;
    const std::vector<StandIn> stand_ins = make_stand_ins();
    if (context.getDiagnostics().hasErrorOccurred()) return;
    for (const FunctionDecl* function : wanted_) generator_.GetAddrOfGlobal(global_of(*function), false);
    MultiplexConsumer::HandleTranslationUnit(context);
    llvm::Module* module = generator_.GetModule();
    if (module == nullptr || context.getDiagnostics().hasErrorOccurred()) return;
    const auto generated = [&](const FunctionDecl* function) {
      return module->getFunction(generator_.GetMangledName(global_of(*function)));
    };
    std::vector<GivenEntry> given;
    given.reserve(stand_ins.size());
    for (const StandIn& stand_in : stand_ins)
      given.push_back({generated(stand_in.function), generated(stand_in.kernel), stand_in.entry});
    compilation_.code = std::make_shared<launch::HostCode>(
        host_code_of(*module, *declarations_of(generator_, context, own_files_), given));
  }

 private:
  void visit(clang::Decl& declaration) {
    if (declaration.isTemplated()) return;
    if (auto* function = dyn_cast<FunctionDecl>(&declaration)) return visit_function(*function);
    if (!llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::RecordDecl>(declaration)) return;
    for (clang::Decl* member : llvm::cast<clang::DeclContext>(declaration).decls()) visit(*member);
  }

  void visit_function(FunctionDecl& function) {
    if (function.hasAttr<clang::CUDAGlobalAttr>() && function.hasSkippedBody()) {
      // Only a kernel with a body gets a stub.
      const clang::SourceLocation place = function.getLocation();
      function.setHasSkippedBody(false);
      function.setBody(clang::CompoundStmt::Create(function.getASTContext(), {}, {}, place, place));
      kernels_.push_back(&function);
      wanted_.push_back(&function);
    }
    // A launcher that nothing in the unit calls still shows how its kernel is launched.
    const bool may_be_launcher = function.doesThisDeclarationHaveABody() && !is_for_device_only(function) &&
                                 !function.isConstexpr() && !llvm::isa<clang::CXXDestructorDecl>(function) &&
                                 !function.isDefaulted() && !function.isMultiVersion();
    if (may_be_launcher && !function.isReferenced() && is_own(function, own_files_)) wanted_.push_back(&function);
  }

  std::vector<StandIn> make_stand_ins() {
    std::vector<StandIn> stand_ins;
    if (!compilation_.makes_stand_ins) return stand_ins;
    sema_->TUScope = sema_->getCurScope();
    for (const FunctionDecl* kernel : std::vector(kernels_))
      llvm::append_range(stand_ins, stand_ins_for(*kernel, *sema_));
    sema_->PerformPendingInstantiations();
    for (const StandIn& stand_in : stand_ins) wanted_.push_back(stand_in.function);
    return stand_ins;
  }

  HostCompilation& compilation_;
  OwnFiles own_files_;
  clang::CodeGenerator& generator_;
  clang::Sema* sema_ = nullptr;
  std::vector<const FunctionDecl*> kernels_;
  std::vector<const FunctionDecl*> wanted_;  ///< Code is generated for them even if nothing uses them.
};

}  // namespace

std::unique_ptr<clang::ASTConsumer> make_host_reader(clang::CompilerInstance& compiler, llvm::StringRef file,
                                                     HostCompilation& compilation) {
  compiler.getFrontendOpts().SkipFunctionBodies = true;
  compiler.getCodeGenOpts().CXXCtorDtorAliases = false;
  return std::make_unique<HostReader>(compilation, clang::CreateLLVMCodeGen(compiler, file, compilation.context));
}

}  // namespace warplint::frontend::host
