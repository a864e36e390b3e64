#include "analyzer/frontend/flatten.h"

#include <vector>

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "analyzer/frontend/written_inputs.h"
#include "analyzer/model/inlining.h"

namespace warplint::frontend {
namespace {

/// Folding turns calls through pointers into direct ones, and ends recursion on constants, so inlining takes rounds.
constexpr int kMostInliningRounds = 4;

constexpr const char* kFold = "sroa<modify-cfg>,early-cse,instsimplify,simplifycfg";
// Unrolling what the source asks to be unrolled turns its arrays into registers, as under nvcc.
constexpr const char* kUnroll =
    "loop-unroll<O2;no-partial;no-peeling;no-runtime;no-upperbound;no-profile-peeling>,sroa<modify-cfg>,early-cse,"
    "instsimplify,simplifycfg";
constexpr const char* kFinish =
    "memcpyopt,sroa<modify-cfg>,sccp,early-cse,instsimplify,simplifycfg,infer-address-spaces,adce";

class Pipelines {
 public:
  explicit Pipelines(llvm::TargetMachine& machine) : builder_(&machine) {
    builder_.registerModuleAnalyses(modules_);
    builder_.registerCGSCCAnalyses(components_);
    builder_.registerFunctionAnalyses(functions_);
    builder_.registerLoopAnalyses(loops_);
    builder_.crossRegisterProxies(loops_, functions_, components_, modules_);
  }

  void run(const char* passes, llvm::Function& function) {
    const auto [pipeline, is_new] = parsed_.try_emplace(passes);
    if (is_new) llvm::cantFail(builder_.parsePassPipeline(pipeline->second, passes));
    pipeline->second.run(function, functions_);
    functions_.clear(function, function.getName());
  }

  void run(const char* passes, llvm::Module& module) {
    llvm::ModulePassManager pipeline;
    llvm::cantFail(builder_.parsePassPipeline(pipeline, passes));
    pipeline.run(module, modules_);
    modules_.clear();
  }

 private:
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager components_;
  llvm::ModuleAnalysisManager modules_;
  llvm::PassBuilder builder_;
  std::map<const char*, llvm::FunctionPassManager> parsed_;
};

/// The back end drops assumptions, and the search needs them as preconditions.
void turn_assumptions_into_traps(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* assumption = llvm::dyn_cast<llvm::AssumeInst>(&instruction);
    if (assumption == nullptr) continue;
    if (!assumption->hasOperandBundles()) {
      llvm::IRBuilder<> builder(assumption);
      auto* type = llvm::FunctionType::get(builder.getVoidTy(), {builder.getInt1Ty()}, false);
      builder.CreateCall(llvm::InlineAsm::get(type, "@!$0 trap;", "b", true), {assumption->getArgOperand(0)});
    }
    assumption->eraseFromParent();
  }
}

bool has_loop_hint(const llvm::Function& function) {
  return llvm::any_of(function, [](const llvm::BasicBlock& block) {
    llvm::MDNode* loop = block.getTerminator()->getMetadata(llvm::LLVMContext::MD_loop);
    return loop != nullptr && (llvm::findOptionMDForLoopID(loop, "llvm.loop.unroll.enable") != nullptr ||
                               llvm::findOptionMDForLoopID(loop, "llvm.loop.unroll.full") != nullptr);
  });
}

/// Inlines bottom-up. A function that would grow too large loses its body, and so does each that still calls it once
/// it is folded: the back end would take minutes over what is left.
class Inliner {
 public:
  explicit Inliner(Pipelines& pipelines) : pipelines_(pipelines) {}

  void mark_recursive(const llvm::Function& function) { recursive_.insert(&function); }

  void flatten(llvm::Function& function) {
    for (int round = 0; round < kMostInliningRounds; ++round) {
      const std::vector<llvm::CallBase*> calls = calls_to_inline(function);
      if (calls.empty() && round > 0) break;
      if (!fits(function, calls)) {
        // The kernel form can still follow the recursion that a kernel is left with.
        if (round > 0 && calls_any(function, recursive_)) break;
        return give_up(function);
      }
      // From the back, so that each split of a long block moves few instructions.
      for (llvm::CallBase* call : llvm::reverse(calls)) {
        llvm::InlineFunctionInfo information;
        llvm::InlineFunction(*call, information, false, nullptr, false);
      }
      pipelines_.run(kFold, function);
      if (has_loop_hint(function)) pipelines_.run(kUnroll, function);
    }
    if (calls_any(function, too_large_)) give_up(function);
  }

 private:
  using Functions = llvm::DenseSet<const llvm::Function*>;

  static const llvm::Function* callee_of(const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr ? call->getCalledFunction() : nullptr;
  }

  static bool calls_any(const llvm::Function& function, const Functions& callees) {
    return !callees.empty() && llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
      return callees.contains(callee_of(instruction));
    });
  }

  /// Only a kernel takes in recursive functions, one level each round.
  std::vector<llvm::CallBase*> calls_to_inline(llvm::Function& function) const {
    const bool is_kernel = function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
    std::vector<llvm::CallBase*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const llvm::Function* callee = callee_of(instruction);
      if (callee == nullptr || callee == &function || callee->isDeclaration() || too_large_.contains(callee)) continue;
      if (is_kernel || !recursive_.contains(callee)) calls.push_back(llvm::cast<llvm::CallBase>(&instruction));
    }
    return calls;
  }

  static bool fits(const llvm::Function& function, const std::vector<llvm::CallBase*>& calls) {
    size_t size = function.getInstructionCount();
    for (const llvm::CallBase* call : calls) {
      size += call->getCalledFunction()->getInstructionCount();
      if (size > kMostInstructions) return false;
    }
    return true;
  }

  void give_up(llvm::Function& function) {
    too_large_.insert(&function);
    for (llvm::BasicBlock& block : function) block.dropAllReferences();
    while (!function.empty()) function.back().eraseFromParent();
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
    auto* type = llvm::FunctionType::get(builder.getVoidTy(), false);
    builder.CreateCall(llvm::InlineAsm::get(type, std::string(kTooLargeOpcode) + ';', "", true));
    builder.CreateUnreachable();
  }

  Pipelines& pipelines_;
  Functions recursive_;
  Functions too_large_;
};

/// nvcc takes a pointer among a kernel's parameters to be global, and drops libcu++'s code for the other spaces.
/// Returns whether there was such a test.
bool fold_space_tests(llvm::Function& kernel) {
  constexpr unsigned kSharedSpace = 3;
  bool folded = false;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    const auto* test = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    llvm::StringRef space = test != nullptr ? test->getCalledFunction()->getName() : "";
    if (!space.consume_front("llvm.nvvm.isspacep.")) continue;
    const llvm::Value* object = llvm::getUnderlyingObject(test->getArgOperand(0), 0);
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(object);
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(
        load != nullptr ? llvm::getUnderlyingObject(load->getPointerOperand(), 0) : object);
    const bool is_global = parameter != nullptr && parameter->hasByValAttr() == (load != nullptr);
    if (!is_global && object->getType()->getPointerAddressSpace() != kSharedSpace) continue;
    instruction.replaceAllUsesWith(
        llvm::ConstantInt::getBool(test->getType(), space.starts_with(is_global ? "global" : "shared")));
    instruction.eraseFromParent();
    folded = true;
  }
  return folded;
}

/// The back end would put a struct parameter that the kernel changes into local memory, where the solver loses it.
/// A copy made here turns into registers.
void copy_changed_parameters(llvm::Function& kernel) {
  llvm::SetVector<llvm::Argument*> changed;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    auto* parameter = store != nullptr
                          ? llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(store->getPointerOperand()))
                          : nullptr;
    if (parameter != nullptr && parameter->hasByValAttr()) changed.insert(parameter);
  }
  llvm::IRBuilder<> builder(&kernel.getEntryBlock().front());
  for (llvm::Argument* parameter : changed) {
    llvm::AllocaInst* copy = builder.CreateAlloca(parameter->getParamByValType());
    copy->setAlignment(std::max(copy->getAlign(), parameter->getParamAlign().valueOrOne()));
    parameter->replaceAllUsesWith(copy);
    builder.CreateMemCpy(copy, copy->getAlign(), parameter, parameter->getParamAlign(),
                         kernel.getDataLayout().getTypeAllocSize(parameter->getParamByValType()));
  }
}

}  // namespace

void flatten_kernels(llvm::Module& module, llvm::TargetMachine& machine) {
  Pipelines pipelines(machine);
  pipelines.run("globaldce,nvvm-reflect", module);

  std::vector<llvm::Function*> callees_first;
  Inliner inliner(pipelines);
  {
    llvm::CallGraph graph(module);
    for (auto component = llvm::scc_begin(&graph); !component.isAtEnd(); ++component) {
      for (const llvm::CallGraphNode* node : *component) {
        llvm::Function* function = node->getFunction();
        if (function == nullptr || function->isDeclaration()) continue;
        callees_first.push_back(function);
        if (component.hasCycle()) inliner.mark_recursive(*function);
      }
    }
  }
  for (llvm::Function* function : callees_first) {
    function->removeFnAttr(llvm::Attribute::OptimizeNone);
    turn_assumptions_into_traps(*function);
    declare_written_inputs(*function);
  }
  for (llvm::Function* function : callees_first) {
    inliner.flatten(*function);
    if (function->getCallingConv() != llvm::CallingConv::PTX_Kernel) continue;
    while (fold_space_tests(*function)) pipelines.run(kFold, *function);
    copy_changed_parameters(*function);
    pipelines.run(kFinish, *function);
  }
  pipelines.run("globaldce", module);
}

}  // namespace warplint::frontend
