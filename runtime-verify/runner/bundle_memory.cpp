#include "runtime-verify/runner/bundle_memory.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "runtime-verify/cuda/driver.h"
#include "runtime-verify/protocol/device_layout.h"

namespace warplint::verify {
namespace {

using formats::Pointer;
using formats::TensorMap;

/// A witness does not say how far a kernel reaches. This much follows each pointer, or all that its tensor map spans.
constexpr uint64_t kTableBytes = 64 << 20;
constexpr uint64_t kRisingPeriod = 1 << 16;

uint64_t filler(const TableFill& fill, uint64_t index) {
  switch (fill.shape) {
    case TableFill::Shape::kScattered:
      return (index * kHashFactor >> 16) % (uint64_t{fill.amount} + 1);
    case TableFill::Shape::kRising:
      return index % kRisingPeriod * fill.amount;
    default:
      return static_cast<int32_t>(fill.amount);
  }
}

template <typename Element>
std::vector<uint8_t> table_of(uint64_t count, uint32_t element_size, const Element& element) {
  std::vector<uint8_t> bytes((count * element_size) + sizeof(uint64_t));
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t value = element(index);
    std::memcpy(&bytes[index * element_size], &value, sizeof value);  // The next one overwrites the excess.
  }
  bytes.resize(count * element_size);
  return bytes;
}

uint64_t span_of(const formats::TensorMapEncoding& map) {
  uint64_t bytes = map.extents.empty() ? 0 : map.extents.front() * sizeof(uint64_t);
  for (size_t axis = 1; axis < map.extents.size(); ++axis)
    bytes += (std::max(map.extents[axis], 1U) - 1) * map.strides[axis - 1];
  return bytes;
}

void encode(const formats::TensorMapEncoding& given, std::span<uint8_t> place) {
  void* address = nullptr;
  std::memcpy(static_cast<void*>(&address), place.data(), sizeof address);
  const std::vector<cuuint64_t> extents(given.extents.begin(), given.extents.end());
  // The driver refuses a null pointer, even where there are no strides.
  std::vector<cuuint64_t> strides(given.strides.begin(), given.strides.end());
  strides.push_back(0);
  CUtensorMap map{};
  WARPLINT_REQUIRE(cuTensorMapEncodeTiled, &map, static_cast<CUtensorMapDataType>(given.data_type), extents.size(),
                   address, extents.data(), strides.data(), given.box.data(), given.element_strides.data(),
                   static_cast<CUtensorMapInterleave>(given.interleave), static_cast<CUtensorMapSwizzle>(given.swizzle),
                   static_cast<CUtensorMapL2promotion>(given.promotion),
                   static_cast<CUtensorMapFloatOOBfill>(given.fill));
  std::memcpy(place.data(), &map, sizeof map);
}

class Builder {
 public:
  /// Comes first, for all parameters.
  void measure(const std::vector<Pointer>& pointers, const std::vector<TensorMap>& maps) {
    for (const Pointer& pointer : pointers) {
      const auto map = std::ranges::find(maps, pointer.offset, &TensorMap::offset);
      const uint64_t reach = std::max({kTableBytes, map != maps.end() ? span_of(map->encoding) : 0,
                                       uint64_t{pointer.elements.size()} * pointer.element_size});
      uint64_t& bytes = object_of(pointer).bytes;
      bytes = std::max(bytes, pointer.displacement + reach);
      measure(pointer.pointers, pointer.tensor_maps);
    }
  }

  void link(std::span<uint8_t> bytes, const std::vector<Pointer>& pointers, const std::vector<TensorMap>& maps) {
    for (const Pointer& pointer : pointers) {
      const CUdeviceptr address = build(pointer);
      std::memcpy(&bytes[pointer.offset], &address, sizeof address);
    }
    for (const TensorMap& map : maps) {
      if (!map.encoding.extents.empty()) encode(map.encoding, bytes.subspan(map.offset));
    }
  }

 private:
  struct Object {
    uint64_t bytes = 0;
    CUdeviceptr start = 0;
  };

  Object& object_of(const Pointer& pointer) {
    return objects_[{pointer.object, pointer.object == 0 ? &pointer : nullptr}];
  }

  static void upload(CUdeviceptr address, const std::vector<uint8_t>& bytes) {
    if (!bytes.empty()) WARPLINT_REQUIRE(cuMemcpyHtoD, address, bytes.data(), bytes.size());
  }

  /// The first pointer to an object fills it.
  CUdeviceptr build(const Pointer& pointer) {
    Object& object = object_of(pointer);
    if (object.start == 0) {
      WARPLINT_REQUIRE(cuMemAlloc, &object.start, object.bytes);
      WARPLINT_REQUIRE(cuMemsetD8, object.start, 0, object.bytes);
      if (pointer.fill.amount != 0) {
        upload(object.start + pointer.displacement,
               table_of(kTableBytes / pointer.element_size, pointer.element_size,
                        [&](uint64_t index) { return filler(pointer.fill, index); }));
      }
    }
    std::vector<uint8_t> known = table_of(pointer.elements.size(), pointer.element_size,
                                          [&](uint64_t index) { return pointer.elements[index]; });
    link(known, pointer.pointers, pointer.tensor_maps);
    upload(object.start + pointer.displacement, known);
    return object.start + pointer.displacement;
  }

  std::map<std::pair<uint32_t, const Pointer*>, Object> objects_;
};

}  // namespace

std::vector<std::vector<uint8_t>> build_parameters(const formats::Launch& launch) {
  Builder builder;
  for (const formats::Parameter& parameter : launch.parameters)
    builder.measure(parameter.pointers, parameter.tensor_maps);
  std::vector<std::vector<uint8_t>> all;
  for (const formats::Parameter& parameter : launch.parameters)
    builder.link(all.emplace_back(parameter.bytes), parameter.pointers, parameter.tensor_maps);
  WARPLINT_REQUIRE(cuCtxSynchronize);
  return all;
}

}  // namespace warplint::verify
