// What ptxas made of a kernel.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/model/source.h"

namespace warplint {

struct Assembly {
  /// Why wgmma instructions run one after another, in the words of ptxas.
  struct Serialization {
    std::string reason;
    InlineChain chain;  ///< Empty where ptxas names no line.
  };

  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t spill_store_bytes = 0;
  std::vector<InlineChain> spills;  ///< One for each store or load.
  std::vector<Serialization> serializations;
};

}  // namespace warplint
