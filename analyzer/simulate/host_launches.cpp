#include "analyzer/simulate/host_launches.h"

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"

namespace warplint::simulate {

using launch::Cell;
using symbolic::Word;

HostLaunches::HostLaunches(const kernel::Kernel& kernel, const HostKernel& host) : launcher_(host.survey, host.index) {
  if (host.survey == nullptr) return;
  const launch::HostCode& code = *host.survey->world.code;
  const auto root = std::ranges::find_if(code.entries, [&](const launch::Entry& entry) {
    return entry.role == launch::Entry::Role::kRoot && std::ranges::count(entry.kernels, host.index) != 0;
  });
  if (root != code.entries.end()) outermost_ = &code.functions[root->function];
  if (empty()) return;
  const std::vector<Variable>& on_host = code.kernels[host.index].parameters;
  size_t dropped = on_host.size() - std::min(on_host.size(), kernel.parameters.size());
  for (uint32_t index = 0; index < on_host.size() && parameters_.size() < kernel.parameters.size(); ++index) {
    const TypeLayout& type = *on_host[index].type;
    // A compiler may drop an empty parameter.
    if (dropped != 0 && type.kind == TypeLayout::Kind::kRecord && type.size <= 1) {
      --dropped;
      continue;
    }
    const kernel::MemoryObject& parameter = kernel.parameters[parameters_.size()];
    parameters_[parameter.address] = parameter.size == type.size ? index : kernel::kNone;
  }
  for (size_t index = 0; index < kernel.globals.size(); ++index) {
    const auto global = std::ranges::find(code.globals, kernel.globals[index].symbol, &launch::Global::device_symbol);
    if (global != code.globals.end()) variables_[index + 1] = code.functions.size() + (global - code.globals.begin());
  }
}

const launch::Function* HostLaunches::unfollowed_launcher(const std::optional<HostRun>& run) const {
  return empty() || (run && launcher_.role_of(run->site) == launch::Entry::Role::kInner) ? outermost_ : nullptr;
}

const std::optional<Word>& HostLaunches::read(const HostRun& run, uint64_t address, uint32_t size) {
  const auto [entry, is_new] = words_.try_emplace({run, address, size});
  if (is_new) entry->second = look_up(run, address, size);
  return entry->second;
}

std::optional<Word> HostLaunches::look_up(const HostRun& run, uint64_t address, uint32_t size) {
  const launch::Launch& made = launch(run);
  if (space_of(address) == kernel::Space::kParameter) {
    const auto above = parameters_.upper_bound(low_bits(address, 32));
    if (above == parameters_.begin() || std::prev(above)->second == kernel::kNone) return std::nullopt;
    const auto [start, index] = *std::prev(above);
    return launcher_.read(made.parameters[index], static_cast<int64_t>(low_bits(address, 32) - start), size);
  }
  const uint64_t region = address >> kernel::kRegionShift;
  const auto variable = variables_.find(region);
  const auto contents = made.memory.find(variable != variables_.end() ? variable->second : launch::object_at(address));
  if (contents == made.memory.end()) return std::nullopt;
  const auto offset = static_cast<int64_t>(address - kernel::region_base(region));
  // What the host has not written may be anything.
  if (contents->second.slice(offset, size).cells().empty()) return std::nullopt;
  return launcher_.read(contents->second, offset, size);
}

const std::set<uint64_t>& HostLaunches::pointers_to(const HostRun& run, uint64_t region) {
  const auto [entry, is_new] = pointers_.try_emplace(run);
  for (const auto& [start, index] : parameters_) {
    if (!is_new || index == kernel::kNone) continue;
    for (const Cell& cell : launch(run).parameters[index].cells()) {
      for (int64_t offset = 0; cell.kind == Cell::Kind::kWord && offset + 8 <= cell.size; offset += 8) {
        const Word pointer = launcher_.terms().extract(cell.word, 8 * (cell.skipped + offset), 64);
        for (const uint64_t address : launcher_.addresses_in(pointer))
          entry->second[address >> kernel::kRegionShift].insert(start + cell.start + offset);
      }
    }
  }
  return entry->second[region];
}

std::string HostLaunches::name_of(uint64_t region) const {
  return launcher_.name_of(launch::object_at(kernel::region_base(region)));
}

std::set<symbolic::SymbolId> HostLaunches::symbols_of(const HostRun& run) {
  std::set<symbolic::SymbolId> symbols;
  const auto add = [&](symbolic::Term term) {
    const std::vector<symbolic::SymbolId>& parts = launcher_.terms().symbols_in(term);
    symbols.insert(parts.begin(), parts.end());
  };
  for (const launch::Condition& condition : path(run).conditions) add(condition.truth);
  for (const launch::Contents& parameter : launch(run).parameters) {
    for (const Cell& cell : parameter.cells()) add(cell.word.term);
  }
  return symbols;
}

}  // namespace warplint::simulate
