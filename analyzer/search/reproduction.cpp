#include "analyzer/search/reproduction.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "analyzer/kernel/parameter_roles.h"
#include "analyzer/launch/host/code.h"
#include "analyzer/simulate/input_symbols.h"
#include "analyzer/simulate/memory.h"

namespace warplint::search {
namespace {

std::optional<Reproduction::Delay> delay_of(const RunView& run, const Candidate& candidate) {
  const std::vector<machine::Event>& events = run.history().events;
  auto held = candidate.delayed != machine::kNoEvent ? events.begin() + candidate.delayed : events.end();
  if (const std::optional<Turn> turn = candidate.hazard ? candidate.hazard->steering.held_turn : std::nullopt) {
    held = std::ranges::find_if(events, [&](const machine::Event& event) {
      return event.warp == turn->warp && event.ordinal == turn->ordinal;
    });
  }
  if (held == events.end()) return std::nullopt;
  const kernel::Kernel& kernel = run.subject().kernel();
  return Reproduction::Delay{held->warp, std::string(isa::info(kernel.code[held->instruction].sync).name),
                             kernel.chain_of(held->instruction), std::max(held->occurrence, 1U) - 1};
}

/// A fill does not tell the elements that the solver chose, nor how the others are scattered.
void spell_out(Argument::Pointee& table, uint64_t address, const Scenario& scenario) {
  constexpr uint64_t kMostBytes = 1 << 14;
  constexpr uint32_t kWord = sizeof(uint32_t);
  const uint64_t region = address >> kernel::kRegionShift;
  const auto first = scenario.elements.lower_bound(address);
  const auto last = scenario.elements.lower_bound(address + kMostBytes - sizeof(uint64_t));
  if (first == last && table.rest.shape != TableFill::Shape::kScattered) return;
  for (uint64_t at = table.first_bytes.size(); at < kMostBytes; ++at) {
    const uint64_t offset = address + at - kernel::region_base(region);
    table.first_bytes.push_back(simulate::table_element(table.rest, region, offset / kWord) >> 8 * (offset % kWord));
  }
  for (auto element = first; element != last; ++element)
    std::memcpy(&table.first_bytes[element->first - address], &element->second.value, element->second.size);
}

bool has_host_address(const Argument::Pointee& table) {
  for (size_t offset = 0; offset < table.first_bytes.size(); offset += sizeof(uint64_t)) {
    if (is_host_address(address_at(table.first_bytes, offset))) return true;
  }
  return false;
}

/// The kernel's form leaves out what tensormap.replace writes, so an address for a map is a value with no use.
bool loads_pointers(const kernel::DataFlow& data, const kernel::Instruction& load) {
  return load.type.bits == 64 && std::ranges::all_of(load.results, [&](kernel::Register reg) {
           return reg != kernel::kNone && (data.is_pointer(reg) || data.uses(reg).empty());
         });
}

/// For each parameter or field through which the kernel loads, by its address: whether it loads only pointers.
std::map<uint64_t, bool> find_pointer_tables(const Subject& subject) {
  using enum kernel::Op;
  const kernel::Kernel& kernel = subject.kernel();
  const auto keeps_base = [&](kernel::Pc pc) {
    const kernel::Op op = kernel.code[pc].op;
    return op == kMove || op == kAdd || op == kSelect || op == kToGeneric || op == kFromGeneric;
  };
  std::map<uint64_t, bool> tables;
  for (const bool are_pointers : {true, false}) {
    std::vector<kernel::Register> addresses;
    for (const kernel::Instruction& load : kernel.code) {
      if (load.op == kLoad && subject.data().is_global(load) && loads_pointers(subject.data(), load) == are_pointers)
        addresses.push_back(load.inputs.front());
    }
    const std::vector<bool> bases = subject.data().spread_backward(addresses, keeps_base);
    for (kernel::Register reg = 0; reg < bases.size(); ++reg) {
      if (const auto field = bases[reg] ? kernel::field_in(kernel, subject.data(), reg) : std::nullopt)
        tables[field->address] = are_pointers;
    }
  }
  return tables;
}

/// A run makes up the pointers of a table that the host code does not fill. A GPU needs memory behind them.
void point_into(launch::ObjectId object, Argument::Pointee& table) {
  constexpr uint64_t kPointers = 64;
  constexpr uint64_t kBytesApart = 4 << 20;
  table = {.first_bytes = std::vector<uint8_t>(kPointers * sizeof(uint64_t))};
  for (uint64_t index = 0; index < kPointers; ++index) {
    const uint64_t address = launch::address_of(object) + (index * kBytesApart);
    std::memcpy(&table.first_bytes[index * sizeof address], &address, sizeof address);
  }
}

}  // namespace

uint64_t address_at(std::span<const uint8_t> bytes, size_t offset) {
  uint64_t address = 0;
  std::memcpy(&address, &bytes[offset], std::min(sizeof address, bytes.size() - offset));
  return address;
}

bool is_host_address(uint64_t bits) {
  return launch::object_at(bits) != launch::kNone && std::in_range<uint32_t>(launch::offset_of(bits));
}

Reproduction launch_to_reproduce(const Subject& subject, simulate::InputCatalog& inputs, const Scenario& scenario,
                                 const std::set<uint64_t>& flag_regions) {
  Reproduction result{.symbol = subject.kernel().symbol,
                      .launch = {.block = scenario.block,
                                 .cluster = scenario.cluster,
                                 .dynamic_shared_bytes = scenario.dynamic_shared_bytes,
                                 .arguments = inputs.arguments(scenario)}};
  result.launch.is_programmatic = scenario.host && inputs.host().launch(*scenario.host).is_programmatic;
  result.is_cooperative = scenario.host && inputs.host().launch(*scenario.host).is_cooperative;
  std::map<uint64_t, bool> holds_pointers = find_pointer_tables(subject);
  launch::ObjectId spare_object = launch::kObjectCount;
  for (size_t index = 0; index < result.launch.arguments.size(); ++index) {
    Argument& argument = result.launch.arguments[index];
    for (auto& [offset, table] : argument.pointers) {
      const uint64_t address = address_at(argument.bytes, offset);
      if (flag_regions.contains(address >> kernel::kRegionShift) || has_host_address(table)) {
        table.rest = {};
      } else if (table.first_bytes.empty() && holds_pointers[subject.kernel().parameters[index].address + offset]) {
        point_into(--spare_object, table);
      } else {
        spell_out(table, address, scenario);
      }
    }
  }
  for (const kernel::Instruction& instruction : subject.kernel().code) {
    const bool is_copy =
        instruction.sync == kernel::SyncOp::kBulkLoad || instruction.sync == kernel::SyncOp::kBulkStore;
    const bool loads_global = instruction.op == kernel::Op::kLoad && instruction.space == kernel::Space::kGlobal;
    const auto is_pointer = [&](kernel::Register reg) {
      return reg != kernel::kNone && subject.data().is_pointer(reg);
    };
    result.uses_tensor_maps |= is_copy && instruction.has(kernel::Flag::kThroughMap);
    result.follows_pointer_tables |=
        loads_global && instruction.type.bits == 64 && std::ranges::any_of(instruction.results, is_pointer);
  }
  return result;
}

Reproduction reproduction_of(Judge& judge, const Case& found) {
  const Subject& subject = judge.subject();
  const Scenario& scenario = found.witness->scenario;
  simulate::InputCatalog& inputs = judge.inputs();
  const simulate::Record record = judge.replay(scenario);
  Reproduction result = launch_to_reproduce(subject, inputs, scenario);
  result.delay = delay_of(RunView(subject, record), found.sighting().candidate);

  Dim3& grid = result.launch.grid.emplace();
  for (unsigned axis = grid.size(); axis-- > 0;) {
    const InputId count = inputs.launch(Input::Kind::kGridSize, axis);
    uint64_t index = inputs.value(inputs.launch(Input::Kind::kClusterIndex, axis), scenario);
    if (inputs[count].is_declared) index = std::min(index, inputs[count].initial - 1);
    const uint64_t clusters = std::max(inputs.value(count, scenario), index + 1);
    grid[axis] = clusters * scenario.cluster[axis];
    result.cluster_index = (result.cluster_index * clusters) + index;
  }
  return result;
}

}  // namespace warplint::search
