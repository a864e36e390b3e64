#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/memory.h"
#include "analyzer/simulate/program.h"

namespace warplint::simulate {

/// A value that a run loaded from its inputs, or computed from such values, alike in all lanes that did so.
using TermId = uint32_t;
constexpr TermId kNoTerm = 0;

/// Two numbers that were compared, of which one at least came from an input.
struct Comparison {
  Value left;
  Value right;
  kernel::Type type;
  bool held = false;
  bool failed = false;
};

using Comparisons = std::map<kernel::Pc, Comparison>;

/// How a run used its inputs. A term that goes into anything but more terms is fixed, as is an input that is read in
/// any other way. Other inputs that leave all fixed things as they are give the very same run.
class InputTape {
 public:
  /// A comparison, and the terms of the two sides that the record has of it.
  struct Sides {
    kernel::Pc pc = 0;
    TermId left = kNoTerm;
    TermId right = kNoTerm;
  };

  InputTape();

  bool has_room(kernel::Pc pc) const;
  /// There must be room.
  TermId add_load(kernel::Pc pc, uint64_t address, Memory::Use use, uint64_t result);
  /// Returns kNoTerm if nothing that is still open goes into the result.
  TermId add_arithmetic(kernel::Pc pc, const std::array<TermId, 4>& from, const Operands& operands, uint64_t result);
  void add_comparison(const Sides& sides) { comparisons_.push_back(sides); }

  void fix(TermId term) {
    if (term != kNoTerm) terms_[term].is_fixed = true;
  }
  void fix(const Origin& inputs) { fixed_inputs_ |= inputs; }

  /// If `other` gives the same run as `recorded`, which this is the tape of: the run's `comparisons`, with the numbers
  /// that they have there.
  std::optional<Comparisons> play(const Program& program, InputCatalog& inputs, const Scenario& recorded,
                                  const Scenario& other, const Comparisons& comparisons) const;

 private:
  struct Term {
    Operands operands{};  ///< Of a load, the address.
    std::array<TermId, 4> from{};
    uint64_t result = 0;
    kernel::Pc pc = 0;
    Memory::Use use;
    bool is_fixed = false;
  };

  TermId add(const Term& term);
  bool fixes_a_difference(const Scenario& recorded, const Scenario& other) const;

  std::vector<Term> terms_;         ///< From kNoTerm on.
  std::vector<uint16_t> terms_at_;  ///< For each instruction.
  std::vector<Sides> comparisons_;
  Origin fixed_inputs_;
};

}  // namespace warplint::simulate
