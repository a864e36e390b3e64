#include "analyzer/frontend/lower.h"

#include <filesystem>

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "analyzer/frontend/files.h"
#include "analyzer/frontend/flatten.h"
#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::frontend {
namespace {

std::unique_ptr<llvm::TargetMachine> make_target_machine(const llvm::Triple& triple, const Backend& backend) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) throw InputError(error);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, backend.processor, backend.features, {}, std::nullopt, std::nullopt, llvm::CodeGenOptLevel::None));
}

void link_libdevice(llvm::Module& module, const std::string& path) {
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> library = llvm::getLazyIRFileModule(path, error, module.getContext());
  if (!library) throw InputError(cat("cannot read '", path, "': ", error.getMessage().str()));
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded)) {
    throw InputError(cat("cannot link '", path, "'"));
  }
}

/// Makes all but the chosen kernels internal, so that whatever they do not use is dropped before it costs time.
void keep_only(llvm::Module& module, const std::map<std::string, KernelFacts>& kernels) {
  if (llvm::GlobalVariable* annotations = module.getNamedGlobal("llvm.global.annotations"))
    annotations->eraseFromParent();
  llvm::removeFromUsedLists(module, [](llvm::Constant*) { return true; });
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const bool chosen = kernels.contains(function.getName().str());
    function.setComdat(nullptr);
    function.setLinkage(chosen ? llvm::GlobalValue::ExternalLinkage : llvm::GlobalValue::InternalLinkage);
  }
}

/// The back end moves what is derived from a struct parameter to the parameter space, and then miscompiles the uses
/// that it does not expect, such as a tensor map's address inside a returned struct. Through an integer they are safe.
void shield_unexpected_uses(llvm::Value& pointer) {
  for (llvm::Use& use : llvm::make_early_inc_range(pointer.uses())) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    if (llvm::isa<llvm::GetElementPtrInst>(user)) shield_unexpected_uses(*user);
    if (!llvm::isa<llvm::InsertValueInst, llvm::InsertElementInst, llvm::ICmpInst, llvm::FreezeInst>(user)) continue;
    llvm::IRBuilder<> builder(user);
    use.set(builder.CreateIntToPtr(builder.CreatePtrToInt(&pointer, builder.getInt64Ty()), pointer.getType()));
  }
}

/// nvcc reads through the non-coherent cache what a kernel only loads from a __restrict__ pointer.
void read_without_coherence(llvm::Argument& pointer) {
  llvm::SmallSetVector<llvm::Value*, 16> derived;
  derived.insert(&pointer);
  std::vector<llvm::LoadInst*> loads;
  for (size_t index = 0; index < derived.size(); ++index) {
    for (llvm::User* user : derived[index]->users()) {
      auto* const load = llvm::dyn_cast<llvm::LoadInst>(user);
      if (load != nullptr && load->isSimple()) {
        loads.push_back(load);
      } else if (llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst>(user)) {
        derived.insert(user);
      } else if (!llvm::isa<llvm::ICmpInst>(user)) {
        return;
      }
    }
  }
  for (llvm::LoadInst* load : loads) {
    llvm::IRBuilder<> builder(load);
    load->setOperand(0, builder.CreateAddrSpaceCast(load->getPointerOperand(),
                                                    builder.getPtrTy(llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL)));
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
  }
}

InlineChain chain_of(const llvm::DILocation* location) {
  InlineChain chain;
  for (; location != nullptr; location = location->getInlinedAt()) {
    const auto file = std::filesystem::path(location->getDirectory().str()) / location->getFilename().str();
    if (location->getLine() != 0) chain.push_back({without_dots(file), location->getLine(), location->getColumn()});
  }
  return chain;
}

/// The back end writes no inlined_at, so each inlined location gets a line number of its own.
std::vector<InlineChain> number_locations(llvm::Module& module) {
  std::vector<InlineChain> chains(2);  // Line 0 is "unknown" to the back end, which skips it; line 1 is so to us.
  llvm::DenseMap<const llvm::DILocation*, unsigned> numbers{{nullptr, 1}};
  for (llvm::Function& function : module) {
    llvm::DISubprogram* scope = function.getSubprogram();
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setMetadata(llvm::LLVMContext::MD_loop, nullptr);
      if (scope == nullptr) continue;
      const auto [entry, is_new] = numbers.try_emplace(instruction.getDebugLoc().get(), chains.size());
      if (is_new) chains.push_back(chain_of(entry->first));
      instruction.setDebugLoc(llvm::DILocation::get(module.getContext(), entry->second, 1, scope));
    }
  }
  return chains;
}

}  // namespace

void lower_to_ptx(llvm::Module& module, const Backend& backend, Unit& unit) {
  // What the back end cannot select would otherwise end the process, and with it the other files and the fallback.
  const llvm::ScopedFatalErrorHandler handler(
      [](void*, const char* reason, bool) { throw InputError(cat("LLVM cannot lower this file: ", reason, '\n')); });
  const std::unique_ptr<llvm::TargetMachine> machine = make_target_machine(module.getTargetTriple(), backend);
  link_libdevice(module, backend.libdevice);
  keep_only(module, unit.kernels);
  flatten_kernels(module, *machine);
  for (llvm::Function& function : module) {
    for (llvm::Argument& parameter : function.args()) {
      if (parameter.hasByValAttr()) shield_unexpected_uses(parameter);
      if (parameter.hasNoAliasAttr() && !parameter.hasByValAttr() &&
          function.getCallingConv() == llvm::CallingConv::PTX_Kernel)
        read_without_coherence(parameter);
    }
  }
  unit.locations = number_locations(module);

  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile, /*DisableVerify=*/false);
  passes.run(module);
  unit.ptx = text.str();
}

}  // namespace warplint::frontend
