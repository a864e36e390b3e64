#include "analyzer/frontend/host/host_module.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "analyzer/frontend/host/core_models.h"

namespace warplint::frontend::host {
namespace {

using llvm::dyn_cast;

constexpr uint64_t kWidestScalar = 128;

/// An exception ends a run, so nothing catches one.
void drop_handlers(llvm::Function& function) {
  if (!function.hasPersonalityFn()) return;
  for (llvm::BasicBlock& block : function) {
    if (auto* invoke = dyn_cast<llvm::InvokeInst>(block.getTerminator())) llvm::changeToCall(invoke);
  }
  llvm::EliminateUnreachableBlocks(function);
}

}  // namespace

std::vector<launch::Scalar> scalars_of(llvm::Type& type, const llvm::DataLayout& layout, uint32_t offset) {
  if (!type.isSized()) return {};
  std::vector<launch::Scalar> scalars;
  if (auto* record = dyn_cast<llvm::StructType>(&type)) {
    for (unsigned index = 0; index < record->getNumElements(); ++index)
      llvm::append_range(scalars, scalars_of(*record->getElementType(index), layout,
                                             offset + layout.getStructLayout(record)->getElementOffset(index)));
  } else if (const auto* array = dyn_cast<llvm::ArrayType>(&type)) {
    for (uint64_t index = 0; index < array->getNumElements(); ++index)
      llvm::append_range(scalars, scalars_of(*array->getElementType(), layout,
                                             offset + (index * layout.getTypeAllocSize(array->getElementType()))));
  } else {
    scalars.push_back(
        {offset, static_cast<uint8_t>(std::min(layout.getTypeSizeInBits(&type).getKnownMinValue(), kWidestScalar)),
         type.isPointerTy()});
  }
  return scalars;
}

llvm::Function* callee_of(const llvm::CallBase& call) {
  return dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

HostModule::HostModule(llvm::Module& module, Declarations& declarations) : module_(module) {
  install_models(declarations);
  for (llvm::Function& function : module) {
    drop_handlers(function);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && call->isIndirectCall()) indirect_callers_.insert(&function);
      for (const llvm::Use& operand : instruction.operands())
        connect(function, operand, call != nullptr && call->isCallee(&operand));
    }
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.hasInitializer()) connect(variable, variable.getInitializer(), false);
  }
  // With <<<>>> the kernel may be a pointer.
  launchers_.insert(&primitive("launch"));
  launchers_.insert(models_.at("__cudaPushCallConfiguration"));
  launchers_ = above(launchers_, Edges::kCalls);
  possible_launchers_ = above(indirect_callers_, Edges::kCalls);
}

llvm::Function& HostModule::primitive(std::string_view name) const {
  const llvm::FunctionCallee found = module_.getOrInsertFunction(std::string(kPrimitivePrefix).append(name),
                                                                 llvm::Type::getVoidTy(module_.getContext()));
  return *llvm::cast<llvm::Function>(llvm::FunctionCallee(found).getCallee());
}

void HostModule::install_models(Declarations& declarations) {
  for (llvm::Function& function : module_) {
    llvm::StringRef names = llvm::GlobalValue::dropLLVMManglingEscape(function.getName());
    if (!names.consume_front(kModelPrefix)) continue;
    for (const llvm::StringRef name : llvm::split(names, ',')) models_[name.str()] = &function;
  }
  for (llvm::Function& function : module_) {
    if (function.isIntrinsic() || function.use_empty()) continue;
    const auto model = models_.find(declarations.qualified_name(function));
    if (model != models_.end()) function.replaceAllUsesWith(model->second);
  }
}

void HostModule::connect(llvm::GlobalObject& from, llvm::Value* named, bool is_call) {
  if (auto* object = dyn_cast<llvm::GlobalObject>(named)) {
    successors_[&from].push_back({object, is_call});
    predecessors_[object].push_back({&from, is_call});
  } else if (auto* constant = dyn_cast<llvm::Constant>(named)) {
    for (llvm::Value* part : constant->operands()) connect(from, part, is_call);
  }
}

HostModule::Nodes HostModule::spread(Nodes nodes, Edges edges, const Graph& graph) {
  for (size_t next = 0; next < nodes.size(); ++next) {
    const auto found = graph.find(nodes[next]);
    if (found == graph.end()) continue;
    for (const Edge& edge : found->second) {
      if (edge.is_call || edges == Edges::kAll) nodes.insert(edge.other);
    }
  }
  return nodes;
}

HostModule::Nodes HostModule::named_by(llvm::GlobalObject* node) const {
  Nodes named;
  for (const Edge& edge : successors_.lookup(node)) named.insert(edge.other);
  return named;
}

bool HostModule::may_launch(const llvm::Instruction& instruction) const {
  const auto* call = dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && (call->isIndirectCall() || launchers_.contains(callee_of(*call)) ||
                             possible_launchers_.contains(callee_of(*call)));
}

bool HostModule::never_returns(const llvm::Instruction& instruction) {
  const auto* call = dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call != nullptr ? callee_of(*call) : nullptr;
  return llvm::isa<llvm::UnreachableInst>(instruction) || (call != nullptr && call->doesNotReturn()) ||
         (callee != nullptr && !callee->empty() && aborting_blocks(*callee).contains(&callee->front()));
}

const llvm::DenseSet<const llvm::BasicBlock*>& HostModule::aborting_blocks(const llvm::Function& function) {
  using Blocks = llvm::SetVector<const llvm::BasicBlock*>;
  const auto [entry, is_new] = aborting_.try_emplace(&function);
  if (!is_new) return entry->second;
  Blocks fatal;
  Blocks useful;
  for (const llvm::BasicBlock& block : function) {
    for (const llvm::Instruction& instruction : block) {
      const auto* call = dyn_cast<llvm::CallBase>(&instruction);
      if (llvm::isa<llvm::ReturnInst>(instruction) || (call != nullptr && is_launcher(callee_of(*call))))
        useful.insert(&block);
      if (never_returns(instruction) && fatal.insert(&block)) break;
    }
  }
  for (size_t next = 0; next < useful.size(); ++next) {
    for (const llvm::BasicBlock* earlier : llvm::predecessors(useful[next])) {
      if (!fatal.contains(earlier)) useful.insert(earlier);
    }
  }
  // A loop without any exit is none of these: it has to be seen to go on for ever.
  for (size_t next = 0; next < fatal.size(); ++next) {
    if (useful.contains(fatal[next])) continue;
    entry->second.insert(fatal[next]);
    fatal.insert_range(llvm::predecessors(fatal[next]));
  }
  return entry->second;
}

}  // namespace warplint::frontend::host
