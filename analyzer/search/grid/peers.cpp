#include "analyzer/search/grid/peers.h"

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/memory.h"

namespace warplint::search {
namespace {

using simulate::FixedParameter;

/// The scalars among the parameters that have a name, or are a part of what has it.
std::vector<FixedParameter> scalars_named(const Subject& subject, const std::string& name, bool are_pointers) {
  std::vector<FixedParameter> found;
  const std::vector<Variable>& variables = subject.facts().parameters;
  for (size_t index = 0; index < subject.kernel().parameters.size(); ++index) {
    const kernel::MemoryObject& parameter = subject.kernel().parameters[index];
    const bool is_numbered = name == cat(index);
    if (variables.size() != subject.kernel().parameters.size()) {
      const uint32_t size = are_pointers ? sizeof(uint64_t) : std::min(parameter.size, sizeof(uint64_t));
      for (uint64_t offset = 0; is_numbered && offset + size <= parameter.size; offset += size)
        found.push_back({parameter.address + offset, size});
      continue;
    }
    for (uint64_t offset = 0; offset < parameter.size; ++offset) {
      const std::optional<Leaf> leaf = leaf_at(variables[index], offset, 0);
      if (!leaf) continue;
      offset = leaf->offset + leaf->size - 1;
      const bool is_named =
          is_numbered || leaf->path == name || leaf->path.starts_with(name + '.') || leaf->path.starts_with(name + '[');
      const bool is_integer = leaf->kind == TypeLayout::Kind::kInteger;
      const bool may_point = leaf->kind == TypeLayout::Kind::kPointer || (is_integer && leaf->size == sizeof(uint64_t));
      if (is_named && (are_pointers ? may_point : is_integer))
        found.push_back({parameter.address + leaf->offset, static_cast<uint32_t>(leaf->size)});
    }
  }
  return found;
}

}  // namespace

std::vector<simulate::GridLaunch> launches_of_ranks(const simulate::GridLaunch& launch, const Peers& peers,
                                                    const Subject& subject) {
  simulate::Memory memory(*launch.inputs, launch.scenario);
  const auto find = [&](const std::string& name, bool are_pointers, size_t fewest, size_t most) {
    std::vector<FixedParameter> found = scalars_named(subject, name, are_pointers);
    if (found.size() < fewest || found.size() > most) {
      throw InputError(cat(peers.origin, ": Peers: '", subject.name(), "' has no ",
                           fewest > 1     ? cat("array of ", fewest, " pointers")
                           : are_pointers ? "pointer"
                                          : "integer",
                           " '", name, "' among its parameters"));
    }
    for (FixedParameter& scalar : found) {
      const uint64_t address = simulate::window_of(kernel::Space::kParameter) | scalar.address;
      scalar.value = memory.read(address, scalar.size, {.is_pointer = are_pointers}).bits;
    }
    return found;
  };
  std::set<uint64_t> shared;
  for (const std::string& name : peers.buffers) {
    for (const FixedParameter& pointer : find(name, true, 1, SIZE_MAX))
      shared.insert(pointer.value >> kernel::kRegionShift);
  }
  std::vector<simulate::GridLaunch> ranks(peers.count, launch);
  for (uint32_t rank = 0; rank < peers.count; ++rank) {
    ranks[rank].device = rank;
    ranks[rank].addresses.keep_apart(rank, shared);
    ranks[rank].parameters.emplace_back(find(peers.rank, false, 1, 1).front()).value = rank;
    for (const auto& [pointer, array] : peers.own) {
      const uint64_t element = find(array, true, peers.count, SIZE_MAX)[rank].value;
      ranks[rank].parameters.emplace_back(find(pointer, true, 1, 1).front()).value = element;
    }
  }
  return ranks;
}

}  // namespace warplint::search
