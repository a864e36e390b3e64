#include "analyzer/simulate/input_symbols.h"

#include "analyzer/simulate/inputs.h"

namespace warplint::simulate {
namespace {

using symbolic::constant;
using symbolic::Symbol;
using symbolic::SymbolId;
using symbolic::Word;

Input::Type type_of(const Symbol& symbol) {
  switch (symbol.type) {
    case Symbol::Type::kBoolean:
      return Input::Type::kBoolean;
    case Symbol::Type::kFloat:
      return Input::Type::kFloat;
    case Symbol::Type::kPointer:
      return Input::Type::kPointer;
    default:
      return Input::Type::kInteger;
  }
}

Symbol symbol_for(const Input& input) {
  Symbol symbol{.name = input.name, .width = static_cast<uint8_t>(8 * input.size), .initial = input.initial};
  if (input.range) symbol.range = {input.range->low, input.range->high};
  if (input.type == Input::Type::kFloat) symbol.type = Symbol::Type::kFloat;
  if (input.type == Input::Type::kBoolean || input.type == Input::Type::kPointer) {
    symbol.type = Symbol::Type::kBoolean;
    symbol.width = 1;
    symbol.initial = input.initial != 0 ? 1 : 0;
  }
  return symbol;
}

/// A pointer that the host does not show is null or the address of its own region.
bool is_guessed_pointer(const Input& input) { return input.type == Input::Type::kPointer && !input.is_of_launcher; }

}  // namespace

InputSymbols::InputSymbols(InputCatalog& inputs, HostLaunches& host)
    : inputs_(inputs), host_(host), terms_(host.launcher().terms()), valuation_(terms_) {}

InputId InputSymbols::input_of(SymbolId id) {
  if (const auto known = input_of_.find(id); known != input_of_.end()) return known->second;
  const Symbol& symbol = terms_.symbols()[id];
  const bool is_argument = symbol.source == Symbol::Source::kArgument;
  Input input{.kind = is_argument ? Input::Kind::kScalar : Input::Kind::kField,
              .type = type_of(symbol),
              .name = symbol.name,
              .position = id,
              .size = (symbol.width + 7U) / 8,
              .initial = symbol.initial,
              .is_of_launcher = true,
              .is_free = is_argument && host_.have_free_arguments()};
  const InputId added = input_of_[id] = inputs_.add(std::move(input));
  symbol_of_[added] = id;
  return added;
}

std::optional<Word> InputSymbols::word_of(InputId id, const Scenario& scenario) {
  const Input& input = inputs_[id];
  if (input.kind == Input::Kind::kTable || input.follows) return std::nullopt;
  const uint64_t value = inputs_.chosen_value(id, scenario);
  if (input.is_declared) return constant(value, 8 * input.size);
  const auto [entry, is_new] = symbol_of_.try_emplace(id);
  if (is_new) input_of_[entry->second = terms_.add_symbol(symbol_for(input))] = id;
  if (is_guessed_pointer(input))
    return terms_.select(terms_.word_of(entry->second, value != 0 ? 1 : 0), constant(input.initial, 64), {});
  return terms_.resize(terms_.word_of(entry->second, value), 8 * input.size);
}

Word InputSymbols::element_at(uint64_t address, uint32_t size, uint64_t value) {
  const auto [entry, is_new] = element_symbols_.try_emplace({address, {size, value}});
  if (is_new) {
    entry->second =
        terms_.add_symbol({.width = static_cast<uint8_t>(8 * size), .type = Symbol::Type::kData, .initial = value});
    elements_[entry->second] = {address, size};
  }
  return terms_.word_of(entry->second, value);
}

SymbolId InputSymbols::add_unknown(Symbol symbol) {
  return *unknowns_.insert(terms_.add_symbol(std::move(symbol))).first;
}

symbolic::Assignment InputSymbols::assignment(const Scenario& scenario) const {
  symbolic::Assignment values;
  for (const auto& [id, value] : scenario.values) {
    if (const auto symbol = symbol_of_.find(id); symbol != symbol_of_.end())
      terms_.assign(symbol->second, is_guessed_pointer(inputs_[id]) && value != 0 ? 1 : value, values);
  }
  return values;
}

void InputSymbols::set(const symbolic::Assignment& values, Scenario& scenario) {
  std::erase_if(scenario.values, [&](const auto& entry) { return symbol_of_.contains(entry.first); });
  for (const auto& [symbol, value] : values) {
    if (const auto element = elements_.find(symbol); element != elements_.end()) {
      scenario.elements[element->second.first] = {element->second.second, value};
    } else if (!unknowns_.contains(symbol)) {
      inputs_.choose(input_of(symbol), value, scenario);
    }
  }
}

Word InputSymbols::evaluate(const Word& word, const Scenario& scenario) {
  if (word.term == symbolic::kNoTerm) return word;
  if (evaluated_ != scenario.values || scenario.values.size() != valuation_.assignment().size()) {
    evaluated_ = scenario.values;
    if (const symbolic::Assignment values = assignment(scenario); values != valuation_.assignment())
      valuation_.reset(values);
  }
  return valuation_(word);
}

const Origin& InputSymbols::origin_of(symbolic::Term term) {
  const auto [entry, is_new] = origins_.try_emplace(term);
  for (const SymbolId symbol : is_new ? terms_.symbols_in(term) : std::vector<SymbolId>()) {
    const InputId id = input_of(symbol);
    if (inputs_[id].is_declared) continue;
    entry->second |= Origin::of(id);
    if (!inputs_[id].is_free) entry->second |= Origin::of(Origin::Mark::kInvented);
  }
  return entry->second;
}

}  // namespace warplint::simulate
