// What a copy through a tensor map moves, and where that lies in shared memory.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analyzer/isa/footprint.h"
#include "analyzer/isa/shapes.h"
#include "analyzer/model/launch.h"

namespace warplint::isa {

/// The arguments of cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col that shape a copy. An im2col map has its
/// channels and its pixels as the box, and no element strides, since those do not change how much is moved.
struct TensorMap {
  uint32_t element_bits = 0;
  bool is_padded = false;  ///< Each 16 elements of 4 or 6 bits fill 16 bytes of shared memory.
  std::vector<uint32_t> box;
  std::vector<uint32_t> element_strides;
  Swizzle swizzle;
};

/// How warplint's model of the driver fills a CUtensorMap. The driver's own layout is not published.
struct EncodedTensorMap {
  static constexpr uint32_t kMark = 0x70616d74;
  static constexpr size_t kMostAxes = 5;

  uint64_t address;
  uint64_t unused;
  uint32_t mark;
  uint8_t is_tiled;
  // These are the driver's arguments, and have its numbers.
  uint8_t data_type;
  uint8_t rank;
  uint8_t interleave;
  uint8_t swizzle;
  uint8_t promotion;
  uint8_t fill;
  std::array<uint8_t, kMostAxes> element_strides;
  std::array<uint64_t, kMostAxes - 1> strides;
  std::array<uint32_t, kMostAxes> extents;
  std::array<uint16_t, kMostAxes> box;
  std::array<uint8_t, 34> padding;
};
static_assert(sizeof(EncodedTensorMap) == 128);

/// Gives some bytes of a map, if they are known.
using MapReader = std::function<std::optional<uint64_t>(size_t offset, unsigned bytes)>;
/// Nothing unless the bytes are those of an EncodedTensorMap without interleave.
std::optional<TensorBox> box_of_encoded(const MapReader& read);

/// Nothing for a map that the driver refuses.
std::optional<TensorBox> box_of(const TensorMap& map);

/// What one instruction copies. `halo` is its operand in the im2col::w modes.
TensorBox copied_box(TensorBox box, TensorMode mode, uint32_t halo);

/// Where `box` lies when it is copied to or from `address`.
Footprint footprint_of(const TensorBox& box, uint32_t address);

}  // namespace warplint::isa
