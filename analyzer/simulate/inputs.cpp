#include "analyzer/simulate/inputs.h"

#include <algorithm>
#include <bit>
#include <regex>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "analyzer/simulate/admission.h"
#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/declared_values.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::simulate {
namespace {

/// Regions below this belong to global variables.
constexpr uint64_t kFirstPointerRegion = 0x10000;
/// With the tile that a cluster starts on, that makes three.
constexpr uint64_t kInitialCancellations = 2;
/// A grid that the host computes is made to hold a cluster up to this one. For any later one, the last stands in.
constexpr uint64_t kLargestGrowth = 8;
constexpr size_t kMostKnownBytes = 4096;

Input::Type type_of(TypeLayout::Kind kind) {
  switch (kind) {
    case TypeLayout::Kind::kBoolean:
      return Input::Type::kBoolean;
    case TypeLayout::Kind::kFloat:
      return Input::Type::kFloat;
    case TypeLayout::Kind::kPointer:
      return Input::Type::kPointer;
    default:
      return Input::Type::kInteger;
  }
}

}  // namespace

InputCatalog::InputCatalog(const kernel::Kernel& kernel, std::vector<Variable> parameters, const HostKernel& host)
    : kernel_(kernel),
      parameters_(std::move(parameters)),
      host_(std::make_unique<HostLaunches>(kernel, host)),
      symbols_(std::make_unique<InputSymbols>(*this, *host_)),
      admission_(std::make_unique<Admission>(*this)) {
  // A compiler may drop an empty parameter, and then the names no longer line up.
  if (parameters_.size() != kernel.parameters.size()) parameters_.clear();
}

InputCatalog::~InputCatalog() = default;

InputId InputCatalog::add(Input input) {
  inputs_.push_back(std::move(input));
  return inputs_.size() - 1;
}

std::optional<Leaf> InputCatalog::source_leaf(size_t parameter, uint64_t offset, uint32_t size) const {
  if (parameter >= parameters_.size()) return std::nullopt;
  std::optional<Leaf> leaf = leaf_at(parameters_[parameter], offset, size);
  return leaf && leaf->size <= sizeof(uint64_t) ? leaf : std::nullopt;
}

InputId InputCatalog::parameter_at(uint64_t address, uint32_t size, bool is_pointer) {
  const auto above = by_address_.upper_bound(address);
  if (above != by_address_.begin()) {
    const auto& [start, id] = *std::prev(above);
    if (address < start + inputs_[id].size) return id;
  }

  const auto& objects = kernel_.parameters;
  const size_t after = std::ranges::upper_bound(objects, address, {}, &kernel::MemoryObject::address) - objects.begin();
  const size_t index = std::max<size_t>(after, 1) - 1;
  const uint64_t offset = objects.empty() ? address : address - objects[index].address;
  const bool is_scalar = !objects.empty() && !objects[index].is_aggregate && offset < objects[index].size;
  Input input{.kind = is_scalar ? Input::Kind::kScalar : Input::Kind::kField,
              .type = is_pointer ? Input::Type::kPointer : Input::Type::kInteger,
              .name = is_scalar ? cat("parameter ", index) : cat("parameter ", index, '+', offset),
              .position = is_scalar ? objects[index].address : address,
              .size = is_scalar ? static_cast<uint32_t>(std::min(objects[index].size, sizeof(uint64_t))) : size};
  if (const std::optional<Leaf> leaf = source_leaf(index, offset, size)) {
    if (!parameters_[index].name.empty()) input.name = leaf->path;
    if (leaf->kind != TypeLayout::Kind::kInteger || leaf->size != sizeof(uint64_t)) input.type = type_of(leaf->kind);
    input.position = objects[index].address + leaf->offset;
    input.size = leaf->size;
  } else if (above != by_address_.end()) {
    input.size = std::min<uint64_t>(input.size, above->first - input.position);
  }
  if (input.position + input.size <= address) input.position = address;
  if (input.size != sizeof(uint64_t) && input.type == Input::Type::kPointer) input.type = Input::Type::kInteger;
  if (input.type == Input::Type::kPointer) input.initial = kernel::region_base(kFirstPointerRegion + inputs_.size());
  if (input.type == Input::Type::kFloat) input.initial = float_bits(1, input.size);
  if (index < declared_.size()) take_declared_value(index, input);
  const uint64_t position = input.position;
  return by_address_[position] = add(std::move(input));
}

void InputCatalog::take_declared_value(size_t parameter, Input& input) {
  const Argument& argument = declared_[parameter];
  const uint64_t offset = input.position - kernel_.parameters[parameter].address;
  uint64_t value = 0;
  for (uint32_t i = 0; i < input.size && offset + i < argument.bytes.size(); ++i)
    value |= uint64_t{argument.bytes[offset + i]} << 8 * i;
  const auto pointee = argument.pointers.find(offset);
  const bool is_pointer =
      input.size == sizeof(uint64_t) && (input.type == Input::Type::kPointer || pointee != argument.pointers.end());
  const uint64_t region = kFirstPointerRegion + inputs_.size();
  input.initial = is_pointer && value != 0 ? kernel::region_base(region) : value;
  input.is_declared = true;
  if (pointee != argument.pointers.end()) contents_[region] = &pointee->second.first_bytes;
}

void InputCatalog::declare(const std::vector<Argument>& arguments) {
  const auto size_of = [](const Argument& argument) { return argument.bytes.size(); };
  if (!arguments.empty() &&
      !std::ranges::equal(arguments, kernel_.parameters, {}, size_of, &kernel::MemoryObject::size)) {
    throw InputError(cat("the recorded launch does not fit the parameters of '", kernel_.symbol, "'"));
  }
  declared_ = arguments;
  for (uint32_t index = 0; index < arguments.size(); ++index) {
    for (const auto& [offset, bytes] : arguments[index].tensor_map_bytes)
      declare(TensorMapSize{index, offset, bytes, TensorBox{.rows = 1, .row_bytes = bytes}});
  }
}

void InputCatalog::declare(const TensorMapSize& map, Speaker speaker) {
  if (map.parameter < kernel_.parameters.size() && map.offset < kernel_.parameters[map.parameter].size)
    tensor_maps_.try_emplace({speaker, kernel_.parameters[map.parameter].address + map.offset}, map);
}

const TensorMapSize* InputCatalog::tensor_map(uint64_t address, Speaker speaker) const {
  if (space_of(address) != kernel::Space::kParameter) return nullptr;
  const auto found = tensor_maps_.find({speaker, low_bits(address, 32)});
  return found != tensor_maps_.end() ? &found->second : nullptr;
}

std::optional<symbolic::Word> InputCatalog::from_host(const Scenario& scenario, uint64_t address, uint32_t size) {
  if (!scenario.host) return std::nullopt;
  if (space_of(address) == kernel::Space::kParameter) {
    const auto above = overridden_.lower_bound(low_bits(address, 32) + size);
    if (above != overridden_.begin() && std::prev(above)->second > low_bits(address, 32)) return std::nullopt;
  }
  return host_->read(*scenario.host, address, size);
}

bool InputCatalog::is_written(const Scenario& scenario, uint64_t region) {
  return scenario.host && std::ranges::any_of(host_->pointers_to(*scenario.host, region), [&](uint64_t pointer) {
           return roles_.written_tables.contains({pointer, sizeof(uint64_t)});
         });
}

const std::vector<uint8_t>* InputCatalog::known_contents(uint64_t region) const {
  if (region - 1 < kernel_.globals.size()) return &kernel_.globals[region - 1].contents;
  const auto found = contents_.find(region);
  return found != contents_.end() ? found->second : nullptr;
}

std::vector<Argument> InputCatalog::arguments(const Scenario& scenario) {
  std::vector<Argument> all;
  for (const kernel::MemoryObject& parameter : kernel_.parameters) {
    Argument& argument = all.emplace_back(Argument{.bytes = std::vector<uint8_t>(parameter.size)});
    for (uint64_t offset = 0; offset < parameter.size;) {
      // Of a scalar that no run has read, only the width says that it is a pointer.
      const bool looks_like_pointer =
          !parameter.is_aggregate && parameter.size == sizeof(uint64_t) && parameters_.empty();
      const InputId id = parameter_at(parameter.address + offset, 1, looks_like_pointer);
      const uint64_t start = inputs_[id].position - parameter.address;
      const std::optional<symbolic::Word> known =
          from_host(scenario, window_of(kernel::Space::kParameter) | inputs_[id].position, inputs_[id].size);
      const uint64_t bits = known ? symbols_->evaluate(*known, scenario).low() : value(id, scenario);
      const bool is_address = known && launch::object_at(bits) != kernel::kNone;
      if (is_address || (inputs_[id].type == Input::Type::kPointer && bits != 0)) {
        std::vector<uint8_t>& first_bytes = argument.pointers[start].first_bytes;
        while (is_address && first_bytes.size() < kMostKnownBytes) {
          const std::optional<symbolic::Word> byte = from_host(scenario, bits + first_bytes.size(), 1);
          if (!byte) break;
          first_bytes.push_back(symbols_->evaluate(*byte, scenario).low());
        }
        argument.pointers[start].rest =
            first_bytes == std::vector<uint8_t>(kMostKnownBytes)
                ? TableFill()
                : TableFill::decode(value(table(bits >> kernel::kRegionShift, scenario), scenario));
      }
      for (; offset < std::min(start + inputs_[id].size, parameter.size); ++offset)
        argument.bytes[offset] = bits >> 8 * (offset - start);
    }
  }
  return all;
}

std::string InputCatalog::name_of_region(uint64_t region, const std::optional<kernel::Field>& pointer) {
  if (region - 1 < kernel_.globals.size()) return kernel_.globals[region - 1].symbol;
  if (std::string name = host_->name_of(region); !name.empty()) return name;
  return pointer ? inputs_[parameter_at(pointer->address, pointer->size, true)].name : "global memory";
}

InputId InputCatalog::table(uint64_t region, const Scenario& scenario) {
  if (const auto known = by_position_.find({Input::Kind::kTable, region}); known != by_position_.end())
    return known->second;
  std::optional<kernel::Field> pointer;
  const bool is_of_host = scenario.host && launch::object_at(kernel::region_base(region)) != kernel::kNone;
  if (region - kFirstPointerRegion < inputs_.size()) {
    pointer = {inputs_[region - kFirstPointerRegion].position, sizeof(uint64_t)};
  } else if (is_of_host && !host_->pointers_to(*scenario.host, region).empty()) {
    pointer = {*host_->pointers_to(*scenario.host, region).begin(), sizeof(uint64_t)};
  } else if (region > kernel_.globals.size()) {
    // Addresses that no pointer input explains all share one table.
    return by_position_[{Input::Kind::kTable, region}] = table(0, scenario);
  }
  const InputId id = add({.kind = Input::Kind::kTable,
                          .name = name_of_region(region, pointer) + "[i]",
                          .position = region,
                          .size = sizeof(uint64_t)});
  if (pointer && roles_.offset_tables.contains(*pointer)) offset_tables_.insert(id);
  if (pointer && roles_.record_tables.contains(*pointer)) record_tables_.insert(id);
  return by_position_[{Input::Kind::kTable, region}] = id;
}

InputId InputCatalog::launch(Input::Kind kind, unsigned axis) {
  const auto [entry, is_new] = by_position_.try_emplace({kind, axis});
  if (!is_new) return entry->second;
  Input input{.kind = kind, .position = axis};
  if (kind == Input::Kind::kCancellations) {
    input.name = "successful try_cancel requests";
    input.initial = kInitialCancellations;
  } else {
    input.name = cat(kind == Input::Kind::kGridSize ? "gridDim." : "blockIdx.", "xyz"[axis]);
    input.initial = kind == Input::Kind::kGridSize ? 1 : 0;
    input.is_free = host_->are_real();
    input.is_declared = input.is_implied = kind == Input::Kind::kGridSize && host_->are_real();
  }
  return entry->second = add(std::move(input));
}

std::optional<uint64_t> InputCatalog::address_named(const std::string& name) const {
  std::smatch match;
  if (std::regex_match(name, match, std::regex(R"((\d{1,4})(?:\+(\d{1,6}))?)"))) {
    const size_t index = std::stoul(match[1]);
    const uint64_t offset = match[2].matched ? std::stoul(match[2]) : 0;
    if (index >= kernel_.parameters.size() || offset >= kernel_.parameters[index].size) return std::nullopt;
    return kernel_.parameters[index].address + offset;
  }
  for (size_t index = 0; index < parameters_.size(); ++index) {
    for (uint64_t offset = 0; name.starts_with(parameters_[index].name) && offset < kernel_.parameters[index].size;
         ++offset) {
      const std::optional<Leaf> leaf = source_leaf(index, offset, 0);
      if (leaf && leaf->path == name) return kernel_.parameters[index].address + offset;
      if (leaf) offset = leaf->offset + leaf->size - 1;
    }
  }
  return std::nullopt;
}

std::optional<InputId> InputCatalog::parameter_named(const std::string& name) {
  const std::optional<uint64_t> address = address_named(name);
  return address ? std::optional(parameter_at(*address, sizeof(uint32_t), false)) : std::nullopt;
}

bool InputCatalog::declare(const DeclaredParameter& parameter) {
  const std::optional<InputId> id = parameter_named(parameter.name);
  if (!id) return false;
  Input& input = inputs_[*id];
  declare_value(parameter, input);
  overridden_[input.position] = input.position + input.size;
  return true;
}

void InputCatalog::take_divider(const kernel::Divider& divider) {
  const InputId divisor = parameter_at(divider.divisor.address, divider.divisor.size, false);
  if (inputs_[divisor].follows || inputs_[divisor].initial == 0) return;
  for (const auto& [part, field] : divider.parts) {
    const InputId id = parameter_at(field.address, field.size, false);
    if (inputs_[id].is_declared || inputs_[id].range || inputs_[id].is_divisor || id == divisor) continue;
    inputs_[id].follows = divisor;
    inputs_[id].is_declared = true;
    inputs_[id].is_implied = true;
    inputs_[divisor].is_divisor = true;
    followers_[id] = {divider, part};
    if (divider.scheme == kernel::Divider::Scheme::kPowerOfTwo) powers_of_two_.insert(divisor);
  }
}

void InputCatalog::take_from_code(const kernel::ParameterRoles& roles) {
  roles_ = roles;
  for (const kernel::Divider& divider : roles.dividers) take_divider(divider);
  for (const kernel::Field& field : roles.divisors) {
    Input& divisor = inputs_[parameter_at(field.address, field.size, false)];
    divisor.is_divisor |= !divisor.range;
  }
  // A shift by nothing leaves the most work.
  for (const kernel::Field& field : roles.shift_amounts) {
    Input& amount = inputs_[parameter_at(field.address, field.size, false)];
    if (!amount.is_declared && !amount.range && !amount.is_divisor) amount.initial = 0;
  }
}

void InputCatalog::declare_grid(const Dim3& clusters) {
  for (unsigned axis = 0; axis < clusters.size(); ++axis) {
    Input& input = inputs_[launch(Input::Kind::kGridSize, axis)];
    input.initial = clusters[axis];
    input.is_declared = true;
    input.is_implied = false;
  }
}

std::optional<symbolic::Word> InputCatalog::host_grid(const Scenario& scenario, unsigned axis) const {
  const auto count = by_position_.find({Input::Kind::kGridSize, axis});
  const bool is_overridden = count != by_position_.end() && !inputs_[count->second].is_implied;
  if (!scenario.host || !host_->are_real() || is_overridden) return std::nullopt;
  symbolic::Terms& terms = symbols_->terms();
  const symbolic::Word blocks = symbols_->evaluate(host_->launch(*scenario.host).grid[axis], scenario);
  return terms.apply(symbolic::Op::kDivide, terms.resize(blocks, 32), symbolic::constant(scenario.cluster[axis], 32));
}

uint64_t InputCatalog::chosen_value(InputId id, const Scenario& scenario) const {
  const auto found = scenario.values.find(id);
  return found != scenario.values.end() ? found->second : inputs_[id].initial;
}

uint64_t InputCatalog::value(InputId id, const Scenario& scenario) const {
  const Input& input = inputs_[id];
  if (input.follows) {
    const auto& [divider, part] = followers_.at(id);
    return low_bits(divider.value_of(part, std::max<uint64_t>(value(*input.follows, scenario), 1)), input.size * 8);
  }
  const uint64_t chosen = chosen_value(id, scenario);
  if (input.kind != Input::Kind::kGridSize && (input.kind != Input::Kind::kClusterIndex || chosen == 0)) return chosen;
  std::optional<uint64_t> clusters;
  if (const std::optional<symbolic::Word> grid = host_grid(scenario, input.position)) {
    clusters = std::max<uint64_t>(grid->low(), 1);
  } else if (const auto count = by_position_.find({Input::Kind::kGridSize, input.position});
             count != by_position_.end() && inputs_[count->second].is_declared) {
    clusters = inputs_[count->second].initial;
  }
  return !clusters ? chosen : input.kind == Input::Kind::kGridSize ? *clusters : std::min(chosen, *clusters - 1);
}

void InputCatalog::choose(InputId id, uint64_t value, Scenario& scenario) const {
  const Input& input = inputs_[id];
  value = nearest_allowed(input, powers_of_two_.contains(id) ? std::bit_floor(value) : value);
  if (input.kind == Input::Kind::kGridSize) value = std::max<uint64_t>(value, 1);
  if (input.is_of_launcher) {
    const symbolic::Symbol& symbol = symbols_->terms().symbols()[input.position];
    if (symbol.range) value = std::clamp(sign_extended(value, symbol.width), symbol.range->first, symbol.range->second);
    value = low_bits(symbol.width == 1 && value != 0 ? 1 : value, symbol.width);
  }
  if (value == input.initial) {
    scenario.values.erase(id);
  } else {
    scenario.values[id] = value;
  }
}

Scenario InputCatalog::with(const Scenario& scenario, InputId id, uint64_t value) const {
  Scenario changed = scenario;
  choose(id, value, changed);
  if (changed == scenario) return changed;
  if (inputs_[id].kind == Input::Kind::kClusterIndex && this->value(id, changed) != value) {
    if (value <= kLargestGrowth) changed = admission_->with_larger_grid(changed, inputs_[id].position, value + 1);
    choose(id, this->value(id, changed), changed);
  }
  return admission_->admit(std::move(changed), id).value_or(scenario);
}

}  // namespace warplint::simulate
