#include "analyzer/search/grid/grid_kernel.h"

#include <algorithm>

#include "analyzer/kernel/paths.h"

namespace warplint::search {

using kernel::GlobalPart;
using kernel::Pc;
using kernel::SyncOp;

GridKernel::GridKernel(const Subject& subject) : subject_(subject) {
  const kernel::DataFlow& data = subject.data();
  const auto is_used = [&](kernel::Register reg) { return reg != kernel::kNone && !data.uses(reg).empty(); };
  const std::vector<GlobalPart> parts = find_global_parts(subject.kernel(), subject.control(), data);
  for (Pc pc = 0; pc < parts.size(); ++pc) {
    const kernel::Instruction& access = subject.kernel().code[pc];
    const bool is_ticket = parts[pc] == GlobalPart::kStrong && access.op == kernel::Op::kAtomic &&
                           std::ranges::any_of(access.results, is_used);
    writes_ |= writes_global(access, parts[pc]);
    has_protocol_ |= parts[pc] == GlobalPart::kFlagRead || is_ticket;
    draws_tickets_ |= is_ticket || (parts[pc] == GlobalPart::kFlagRead && access.op == kernel::Op::kAtomic);
    decides_on_one_read_ |= parts[pc] == GlobalPart::kFlagRead && access.op == kernel::Op::kLoad && !data.is_poll(pc);
  }
}

bool GridKernel::triggers_early() const {
  const std::vector<kernel::Instruction>& code = subject_.kernel().code;
  const auto waits_for_nothing = [&](Pc pc) {
    const SyncOp op = code[pc].sync;
    return op != SyncOp::kGridWait && op != SyncOp::kMbarrierWait && op != SyncOp::kClusterWait &&
           !isa::is_cta_barrier(op);
  };
  return std::ranges::any_of(kernel::reachable(subject_.kernel(), {0}, waits_for_nothing),
                             [&](Pc pc) { return code[pc].sync == SyncOp::kGridLaunch; });
}

const simulate::Program& GridKernel::program() {
  if (current_ == nullptr) {
    programs_.emplace_back(focus_, simulate::make_program(subject_.kernel(), subject_.control(), subject_.data(),
                                                          kernel::SliceExtent::kGlobal, focus_));
    current_ = &programs_.back().second;
  }
  return *current_;
}

bool GridKernel::compute_stores(const std::set<Pc>& stores) {
  const std::vector<simulate::Step>& steps = program().steps;
  for (const Pc pc : stores) {
    if (!requested_.insert(pc).second) continue;
    current_ = nullptr;
    for (Pc copy = 0; copy < steps.size(); ++copy) {
      if (steps[copy].site == steps[pc].site && !steps[copy].stores_matrix_data) focus_.compared_stores.insert(copy);
    }
  }
  return current_ == nullptr;
}

void GridKernel::narrow_to(const simulate::Program& earlier) {
  current_ = &earlier;
  for (const auto& [focus, program] : programs_) {
    if (&program == current_) focus_ = focus;
  }
}

}  // namespace warplint::search
