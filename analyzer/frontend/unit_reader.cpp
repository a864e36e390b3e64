#include "analyzer/frontend/unit_reader.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/TargetOptions.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

#include "analyzer/frontend/assert_effects.h"
#include "analyzer/frontend/ast_walk.h"
#include "analyzer/frontend/diagnosed_repairs.h"
#include "analyzer/frontend/host/stand_ins.h"
#include "analyzer/frontend/map_fields.h"
#include "analyzer/frontend/own_files.h"
#include "analyzer/frontend/shared_overlays.h"
#include "analyzer/model/comments.h"

namespace warplint::frontend {
namespace {

using llvm::dyn_cast;
using llvm::dyn_cast_or_null;

class SkipRecorder : public clang::PPCallbacks {
 public:
  explicit SkipRecorder(std::vector<clang::SourceRange>& skipped) : skipped_(skipped) {}
  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation /*endif*/) override {
    skipped_.push_back(range);
  }

 private:
  std::vector<clang::SourceRange>& skipped_;
};

/// Line information names only the use of a macro, and a comment that suppresses a finding may be in its definition.
class MacroRecorder : public clang::PPCallbacks {
 public:
  MacroRecorder(const clang::ASTContext& context, Unit& unit) : context_(context), unit_(unit) {}

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& definition, clang::SourceRange /*range*/,
                    const clang::MacroArgs* /*arguments*/) override {
    const clang::SourceManager& sources = context_.getSourceManager();
    const clang::MacroInfo& macro = *definition.getMacroInfo();
    if (macro.isBuiltinMacro() || sources.isInSystemHeader(macro.getDefinitionLoc())) return;
    const clang::FileID file = sources.getFileID(macro.getDefinitionLoc());
    const auto [entry, is_new] = has_comments_.try_emplace(file);
    if (is_new) entry->second = sources.getBufferData(file).contains(kSuppressionWord);
    if (!entry->second) return;
    const SourcePlace use = place_of(name.getLocation(), context_);
    const uint32_t last = place_of(macro.getDefinitionEndLoc(), context_).line;
    for (SourcePlace line = place_of(macro.getDefinitionLoc(), context_); line.line <= last; ++line.line)
      unit_.macro_lines.emplace(use, line);
  }

 private:
  const clang::ASTContext& context_;
  Unit& unit_;
  llvm::DenseMap<clang::FileID, bool> has_comments_;
};

/// Turns the annotations that the prelude makes of nvcc's attributes into what the back end knows.
void restore_attributes(const clang::FunctionDecl& kernel, llvm::Function& generated) {
  for (const clang::AnnotateAttr* annotation : kernel.specific_attrs<clang::AnnotateAttr>()) {
    if (!annotation->getAnnotation().starts_with("nvvm.")) continue;
    std::vector<std::string> values;
    for (const clang::Expr* value : annotation->args()) {
      if (const auto number = value->getIntegerConstantExpr(kernel.getASTContext()))
        values.push_back(llvm::toString(*number, 10));
    }
    generated.addFnAttr(annotation->getAnnotation(), llvm::join(values, ","));
  }
}

/// Moves the variables with kSharedAnnotation to shared memory, where nothing constructs or destroys them.
void restore_shared_variables(clang::Decl& declaration) {
  if (declaration.isTemplated()) return;
  if (auto* variable = dyn_cast<clang::VarDecl>(&declaration)) {
    const auto* annotation = variable->getAttr<clang::AnnotateAttr>();
    if (annotation == nullptr || annotation->getAnnotation() != kSharedAnnotation) return;
    variable->dropAttrs<clang::AnnotateAttr, clang::CUDADeviceAttr>();
    variable->addAttr(clang::CUDASharedAttr::CreateImplicit(variable->getASTContext()));
    variable->addAttr(clang::NoDestroyAttr::CreateImplicit(variable->getASTContext()));
    variable->setInit(nullptr);
  } else if (const auto* scope = dyn_cast<clang::DeclContext>(&declaration)) {
    for (clang::Decl* member : scope->decls()) restore_shared_variables(*member);
  }
}

class UnitReader : public clang::MultiplexConsumer {
 public:
  UnitReader(Compilation& compilation, std::unique_ptr<clang::CodeGenerator> generator)
      : MultiplexConsumer(std::move(generator)),
        compilation_(compilation),
        own_files_(compilation.job),
        generator_(static_cast<clang::CodeGenerator&>(*Consumers.front())) {}

  std::vector<clang::SourceRange>& skipped() { return skipped_; }

  void InitializeSema(clang::Sema& sema) override { sema_ = &sema; }

  /// Such a function of the standard library can neither run on the device nor instantiate a kernel.
  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    if (declaration->isTemplated() || declaration->hasAttr<clang::CUDADeviceAttr>()) return false;
    const clang::DeclContext* scope = declaration->getDeclContext()->getEnclosingNamespaceContext();
    return scope->isStdNamespace() && sema_->getSourceManager().isInSystemHeader(declaration->getLocation());
  }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (clang::Decl* declaration : group) {
      if (compilation_.was_repaired) restore_shared_variables(*declaration);
      top_level_.push_back(declaration);
    }
    return MultiplexConsumer::HandleTopLevelDecl(group);
  }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    MultiplexConsumer::HandleTranslationUnit(context);
    if (context.getDiagnostics().hasErrorOccurred()) return;
    for (const clang::Decl* declaration : top_level_) read_declaration(*declaration);
    TypeLayouts layouts(context);
    for (llvm::Function& function : *generator_.GetModule()) read_function(function, layouts);
    for (const llvm::GlobalVariable& global : generator_.GetModule()->globals()) read_variable(global, layouts);
    compilation_.module = generator_.ReleaseModule();
  }

 private:
  void read_function(llvm::Function& generated, TypeLayouts& layouts) {
    const llvm::StringRef symbol = generated.getName();
    const auto* function = dyn_cast_or_null<clang::FunctionDecl>(generator_.GetDeclForMangledName(symbol));
    if (function == nullptr || !function->hasBody(function)) return;
    Unit& unit = compilation_.unit;
    if (function->hasAttr<clang::CUDAGlobalAttr>() && compilation_.job.wants_kernel(symbol.str())) {
      unit.kernels[symbol.str()] = read_kernel(*function, layouts);
      compilation_.has_host_side |= function->isReferenced() || host::has_stand_in(*function);
      restore_attributes(*function, generated);
    }
    drop_asserts_with_effects(*function, sema_->getPreprocessor(), compilation_.dropped_asserts);
    if (function->getASTContext().getSourceManager().isInSystemHeader(function->getLocation())) return;
    for (const SourceCheck* check : compilation_.checks) {
      std::vector<Finding> found;
      check->run(*function, found);
      for (Finding& finding : found) {
        finding.check = check->info.name;
        unit.source_findings.push_back(std::move(finding));
      }
    }
  }

  KernelFacts read_kernel(const clang::FunctionDecl& kernel, TypeLayouts& layouts) const {
    const clang::ASTContext& context = kernel.getASTContext();
    KernelFacts facts;
    facts.declared = place_of(kernel.getLocation(), context);
    const clang::SourceManager& sources = context.getSourceManager();
    // With instantiations, the main file is ours.
    if (compilation_.job.instantiations.empty() || !sources.isWrittenInMainFile(kernel.getPointOfInstantiation()))
      facts.instantiated = place_of(kernel.getPointOfInstantiation(), context);
    for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
      facts.parameters.push_back({parameter->getNameAsString(), 0, layouts.of(parameter->getType())});
    }
    facts.launches = uses_.lookup(kernel.getCanonicalDecl());
    facts.dynamic_shared = find_shared_overlays(kernel, layouts);
    for (const MapField& map : map_fields_of(kernel)) {
      if (map.bytes != 0) facts.launch.tensor_maps.push_back({map.parameter, map.offset, map.bytes});
    }

    const clang::Stmt* body = kernel.getBody();
    const clang::SourceLocation begin = sources.getExpansionLoc(body->getBeginLoc());
    const clang::SourceLocation end = sources.getExpansionLoc(body->getEndLoc());
    facts.has_skipped_code = llvm::any_of(
        skipped_, [&](clang::SourceRange range) { return begin < range.getBegin() && range.getEnd() < end; });
    facts.empty_as_written = body->children().empty() && !facts.has_skipped_code;
    return facts;
  }

  void read_variable(const llvm::GlobalVariable& global, TypeLayouts& layouts) {
    const auto* variable = dyn_cast_or_null<clang::VarDecl>(generator_.GetDeclForMangledName(global.getName()));
    if (variable == nullptr || !variable->hasAttr<clang::CUDASharedAttr>()) return;
    compilation_.unit.shared_variables[global.getName().str()] = {variable->getNameAsString(), 0,
                                                                  layouts.of(variable->getType())};
  }

  /// Libraries offer many kernels that a unit has no use for, so only the project's own files count.
  void read_declaration(const clang::Decl& declaration) {
    const clang::ASTContext& context = declaration.getASTContext();
    if (context.getSourceManager().isInSystemHeader(declaration.getLocation())) return;
    const SourcePlace place = place_of(declaration.getLocation(), context);
    if (!own_files_.contains(place.file)) return;
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::RecordDecl>(declaration)) {
      for (const clang::Decl* member : llvm::cast<clang::DeclContext>(declaration).decls()) read_declaration(*member);
    }
    for_each_node<clang::DeclRefExpr>(declaration.getBody(), [&](const clang::DeclRefExpr& name) {
      if (name.getDecl()->hasAttr<clang::CUDAGlobalAttr>())
        uses_[name.getDecl()->getCanonicalDecl()].push_back(place_of(name.getLocation(), context));
    });
    const auto* generic = dyn_cast<clang::FunctionTemplateDecl>(&declaration);
    const auto is_defined = [](const clang::FunctionDecl* instance) { return instance->isDefined(); };
    if (generic != nullptr && generic->getTemplatedDecl()->hasAttr<clang::CUDAGlobalAttr>() &&
        generic->isThisDeclarationADefinition() && llvm::none_of(generic->specializations(), is_defined)) {
      compilation_.unit.unused_templates.push_back({generic->getQualifiedNameAsString(), place});
    }
  }

  Compilation& compilation_;
  OwnFiles own_files_;
  clang::CodeGenerator& generator_;
  clang::Sema* sema_ = nullptr;
  std::vector<const clang::Decl*> top_level_;
  std::vector<clang::SourceRange> skipped_;
  llvm::DenseMap<const clang::Decl*, std::vector<SourcePlace>> uses_;  ///< Of kernels.
};

}  // namespace

std::unique_ptr<clang::ASTConsumer> make_unit_reader(clang::CompilerInstance& compiler, llvm::StringRef file,
                                                     Compilation& compilation) {
  const clang::TargetOptions& target = compiler.getTargetOpts();
  compilation.backend = {target.CPU, llvm::join(target.Features, ","),
                         compilation.job.toolkit.root + "/nvvm/libdevice/libdevice.10.bc"};
  compiler.getFrontendOpts().SkipFunctionBodies = true;
  auto reader =
      std::make_unique<UnitReader>(compilation, clang::CreateLLVMCodeGen(compiler, file, compilation.context));
  compiler.getPreprocessor().addPPCallbacks(std::make_unique<SkipRecorder>(reader->skipped()));
  compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<MacroRecorder>(compiler.getASTContext(), compilation.unit));
  return reader;
}

}  // namespace warplint::frontend
