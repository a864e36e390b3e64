#include "analyzer/frontend/host/syntax_declarations.h"

#include <clang/AST/Attr.h>
#include <clang/AST/Mangle.h>
#include <clang/CodeGen/CGFunctionInfo.h>
#include <clang/CodeGen/CodeGenABITypes.h>
#include <clang/CodeGen/ModuleBuilder.h>

#include "analyzer/frontend/ast_walk.h"
#include "analyzer/frontend/type_layouts.h"

namespace warplint::frontend::host {
namespace {

using clang::FunctionDecl;
using clang::QualType;
using llvm::dyn_cast;
namespace codegen = clang::CodeGen;

/// How many pointers deep the types of an entry's arguments are followed.
constexpr unsigned kPointerDepth = 3;

bool is_stream(QualType type) {
  const clang::RecordDecl* record = type.getNonReferenceType()->getAsRecordDecl();
  return record != nullptr && record->isInStdNamespace() && record->getName() == "basic_ostream";
}

std::string plain_name(const FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (llvm::isa<clang::CXXConstructorDecl>(function)) return method->getParent()->getName().str();
  if (llvm::isa<clang::CXXDestructorDecl>(function)) return "~" + method->getParent()->getName().str();
  return llvm::isa<clang::CXXConversionDecl>(function) ? "operator" : function.getNameAsString();
}

/// Whether it is an enumeration, or a C library's error code, whose 0 means that all is well.
bool is_status(QualType type) {
  if (const auto* alias = type->getAs<clang::TypedefType>(); alias != nullptr && type->isBuiltinType())
    return type->isIntegerType() && alias->getDecl()->getName().ends_with("Error");
  const clang::EnumDecl* enumeration = type->getAsEnumDecl();
  return enumeration != nullptr &&
         llvm::any_of(enumeration->enumerators(), [](const clang::EnumConstantDecl* constant) {
           return constant->getInitVal() == 0 && (constant->getName().ends_with_insensitive("success") ||
                                                  constant->getName().ends_with_insensitive("ok"));
         });
}

class SyntaxDeclarations : public Declarations {
 public:
  SyntaxDeclarations(clang::CodeGenerator& generator, clang::ASTContext& context, OwnFiles& own_files)
      : generator_(generator),
        context_(context),
        own_files_(own_files),
        layouts_(context),
        device_names_(context.createDeviceMangleContext(*context.getAuxTargetInfo())) {}

  std::string qualified_name(const llvm::Function& generated) override {
    const auto* function = declaration_of<FunctionDecl>(generated);
    if (function == nullptr || function->isExternC()) {
      // The variants for per-thread streams and the later versions differ in nothing that the models look at.
      llvm::StringRef name = generated.getName();
      for (const char* suffix : {"_ptsz", "_ptds", "_v2"}) name.consume_back(suffix);
      return name.str();
    }
    if (function->getOverloadedOperator() == clang::OO_LessLess && is_stream(function->getReturnType()))
      return "std::basic_ostream::operator<<";
    // The runtime's C++ wrappers have the names of what they call.
    if (function->getDeclContext()->getRedeclContext()->isTranslationUnit() &&
        !function->isReplaceableGlobalAllocationFunction())
      return "::" + plain_name(*function);
    std::string name = plain_name(*function);
    for (const clang::DeclContext* scope = function->getDeclContext(); scope != nullptr; scope = scope->getParent()) {
      const auto* named = dyn_cast<clang::NamedDecl>(scope);
      if (named != nullptr && !scope->isInlineNamespace())
        name.insert(0, (named->getIdentifier() != nullptr ? named->getName().str() : "") + "::");
    }
    return name;
  }

  bool identify(const llvm::Function& generated, launch::Function& into) override {
    const auto* function = declaration_of<FunctionDecl>(generated);
    into.name = function != nullptr ? plain_name(*function) : generated.getName().str();
    if (function == nullptr) return false;
    function->hasBody(function);
    into.place = place_of(function->getLocation(), context_);
    into.is_own = is_own(*function, own_files_);
    return true;
  }

  void describe(const llvm::Function& generated, launch::Function& into) override {
    const auto* function = declaration_of<FunctionDecl>(generated);
    if (function == nullptr || generated.isIntrinsic() || !into.parameters.empty()) return;
    function->hasBody(function);
    const auto is_open = [](const clang::ParmVarDecl* parameter) { return parameter->getType()->isIncompleteType(); };
    const QualType result = function->getReturnType();
    if (llvm::any_of(function->parameters(), is_open) || (result->isIncompleteType() && !result->isVoidType())) return;
    const unsigned depth = generated.empty() ? 1 : kPointerDepth;
    into.result = layouts_.of(result, depth);
    into.succeeds = is_status(result);

    std::vector<std::pair<std::string, QualType>> parameters;
    const auto* method = dyn_cast<clang::CXXMethodDecl>(function);
    const bool has_object = method != nullptr && method->isImplicitObjectMemberFunction();
    if (has_object) parameters.emplace_back("this", method->getFunctionObjectParameterReferenceType());
    into.is_constant_method = has_object && method->isConst();
    for (const clang::ParmVarDecl* parameter : function->parameters())
      parameters.emplace_back(parameter->getName().empty() ? "#" + std::to_string(parameter->getFunctionScopeIndex())
                                                           : parameter->getName().str(),
                              parameter->getType());

    const auto type = context_.getCanonicalType(function->getType()).getAs<clang::FunctionProtoType>();
    const codegen::CGFunctionInfo& abi =
        has_object ? codegen::arrangeCXXMethodType(generator_.CGM(), method->getParent(), type.getTypePtr(), method)
                   : codegen::arrangeFreeFunctionType(generator_.CGM(), type);
    launch::Slot next = 1;
    if (abi.getReturnInfo().isIndirect()) into.parameters.push_back({"result", into.result, next++, {}, true});
    for (const auto [passed, parameter] : llvm::zip(abi.arguments(), parameters)) {
      launch::Parameter made{parameter.first, layouts_.of(parameter.second, depth), next, {}, passed.info.isIndirect()};
      if (passed.info.isDirect() || passed.info.isExtend())
        made.scalars =
            scalars_of(*passed.info.getCoerceToType(), generated.getDataLayout(), passed.info.getDirectOffset());
      next += made.is_in_memory ? 1 : made.scalars.size();
      if (next > into.argument_count + 1) break;
      into.parameters.push_back(std::move(made));
    }
  }

  void describe(const llvm::GlobalVariable& generated, launch::Global& into) override {
    const auto* variable = declaration_of<clang::VarDecl>(generated);
    if (variable == nullptr) return;
    into.name = variable->getNameAsString();
    into.type = layouts_.of(variable->getType(), 1);
    const auto is_written = [](const clang::Attr* attribute) {
      return attribute != nullptr && !attribute->isImplicit();
    };
    if (is_written(variable->getAttr<clang::CUDADeviceAttr>()) ||
        is_written(variable->getAttr<clang::CUDAConstantAttr>()))
      into.device_symbol = generated.getName();
  }

  std::optional<launch::KernelStub> kernel_of(const llvm::Function& generated) override {
    const auto* kernel = declaration_of<FunctionDecl>(generated);
    if (kernel == nullptr || !kernel->hasAttr<clang::CUDAGlobalAttr>() || generated.empty()) return std::nullopt;
    kernel->hasBody(kernel);
    launch::KernelStub stub{.name = kernel->getNameAsString()};
    llvm::raw_string_ostream symbol(stub.symbol);
    if (device_names_->shouldMangleDeclName(kernel)) {
      device_names_->mangleName(clang::GlobalDecl(kernel, clang::KernelReferenceKind::Kernel), symbol);
    } else {
      symbol << stub.name;
    }
    for (const clang::ParmVarDecl* parameter : kernel->parameters())
      stub.parameters.push_back({parameter->getNameAsString(), 0, layouts_.of(parameter->getType(), 1)});
    return stub;
  }

 private:
  template <typename Declaration>
  const Declaration* declaration_of(const llvm::GlobalObject& generated) {
    return llvm::dyn_cast_or_null<Declaration>(generator_.GetDeclForMangledName(generated.getName()));
  }

  clang::CodeGenerator& generator_;
  clang::ASTContext& context_;
  OwnFiles& own_files_;
  TypeLayouts layouts_;
  std::unique_ptr<clang::MangleContext> device_names_;
};

}  // namespace

bool is_own(const clang::Decl& declaration, OwnFiles& own_files) {
  const clang::ASTContext& context = declaration.getASTContext();
  const clang::SourceLocation location = context.getSourceManager().getExpansionLoc(declaration.getLocation());
  return location.isValid() && !context.getSourceManager().isInSystemHeader(location) &&
         own_files.contains(place_of(location, context).file);
}

std::unique_ptr<Declarations> declarations_of(clang::CodeGenerator& generator, clang::ASTContext& context,
                                              OwnFiles& own_files) {
  return std::make_unique<SyntaxDeclarations>(generator, context, own_files);
}

}  // namespace warplint::frontend::host
