#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warplint {

constexpr uint32_t kMostThreadsPerBlock = 1024;
constexpr uint32_t kMostBlocksPerCluster = 16;

using Dim3 = std::array<uint32_t, 3>;
constexpr Dim3 kUnitDim{1, 1, 1};

constexpr uint64_t volume(const Dim3& dim) { return uint64_t{dim[0]} * dim[1] * dim[2]; }

/// The coordinates of element `index`, x fastest.
constexpr Dim3 coordinates(uint32_t index, const Dim3& extent) {
  return {index % extent[0], index / extent[0] % extent[1], index / (extent[0] * extent[1])};
}

/// "128", or "32,4" where later dimensions matter.
inline std::string dim_text(const Dim3& dim) {
  std::string text = std::to_string(dim[0]);
  if (dim[1] != 1 || dim[2] != 1) text += "," + std::to_string(dim[1]);
  if (dim[2] != 1) text += "," + std::to_string(dim[2]);
  return text;
}

/// A value that the user gave for a parameter or one of its fields.
struct DeclaredParameter {
  std::string name;  ///< "steps", "params.k", or an index with an optional byte offset: "0+16".
  std::string value;
};

/// How a table's elements follow from their indices.
struct TableFill {
  enum class Shape : uint8_t { kConstant, kScattered, kRising };

  Shape shape = Shape::kConstant;
  uint32_t amount = 0;  ///< The value, the largest value, or the step.

  uint64_t encode() const { return uint64_t{static_cast<uint8_t>(shape)} << 32 | amount; }
  static TableFill decode(uint64_t value) { return {static_cast<Shape>(value >> 32), static_cast<uint32_t>(value)}; }
};

/// The whole value of one parameter. The keys are byte offsets.
struct Argument {
  struct Pointee {
    std::vector<uint8_t> first_bytes;
    TableFill rest;
  };

  std::vector<uint8_t> bytes;
  std::map<uint32_t, Pointee> pointers;
  std::map<uint32_t, uint32_t> tensor_map_bytes;  ///< The bytes in the box of each map.
};

/// The box of a tensor map, as rows along its innermost dimension.
struct TensorBox {
  uint32_t rows = 0;
  uint32_t row_bytes = 0;  ///< As an mbarrier counts them.
  uint32_t stored_row_bytes =
      0;  ///< In shared memory, where narrow elements may be padded; 0 if only the size is known.
  uint32_t swizzle_bytes = 0;
  uint32_t swizzle_atom_bytes = 0;

  uint32_t bytes() const { return rows * row_bytes; }
  bool operator==(const TensorBox&) const = default;
};

/// What is known of the tensor map at a place among the parameters.
struct TensorMapSize {
  uint32_t parameter = 0;
  uint32_t offset = 0;
  uint32_t bytes = 0;            ///< What one copy moves.
  std::optional<TensorBox> box;  ///< Only the host's call of the driver shows it.

  bool operator==(const TensorMapSize&) const = default;
};

/// What is known of how a kernel is launched. The rest is inferred or searched.
struct LaunchFacts {
  std::optional<Dim3> block;
  std::optional<Dim3> cluster;
  std::optional<Dim3> grid;
  std::optional<uint32_t> register_limit;
  std::optional<uint32_t> dynamic_shared_bytes;
  bool is_programmatic = false;  ///< It may start before the kernel ahead of it in the stream has ended.
  std::vector<TensorMapSize> tensor_maps;
  std::vector<DeclaredParameter> parameters;
  std::vector<std::string> assumptions;  ///< Conditions in C's syntax that all inputs meet.
  std::vector<Argument> arguments;       ///< Those of a recorded launch, or none.
};

}  // namespace warplint
