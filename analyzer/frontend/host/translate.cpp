#include "analyzer/frontend/host/translate.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace warplint::frontend::host {
namespace {

using launch::Operation;
using launch::Slot;
using llvm::BasicBlock;
using llvm::dyn_cast;
using Kind = Operation::Kind;

void promote_variables(llvm::Function& function, llvm::DominatorTree& dominators) {
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : function.front()) {
    auto* variable = dyn_cast<llvm::AllocaInst>(&instruction);
    if (variable != nullptr && llvm::isAllocaPromotable(variable)) variables.push_back(variable);
  }
  llvm::PromoteMemToReg(variables, dominators);
}

/// Lays out the blocks, and what happens on the edges between them.
class Translator {
 public:
  Translator(llvm::Function& function, const llvm::DominatorTree& dominators, HostModule& host, const ObjectIds& ids,
             launch::Function& into)
      : function_(function),
        host_(host),
        into_(into),
        loops_(dominators),
        aborting_(host.aborting_blocks(function)),
        writer_(function, host, ids, into) {}

  void run() {
    for (const BasicBlock& block : function_) {
      if (llvm::any_of(block, [&](const llvm::Instruction& any) { return host_.may_launch(any); }))
        ahead_of_launch_.insert(&block);
    }
    for (size_t next = 0; next < ahead_of_launch_.size(); ++next)
      ahead_of_launch_.insert_range(llvm::predecessors(ahead_of_launch_[next]));
    for (const llvm::Loop* loop : loops_.getLoopsInPreorder()) add_loop(*loop);
    for (BasicBlock& block : function_) add_block(block);
    for (const Exit& exit : exits_) {
      const uint32_t start = edge(*exit.from, *exit.to);
      into_.code[exit.operation].targets[exit.way] = start;
    }
  }

 private:
  struct Exit {
    size_t operation = 0;
    size_t way = 0;
    const BasicBlock* from = nullptr;
    const BasicBlock* to = nullptr;
  };

  void add_loop(const llvm::Loop& loop) {
    loop_indices_[&loop] = into_.loops.size();
    launch::Loop made{.place = place_of(loop.getStartLoc())};
    for (const llvm::PHINode& phi : loop.getHeader()->phis()) {
      if (phi.getType()->isIntegerTy()) made.carried.push_back(writer_.slot(phi));
    }
    into_.loops.push_back(std::move(made));
  }

  void add_block(BasicBlock& block) {
    starts_[&block] = into_.code.size();
    if (aborting_.contains(&block) && !block.isEntryBlock()) return writer_.emit({.kind = Kind::kAbort});
    writer_.is_in_loop = loops_.getLoopFor(&block) != nullptr;
    const auto is_ahead = [&](const BasicBlock* any) { return ahead_of_launch_.contains(any); };
    const bool launch_follows = llvm::any_of(llvm::successors(&block), is_ahead);
    auto launches_left = llvm::count_if(block, [&](const llvm::Instruction& any) { return host_.may_launch(any); });
    for (llvm::Instruction& instruction : llvm::drop_end(block)) {
      const bool may_launch = host_.may_launch(instruction);
      launches_left -= may_launch ? 1 : 0;
      writer_.add(instruction, launch_follows || launches_left > 0);
      if (may_launch && launches_left == 0 && !launch_follows) writer_.emit({.kind = Kind::kLeave});
    }
    add_terminator(*block.getTerminator());
  }

  void add_terminator(const llvm::Instruction& last) {
    const BasicBlock& block = *last.getParent();
    if (const auto* exit = dyn_cast<llvm::ReturnInst>(&last)) {
      const llvm::Value* value = exit->getReturnValue();
      writer_.emit({.kind = Kind::kReturn,
                    .inputs = {value != nullptr ? writer_.slot(*value) : 0},
                    .index = value != nullptr ? writer_.slot_count(*value) : 0});
    } else if (const auto* branch = dyn_cast<llvm::BranchInst>(&last); branch != nullptr && branch->isConditional()) {
      add_branch(block, writer_.slot(*branch->getCondition()), {branch->getSuccessor(1), branch->getSuccessor(0)});
    } else if (last.getNumSuccessors() != 0) {
      if (const auto* choice = dyn_cast<llvm::SwitchInst>(&last)) {
        for (const auto& option : choice->cases()) {
          const Slot matches = writer_.compute(symbolic::Op::kEqual, 1, writer_.slot(*choice->getCondition()),
                                               writer_.slot(*option.getCaseValue()));
          add_branch(block, matches, {nullptr, option.getCaseSuccessor()});
        }
      }
      exits_.push_back({into_.code.size(), 0, &block, last.getSuccessor(0)});
      writer_.emit({.kind = Kind::kJump});
    } else {
      writer_.emit({.kind = Kind::kAbort});
    }
  }

  /// A null target is the next operation.
  void add_branch(const BasicBlock& block, Slot truth, std::array<const BasicBlock*, 2> targets) {
    Operation branch{
        .kind = Kind::kBranch, .inputs = {truth}, .targets = {static_cast<uint32_t>(into_.code.size() + 1)}};
    const llvm::Loop* loop = loops_.getLoopFor(&block);
    for (const size_t way : {0, 1}) {
      if (targets[way] == nullptr) continue;
      exits_.push_back({into_.code.size(), way, &block, targets[way]});
      if (loop == nullptr || loop->contains(targets[way]) || aborting_.contains(targets[way])) continue;
      branch.index = loop_indices_[loop];
      branch.leaves_if = way == 1;
    }
    writer_.emit(branch);
  }

  /// Returns where the code of the edge starts.
  uint32_t edge(const BasicBlock& from, const BasicBlock& to) {
    if (aborting_.contains(&to)) return starts_[&to];
    const uint32_t start = into_.code.size();
    if (!ahead_of_launch_.contains(&to) && ahead_of_launch_.contains(&from)) writer_.emit({.kind = Kind::kLeave});
    // One phi may read another's old value.
    std::vector<std::pair<Slot, Slot>> moves;
    for (const llvm::PHINode& phi : to.phis()) {
      const llvm::Value& value = *phi.getIncomingValueForBlock(&from);
      for (uint32_t part = 0; part < writer_.slot_count(phi); ++part) {
        const Slot source = writer_.slot(value) + part;
        moves.emplace_back(writer_.slot(phi) + part, llvm::isa<llvm::PHINode>(value)
                                                         ? writer_.resize(source, into_.slots[source].width)
                                                         : source);
      }
    }
    for (const auto [target, source] : moves) writer_.move(target, source);
    if (loops_.isLoopHeader(&to)) {
      const llvm::Loop* loop = loops_.getLoopFor(&to);
      writer_.emit(
          {.kind = loop->contains(&from) ? Kind::kRepeatLoop : Kind::kEnterLoop, .index = loop_indices_[loop]});
    }
    if (into_.code.size() == start) return starts_[&to];
    writer_.emit({.kind = Kind::kJump, .targets = {starts_[&to]}});
    return start;
  }

  llvm::Function& function_;
  HostModule& host_;
  launch::Function& into_;
  llvm::LoopInfo loops_;
  const llvm::DenseSet<const BasicBlock*>& aborting_;
  OperationWriter writer_;
  llvm::SetVector<const BasicBlock*> ahead_of_launch_;
  llvm::DenseMap<const llvm::Loop*, uint32_t> loop_indices_;
  llvm::DenseMap<const BasicBlock*, uint32_t> starts_;
  std::vector<Exit> exits_;
};

}  // namespace

void translate(llvm::Function& function, HostModule& host, const ObjectIds& ids, launch::Function& into) {
  llvm::DominatorTree dominators(function);
  promote_variables(function, dominators);
  Translator(function, dominators, host, ids, into).run();
}

}  // namespace warplint::frontend::host
