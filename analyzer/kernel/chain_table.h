#pragma once

#include <map>

#include "analyzer/kernel/kernel.h"
#include "analyzer/model/unit.h"
#include "analyzer/ptx/module.h"

namespace warplint::kernel {

/// Fills Kernel::chains, which say where in the source each instruction is. Chain 0 is empty.
class ChainTable {
 public:
  ChainTable(const ptx::Module& module, const Unit& unit, Kernel& kernel);

  /// The chain of an instruction in a function that was called at `call_chain`.
  uint32_t of(const ptx::Instruction& instruction, uint32_t call_chain);

 private:
  InlineChain own_chain(const ptx::Instruction& instruction) const;

  const ptx::Module& module_;
  const Unit& unit_;
  std::vector<InlineChain>& chains_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> known_;
};

}  // namespace warplint::kernel
