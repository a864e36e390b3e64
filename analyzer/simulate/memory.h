#pragma once

#include <array>
#include <bitset>
#include <unordered_map>

#include "analyzer/simulate/inputs.h"
#include "analyzer/simulate/origin.h"

namespace warplint::launch {
class Contents;
}

namespace warplint::simulate {

uint64_t table_element(const TableFill& fill, uint64_t region, uint64_t index);

/// Where pointers that are read from tables point.
constexpr uint64_t kIndirectRegion = 0x8000;

/// All memory of one run, by generic address. What was never written is a function of the scenario and the address,
/// so every warp reads the same value there.
class Memory {
 public:
  Memory(InputCatalog& inputs, const Scenario& scenario) : inputs_(inputs), scenario_(scenario) {}

  /// How the loaded value will be used, which decides what is invented for it.
  struct Use {
    bool is_pointer = false;
    bool is_packed = false;
    bool is_per_thread = false;
    bool is_lookup = false;       ///< Data chooses the address, and it is no flag.
    bool is_first_value = false;  ///< The reader itself keeps track of what the kernel writes there.
  };

  Value read(uint64_t address, uint32_t size, Use use);
  /// Whether the inputs alone decide what is read there.
  bool holds_input(uint64_t address) const;
  /// Reads without adding to `inputs_read`, since an InputTape follows the value.
  Value read_for_tape(uint64_t address, uint32_t size, Use use);
  void write(uint64_t address, uint32_t size, const Value& value);
  void zero(uint64_t address, uint32_t size);
  /// Makes bytes arbitrary again, as when a copy or matrix data lands there.
  void forget(uint64_t address, uint32_t size);

  /// The value of an input, whose origin is empty if the user declared it.
  Value input(InputId id);
  /// What is known of the tensor map at a generic address.
  const std::optional<TensorMapSize>& tensor_map(uint64_t address);
  const Origin& inputs_read() const { return inputs_read_; }
  size_t bytes() const { return pages_.size() * sizeof(Page); }

 private:
  static constexpr uint64_t kPageSize = 128;
  struct Page {
    std::array<uint8_t, kPageSize> bytes{};
    std::array<Origin, kPageSize / sizeof(uint32_t)> origins;
    std::bitset<kPageSize> written;
  };

  /// What all addresses of a buffer in global memory share.
  struct Region {
    const launch::Contents* from_host = nullptr;
    const std::vector<uint8_t>* known = nullptr;
    bool is_written = false;  ///< By the kernel.
    std::optional<InputId> table;
  };

  Region& region_at(uint64_t address);
  Value invent(uint64_t address, uint32_t size, Use use);
  std::optional<Value> from_host(uint64_t address, uint32_t size);
  std::optional<TensorMapSize> find_tensor_map(uint64_t address);
  Value read_parameter(uint64_t address, uint32_t size, Use use);
  Value read_global(uint64_t address, uint32_t size, Use use);

  InputCatalog& inputs_;
  const Scenario& scenario_;
  std::unordered_map<uint64_t, Page> pages_;
  std::map<uint64_t, Region> regions_;
  std::map<std::pair<uint64_t, uint32_t>, std::optional<Value>> host_values_;  ///< By address and size.
  std::map<uint64_t, std::optional<TensorMapSize>> tensor_maps_;
  Origin inputs_read_;
};

}  // namespace warplint::simulate
