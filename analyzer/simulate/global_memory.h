#pragma once

#include <unordered_map>

#include "analyzer/simulate/grid.h"

namespace warplint::simulate {

/// What one cluster finds where nothing has been written.
struct FirstValues {
  Memory& memory;
  const AddressMap& addresses;
};

/// What the clusters of a run have written to global memory. Its addresses are those of the run.
class GlobalMemory {
 public:
  GlobalMemory(const GridPlan& plan, GridRecord& record) : plan_(plan), record_(record) {}

  Value read(const FirstValues& first_values, uint64_t address, uint32_t size, Memory::Use use);
  void write(uint64_t address, uint32_t size, const Value& value);
  /// For the latest access of the history, whose values were not computed. That costs nothing until they are read.
  void write_unknown();

  /// Says that a word is the run's own, and is not left to the outside world.
  void claim(uint64_t address) { words_[address / sizeof(uint32_t)].is_claimed = true; }
  bool is_claimed(uint64_t address) const;
  bool is_written(uint64_t address) const;
  /// Counts the writes that may have changed a value.
  uint64_t changes() const { return changes_; }

 private:
  struct Word {
    Origin origin;
    uint32_t bits = 0;
    uint32_t written = 0;                    ///< A mask of bits.
    uint32_t unknown_store = kernel::kNone;  ///< The access, if its value could be computed.
    bool is_claimed = false;
  };

  void settle(uint64_t region);
  void put(uint64_t address, uint32_t size, const Value& value, uint32_t unknown_store);

  const GridPlan& plan_;
  GridRecord& record_;
  std::unordered_map<uint64_t, Word> words_;                     ///< By address / 4.
  std::unordered_map<uint64_t, std::vector<uint32_t>> pending_;  ///< By region, the accesses not yet in `words_`.
  uint64_t changes_ = 0;
};

}  // namespace warplint::simulate
