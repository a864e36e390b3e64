#pragma once

#include <unordered_map>

#include "analyzer/simulate/host_launches.h"
#include "analyzer/simulate/origin.h"

namespace warplint::simulate {

class InputCatalog;

/// Gives inputs to the symbols of host code, and symbols to the inputs that a solver may choose.
class InputSymbols {
 public:
  InputSymbols(InputCatalog& inputs, HostLaunches& host);

  symbolic::Terms& terms() { return terms_; }
  /// For a symbol that is not that of an element.
  InputId input_of(symbolic::SymbolId symbol);
  /// Without a term if the input is declared. Nothing for a table, or for an input that follows another.
  std::optional<symbolic::Word> word_of(InputId input, const Scenario& scenario);
  /// For an element of a table, which holds `value` in the present run.
  symbolic::Word element_at(uint64_t address, uint32_t size, uint64_t value);
  /// A symbol that is no input, and that `set` leaves out.
  symbolic::SymbolId add_unknown(symbolic::Symbol symbol);

  symbolic::Assignment assignment(const Scenario& scenario) const;
  /// Changes the inputs alone, and not what follows from them.
  void set(const symbolic::Assignment& values, Scenario& scenario);

  symbolic::Word evaluate(const symbolic::Word& word, const Scenario& scenario);
  /// Without the inputs that are declared.
  const Origin& origin_of(symbolic::Term term);

 private:
  InputCatalog& inputs_;
  HostLaunches& host_;
  symbolic::Terms& terms_;
  symbolic::Valuation valuation_;
  std::map<InputId, uint64_t> evaluated_;  ///< The values that `valuation_` has.
  std::map<symbolic::SymbolId, InputId> input_of_;
  std::map<InputId, symbolic::SymbolId> symbol_of_;
  std::map<std::pair<uint64_t, Element>, symbolic::SymbolId> element_symbols_;
  std::map<symbolic::SymbolId, std::pair<uint64_t, uint32_t>> elements_;  ///< Their addresses and sizes.
  std::set<symbolic::SymbolId> unknowns_;
  std::unordered_map<symbolic::Term, Origin> origins_;
};

}  // namespace warplint::simulate
