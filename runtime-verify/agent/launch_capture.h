#pragma once

#include <array>
#include <map>
#include <span>

#include "runtime-verify/cuda/driver.h"
#include "runtime-verify/formats/formats.h"

namespace warplint::verify {

using TensorMapWords = std::array<uint32_t, sizeof(CUtensorMap) / sizeof(uint32_t)>;

/// A launch as the driver is asked for it.
struct LaunchRequest {
  CUlaunchConfig config{};
  CUfunction function = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  bool is_cooperative = false;
  bool is_graph_node = false;

  /// Programmatic dependent launch.
  bool may_start_early() const;
};

/// Waits for the stream, to read the tables that the kernel will see; in a graph they do not exist yet.
formats::Launch capture_launch(const LaunchRequest& request, const std::string& symbol,
                               const std::map<TensorMapWords, uint32_t>& box_bytes);

/// Nothing for a packed type.
std::optional<TensorBox> box_of(CUtensorMapDataType type, std::span<const cuuint32_t> box,
                                const cuuint32_t* element_strides, CUtensorMapSwizzle swizzle);

}  // namespace warplint::verify
