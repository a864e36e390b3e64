#include "runtime-verify/agent/launch_capture.h"

#include <algorithm>
#include <cstring>

#include "analyzer/isa/tensor_map.h"

namespace warplint::verify {
namespace {

constexpr size_t kMostTableElements = 256;
/// The bits of nearly every float make a larger number.
constexpr int32_t kLargestSteeringValue = 1 << 24;
constexpr size_t kTensorMapAlignment = 64;

uint32_t attribute(CUfunction function, CUfunction_attribute name) {
  int value = 0;
  WARPLINT_DRIVER(cuFuncGetAttribute)(&value, name, function);
  return value;
}

void capture_shape(const LaunchRequest& request, formats::Launch& launch) {
  const CUlaunchConfig& config = request.config;
  launch.grid = {config.gridDimX, config.gridDimY, config.gridDimZ};
  launch.block = {config.blockDimX, config.blockDimY, config.blockDimZ};
  launch.dynamic_shared_bytes = config.sharedMemBytes;
  launch.registers = attribute(request.function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  launch.is_cooperative = request.is_cooperative;
  launch.may_start_early = request.may_start_early();
  launch.cluster = {attribute(request.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                    attribute(request.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                    attribute(request.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  for (const CUlaunchAttribute& given : std::span(config.attrs, config.numAttrs)) {
    if (given.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && given.value.clusterDim.x != 0) {
      launch.cluster = {given.value.clusterDim.x, given.value.clusterDim.y, given.value.clusterDim.z};
    } else if (given.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      launch.is_cooperative = given.value.cooperative != 0;
    }
  }
  for (uint32_t& extent : launch.cluster) extent = std::max(extent, 1U);
}

const uint8_t* parameter_buffer(void** extra) {
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) return static_cast<const uint8_t*>(extra[1]);
  }
  return nullptr;
}

/// The small integers that the memory starts with.
std::vector<int64_t> read_table(CUdeviceptr address, size_t bytes, CUstream stream) {
  std::vector<int32_t> words(std::min(bytes / sizeof(int32_t), kMostTableElements));
  if (WARPLINT_DRIVER(cuMemcpyDtoHAsync)(words.data(), address, words.size() * sizeof(int32_t), stream) !=
          CUDA_SUCCESS ||
      WARPLINT_DRIVER(cuStreamSynchronize)(stream) != CUDA_SUCCESS) {
    return {};
  }
  const auto is_small = [](int32_t word) { return word >= -kLargestSteeringValue && word <= kLargestSteeringValue; };
  return {words.begin(), std::ranges::find_if_not(words, is_small)};
}

void find_references(formats::Parameter& parameter, const std::map<TensorMapWords, uint32_t>& box_bytes,
                     CUstream stream, bool reads_tables) {
  const std::vector<uint8_t>& bytes = parameter.bytes;
  for (uint32_t offset = 0; offset + sizeof(CUdeviceptr) <= bytes.size(); offset += sizeof(CUdeviceptr)) {
    TensorMapWords map{};
    if (offset % kTensorMapAlignment == 0 && offset + sizeof map <= bytes.size()) {
      std::memcpy(map.data(), &bytes[offset], sizeof map);
      if (const auto known = box_bytes.find(map); known != box_bytes.end()) {
        parameter.tensor_maps.push_back({offset, known->second});
        offset += sizeof map - sizeof(CUdeviceptr);
        continue;
      }
    }
    CUdeviceptr address = 0;
    CUdeviceptr base = 0;
    size_t size = 0;
    std::memcpy(&address, &bytes[offset], sizeof address);
    if (address == 0 || WARPLINT_DRIVER(cuMemGetAddressRange)(&base, &size, address) != CUDA_SUCCESS) continue;
    parameter.pointers.push_back({.offset = offset});
    if (reads_tables) parameter.pointers.back().elements = read_table(address, base + size - address, stream);
  }
}

}  // namespace

bool LaunchRequest::may_start_early() const {
  return std::ranges::any_of(std::span(config.attrs, config.numAttrs), [](const CUlaunchAttribute& given) {
    return given.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
           given.value.programmaticStreamSerializationAllowed != 0;
  });
}

formats::Launch capture_launch(const LaunchRequest& request, const std::string& symbol,
                               const std::map<TensorMapWords, uint32_t>& box_bytes) {
  formats::Launch launch{.symbol = symbol};
  capture_shape(request, launch);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  if (!request.is_graph_node) WARPLINT_DRIVER(cuStreamIsCapturing)(request.config.hStream, &capture);
  const uint8_t* const buffer = parameter_buffer(request.extra);
  if (request.parameters == nullptr && buffer == nullptr) return launch;

  size_t offset = 0;
  size_t size = 0;
  for (size_t i = 0; WARPLINT_DRIVER(cuFuncGetParamInfo)(request.function, i, &offset, &size) == CUDA_SUCCESS; ++i) {
    const uint8_t* const bytes = buffer != nullptr ? buffer + offset : static_cast<uint8_t*>(request.parameters[i]);
    launch.parameters.push_back({.bytes = {bytes, bytes + size}});
    find_references(launch.parameters.back(), box_bytes, request.config.hStream,
                    capture == CU_STREAM_CAPTURE_STATUS_NONE);
  }
  return launch;
}

std::optional<TensorBox> box_of(CUtensorMapDataType type, std::span<const cuuint32_t> box,
                                const cuuint32_t* element_strides, CUtensorMapSwizzle swizzle) {
  // In the order of CUtensorMapDataType and of CUtensorMapSwizzle.
  static constexpr std::array<uint32_t, 13> kElementBytes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  static constexpr std::array<isa::Swizzle, 7> kSwizzles{{{16}, {32}, {64}, {128}, {128, 32}, {128, 32}, {128, 64}}};
  if (static_cast<size_t>(type) >= kElementBytes.size() || static_cast<size_t>(swizzle) >= kSwizzles.size())
    return std::nullopt;
  return isa::box_of({.element_bits = 8 * kElementBytes[type],
                      .box = {box.begin(), box.end()},
                      .element_strides = {element_strides, element_strides + box.size()},
                      .swizzle = kSwizzles[swizzle]});
}

}  // namespace warplint::verify
