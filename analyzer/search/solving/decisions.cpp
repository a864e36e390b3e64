#include "analyzer/search/solving/decisions.h"

#include <algorithm>
#include <bit>
#include <set>

#include "analyzer/simulate/bits.h"

namespace warplint::search {
namespace {

using kernel::Instruction;
using kernel::kNone;
using kernel::Op;
using kernel::Pc;
using kernel::Register;
using kernel::Role;

constexpr int kLongestCycle = 6;
/// Narrower masks wrap in any deep run, and wider ones in none that a budget allows.
constexpr uint64_t kSmallestMask = 0xf;
constexpr uint64_t kLargestMask = 0xffff;

}  // namespace

Decisions::Decisions(const Subject& subject)
    : subject_(subject), code_(subject.kernel().code), kinds_(code_.size()), steps_(code_.size()) {
  std::vector<Register> operands;
  std::vector<Register> counters;
  for (Pc pc = 0; pc < code_.size(); ++pc) {
    const Instruction& step = code_[pc];
    if (step.guard != kNone && !is_arithmetic(step.op) && step.op != Op::kOpaque) kinds_[pc] = Kind::kGuard;
    if (step.accesses_memory() && subject.data().may_access(step, kernel::Space::kShared)) {
      for (const Pc branch : subject.control().controlling_branches(pc)) steering_.insert(branch);
    }
    if (step.op == Op::kSync) {
      for (const Role role : {Role::kBarrier, Role::kCount, Role::kMask}) operands.push_back(step.input(role));
    }
    if (step.op != Op::kAdd || step.type.is_float() || subject.control().loop_of(pc) == kNone) continue;
    for (const unsigned index : {1U, 0U}) {
      if (leads_back(step.inputs[index], pc, 0)) steps_[pc] = 1 - index;
    }
    if (steps_[pc]) counters.push_back(step.results.front());
  }
  const auto computes = [&](Pc pc) { return is_arithmetic(code_[pc].op); };
  const std::vector<bool> picks = subject.data().spread_backward(operands, computes);
  counted_ = subject.data().spread_forward(
      counters, [&](Pc pc) { return computes(pc) || code_[pc].sync == kernel::SyncOp::kShuffle; });
  for (Pc pc = 0; pc < code_.size(); ++pc) {
    if (!computes(pc) || code_[pc].results.front() == kNone || !picks[code_[pc].results.front()]) continue;
    if (subject.data().definitions(code_[pc].results.front()).size() > 1) {
      for (const Pc branch : subject.control().controlling_branches(pc)) steering_.insert(branch);
    }
    if (code_[pc].op == Op::kCompare) kinds_[pc] = Kind::kChoice;
    const uint64_t mask = largest_kept(pc);
    if (mask >= kSmallestMask && mask <= kLargestMask && std::has_single_bit(mask + 1) &&
        counted_[code_[pc].inputs.front()])
      kinds_[pc] = Kind::kWrap;
  }
}

bool Decisions::leads_back(Register reg, Pc step, int length) const {
  const uint32_t loop = subject_.control().loop_of(step);
  return length < kLongestCycle && std::ranges::any_of(
                                       subject_.data().definitions(reg),
                                       [&](Pc pc) {
                                         const Instruction& source = code_[pc];
                                         if (pc == step || !subject_.control().is_in_loop(pc, loop)) return pc == step;
                                         if (source.op == Op::kSelect && leads_back(source.inputs[1], step, length + 1))
                                           return true;
                                         const bool passes_on = source.op == Op::kMove || source.op == Op::kConvert ||
                                                                source.op == Op::kSelect || source.op == Op::kAnd;
                                         return passes_on && leads_back(source.inputs.front(), step, length + 1);
                                       });
}

Register Decisions::decider(Pc pc) const {
  const Instruction& step = code_[pc];
  return kinds_[pc] == Kind::kGuard  ? step.guard
         : kinds_[pc] == Kind::kWrap ? step.inputs.front()
                                     : step.results.front();
}

uint64_t Decisions::largest_kept(Pc pc) const {
  const Instruction& step = code_[pc];
  if (step.op == Op::kAnd && subject_.kernel().registers[step.inputs[1]].is_constant)
    return subject_.kernel().registers[step.inputs[1]].value;
  if (step.op == Op::kConvert) return simulate::low_bits(~uint64_t{0}, std::min(step.type.bits, step.source_type.bits));
  return 0;
}

std::vector<Pc> Decisions::controllers(Pc pc) const {
  std::set<Pc> all;
  for (std::vector<Pc> pending{pc}; !pending.empty();) {
    const Pc next = pending.back();
    pending.pop_back();
    std::ranges::copy_if(subject_.control().controlling_branches(next), back_inserter(pending),
                         [&](Pc branch) { return all.insert(branch).second; });
  }
  return {all.begin(), all.end()};
}

}  // namespace warplint::search
