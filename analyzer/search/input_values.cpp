#include "analyzer/search/input_values.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "analyzer/simulate/bits.h"

namespace warplint::search {
namespace {

using Shape = TableFill::Shape;

/// It is cut down to the last of the grid.
constexpr uint64_t kLastCluster = 1 << 30;
constexpr uint32_t kLargeFloatBits = 0x7f000000;

std::string describe_table(const TableFill& fill) {
  if (fill.shape == Shape::kRising) return fill.amount == 1 ? "i" : cat(fill.amount, " * i");
  if (fill.shape == Shape::kConstant) return cat(static_cast<int32_t>(fill.amount));
  return fill.amount == kLargeFloatBits ? "anything"
                                        : cat(fill.amount == 1 ? "0 or " : "0 to ", fill.amount, " at random");
}

}  // namespace

void Influence::add(const kernel::ControlFlow& control, const Trial& trial) {
  for (const auto& [pc, branch] : trial.branches) {
    branches |= branch.origin;
    const uint32_t loop = control.loop_left_by(pc);
    if (loop == kernel::kNone) continue;
    loops |= branch.origin;
    if (control.parent_loop(loop) != kernel::kNone) nested_loops |= branch.origin;
  }
}

std::vector<uint64_t> ladder(const Input& input, bool bounds_loop) {
  if (input.is_declared) return {};
  if (input.type != Input::Type::kInteger) return {0, input.initial != 0 ? input.initial : 1};
  if (input.size == 1) return {0, 1, 2};
  if (input.kind == Input::Kind::kCancellations) return {0, 1, 2, 5};
  if (input.kind == Input::Kind::kGridSize) return {1, 2, 3};
  if (input.kind == Input::Kind::kClusterIndex) return {0, 1, 2, 5, input.is_free ? kLastCluster : 64};

  std::vector<uint64_t> values{0, 1, 2, 3, 32, 128, 4096};
  if (bounds_loop) values = {0, 1, 2, 3, 4, 5, 9, 13, 33, 64, 128, 129, 256, 384, 640, 1024, 1025, 2048, 4096, 16384};
  // A grid that the host caps gives a block a second tile only when there are hundreds.
  if (bounds_loop && input.is_of_launcher) values.push_back(65536);
  if (input.range) {
    // Every value of a narrow range, and the low end of a wide one, where a ring is still short of a lap.
    constexpr uint64_t kFirstValues = 16;
    const auto [low, high] = *input.range;
    const uint64_t width = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
    std::erase_if(values, [&](uint64_t value) { return std::cmp_less(value, low) || std::cmp_greater(value, high); });
    for (uint64_t step = 0; step <= std::min(width, kFirstValues); ++step) values.push_back(low + step);
    values.push_back(high);
    std::ranges::sort(values, {}, [](uint64_t value) { return static_cast<int64_t>(value); });
    values.erase(std::ranges::unique(values).begin(), values.end());
  }
  if (input.kind == Input::Kind::kTable) {
    const std::array fills{TableFill{Shape::kScattered, 1},
                           TableFill{Shape::kScattered, 3},
                           TableFill{Shape::kRising, 1},
                           TableFill{Shape::kRising, 5},
                           TableFill{Shape::kRising, 128},
                           TableFill{Shape::kRising, 640},
                           TableFill{Shape::kScattered, kLargeFloatBits}};
    for (const TableFill& fill : fills) values.push_back(fill.encode());
  }
  return values;
}

std::vector<uint64_t> address_ladder(const Input& input, const Dim3& block) {
  std::vector<uint64_t> values = ladder(input, false);
  const bool is_size = input.kind <= Input::Kind::kField && input.type == Input::Type::kInteger && input.size > 1;
  if (is_size && !input.is_declared && !input.range) values.insert(values.end(), {block[0], volume(block)});
  return values;
}

std::set<uint64_t> rounded_up(const Input& input, uint64_t value) {
  std::set<uint64_t> values;
  if (!input.is_of_launcher || input.is_declared || input.type != Input::Type::kInteger || value <= kWarpSize)
    return values;
  for (uint64_t tile = 8; tile < value && tile <= kMostThreadsPerBlock; tile *= 2) {
    if (value % tile != 0) values.insert(value + tile - (value % tile));
  }
  return values;
}

std::string describe_value(const Input& input, uint64_t value, const Scenario& scenario) {
  const std::string name = input.name + " = ";
  if (input.kind == Input::Kind::kTable) return name + describe_table(TableFill::decode(value));
  if (input.kind == Input::Kind::kGridSize || input.kind == Input::Kind::kClusterIndex)
    return cat(name, value * scenario.cluster[input.position]);
  switch (input.type) {
    case Input::Type::kBoolean:
      return name + (value != 0 ? "true" : "false");
    case Input::Type::kPointer:
      if (input.is_of_launcher && value > 1)
        return cat(input.name, " off its alignment by ", counted(value - 1, "element"));
      return input.name + (value != 0 ? " != nullptr" : " = nullptr");
    case Input::Type::kFloat:
      return cat(name, input.size == sizeof(double) ? std::bit_cast<double>(value)
                                                    : std::bit_cast<float>(static_cast<uint32_t>(value)));
    default:
      return cat(name, simulate::sign_extended(value, input.size * 8));
  }
}

std::string describe_element(simulate::InputCatalog& inputs, const Scenario& scenario, uint64_t address) {
  const auto [size, value] = scenario.elements.at(address);
  const uint64_t region = address >> kernel::kRegionShift;
  const std::string& table = inputs[inputs.table(region, scenario)].name;
  const auto offset = static_cast<int64_t>(address - kernel::region_base(region));
  return cat(table.substr(0, table.rfind('[')), '[', offset / size, "] = ", simulate::sign_extended(value, 8 * size));
}

}  // namespace warplint::search
