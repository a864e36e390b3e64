#include "analyzer/search/solving/goals.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using kernel::kNone;
using kernel::Pc;
using simulate::Glimpse;
using symbolic::constant;
using symbolic::kNoTerm;
using symbolic::Op;
using symbolic::Word;

constexpr uint32_t kMostTimes = 2;
constexpr size_t kMostGoals = 12;

/// Of one lane, at the start of a warp or at its end.
struct Access {
  Pc pc = 0;
  machine::WarpId warp = 0;
  uint32_t barriers = 0;  ///< Those that the warp has passed.
  uint32_t object = kNone;
  bool writes = false;
  Word address;
};

std::vector<Access> shared_accesses(Judge& judge, const Decisions& decisions, const Trial& trial) {
  const Subject& subject = judge.subject();
  const auto is_shared = [&](const kernel::Instruction& access) {
    return access.accesses_memory() && subject.data().may_access(access, kernel::Space::kShared);
  };
  std::vector<kernel::Register> addresses;
  for (const kernel::Instruction& instruction : subject.kernel().code) {
    if (is_shared(instruction)) addresses.push_back(instruction.inputs.front());
  }
  symbolic::Terms& terms = judge.inputs().symbols().terms();
  Shadow shadow(judge, decisions, trial, addresses, nullptr);
  std::vector<Access> accesses;
  std::vector<uint32_t> barriers(trial.visits.size());
  std::map<std::pair<Pc, machine::WarpId>, uint32_t> times;
  const size_t warps_of_block = trial.visits.size() / volume(trial.scenario.cluster);
  judge.watch(trial, [&](const Glimpse& glimpse) {
    const kernel::Instruction& access = glimpse.instruction;
    const bool is_sampled = glimpse.active != 0 && (glimpse.warp == 0 || glimpse.warp + 1 == warps_of_block);
    if (isa::is_cta_barrier(access.sync) || access.sync == kernel::SyncOp::kMbarrierWait) ++barriers[glimpse.warp];
    if (is_sampled && access.accesses_memory() && is_shared(subject.kernel().code[glimpse.pc]) &&
        times[{glimpse.pc, glimpse.warp}]++ < kMostTimes) {
      const unsigned lane = glimpse.warp == 0 ? first_lane(glimpse.active) : std::bit_width(glimpse.active) - 1;
      const Word base = terms.resize(shadow.read(glimpse, access.inputs.front(), lane).word, 32);
      const simulate::Step& step = trial.program->steps[glimpse.pc];
      accesses.push_back({glimpse.pc, glimpse.warp, barriers[glimpse.warp],
                          std::min(step.read_object, step.written_object), access.op == kernel::Op::kStore,
                          terms.apply(Op::kAdd, base, constant(access.offset, 32))});
    }
    shadow.follow(glimpse);
  });
  return accesses;
}

}  // namespace

std::vector<symbolic::Term> find_address_goals(Judge& judge, const Decisions& decisions, const Trial& trial) {
  symbolic::Terms& terms = judge.inputs().symbols().terms();
  // That data can send an access anywhere is no news.
  const auto is_chosen = [&](const Word& word) {
    return word.term != kNoTerm && std::ranges::none_of(terms.symbols_in(word.term), [&](symbolic::SymbolId symbol) {
             return terms.symbols()[symbol].type == symbolic::Symbol::Type::kData;
           });
  };
  std::map<std::pair<Pc, Pc>, symbolic::Term> goals;
  const std::vector<Access> accesses = shared_accesses(judge, decisions, trial);
  for (const Access& access : accesses) {
    if (!is_chosen(access.address) || access.object == kNone || goals.size() >= kMostGoals) continue;
    const kernel::MemoryObject& object = judge.subject().kernel().shared[access.object];
    const auto is_inside = [&](const Word& address) {
      const uint64_t size = object.size != 0 ? object.size : kLargestSharedMemory;
      return terms.compare(Op::kLess, terms.apply(Op::kSubtract, address, constant(object.address, 32)),
                           constant(size, 32));
    };
    if (object.size != 0 && !judge.inputs().symbols().origin_of(access.address.term).is_invented())
      goals.try_emplace({access.pc, kNone}, terms.negation(is_inside(access.address)).term);
    for (const Access& other : accesses) {
      if (other.warp == access.warp || other.barriers != access.barriers || other.object != access.object ||
          (!other.writes && !access.writes) || (other.address.term != kNoTerm && !is_chosen(other.address)))
        continue;
      const Word meets =
          terms.apply(Op::kAnd, terms.compare(Op::kEqual, access.address, other.address), is_inside(access.address));
      if (meets.term != kNoTerm && meets.value == 0) goals.try_emplace(std::minmax(access.pc, other.pc), meets.term);
    }
  }
  std::vector<symbolic::Term> truths;
  for (const auto& [accesses_at, truth] : goals) {
    if (truths.size() < kMostGoals) truths.push_back(truth);
  }
  return truths;
}

}  // namespace warplint::search
