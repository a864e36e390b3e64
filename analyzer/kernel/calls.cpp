#include "analyzer/kernel/calls.h"

#include <algorithm>
#include <unordered_map>

namespace warplint::kernel {
namespace {

constexpr size_t kMostCallDepth = 64;
constexpr long kMostRecursion = 4;

class Counter {
 public:
  explicit Counter(const ptx::Module& module) : module_(module) {}

  /// Adds one inlined copy of `function`, and returns whether the total is within the limit.
  bool add(const ptx::Function& function) {
    total_ += function.body.size();
    if (total_ > kMostInstructions) return false;
    stack_.push_back(&function);
    for (const ptx::Function* callee : callees_of(function)) {
      if (may_inline(stack_, *callee) && !add(*callee)) return false;
    }
    stack_.pop_back();
    return true;
  }

 private:
  /// One for each call.
  const std::vector<const ptx::Function*>& callees_of(const ptx::Function& function) {
    const auto [entry, is_new] = callees_.try_emplace(&function);
    if (!is_new) return entry->second;
    for (const ptx::Instruction& call : function.body) {
      if (call.opcode != "call" || callee_operand(call) >= call.operands.size()) continue;
      const ptx::Function* callee = module_.function_named(call.operands[callee_operand(call)].name);
      if (callee != nullptr) entry->second.push_back(callee);
    }
    return entry->second;
  }

  const ptx::Module& module_;
  std::unordered_map<const ptx::Function*, std::vector<const ptx::Function*>> callees_;
  CallStack stack_;
  size_t total_ = 0;
};

}  // namespace

size_t callee_operand(const ptx::Instruction& call) {
  return !call.operands.empty() && call.operands.front().kind == ptx::Operand::Kind::kList ? 1 : 0;
}

bool may_inline(const CallStack& stack, const ptx::Function& callee) {
  return stack.size() < kMostCallDepth && std::ranges::count(stack, &callee) < kMostRecursion;
}

bool is_too_large(const ptx::Module& module, const ptx::Function& kernel) { return !Counter(module).add(kernel); }

}  // namespace warplint::kernel
