#pragma once

#include <map>
#include <unordered_map>

#include "analyzer/search/judge.h"
#include "analyzer/search/solving/decisions.h"

namespace warplint::search {

/// A value of a run. Unless it is exact, it also rests on things for which its term has mere numbers.
struct Traced {
  symbolic::Word word;
  bool is_exact = true;
};

/// For each loop, a symbol for the rounds that a counter is ahead of those in the run.
using RoundSymbols = std::map<uint32_t, symbolic::SymbolId>;

/// Follows a run, and keeps a term beside each value that some registers are computed from.
class Shadow {
 public:
  /// `rounds` may be null, and then counters are as they are.
  Shadow(Judge& judge, const Decisions& decisions, const Trial& trial, std::vector<kernel::Register> wanted,
         RoundSymbols* rounds);

  /// Called ahead of each instruction.
  void follow(const simulate::Glimpse& glimpse);
  /// `reg` is one of the program's.
  Traced read(const simulate::Glimpse& glimpse, kernel::Register reg, unsigned lane) const;
  /// The result that an arithmetic instruction is about to have.
  Traced compute(const simulate::Glimpse& glimpse, unsigned lane);
  /// Whether all active lanes have the same term and value in these registers.
  bool is_common(const simulate::Glimpse& glimpse, std::span<const kernel::Register> registers) const;

 private:
  /// Without a width, only the origin of the value tells whether it is exact.
  struct Cell {
    uint64_t value = 0;
    symbolic::Term term = symbolic::kNoTerm;
    uint8_t width = 0;
    bool is_exact = false;

    bool operator==(const Cell&) const = default;
  };
  using Cells = std::vector<Cell>;  ///< None, one for all lanes, or one for each.
  struct WarpCells {
    std::unordered_map<kernel::Register, Cells> registers;
    std::unordered_map<kernel::Pc, uint32_t> times;
  };

  template <typename Make>
  void write(const simulate::Glimpse& glimpse, kernel::Register reg, bool is_same_in_all, const Make& make);
  Cell cell_of(const Traced& traced, kernel::Type type) const;
  Cell cell_at(const simulate::Glimpse& glimpse, kernel::Register reg, unsigned lane) const;
  /// The generic address of an access, and for local memory the thread that has it.
  std::pair<uint64_t, uint32_t> place_of(const simulate::Glimpse& glimpse, unsigned lane, size_t element) const;
  Cell load(const simulate::Glimpse& glimpse, unsigned lane, size_t element);
  std::optional<symbolic::Word> load_parameter(uint64_t address, uint32_t size, bool is_pointer);
  Cell special(const simulate::Glimpse& glimpse);
  Cell exchanged(const simulate::Glimpse& glimpse, unsigned lane) const;
  void store(const simulate::Glimpse& glimpse);

  simulate::InputCatalog& inputs_;
  symbolic::Terms& terms_;
  const Subject& subject_;
  const Decisions& decisions_;
  const Scenario& scenario_;
  const simulate::Program& program_;
  RoundSymbols* rounds_;
  simulate::Memory unwritten_;
  size_t most_terms_;
  std::vector<bool> is_followed_;  ///< By instruction.
  std::vector<WarpCells> warps_;
  std::map<std::pair<uint64_t, uint32_t>, Cell> memory_;
};

}  // namespace warplint::search
