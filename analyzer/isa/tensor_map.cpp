#include "analyzer/isa/tensor_map.h"

#include <algorithm>

#include "analyzer/model/hardware.h"

namespace warplint::isa {

std::optional<TensorBox> box_of(const TensorMap& map) {
  constexpr uint32_t kLongestSide = 1024;
  const auto is_side = [](uint32_t side) { return side >= 1 && side <= kLongestSide; };
  if (map.box.empty() || !std::ranges::all_of(map.box, is_side) || !std::ranges::all_of(map.element_strides, is_side))
    return std::nullopt;
  // The stride of the innermost dimension is ignored.
  uint64_t rows = 1;
  for (size_t axis = 1; axis < map.box.size(); ++axis) {
    const uint32_t stride = axis < map.element_strides.size() ? map.element_strides[axis] : 1;
    rows *= (map.box[axis] + stride - 1) / stride;
  }
  const uint32_t row_bytes = map.box.front() * map.element_bits / 8;
  const uint32_t stored_bytes = map.is_padded ? map.box.front() : row_bytes;
  const bool fits_swizzle = map.swizzle.bytes == kChunkBytes || stored_bytes <= map.swizzle.bytes;
  if (stored_bytes == 0 || stored_bytes % kChunkBytes != 0 || !fits_swizzle || rows * stored_bytes > kSharedOffsetMask)
    return std::nullopt;
  return TensorBox{static_cast<uint32_t>(rows), row_bytes, stored_bytes, map.swizzle.bytes, map.swizzle.atom_bytes};
}

std::optional<TensorBox> box_of_encoded(const MapReader& read) {
  using Map = EncodedTensorMap;
  // By CUtensorMapDataType and CUtensorMapSwizzle.
  constexpr std::array<uint32_t, 16> kElementBits{8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};
  constexpr size_t kFirstPaddedType = 14;
  constexpr std::array<Swizzle, 7> kSwizzles{{{}, {32}, {64}, {128}, {128, 32}, {128, 32}, {128, 64}}};
  if (read(offsetof(Map, mark), sizeof(Map::mark)) != Map::kMark || read(offsetof(Map, interleave), 1) != 0)
    return std::nullopt;
  const uint64_t type = read(offsetof(Map, data_type), 1).value_or(UINT64_MAX);
  const uint64_t swizzle = read(offsetof(Map, swizzle), 1).value_or(UINT64_MAX);
  const uint64_t rank = read(offsetof(Map, rank), 1).value_or(UINT64_MAX);
  if (type >= kElementBits.size() || swizzle >= kSwizzles.size() || rank > Map::kMostAxes) return std::nullopt;
  TensorMap map{
      .element_bits = kElementBits[type], .is_padded = type >= kFirstPaddedType, .swizzle = kSwizzles[swizzle]};
  const bool is_tiled = read(offsetof(Map, is_tiled), 1) == 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    map.box.push_back(read(offsetof(Map, box) + (axis * sizeof(uint16_t)), sizeof(uint16_t)).value_or(0));
    if (is_tiled) map.element_strides.push_back(read(offsetof(Map, element_strides) + axis, 1).value_or(0));
  }
  return box_of(map);
}

TensorBox copied_box(TensorBox box, TensorMode mode, uint32_t halo) {
  constexpr uint32_t kFixedPixels = 128;
  halo &= UINT16_MAX;
  switch (mode) {
    case TensorMode::kBox:
      break;
    case TensorMode::kFourRows:
      box.rows *= 4;
      break;
    case TensorMode::kWithHalo:
      box.rows += halo;
      break;
    case TensorMode::kWithFourHalos:
      box.rows = kFixedPixels + (4 * halo);
      break;
  }
  return box;
}

Footprint footprint_of(const TensorBox& box, uint32_t address) {
  // A row that is narrower than its swizzle is padded to that width.
  const uint32_t pitch = std::max(box.stored_row_bytes, box.swizzle_bytes);
  if (pitch == box.stored_row_bytes) return Footprint({{address, address + (box.rows * pitch)}});
  const Swizzle swizzle{box.swizzle_bytes, box.swizzle_atom_bytes};
  std::vector<ByteRange> pieces;
  for (uint32_t row = 0; row < box.rows; ++row) {
    for (uint32_t byte = 0; byte < box.stored_row_bytes; byte += kChunkBytes) {
      const uint32_t chunk = swizzle.apply(address + (row * pitch) + byte);
      pieces.push_back({chunk, chunk + kChunkBytes});
    }
  }
  return Footprint(std::move(pieces));
}

}  // namespace warplint::isa
