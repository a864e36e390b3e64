#include "analyzer/simulate/memory.h"

#include <algorithm>

#include "analyzer/isa/tensor_map.h"
#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::simulate {
namespace {

constexpr uint64_t kIndirectAlignment = 1 << 20;

/// Null if the host has written none of those bytes.
const launch::Cell* first_cell_in(const launch::Contents* contents, int64_t offset, uint32_t size) {
  if (contents == nullptr) return nullptr;
  const std::vector<launch::Cell>& cells = contents->cells();
  const auto cell = std::ranges::upper_bound(cells, offset, {}, &launch::Cell::end);
  return cell != cells.end() && cell->start < offset + size ? &*cell : nullptr;
}

bool is_cleared(const launch::Cell& cell, int64_t offset, uint32_t size) {
  return cell.kind == launch::Cell::Kind::kFill && cell.word.term == symbolic::kNoTerm && cell.word.value == 0 &&
         cell.start <= offset && offset + size <= cell.end();
}

}  // namespace

Value Memory::input(InputId id) {
  const InputId source = inputs_[id].follows.value_or(id);
  const Input& input = inputs_[source];
  Value value{inputs_.value(id, scenario_)};
  inputs_read_ |= Origin::of(source);
  if (!input.is_declared) value.origin = Origin::of(source);
  if (!input.is_declared && !input.is_free) value.origin |= Origin::of(Origin::Mark::kInvented);
  if (input.kind != Input::Kind::kGridSize && input.kind != Input::Kind::kClusterIndex) return value;
  if (const std::optional<symbolic::Word> grid = inputs_.host_grid(scenario_, input.position)) {
    const Origin& of_grid = inputs_.symbols().origin_of(grid->term);
    if (input.kind == Input::Kind::kGridSize) value.origin |= of_grid;
    if (input.kind == Input::Kind::kGridSize || scenario_.values.contains(id)) inputs_read_ |= of_grid;
  }
  return value;
}

std::optional<Value> Memory::from_host(uint64_t address, uint32_t size) {
  if (!scenario_.host) return std::nullopt;
  const auto [entry, is_new] = host_values_.try_emplace({address, size});
  if (is_new) {
    if (const std::optional<symbolic::Word> word = inputs_.from_host(scenario_, address, size))
      entry->second = {inputs_.symbols().evaluate(*word, scenario_).low(), inputs_.symbols().origin_of(word->term)};
  }
  if (entry->second) inputs_read_ |= entry->second->origin;
  return entry->second;
}

const std::optional<TensorMapSize>& Memory::tensor_map(uint64_t address) {
  const auto [entry, is_new] = tensor_maps_.try_emplace(address);
  if (is_new) entry->second = find_tensor_map(address);
  return entry->second;
}

std::optional<TensorMapSize> Memory::find_tensor_map(uint64_t address) {
  using Speaker = InputCatalog::Speaker;
  if (const TensorMapSize* declared = inputs_.tensor_map(address, Speaker::kUser)) return *declared;
  const std::optional<TensorBox> box = isa::box_of_encoded([&](size_t offset, unsigned bytes) {
    const std::optional<Value> value = from_host(address + offset, bytes);
    return value ? std::optional(value->bits) : std::nullopt;
  });
  if (box) return TensorMapSize{.bytes = box->bytes(), .box = box};
  const TensorMapSize* typed = inputs_.tensor_map(address, Speaker::kSource);
  return typed != nullptr ? std::optional(*typed) : std::nullopt;
}

Value Memory::read(uint64_t address, uint32_t size, Use use) {
  const auto page = pages_.find(address / kPageSize);
  if (page == pages_.end()) return invent(address, size, use);
  Value value;
  uint64_t missing = 0;
  // Accesses are aligned, so none crosses a page.
  for (uint32_t i = 0; i < size; ++i) {
    const size_t at = (address + i) % kPageSize;
    if (page->second.written[at]) {
      value.bits |= uint64_t{page->second.bytes[at]} << 8 * i;
      value.origin |= page->second.origins[at / sizeof(uint32_t)];
    } else {
      missing |= uint64_t{0xff} << 8 * i;
    }
  }
  if (missing == 0) return value;
  const Value rest = invent(address, size, use);
  return {value.bits | (rest.bits & missing), value.origin | rest.origin};
}

bool Memory::holds_input(uint64_t address) const {
  const kernel::Space space = space_of(address);
  return (space == kernel::Space::kParameter || space == kernel::Space::kGlobal) &&
         !pages_.contains(address / kPageSize);
}

Value Memory::read_for_tape(uint64_t address, uint32_t size, Use use) {
  const Origin read_before = inputs_read_;
  const Value value = invent(address, size, use);
  inputs_read_ = read_before;
  return value;
}

void Memory::write(uint64_t address, uint32_t size, const Value& value) {
  Page& page = pages_[address / kPageSize];
  for (uint32_t i = 0; i < size; ++i) {
    const size_t at = (address + i) % kPageSize;
    page.bytes[at] = value.bits >> 8 * i;
    page.written[at] = true;
    Origin& origin = page.origins[at / sizeof(uint32_t)];
    origin = size < sizeof(uint32_t) ? origin | value.origin : value.origin;
  }
}

void Memory::zero(uint64_t address, uint32_t size) {
  for (uint32_t done = 0; done < size; done += sizeof(uint32_t)) write(address + done, sizeof(uint32_t), {});
}

void Memory::forget(uint64_t address, uint32_t size) {
  const uint64_t end = address + size;
  const auto forget_in = [&](uint64_t number, Page& page) {
    const uint64_t page_end = std::min(end, (number + 1) * kPageSize);
    for (uint64_t at = std::max(address, number * kPageSize); at < page_end; ++at) page.written[at % kPageSize] = false;
  };
  // As a rule few pages are ever written, and copies are large.
  if (pages_.size() <= 1 + (size / kPageSize)) {
    for (auto& [number, page] : pages_) forget_in(number, page);
    return;
  }
  for (uint64_t number = address / kPageSize; number * kPageSize < end; ++number) {
    if (const auto page = pages_.find(number); page != pages_.end()) forget_in(number, page->second);
  }
}

Value Memory::invent(uint64_t address, uint32_t size, Use use) {
  switch (space_of(address)) {
    case kernel::Space::kParameter:
      return read_parameter(low_bits(address, 32), size, use);
    case kernel::Space::kGlobal:
      return read_global(address, size, use);
    default:
      return {scenario_.made_up.value_or(0), Origin::of(Origin::Mark::kOpaque)};
  }
}

Value Memory::read_parameter(uint64_t address, uint32_t size, Use use) {
  constexpr uint64_t kWindow = window_of(kernel::Space::kParameter);
  if (const std::optional<Value> whole = from_host(kWindow | address, size)) return *whole;
  Value value;
  for (uint32_t done = 0; done < size;) {
    const uint32_t wanted = use.is_packed && !use.is_pointer ? sizeof(uint32_t) : size - done;
    const InputId id = inputs_.parameter_at(address + done, wanted, use.is_pointer);
    const std::optional<Value> passed = from_host(kWindow | inputs_[id].position, inputs_[id].size);
    const Value field = passed ? *passed : input(id);
    const uint32_t skipped = address + done - inputs_[id].position;
    value.bits |= field.bits >> 8 * skipped << 8 * done;
    value.origin |= field.origin;
    done += inputs_[id].size - skipped;
  }
  value.bits = low_bits(value.bits, 8 * size);
  return value;
}

uint64_t table_element(const TableFill& fill, uint64_t region, uint64_t index) {
  switch (fill.shape) {
    case TableFill::Shape::kScattered:
      return scramble(region, index) % (uint64_t{fill.amount} + 1);
    case TableFill::Shape::kRising:
      return low_bits(index, 16) * fill.amount;
    default:
      return sign_extended(fill.amount, 32);
  }
}

Memory::Region& Memory::region_at(uint64_t address) {
  const auto [entry, is_new] = regions_.try_emplace(address >> kernel::kRegionShift);
  auto& [number, region] = *entry;
  if (!is_new) return region;
  region.known = inputs_.known_contents(number);
  if (!scenario_.host) return region;
  region.is_written = inputs_.is_written(scenario_, number);
  const auto& objects = inputs_.host().launch(*scenario_.host).memory;
  if (const auto object = objects.find(launch::object_at(address)); object != objects.end())
    region.from_host = &object->second;
  return region;
}

Value Memory::read_global(uint64_t address, uint32_t size, Use use) {
  const uint64_t region = address >> kernel::kRegionShift;
  const uint64_t offset = address - kernel::region_base(region);
  Region& buffer = region_at(address);
  if (use.is_first_value || !buffer.is_written) {
    // Large buffers are mostly unwritten, cleared or passed on, and what is looked up in full is kept.
    const auto start = static_cast<int64_t>(offset);
    const launch::Cell* cell = first_cell_in(buffer.from_host, start, size);
    if (cell != nullptr && is_cleared(*cell, start, size)) return {};
    const bool is_shown = cell != nullptr && !inputs_.host().launcher().passes_on(*cell, start);
    if (const auto value = is_shown || buffer.known != nullptr ? from_host(address, size) : std::nullopt) return *value;
  }
  if (const std::vector<uint8_t>* known = buffer.known; known != nullptr && offset < known->size()) {
    Value value;
    for (uint32_t i = 0; i < size && offset + i < known->size(); ++i)
      value.bits |= uint64_t{(*known)[offset + i]} << 8 * i;
    if (!use.is_pointer) return value;
  }
  if (!buffer.table) buffer.table = inputs_.table(region, scenario_);
  const InputId table = *buffer.table;
  if (use.is_per_thread) inputs_.mark_per_thread(table);
  const Value source = input(table);
  const Origin origin = source.origin | Origin::of(Origin::Mark::kData);
  if (use.is_pointer)
    return {kernel::region_base(kIndirectRegion) + (low_bits(scramble(0, address), 16) * kIndirectAlignment), origin};

  if (const auto own = scenario_.elements.find(address); own != scenario_.elements.end() && own->second.size == size)
    return {own->second.value, origin};
  const TableFill fill = TableFill::decode(source.bits);
  const auto element = [&](uint64_t index) { return table_element(fill, region, index); };
  if (use.is_packed) return {low_bits(element(offset / 4), 32) | element((offset / 4) + 1) << 32, origin};
  return {low_bits(element(offset / size), 8 * size), origin};
}

}  // namespace warplint::simulate
