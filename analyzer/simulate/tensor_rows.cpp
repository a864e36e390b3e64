#include "analyzer/simulate/tensor_rows.h"

#include <algorithm>

#include "analyzer/isa/tensor_map.h"

namespace warplint::simulate {

std::optional<TensorRows> tensor_rows(RunState& run, const Warp& warp, const kernel::Instruction& copy, unsigned lane) {
  using Map = isa::EncodedTensorMap;
  const uint64_t map = warp.operand(copy, kernel::Role::kSecondSource, lane);
  const std::optional<TensorMapSize>& size = run.memory.tensor_map(map);
  if (run.program.edits_tensor_maps || !size || !size->box ||
      !run.inputs.from_host(run.scenario, map + offsetof(Map, mark), sizeof(Map::mark)))
    return std::nullopt;
  TensorRows rows;
  const auto field = [&](size_t offset, uint32_t bytes, size_t index = 0) {
    const Value value = run.memory.read(map + offset + (index * bytes), bytes, {});
    rows.origin |= value.origin;
    return static_cast<int64_t>(value.bits);
  };
  const std::span<const kernel::Register> coordinates = copy.data();
  if (field(offsetof(Map, mark), sizeof(Map::mark)) != Map::kMark || field(offsetof(Map, is_tiled), 1) != 1 ||
      field(offsetof(Map, rank), 1) != std::ssize(coordinates))
    return std::nullopt;

  rows.starts = {static_cast<uint64_t>(field(offsetof(Map, address), sizeof(Map::address)))};
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    const WarpRegister& coordinate = warp.registers[coordinates[axis]];
    rows.origin |= coordinate.origin;
    const int64_t first = static_cast<int32_t>(coordinate[lane]);
    const int64_t box = field(offsetof(Map, box), sizeof(uint16_t), axis);
    const int64_t end = std::min(first + box, field(offsetof(Map, extents), sizeof(uint32_t), axis));
    if (axis == 0) {
      const int64_t begin = std::max<int64_t>(first, 0);
      if (begin >= end) return TensorRows{};
      rows.starts.front() += begin * size->box->row_bytes / box;
      rows.bytes = (end - begin) * size->box->row_bytes / box;
      continue;
    }
    const uint64_t stride = field(offsetof(Map, strides), sizeof(uint64_t), axis - 1);
    const int64_t step = std::max<int64_t>(field(offsetof(Map, element_strides), 1, axis), 1);
    std::vector<uint64_t> starts;
    for (int64_t index = first; index < end; index += step) {
      for (size_t row = 0; index >= 0 && row < rows.starts.size(); ++row)
        starts.push_back(rows.starts[row] + (index * stride));
    }
    rows.starts = std::move(starts);
  }
  return rows;
}

}  // namespace warplint::simulate
