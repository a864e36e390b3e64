#include "analyzer/search/solving/goals.h"

#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using kernel::kNone;
using kernel::Pc;
using simulate::Glimpse;
using symbolic::constant;
using symbolic::kNoTerm;
using symbolic::Op;
using symbolic::Term;
using symbolic::Word;
using Kind = Decisions::Kind;

constexpr uint32_t kMostTimes = 3;
constexpr size_t kMostAlternatives = 128;

class GoalFinder {
 public:
  GoalFinder(Judge& judge, const Decisions& decisions, const Trial& trial, const std::set<Edge>& edges,
             RoundSymbols& rounds)
      : control_(judge.subject().control()),
        decisions_(decisions),
        terms_(judge.inputs().symbols().terms()),
        rounds_(rounds),
        edges_(edges),
        shadow_(judge, decisions, trial, deciders(trial), &rounds),
        warps_(trial.visits.size()) {}

  void watch(const Glimpse& glimpse) {
    const Kind kind = decisions_.kind(glimpse.pc);
    const bool is_kept = glimpse.instruction.op != kernel::Op::kBranch || glimpse.instruction.is_conditional_branch();
    if (kind != Kind::kNone && is_kept) decide(glimpse, kind);
    shadow_.follow(glimpse);
  }

  std::map<Edge, Goal> take() {
    for (auto& [edge, all] : alternatives_) {
      Goal& goal = goals_[edge];
      const bool has_bounded =
          std::ranges::any_of(all, [](const auto& entry) { return entry.second.in_first_round.term == kNoTerm; });
      for (const auto& [term, alternative] : all) {
        const Word when = has_bounded ? alternative.in_first_round : constant(1, 1);
        goal.with_guards =
            terms_.apply(Op::kOr, terms_.apply(Op::kAnd, alternative.with_guards, when), goal.with_guards);
        goal.with_path = terms_.apply(Op::kOr, terms_.apply(Op::kAnd, alternative.with_path, when), goal.with_path);
      }
    }
    return std::move(goals_);
  }

 private:
  struct Alternative {
    Word with_guards;
    Word with_path;
    /// Until a loop's bound has been tested, nothing says how many rounds there can be. Later ones speak for those.
    Word in_first_round = constant(1, 1);
  };
  struct WarpPath {
    std::map<Pc, std::array<Term, kWarpSize>> latest;  ///< What held at each branch, when a lane last had a term there.
    std::map<Pc, uint32_t> times;
  };

  std::vector<kernel::Register> deciders(const Trial& trial) const {
    std::vector<kernel::Register> all;
    all.reserve(edges_.size() + trial.branches.size());
    for (const Edge& edge : edges_) all.push_back(decisions_.decider(edge.pc));
    for (const auto& [pc, branch] : trial.branches) all.push_back(decisions_.decider(pc));
    return all;
  }

  Traced truth_of(const Glimpse& glimpse, Kind kind, unsigned lane) {
    const kernel::Instruction& instruction = glimpse.instruction;
    Traced truth =
        kind == Kind::kChoice
            ? shadow_.compute(glimpse, lane)
            : shadow_.read(glimpse, kind == Kind::kGuard ? instruction.guard : instruction.inputs.front(), lane);
    truth.word = kind == Kind::kWrap ? terms_.compare(Op::kLess, constant(decisions_.largest_kept(glimpse.pc), 32),
                                                      terms_.resize(truth.word, 32))
                                     : terms_.resize(truth.word, 1);
    if (kind == Kind::kGuard && instruction.guard_negated) truth.word = terms_.negation(truth.word);
    return truth;
  }

  void decide(const Glimpse& glimpse, Kind kind) {
    const bool is_branch = glimpse.instruction.op == kernel::Op::kBranch;
    const auto wanted = edges_.lower_bound({glimpse.pc, false});
    const bool is_wanted = wanted != edges_.end() && wanted->pc == glimpse.pc;
    if (!is_wanted && !is_branch) return;
    WarpPath& path = warps_[glimpse.warp];
    const bool is_early = path.times[glimpse.pc]++ < kMostTimes;
    for (const unsigned lane : Lanes(kind == Kind::kGuard ? glimpse.lanes : glimpse.active)) {
      const Traced truth = truth_of(glimpse, kind, lane);
      for (auto edge = wanted; edge != edges_.end() && edge->pc == glimpse.pc; ++edge) {
        Goal& goal = goals_[*edge];
        goal.was_taken |= (truth.word.value != 0) == edge->holds;
        if (!is_early || goal.was_taken) continue;
        goal.is_exact &= truth.is_exact;
        if (truth.word.term != kNoTerm)
          add_alternative(*edge, edge->holds ? truth.word : terms_.negation(truth.word), path, lane);
      }
      if (is_branch && truth.word.term != kNoTerm) path.latest[glimpse.pc][lane] = terms_.as_seen(truth.word);
    }
  }

  bool counts_rounds_of(Term term, uint32_t loop) const {
    const auto rounds = rounds_.find(loop);
    return rounds != rounds_.end() && std::ranges::binary_search(terms_.symbols_in(term), rounds->second);
  }

  void add_alternative(const Edge& edge, const Word& turned, const WarpPath& path, unsigned lane) {
    const auto [controllers, is_new] = controllers_.try_emplace(edge.pc);
    if (is_new) controllers->second = decisions_.controllers(edge.pc);
    Word with_guards = turned;
    Word with_path = turned;
    for (const auto& [pc, truths] : path.latest) {
      const uint32_t loop = control_.loop_left_by(pc);
      // A loop that has been left says how far its counter got.
      const bool guards = control_.guards_trap(pc) || std::ranges::binary_search(controllers->second, pc) ||
                          (loop != kNone && counts_rounds_of(turned.term, loop));
      if (truths[lane] == kNoTerm || (pc == edge.pc && loop == kNone)) continue;
      if (guards) with_guards = terms_.apply(Op::kAnd, with_guards, {1, truths[lane], 1});
      with_path = terms_.apply(Op::kAnd, with_path, {1, truths[lane], 1});
    }
    Alternative alternative{with_guards, with_path};
    for (const auto& [loop, symbol] : rounds_) {
      const auto is_bound = [&](const auto& entry) {
        return control_.loop_left_by(entry.first) != kNone && counts_rounds_of(entry.second[lane], loop);
      };
      if (counts_rounds_of(turned.term, loop) && std::ranges::none_of(path.latest, is_bound))
        alternative.in_first_round = terms_.apply(Op::kAnd, alternative.in_first_round,
                                                  terms_.negation(terms_.is_nonzero(terms_.word_of(symbol, 0))));
    }
    std::map<Term, Alternative>& known = alternatives_[edge];
    if (known.size() < kMostAlternatives) known.try_emplace(with_guards.term, alternative);
    goals_[edge].is_exact &= known.contains(with_guards.term);
  }

  const kernel::ControlFlow& control_;
  const Decisions& decisions_;
  symbolic::Terms& terms_;
  const RoundSymbols& rounds_;
  const std::set<Edge>& edges_;
  Shadow shadow_;
  std::vector<WarpPath> warps_;
  std::map<Pc, std::vector<Pc>> controllers_;
  std::map<Edge, std::map<Term, Alternative>> alternatives_;
  std::map<Edge, Goal> goals_;
};

}  // namespace

std::map<Edge, Goal> find_goals(Judge& judge, const Decisions& decisions, const Trial& trial,
                                const std::set<Edge>& edges, RoundSymbols& rounds) {
  GoalFinder finder(judge, decisions, trial, edges, rounds);
  judge.watch(trial, [&](const Glimpse& glimpse) { finder.watch(glimpse); });
  return finder.take();
}

}  // namespace warplint::search
