#include "analyzer/advise/loops.h"

namespace warplint::advise {

Loops::Loops(const search::Subject& subject) : control_(subject.control()) {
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

uint32_t Loops::depth_at(kernel::Pc pc) const {
  uint32_t depth = 0;
  for (uint32_t loop = around(pc); loop != kernel::kNone; loop = control_.parent_loop(loop)) ++depth;
  return depth;
}

}  // namespace warplint::advise
