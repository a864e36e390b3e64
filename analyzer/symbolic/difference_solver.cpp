#include "analyzer/symbolic/difference_solver.h"

#include <optional>

#include "analyzer/symbolic/z3_steps.h"

namespace warplint::symbolic {

struct DifferenceSolver::State {
  z3::expr term(Literal literal) const { return literal.is_negated ? !atoms[literal.index] : atoms[literal.index]; }
  Literal add(const z3::expr& atom) {
    atoms.push_back(atom);
    return {static_cast<uint32_t>(atoms.size() - 1)};
  }

  z3::context context;
  z3::solver solver{context, "QF_IDL"};
  std::vector<z3::expr> integers;
  std::vector<z3::expr> atoms{context.bool_val(true)};
  std::optional<z3::model> model;
};

DifferenceSolver::DifferenceSolver() : state_(std::make_unique<State>()) {}
DifferenceSolver::~DifferenceSolver() = default;

Integer DifferenceSolver::new_integer() {
  z3::context& context = state_->context;
  state_->integers.emplace_back(context, Z3_mk_fresh_const(context, "i", context.int_sort()));
  return {static_cast<uint32_t>(state_->integers.size() - 1)};
}

Literal DifferenceSolver::new_literal() {
  z3::context& context = state_->context;
  return state_->add({context, Z3_mk_fresh_const(context, "b", context.bool_sort())});
}

Literal DifferenceSolver::at_least(Integer minuend, Integer subtrahend, int64_t least) {
  if (minuend.index == subtrahend.index) return least <= 0 ? kTrue : kFalse;
  // One atom serves a comparison and its opposite.
  if (minuend.index > subtrahend.index) return !at_least({subtrahend.index}, {minuend.index}, 1 - least);
  return state_->add(state_->integers[minuend.index] - state_->integers[subtrahend.index] >=
                     state_->context.int_val(least));
}

void DifferenceSolver::require(const std::vector<Literal>& clause) {
  z3::expr_vector terms(state_->context);
  for (const Literal literal : clause) terms.push_back(state_->term(literal));
  state_->solver.add(z3::mk_or(terms));
}

Answer DifferenceSolver::solve(uint32_t budget) {
  const Answer answer = check(state_->solver, budget);
  if (answer == Answer::kSatisfiable) state_->model = state_->solver.get_model();
  return answer;
}

uint64_t DifferenceSolver::steps_taken() const { return steps_of(state_->solver); }

int64_t DifferenceSolver::value(Integer integer) const {
  return state_->model->eval(state_->integers[integer.index], true).get_numeral_int64();
}

bool DifferenceSolver::holds(Literal literal) const {
  return state_->model->eval(state_->term(literal), true).is_true();
}

}  // namespace warplint::symbolic
