#include "analyzer/simulate/input_tape.h"

#include <algorithm>
#include <iterator>
#include <span>

namespace warplint::simulate {
namespace {

constexpr size_t kMostTerms = 1 << 16;
/// What an inner loop computes can seldom change without changing the run, and would fill the tape.
constexpr uint16_t kMostTermsOfInstruction = 256;

}  // namespace

InputTape::InputTape() { terms_.push_back({.is_fixed = true}); }

bool InputTape::has_room(kernel::Pc pc) const {
  return terms_.size() < kMostTerms && (pc >= terms_at_.size() || terms_at_[pc] < kMostTermsOfInstruction);
}

TermId InputTape::add(const Term& term) {
  if (terms_at_.size() <= term.pc) terms_at_.resize(term.pc + 1);
  ++terms_at_[term.pc];
  terms_.push_back(term);
  return terms_.size() - 1;
}

TermId InputTape::add_load(kernel::Pc pc, uint64_t address, Memory::Use use, uint64_t result) {
  return add({.operands = {address}, .result = result, .pc = pc, .use = use});
}

TermId InputTape::add_arithmetic(kernel::Pc pc, const std::array<TermId, 4>& from, const Operands& operands,
                                 uint64_t result) {
  if (std::ranges::all_of(from, [&](TermId term) { return terms_[term].is_fixed; })) return kNoTerm;
  if (!has_room(pc)) {
    for (const TermId term : from) fix(term);
    return kNoTerm;
  }
  return add({.operands = operands, .from = from, .result = result, .pc = pc});
}

bool InputTape::fixes_a_difference(const Scenario& recorded, const Scenario& other) const {
  Scenario with_same_values = other;
  with_same_values.values = recorded.values;
  std::vector<std::pair<InputId, uint64_t>> changes;
  std::ranges::set_symmetric_difference(recorded.values, other.values, std::back_inserter(changes));
  return with_same_values != recorded ||
         std::ranges::any_of(changes, [&](const auto& change) { return fixed_inputs_.has(change.first); });
}

std::optional<Comparisons> InputTape::play(const Program& program, InputCatalog& inputs, const Scenario& recorded,
                                           const Scenario& other, const Comparisons& comparisons) const {
  if (fixes_a_difference(recorded, other)) return std::nullopt;
  Memory memory(inputs, other);
  std::vector<uint64_t> values(1);
  for (const Term& term : std::span(terms_).subspan(1)) {
    const kernel::Instruction& instruction = program.steps[term.pc].instruction;
    Operands operands = term.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (term.from[i] != kNoTerm) operands[i] = values[term.from[i]];
    }
    const kernel::Type type = instruction.type;
    values.push_back(instruction.op == kernel::Op::kLoad
                         ? extended(memory.read(operands[0], type.bits / 8, term.use).bits, type)
                         : evaluate(instruction, operands));
    if (term.is_fixed && values.back() != term.result) return std::nullopt;
  }
  Comparisons there = comparisons;
  for (const auto& [pc, left, right] : comparisons_) {
    if (left != kNoTerm) there.at(pc).left.bits = values[left];
    if (right != kNoTerm) there.at(pc).right.bits = values[right];
  }
  return there;
}

}  // namespace warplint::simulate
