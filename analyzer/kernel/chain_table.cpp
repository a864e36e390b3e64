#include "analyzer/kernel/chain_table.h"

#include <filesystem>

namespace warplint::kernel {

ChainTable::ChainTable(const ptx::Module& module, const Unit& unit, Kernel& kernel)
    : module_(module), unit_(unit), chains_(kernel.chains) {
  chains_.emplace_back();
}

InlineChain ChainTable::own_chain(const ptx::Instruction& instruction) const {
  InlineChain chain;
  if (!unit_.locations.empty()) {
    // The back end's own line for a function's start has no column, and is no index.
    const ptx::Location& numbered = module_.locations[instruction.location];
    return numbered.column != 0 && numbered.line < unit_.locations.size() ? unit_.locations[numbered.line] : chain;
  }
  for (uint32_t at = instruction.location; at != 0; at = module_.locations[at].inlined_at) {
    const ptx::Location& location = module_.locations[at];
    const auto file = module_.files.find(location.file);
    if (location.line == 0 || file == module_.files.end()) continue;
    chain.push_back({std::filesystem::path(file->second).lexically_normal(), location.line, location.column});
  }
  if (module_.files.empty()) chain.push_back({unit_.ptx_name, instruction.line, 0});
  return chain;
}

uint32_t ChainTable::of(const ptx::Instruction& instruction, uint32_t call_chain) {
  const uint32_t place = module_.files.empty() ? instruction.line : instruction.location;
  const auto [entry, is_new] = known_.try_emplace({place, call_chain}, chains_.size());
  if (is_new) {
    InlineChain chain = own_chain(instruction);
    std::ranges::copy(chains_[call_chain], back_inserter(chain));
    chains_.push_back(std::move(chain));
  }
  return entry->second;
}

}  // namespace warplint::kernel
