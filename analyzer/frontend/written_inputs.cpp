#include "analyzer/frontend/written_inputs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>

namespace warplint::frontend {
namespace {

const llvm::InlineAsm* asm_of(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
}

bool writes_first_input(const llvm::InlineAsm& statement) {
  static const llvm::Regex kCopy(
      R"(^[[:space:]]*(cvt|cvta|mov)\.[[:alnum:].:]+[[:space:]]+\$0[[:space:]]*,[^;]*;[[:space:]]*$)");
  const llvm::StringRef constraints = statement.getConstraintString();
  return !constraints.empty() && llvm::StringRef("hrl").contains(constraints.front()) &&
         kCopy.match(statement.getAsmString());
}

}  // namespace

void declare_written_inputs(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const llvm::InlineAsm* statement = asm_of(instruction);
    if (statement == nullptr || !writes_first_input(*statement)) continue;
    auto& call = llvm::cast<llvm::CallInst>(instruction);
    llvm::Value* const input = call.getArgOperand(0);
    const llvm::SmallVector<llvm::Value*> others(llvm::drop_begin(call.args()));
    auto* type = llvm::FunctionType::get(input->getType(), call.getFunctionType()->params().drop_front(), false);
    llvm::IRBuilder<> builder(&call);
    llvm::Value* const written = builder.CreateCall(
        llvm::InlineAsm::get(type, statement->getAsmString(), '=' + statement->getConstraintString().str(), true),
        others);
    if (auto* variable = llvm::dyn_cast<llvm::LoadInst>(input);
        variable != nullptr && llvm::isa<llvm::AllocaInst>(variable->getPointerOperand()))
      builder.CreateStore(written, variable->getPointerOperand());
    for (llvm::Instruction* later = call.getNextNode(); later != nullptr; later = later->getNextNode()) {
      if (asm_of(*later) != nullptr && !writes_first_input(*asm_of(*later))) later->replaceUsesOfWith(input, written);
    }
    call.eraseFromParent();
  }
}

}  // namespace warplint::frontend
