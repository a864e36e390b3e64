#include "analyzer/search/solving/turner.h"

#include <ranges>

#include "analyzer/kernel/paths.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using kernel::kNone;
using kernel::Pc;
using simulate::Ending;
using symbolic::Answer;
using symbolic::Assignment;
using symbolic::constant;
using symbolic::kNoTerm;
using symbolic::Op;
using symbolic::Word;
using Kind = Decisions::Kind;

constexpr int kMostTraces = 40;
constexpr int kMostTracesOfEdge = 3;
/// For a goal that leads to no new site.
constexpr uint64_t kSmallEffort = 60'000;
/// The goals of one kernel share their hard part, as a rule, so each failure makes the next more likely.
constexpr unsigned kMostHalvings = 3;
/// What goes wrong in a round may show only some rounds later.
constexpr uint64_t kRoundsBeyond = 8;
constexpr uint64_t kRoundsWorthSkipping = 2048;

std::vector<Pc> reachable_by(const kernel::Kernel& kernel, const std::function<bool(const Edge&)>& is_open) {
  std::vector<bool> is_seen(kernel.code.size());
  std::vector<Pc> way;
  for (std::vector<Pc> pending{0}; !pending.empty();) {
    const Pc pc = pending.back();
    pending.pop_back();
    if (is_seen[pc]) continue;
    is_seen[pc] = true;
    way.push_back(pc);
    const kernel::Instruction& step = kernel.code[pc];
    for (const Pc next : kernel::successors(kernel, pc)) {
      if (!step.is_conditional_branch() || step.targets.front() == pc + 1 || is_open({pc, next != pc + 1}))
        pending.push_back(next);
    }
  }
  return way;
}

}  // namespace

Turner::Turner(Judge& judge, Attempt attempt)
    : judge_(judge),
      attempt_(std::move(attempt)),
      decisions_(judge.subject()),
      reached_(judge.subject().kernel().sites.size()) {}

template <typename Visit>
void Turner::for_each_decision(const Trial& trial, const Visit& visit) const {
  for (const auto& [pc, branch] : trial.branches) visit(pc, branch);
  for (const auto& [pc, comparison] : trial.comparisons) {
    if (decisions_.kind(pc) == Kind::kChoice)
      visit(pc, {comparison.held, comparison.failed, comparison.left.origin | comparison.right.origin});
  }
}

bool Turner::add(const Trial& trial) {
  const size_t known = edge_count();
  for_each_decision(trial, [&](Pc pc, const simulate::BranchRecord& branch) {
    std::set<Edge>& edges = trial.counts() ? taken_ : taken_in_vain_;
    if (branch.taken) edges.insert({pc, true});
    if (branch.passed) edges.insert({pc, false});
    origins_[pc] |= branch.origin;
  });
  for (size_t site = 0; site < reached_.size() && trial.counts(); ++site)
    reached_[site] = reached_[site] || trial.reaches(site);
  for (const auto& [warp, site] : trial.stalls) {
    if (site < reached_.size()) reached_[site] = true;
  }
  return edge_count() > known;
}

simulate::Origin Turner::open_inputs(const Trial& trial) const {
  simulate::Origin inputs;
  for_each_decision(trial, [&](Pc pc, const simulate::BranchRecord& branch) {
    // Breaking a precondition shows nothing; getting past one does.
    const bool is_precondition =
        judge_.subject().kernel().code[pc].op == kernel::Op::kBranch && judge_.subject().control().guards_trap(pc);
    if ((!taken_.contains({pc, true}) || !taken_.contains({pc, false})) && (!trial.counts() || !is_precondition))
      inputs |= branch.origin;
  });
  return inputs;
}

simulate::Origin Turner::inputs_ahead_of_new_sites(const Trial& trial) const {
  simulate::Origin inputs;
  for (const auto& [pc, branch] : trial.branches) {
    const Edge other{pc, !branch.taken};
    if (!branch.origin.is_empty() && !taken_.contains(other) && leads_to_new_site(other)) inputs |= branch.origin;
  }
  return inputs;
}

bool Turner::leads_to_new_site(const Edge& edge) const {
  const kernel::Kernel& kernel = judge_.subject().kernel();
  const auto is_new = [&](Pc pc) { return kernel.code[pc].site != kNone && !reached_[kernel.code[pc].site]; };
  const kernel::Instruction& decision = kernel.code[edge.pc];
  if (decision.op != kernel::Op::kBranch) return edge.holds && is_new(edge.pc);
  const auto is_unexplored = [&](Pc pc) { return !taken_.contains({pc, true}) && !taken_.contains({pc, false}); };
  return std::ranges::any_of(
      kernel::reachable(kernel, {edge.holds ? decision.targets.front() : edge.pc + 1}, is_unexplored), is_new);
}

std::set<Edge> Turner::open_edges(const Trial& base, bool reaches_only) const {
  const kernel::ControlFlow& control = judge_.subject().control();
  std::set<Edge> edges;
  const auto consider = [&](const Edge& edge) {
    const auto inquiry = inquiries_.find(edge);
    if (!taken_.contains(edge) && !traced_.contains({&base, edge}) &&
        (inquiry == inquiries_.end() || inquiry->second.traces < kMostTracesOfEdge) &&
        (!reaches_only || !base.counts() || leads_to_new_site(edge)))
      edges.insert(edge);
  };
  for (const auto& [pc, branch] : base.branches) {
    const bool may_vary = !origins_.at(pc).is_empty() || decisions_.rests_on_counter(pc);
    const bool is_of_interest =
        control.guards_trap(pc)
            ? !base.counts() && !taken_in_vain_.contains({pc, !branch.taken})
            : base.counts() && (base.program->steps[pc].steers_sync || decisions_.steers_access_or_operand(pc));
    if (may_vary && branch.taken != branch.passed && is_of_interest) consider({pc, !branch.taken});
  }
  for (Pc pc = 0; pc < base.program->steps.size() && base.counts(); ++pc) {
    const kernel::Instruction& step = base.program->steps[pc].instruction;
    const Kind kind = decisions_.kind(pc);
    if (step.op == kernel::Op::kBranch || kind == Kind::kNone || (kind == Kind::kGuard && step.op != kernel::Op::kSync))
      continue;
    if (kind != Kind::kGuard || (step.site != kNone && !reached_[step.site])) consider({pc, true});
    if (kind == Kind::kChoice) consider({pc, false});
  }
  return edges;
}

symbolic::Query Turner::query_for(const Trial& base, symbolic::Term goal) const {
  simulate::InputCatalog& inputs = judge_.inputs();
  symbolic::Terms& terms = inputs.symbols().terms();
  symbolic::Query query{.goal = goal, .conditions = inputs.admission().requirements(base.scenario)};
  const auto require = [&](const Word& truth) {
    if (truth.term != kNoTerm && truth.value != 0) query.conditions.push_back(truth.term);
  };
  for (InputId id = 0; id < inputs.size(); ++id) {
    const Input& input = inputs[id];
    const auto word = [&] { return *inputs.symbols().word_of(id, base.scenario); };
    if (input.multiple_of != 1)
      require(terms.negation(
          terms.is_nonzero(terms.apply(Op::kRemainder, word(), constant(input.multiple_of, word().width)))));
    if (input.is_divisor && !input.follows) require(terms.is_nonzero(word()));
    if (input.kind != Input::Kind::kClusterIndex) continue;
    const InputId count = inputs.launch(Input::Kind::kGridSize, input.position);
    const std::optional<Word> grid = inputs.host_grid(base.scenario, input.position);
    if (grid || inputs[count].is_declared)
      require(terms.compare(Op::kLess, word(), grid.value_or(constant(inputs[count].initial, 32))));
  }
  query.start = inputs.symbols().assignment(base.scenario);
  return query;
}

bool Turner::has_taken(const Trial& trial, const Edge& edge) {
  if (taken_.contains(edge) || !trial.counts()) return taken_.contains(edge);
  if (judge_.subject().kernel().code[edge.pc].op == kernel::Op::kBranch) return false;
  if (!find_goals(judge_, decisions_, trial, {edge}, rounds_)[edge].was_taken) return false;
  taken_.insert(edge);
  return true;
}

const Trial* Turner::run(const Trial& base, const Edge& edge, const symbolic::Query& query, const Assignment& values) {
  simulate::InputCatalog& inputs = judge_.inputs();
  uint64_t rounds = 0;
  for (const auto& [loop, symbol] : rounds_)
    rounds = std::max(rounds, inputs.symbols().terms().value_of(symbol, values));
  Scenario scenario = base.scenario;
  inputs.symbols().set(values, scenario);
  scenario.skips_rounds |= rounds > kRoundsWorthSkipping;
  const auto attempt = [&](const Scenario& wanted) -> const Trial* {
    const std::optional<Scenario> allowed = inputs.admission().admit(wanted);
    if (allowed && rounds != 0) judge_.allow_long_run(*allowed);
    return allowed ? &attempt_(*allowed) : nullptr;
  };
  const Trial* trial = attempt(scenario);
  if (rounds == 0 || trial == nullptr || !trial->completed()) return trial;
  // The loop ends as soon as it has been there, so its bound is raised once more.
  for (const auto& [symbol, value] : values) {
    const bool is_size = inputs.symbols().terms().symbols()[symbol].type == symbolic::Symbol::Type::kSize;
    const bool is_rounds = std::ranges::count(rounds_ | std::views::values, symbol) != 0;
    if (!is_size || is_rounds || value < rounds || value == inputs.symbols().terms().value_of(symbol, query.start))
      continue;
    Assignment further = values;
    further[symbol] = value + (value / rounds * kRoundsBeyond);
    inputs.symbols().set(further, scenario);
    if (decisions_.kind(edge.pc) == Kind::kWrap || rounds >= kRoundsBeyond) attempt(scenario);
  }
  return trial;
}

bool Turner::pursue(const Trial& base, const Edge& edge, const Goal& goal) {
  symbolic::Solver& solver = judge_.inputs().host().launcher().solver();
  const bool is_urgent = !base.counts() || leads_to_new_site(edge);
  for (const Word& truth : {goal.with_guards, goal.with_path}) {
    if (truth.term == kNoTerm) return !goal.is_exact;
    symbolic::Query query = query_for(base, truth.term);
    if (!is_urgent) query.effort = kSmallEffort >> std::min(failures_in_a_row_ / 2, kMostHalvings);
    const symbolic::Solution solution = solver.solve(query);
    if (!is_urgent && solution.answer == Answer::kOutOfBudget) ++failures_in_a_row_;
    if (solution.answer == Answer::kSatisfiable) failures_in_a_row_ = 0;
    if (solution.answer != Answer::kSatisfiable) return solution.answer != Answer::kUnsatisfiable || !goal.is_exact;
    const Trial* trial = run(base, edge, query, solution.values);
    if ((trial != nullptr && has_taken(*trial, edge)) || !is_urgent || goal.with_path.term == goal.with_guards.term)
      break;
  }
  return true;
}

void Turner::turn_decisions(const Trial& base, bool reaches_only) {
  if (traces_ >= kMostTraces || base.ending == Ending::kTooLong) return;
  const std::set<Edge> edges = open_edges(base, reaches_only);
  if (edges.empty()) return;
  ++traces_;
  for (const Edge& edge : edges) traced_.emplace(&base, edge);
  const std::map<Edge, Goal> goals = find_goals(judge_, decisions_, base, edges, rounds_);
  for (const auto& [edge, goal] : goals) {
    if (goal.was_taken && base.counts()) taken_.insert(edge);
    if (taken_.contains(edge)) continue;
    Inquiry& inquiry = inquiries_[edge];
    // Where no input steers the edge in this run, it may in a run with other sizes.
    if (goal.with_guards.term != kNoTerm || goal.is_exact || !leads_to_new_site(edge)) ++inquiry.traces;
    inquiry.is_open |= !judge_.has_budget_left() || pursue(base, edge, goal);
  }
}

std::vector<Scenario> Turner::move_addresses(const Trial& base) {
  std::vector<Scenario> scenarios;
  simulate::InputCatalog& inputs = judge_.inputs();
  for (const symbolic::Term goal : find_address_goals(judge_, decisions_, base)) {
    symbolic::Query query = query_for(base, goal);
    query.effort = kSmallEffort;
    const symbolic::Solution solution = inputs.host().launcher().solver().solve(query);
    if (solution.answer != Answer::kSatisfiable) continue;
    Scenario scenario = base.scenario;
    inputs.symbols().set(solution.values, scenario);
    if (const std::optional<Scenario> allowed = inputs.admission().admit(scenario)) scenarios.push_back(*allowed);
  }
  return scenarios;
}

bool Turner::is_ruled_out(const Edge& edge) const {
  if (taken_.contains(edge)) return false;
  if (const auto inquiry = inquiries_.find(edge); inquiry != inquiries_.end()) return !inquiry->second.is_open;
  const auto origin = origins_.find(edge.pc);
  return origin != origins_.end() && origin->second.is_empty() && !decisions_.rests_on_counter(edge.pc) &&
         !taken_in_vain_.contains(edge);
}

std::vector<kernel::SiteId> Turner::undecided_sites() const {
  const kernel::Kernel& kernel = judge_.subject().kernel();
  const std::vector<Pc> way = reachable_by(kernel, [&](const Edge& edge) { return !is_ruled_out(edge); });
  // A try that always fails has been executed, though it never counts as a visit.
  std::vector<bool> is_executed = reached_;
  const auto is_taken = [&](const Edge& edge) { return taken_.contains(edge) || !origins_.contains(edge.pc); };
  for (const Pc pc : reachable_by(kernel, is_taken)) {
    if (kernel.code[pc].sync == kernel::SyncOp::kMbarrierWait && kernel.code[pc].guard == kNone)
      is_executed[kernel.code[pc].site] = true;
  }
  // What only a trap follows belongs to the report of a broken precondition.
  std::set<kernel::SiteId> sites;
  for (const Pc pc :
       kernel::leading_to(kernel, way, [&](Pc any) { return kernel.code[any].op == kernel::Op::kExit; })) {
    const kernel::SiteId site = kernel.code[pc].site;
    // A fence can only add order, so no check has anything to say about one that does not run.
    if (site != kNone && kernel.sites[site].op != kernel::SyncOp::kFence && !is_executed[site] &&
        !is_ruled_out({pc, true}))
      sites.insert(site);
  }
  return {sites.begin(), sites.end()};
}

}  // namespace warplint::search
