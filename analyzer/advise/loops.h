#pragma once

#include <set>

#include "analyzer/search/subject.h"

namespace warplint::advise {

/// Tells the loops that do work from those that only retry a wait.
class Loops {
 public:
  explicit Loops(const search::Subject& subject) : control_(subject.control()) {
    const kernel::Kernel& form = subject.kernel();
    std::set<uint32_t> working;
    for (kernel::Pc pc = 0; pc < form.code.size(); ++pc) {
      const kernel::Instruction& instruction = form.code[pc];
      const bool is_private =
          instruction.space == kernel::Space::kLocal || instruction.space == kernel::Space::kParameter;
      uint32_t loop = control_.loop_of(pc);
      if (loop == kernel::kNone) continue;
      if (instruction.sync == kernel::SyncOp::kMbarrierWait || subject.data().is_poll(pc)) {
        retrying_.insert(loop);
      } else if (instruction.op == kernel::Op::kSync || (instruction.accesses_memory() && !is_private)) {
        working.insert(loop);
      }
      while ((loop = control_.parent_loop(loop)) != kernel::kNone) working.insert(loop);
    }
    std::erase_if(retrying_, [&](uint32_t loop) { return working.contains(loop); });
    for (kernel::Pc pc = 0; pc < form.code.size(); ++pc) {
      if (is_mma(form.code[pc].sync) && around(pc) != kernel::kNone) with_mma_.insert(around(pc));
    }
  }

  bool is_retried(kernel::Pc pc) const { return retrying_.contains(control_.loop_of(pc)); }

  /// The innermost working loop around `pc`, or kNone.
  uint32_t around(kernel::Pc pc) const {
    return is_retried(pc) ? control_.parent_loop(control_.loop_of(pc)) : control_.loop_of(pc);
  }

  uint32_t outermost_around(kernel::Pc pc) const {
    uint32_t loop = around(pc);
    while (loop != kernel::kNone && control_.parent_loop(loop) != kernel::kNone) loop = control_.parent_loop(loop);
    return loop;
  }

  /// The innermost loops around MMAs.
  const std::set<uint32_t>& with_mma() const { return with_mma_; }

  /// Every instruction is in the loop kNone.
  bool contains(uint32_t loop, kernel::Pc pc) const { return loop == kernel::kNone || control_.is_in_loop(pc, loop); }

 private:
  const kernel::ControlFlow& control_;
  std::set<uint32_t> retrying_;
  std::set<uint32_t> with_mma_;
};

}  // namespace warplint::advise
