#include "analyzer/kernel/control_flow.h"

#include <algorithm>

namespace warplint::kernel {
namespace {

bool stops(const Instruction& instruction) { return instruction.op == Op::kTrap || instruction.op == Op::kBreakpoint; }

bool is_work(const Instruction& instruction) {
  return instruction.op == Op::kSync || instruction.op == Op::kAtomic ||
         (instruction.op == Op::kStore && instruction.space != Space::kLocal);
}

}  // namespace

ControlFlow::ControlFlow(const Kernel& kernel) : kernel_(kernel) {
  find_blocks();
  dominator_ = immediate_dominators(successors_, 0);
  find_doomed_blocks();
  find_post_dominators();
  find_loops();
  find_loop_exits();
  find_blocks_with_work_ahead();
}

void ControlFlow::find_blocks() {
  const std::vector<Instruction>& code = kernel_.code;
  std::vector<bool> leads(code.size() + 1);
  leads.front() = leads[code.size() - 1] = true;
  for (Pc pc = 0; pc < code.size(); ++pc) {
    for (const Pc target : code[pc].targets) leads[target] = true;
    if (code[pc].op == Op::kBranch || stops(code[pc])) leads[pc + 1] = true;
  }
  for (Pc pc = 0; pc < code.size(); ++pc) {
    if (leads[pc]) starts_.push_back(pc);
    block_of_.push_back(starts_.size() - 1);
  }
  successors_.resize(starts_.size());
  starts_.push_back(code.size());
  for (uint32_t block = 0; block + 1 < successors_.size(); ++block) {
    const Instruction& last = code[last_of(block)];
    for (const Pc target : last.targets) successors_[block].push_back(block_of_[target]);
    if (last.op == Op::kBranch ? last.guard != kNone : !stops(last)) successors_[block].push_back(block + 1);
  }
  predecessors_ = reversed(successors_);
}

void ControlFlow::find_doomed_blocks() {
  doomed_.resize(successors_.size());
  std::vector<uint32_t> pending;
  for (uint32_t block = 0; block < successors_.size(); ++block) {
    if (stops(kernel_.code[last_of(block)])) pending.push_back(block);
  }
  while (!pending.empty()) {
    const uint32_t block = pending.back();
    pending.pop_back();
    if (doomed_[block]) continue;
    doomed_[block] = true;
    for (const uint32_t before : predecessors_[block]) {
      if (std::ranges::all_of(successors_[before], [&](uint32_t next) { return doomed_[next]; }))
        pending.push_back(before);
    }
  }
}

void ControlFlow::find_post_dominators() {
  const uint32_t exit = successors_.size() - 1;
  Graph surviving = successors_;
  for (std::vector<uint32_t>& edges : surviving) std::erase_if(edges, [&](uint32_t next) { return doomed_[next]; });
  Graph backward = reversed(surviving);
  std::vector<bool> leads_out(backward.size());
  postorder(backward, exit, leads_out);
  // A loop without end gets an imaginary way out, so that branches inside it have meeting points too.
  for (uint32_t block = exit; block-- > 0;) {
    if (doomed_[block] || leads_out[block] || dominator_[block] == kNone) continue;
    backward[exit].push_back(block);
    postorder(backward, block, leads_out);
  }
  post_dominator_ = immediate_dominators(backward, exit);

  controllers_.resize(successors_.size());
  for (uint32_t block = 0; block < exit; ++block) {
    if (post_dominator_[block] == kNone || !kernel_.code[last_of(block)].is_conditional_branch()) continue;
    for (uint32_t walker : surviving[block]) {
      for (; walker != kNone && walker != exit && walker != post_dominator_[block]; walker = post_dominator_[walker]) {
        controllers_[walker].push_back(last_of(block));
      }
    }
  }
}

bool ControlFlow::dominates(uint32_t above, uint32_t block) const {
  while (block != above && block != 0 && block != kNone) block = dominator_[block];
  return block == above;
}

void ControlFlow::find_loops() {
  loop_of_.assign(successors_.size(), kNone);
  parent_loop_.assign(successors_.size(), kNone);
  // In postorder, inner loops come before the loops around them.
  std::vector<bool> finished(successors_.size());
  for (const uint32_t header : postorder(successors_, 0)) {
    finished[header] = true;
    std::vector<uint32_t> pending;
    std::ranges::copy_if(predecessors_[header], back_inserter(pending),
                         [&](uint32_t latch) { return finished[latch] && dominates(header, latch); });
    if (!pending.empty()) loop_of_[header] = header;
    while (!pending.empty()) {
      uint32_t block = pending.back();
      pending.pop_back();
      if (dominator_[block] == kNone) continue;
      if (loop_of_[block] == kNone) {
        loop_of_[block] = header;
      } else {
        for (block = loop_of_[block]; parent_loop_[block] != kNone;) block = parent_loop_[block];
        if (block == header) continue;
        parent_loop_[block] = header;
      }
      pending.insert(pending.end(), predecessors_[block].begin(), predecessors_[block].end());
    }
  }
}

void ControlFlow::find_blocks_with_work_ahead() {
  Graph backward = predecessors_;
  std::vector<uint32_t>& workers = backward.emplace_back();
  for (Pc pc = 0; pc < kernel_.code.size(); ++pc) {
    if (is_work(kernel_.code[pc])) workers.push_back(block_of_[pc]);
  }
  work_ahead_.resize(backward.size());
  postorder(backward, backward.size() - 1, work_ahead_);
}

bool ControlFlow::only_exit_follows(Pc pc) const { return !work_ahead_[block_of_[pc]]; }

Pc ControlFlow::meeting_point(Pc branch) const {
  const uint32_t block = post_dominator_[block_of_[branch]];
  return block != kNone ? starts_[block] : kNone;
}

bool ControlFlow::guards_trap(Pc branch) const {
  return std::ranges::any_of(successors_[block_of_[branch]], [&](uint32_t next) { return doomed_[next]; });
}

bool ControlFlow::block_is_in_loop(uint32_t block, uint32_t loop) const {
  uint32_t around = loop_of_[block];
  while (around != kNone && around != loop) around = parent_loop_[around];
  return around != kNone;
}

void ControlFlow::find_loop_exits() {
  loop_left_.assign(successors_.size(), kNone);
  for (uint32_t block = 0; block < successors_.size(); ++block) {
    for (uint32_t loop = loop_of_[block]; loop != kNone; loop = parent_loop_[loop]) {
      const auto leaves = [&](uint32_t next) { return !doomed_[next] && !block_is_in_loop(next, loop); };
      if (std::ranges::none_of(successors_[block], leaves)) break;
      loop_left_[block] = loop;
    }
  }
}

}  // namespace warplint::kernel
