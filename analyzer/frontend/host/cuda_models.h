// The CUDA runtime and driver, on a device of the target's architecture. core_models.h says how models work.
#pragma once

#include "analyzer/frontend/shim_headers.h"

namespace warplint::frontend::host {

constexpr ShimHeader kCudaModels{"warplint_cuda_models.h", R"(
#pragma clang system_header

namespace __warplint {

struct Device {
  int version, processors, threads_of_processor, blocks_of_processor, most_shared_kilobytes;
};
// The most widespread card of each architecture.
constexpr Device devices[] = {{70, 80, 2048, 32, 96},   {75, 40, 1024, 16, 64},    {80, 108, 2048, 32, 163},
                              {86, 84, 1536, 16, 99},   {87, 16, 1536, 16, 163},   {89, 128, 1536, 24, 99},
                              {90, 132, 2048, 32, 227}, {100, 148, 2048, 32, 227}, {110, 20, 1536, 24, 227},
                              {120, 170, 1536, 24, 99}, {121, 48, 1536, 24, 99}};
inline const Device& device() {
  const Device* found = devices + sizeof(devices) / sizeof(Device) - 1;
  while (found != devices && found->version > target()) --found;
  return *found;
}
inline int most_shared_bytes() { return device().most_shared_kilobytes * 1024; }
inline int reserved_shared_bytes() { return target() >= 80 ? 1024 : 0; }
int device_attribute(int attribute);

// The runtime and the driver number their attributes alike.
inline int attribute_of_device(int attribute) {
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: return 1024;
    case cudaDevAttrMaxBlockDimZ: return 64;
    case cudaDevAttrMaxGridDimX: return 0x7fffffff;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return 65535;
    case cudaDevAttrMaxSharedMemoryPerBlock: return 48 * 1024;
    case cudaDevAttrTotalConstantMemory:
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor: return 65536;
    case cudaDevAttrWarpSize: return 32;
    case cudaDevAttrMultiProcessorCount: return device().processors;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return device().threads_of_processor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return device().blocks_of_processor;
    case cudaDevAttrComputeCapabilityMajor: return target() / 10;
    case cudaDevAttrComputeCapabilityMinor: return target() % 10;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return most_shared_bytes();
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return most_shared_bytes() + reserved_shared_bytes();
    case cudaDevAttrReservedSharedMemoryPerBlock: return reserved_shared_bytes();
    case cudaDevAttrL2CacheSize: return target() >= 90 ? 50 << 20 : target() == 80 ? 40 << 20 : 6 << 20;
    case cudaDevAttrComputeMode:
    case cudaDevAttrIntegrated: return 0;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrMemoryPoolsSupported: return 1;
    case cudaDevAttrClusterLaunch: return target() >= 90;
  }
  return device_attribute(attribute);
}
WARPLINT_MODEL("cudaDeviceGetAttribute,cuDeviceGetAttribute", int, get_attribute, int* value, int attribute) {
  *value = attribute_of_device(attribute);
  return 0;
}
WARPLINT_MODEL("cudaGetDeviceProperties", int, get_properties, cudaDeviceProp* properties) {
  fill(properties, 0, sizeof(*properties));
#define WARPLINT_PROPERTY(field, attribute) properties->field = attribute_of_device(cudaDevAttr##attribute)
  WARPLINT_PROPERTY(maxThreadsPerBlock, MaxThreadsPerBlock);
  WARPLINT_PROPERTY(maxThreadsDim[0], MaxBlockDimX);
  WARPLINT_PROPERTY(maxThreadsDim[1], MaxBlockDimY);
  WARPLINT_PROPERTY(maxThreadsDim[2], MaxBlockDimZ);
  WARPLINT_PROPERTY(maxGridSize[0], MaxGridDimX);
  WARPLINT_PROPERTY(maxGridSize[1], MaxGridDimY);
  WARPLINT_PROPERTY(maxGridSize[2], MaxGridDimZ);
  WARPLINT_PROPERTY(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  WARPLINT_PROPERTY(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  WARPLINT_PROPERTY(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  WARPLINT_PROPERTY(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  WARPLINT_PROPERTY(totalConstMem, TotalConstantMemory);
  WARPLINT_PROPERTY(regsPerBlock, MaxRegistersPerBlock);
  WARPLINT_PROPERTY(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
  WARPLINT_PROPERTY(warpSize, WarpSize);
  WARPLINT_PROPERTY(multiProcessorCount, MultiProcessorCount);
  WARPLINT_PROPERTY(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  WARPLINT_PROPERTY(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  WARPLINT_PROPERTY(major, ComputeCapabilityMajor);
  WARPLINT_PROPERTY(minor, ComputeCapabilityMinor);
  WARPLINT_PROPERTY(l2CacheSize, L2CacheSize);
  WARPLINT_PROPERTY(cooperativeLaunch, CooperativeLaunch);
  WARPLINT_PROPERTY(unifiedAddressing, UnifiedAddressing);
  WARPLINT_PROPERTY(managedMemory, ManagedMemory);
  WARPLINT_PROPERTY(concurrentManagedAccess, ManagedMemory);
  WARPLINT_PROPERTY(memoryPoolsSupported, MemoryPoolsSupported);
  WARPLINT_PROPERTY(clusterLaunch, ClusterLaunch);
#undef WARPLINT_PROPERTY
  properties->concurrentKernels = properties->canMapHostMemory = 1;
  properties->totalGlobalMem = word{80} << 30;
  return 0;
}
WARPLINT_MODEL("cudaDriverGetVersion,cudaRuntimeGetVersion,cuDriverGetVersion", int, get_version, int* version) {
  *version = CUDA_VERSION;
  return 0;
}

static int current_device;
WARPLINT_MODEL("cudaGetDevice,cuCtxGetDevice", int, get_device, int* index) { return *index = current_device, 0; }
WARPLINT_MODEL("cudaSetDevice", int, set_device, int index) { return current_device = index, 0; }
WARPLINT_MODEL("cuDeviceGet", int, device_at, int* handle, int index) { return *handle = index, 0; }
WARPLINT_MODEL("cudaGetDeviceCount,cuDeviceGetCount", int, count_devices, int* count) {
  *count = 1 + property(devices, "others", -1, 0, 7);
  return 0;
}
WARPLINT_MODEL("cudaDeviceCanAccessPeer,cuDeviceCanAccessPeer", int, can_access_peer, int* can) { return *can = 1, 0; }

WARPLINT_MODEL("cudaGetDriverEntryPoint", int, find_function, const char* name, void** function, word, int* status) {
  *function = function_named(name);
  if (status) *status = 0;
  return 0;
}
WARPLINT_MODEL("cudaGetDriverEntryPointByVersion,cuGetProcAddress", int, find_version, const char* name, void** function,
               int, word, int* status) {
  return find_function(name, function, 0, status);
}
WARPLINT_MODEL("dlsym", void*, find_symbol, void*, const char* name) { return function_named(name); }
WARPLINT_MODEL("cudaGetFuncBySymbol,cudaGetKernel,cuKernelGetFunction,cudaGetSymbolAddress,cudaHostGetDevicePointer", int,
               same_into, void** result, void* address) {
  return *result = address, 0;
}

// Streams and events.
enum { record_event, wait_for_event, finish_stream, finish_event, finish_device, transfer };
inline int ordered(int kind, const void* stream, const void* event) { return order(kind, stream, event, current_device), 0; }
WARPLINT_MODEL("cudaStreamCreate,cudaStreamCreateWithFlags,cudaStreamCreateWithPriority,cuStreamCreate,cudaEventCreate,"
               "cudaEventCreateWithFlags,cuEventCreate", int, make_handle, void** handle) {
  return *handle = allocate(), 0;
}
WARPLINT_MODEL("cudaEventRecord,cudaEventRecordWithFlags,cuEventRecord", int, record, void* event, void* stream) {
  return ordered(record_event, stream, event);
}
WARPLINT_MODEL("cudaStreamWaitEvent,cuStreamWaitEvent", int, wait, void* stream, void* event) {
  return ordered(wait_for_event, stream, event);
}
WARPLINT_MODEL("cudaStreamSynchronize,cuStreamSynchronize", int, drain, void* stream) { return ordered(finish_stream, stream, 0); }
WARPLINT_MODEL("cudaEventSynchronize,cuEventSynchronize", int, await, void* event) { return ordered(finish_event, 0, event); }
WARPLINT_MODEL("cudaDeviceSynchronize,cuCtxSynchronize", int, drain_all) { return ordered(finish_device, 0, 0); }
WARPLINT_MODEL("cudaStreamIsCapturing", int, is_capturing, void*, int* status) { return *status = 0, 0; }

// Memory.
WARPLINT_MODEL("cudaFree,cudaFreeAsync,cudaFreeHost,cuMemFree,cudaHostRegister,cudaMemPrefetchAsync,cudaMemAdvise,"
               "cudaStreamDestroy,cudaEventDestroy", int, leave_memory) { return 0; }
WARPLINT_MODEL("cudaMalloc,cudaMallocAsync,cudaMallocManaged,cudaMallocFromPoolAsync,cuMemAlloc,cuMemAllocAsync,"
               "cuMemAllocManaged", int, device_memory, void** result) {
  return *result = allocate_on_device(), 0;
}
WARPLINT_MODEL("cudaMallocPitch", int, pitched_memory, void** result, word* pitch, word width) {
  *pitch = (width + 511) / 512 * 512;
  return device_memory(result);
}
WARPLINT_MODEL("cudaMemsetAsync,cuMemsetD8Async", int, set_on, void* to, int byte, word bytes, void* stream) {
  if (to) fill(to, byte, bytes);
  return ordered(transfer, stream, 0);
}
WARPLINT_MODEL("cudaMemset,cuMemsetD8", int, set_now, void* to, int byte, word bytes) { return set_on(to, byte, bytes, 0); }
WARPLINT_MODEL("cuMemsetD32Async", int, set_words_on, unsigned* to, unsigned value, word count, void* stream) {
  if (value == (value & 0xff) * 0x01010101) return set_on(to, value, 4 * count, stream);
  for (word i = 0; i < count; ++i) to[i] = value;
  return ordered(transfer, stream, 0);
}
WARPLINT_MODEL("cuMemsetD32", int, set_words, unsigned* to, unsigned value, word count) {
  return set_words_on(to, value, count, 0);
}
WARPLINT_MODEL("cuMemcpyAsync,cuMemcpyHtoDAsync,cuMemcpyDtoHAsync,cuMemcpyDtoDAsync", int, copy_on, void* to,
               const void* from, word bytes, void* stream) {
  if (to && from) copy(to, from, bytes);
  return ordered(transfer, stream, 0);
}
WARPLINT_MODEL("cudaMemcpyAsync", int, copy_kind_on, void* to, const void* from, word bytes, int, void* stream) {
  return copy_on(to, from, bytes, stream);
}
WARPLINT_MODEL("cudaMemcpy,cuMemcpy,cuMemcpyHtoD,cuMemcpyDtoH,cuMemcpyDtoD", int, copy_now, void* to, const void* from,
               word bytes) {
  return copy_on(to, from, bytes, 0), drain(0);
}
WARPLINT_MODEL("cudaMemcpyToSymbol", int, to_symbol, char* symbol, const void* from, word bytes, word offset) {
  return copy_now(symbol + offset, from, bytes);
}
WARPLINT_MODEL("cudaMemcpyToSymbolAsync", int, to_symbol_on, char* symbol, const void* from, word bytes, word offset, int,
               void* stream) {
  return copy_on(symbol + offset, from, bytes, stream);
}
WARPLINT_MODEL("cudaMemcpyFromSymbol,cudaMemcpyFromSymbolAsync", int, from_symbol, void* to, const char* symbol, word bytes,
               word offset) {
  return copy_now(to, symbol + offset, bytes);
}

// Kernels.
enum { most_threads, fewest_blocks, declared_cluster, static_shared };
inline int thread_limit(const void* kernel) { return kernel_limit(kernel, most_threads) ? kernel_limit(kernel, most_threads) : 1024; }
inline int least(int left, int right) { return left < right ? left : right; }

WARPLINT_MODEL("cudaFuncGetAttributes", int, describe_kernel, cudaFuncAttributes* attributes, const void* kernel) {
  fill(attributes, 0, sizeof(*attributes));
  attributes->ptxVersion = attributes->binaryVersion = target();
  attributes->maxThreadsPerBlock = thread_limit(kernel);
  attributes->sharedSizeBytes = kernel_limit(kernel, static_shared);
  attributes->maxDynamicSharedSizeBytes = 48 * 1024 - attributes->sharedSizeBytes;
  attributes->numRegs = 32;
  return 0;
}
// Only ptxas knows the registers, so they are taken to leave room for what the launch bounds ask.
WARPLINT_MODEL("cudaOccupancyMaxActiveBlocksPerMultiprocessor,cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,"
               "cuOccupancyMaxActiveBlocksPerMultiprocessor,cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
               int, occupancy, int* blocks, const void* kernel, int threads, word dynamic_bytes) {
  const word bytes = (dynamic_bytes + kernel_limit(kernel, static_shared) + reserved_shared_bytes() + 127) / 128 * 128;
  *blocks = least(device().blocks_of_processor, device().threads_of_processor / ((threads + 31) / 32 * 32));
  if (bytes != 0) *blocks = least(*blocks, (most_shared_bytes() + reserved_shared_bytes()) / bytes);
  if (kernel_limit(kernel, fewest_blocks) != 0 && threads == thread_limit(kernel))
    *blocks = least(*blocks, kernel_limit(kernel, fewest_blocks));
  return 0;
}

struct Shape {
  word grid[3], block[3], cluster[3], shared_bytes;
  const void* stream;
  word device, is_programmatic, is_cooperative;
};
inline Shape shape_of(dim3 grid, dim3 block, word shared_bytes, const void* stream) {
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, {}, shared_bytes, stream};
}
// The runtime and the driver lay out their configurations and attributes alike.
inline Shape shape_of(const cudaLaunchConfig_t& configuration) {
  Shape shape = shape_of(configuration.gridDim, configuration.blockDim, (unsigned)configuration.dynamicSmemBytes,
                         configuration.stream);
  for (unsigned i = 0; i < configuration.numAttrs; ++i) {
    const cudaLaunchAttribute& attribute = configuration.attrs[i];
    if (attribute.id == cudaLaunchAttributeClusterDimension) {
      shape.cluster[0] = attribute.val.clusterDim.x;
      shape.cluster[1] = attribute.val.clusterDim.y;
      shape.cluster[2] = attribute.val.clusterDim.z;
    }
    if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization)
      shape.is_programmatic = attribute.val.programmaticStreamSerializationAllowed;
    if (attribute.id == cudaLaunchAttributeCooperative) shape.is_cooperative = attribute.val.cooperative;
  }
  return shape;
}
WARPLINT_MODEL("cudaOccupancyMaxActiveClusters,cuOccupancyMaxActiveClusters", int, cluster_occupancy, int* clusters,
               const void* kernel, const cudaLaunchConfig_t* configuration) {
  const Shape shape = shape_of(*configuration);
  const int size = shape.cluster[0] ? shape.cluster[0] * shape.cluster[1] * shape.cluster[2] : kernel_limit(kernel, declared_cluster);
  occupancy(clusters, kernel, shape.block[0] * shape.block[1] * shape.block[2], shape.shared_bytes);
  *clusters = *clusters * device().processors / (size ? size : 1);
  return 0;
}
WARPLINT_MODEL("cudaOccupancyMaxPotentialClusterSize,cuOccupancyMaxPotentialClusterSize", int, largest_cluster, int* size) {
  return *size = 8, 0;
}

struct RequiredSide {
  const void* kernel;
  int axis, blocks;
  RequiredSide* earlier;
};
static RequiredSide* required_sides;
WARPLINT_MODEL("cudaFuncSetAttribute,cuFuncSetAttribute", int, set_attribute, const void* kernel, int attribute, int value) {
  const int axis = attribute - cudaFuncAttributeRequiredClusterWidth;
  if (axis >= 0 && axis < 3) required_sides = &(*(RequiredSide*)allocate() = {kernel, axis, value, required_sides});
  return 0;
}

inline int start(const void* kernel, void** arguments, Shape shape) {
  const bool has_cluster = shape.cluster[0] != 0;
  for (const RequiredSide* side = required_sides; side && !has_cluster; side = side->earlier) {
    if (side->kernel == kernel) shape.cluster[side->axis] = side->blocks;
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (!require(shape.grid[axis] - 1 < (axis == 0 ? 0x7fffffff : 65535)) || !require(shape.block[axis] - 1 < (axis == 2 ? 64 : 1024)))
      return cudaErrorInvalidConfiguration;
    if (shape.cluster[axis] != 0) require(shape.grid[axis] % shape.cluster[axis] == 0);
  }
  const word threads = shape.block[0] * shape.block[1] * shape.block[2];
  if (!require(threads <= 1024) || !require(shape.cluster[0] * shape.cluster[1] * shape.cluster[2] <= 16))
    return cudaErrorInvalidConfiguration;
  require(threads <= thread_limit(kernel));
  require(shape.shared_bytes <= most_shared_bytes() - kernel_limit(kernel, static_shared));
  shape.device = current_device;
  launch(kernel, arguments, &shape);
  return 0;
}

// The arguments of a launch are evaluated between these two, and may launch too.
struct Pushed {
  Shape shape;
  Pushed* earlier;
};
static Pushed* pushed;
WARPLINT_MODEL("__cudaPushCallConfiguration", unsigned, push_shape, dim3 grid, dim3 block, word shared_bytes, void* stream) {
  pushed = &(*(Pushed*)allocate() = {shape_of(grid, block, shared_bytes, stream), pushed});
  return 0;
}
WARPLINT_MODEL("__cudaPopCallConfiguration", int, pop_shape, dim3* grid, dim3* block, word* shared_bytes, const void** stream) {
  const Shape& shape = pushed->shape;
  *grid = dim3(shape.grid[0], shape.grid[1], shape.grid[2]);
  *block = dim3(shape.block[0], shape.block[1], shape.block[2]);
  *shared_bytes = shape.shared_bytes;
  *stream = shape.stream;
  pushed = pushed->earlier;
  return 0;
}
WARPLINT_MODEL("cudaLaunchKernel", int, launch_kernel, const void* kernel, dim3 grid, dim3 block, void** arguments,
               word shared_bytes, void* stream) {
  return start(kernel, arguments, shape_of(grid, block, shared_bytes, stream));
}
WARPLINT_MODEL("cudaLaunchCooperativeKernel", int, launch_cooperative, const void* kernel, dim3 grid, dim3 block,
               void** arguments, word shared_bytes, void* stream) {
  Shape shape = shape_of(grid, block, shared_bytes, stream);
  shape.is_cooperative = true;
  return start(kernel, arguments, shape);
}
WARPLINT_MODEL("cudaLaunchKernelExC,cuLaunchKernelEx", int, launch_configured, const cudaLaunchConfig_t* configuration,
               const void* kernel, void** arguments) {
  return start(kernel, arguments, shape_of(*configuration));
}
WARPLINT_MODEL("cuLaunchKernel", int, launch_function, const void* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
               unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments) {
  return launch_kernel(kernel, dim3(grid_x, grid_y, grid_z), dim3(block_x, block_y, block_z), arguments, shared_bytes, stream);
}
WARPLINT_MODEL("cuLaunchCooperativeKernel", int, launch_cooperative_function, const void* kernel, unsigned grid_x,
               unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
               void* stream, void** arguments) {
  return launch_cooperative(kernel, dim3(grid_x, grid_y, grid_z), dim3(block_x, block_y, block_z), arguments, shared_bytes, stream);
}
WARPLINT_MODEL("cudaGraphAddKernelNode", int, add_kernel_node, void** node, void*, const void*, word,
               const cudaKernelNodeParams* launched) {
  *node = allocate();
  return launch_kernel(launched->func, launched->gridDim, launched->blockDim, launched->kernelParams, launched->sharedMemBytes, 0);
}

// Tensor maps.
inline bool are_valid(unsigned rank, const void* address, const word* extents, const word* strides) {
  if (!require(rank - 1 < 5)) return false;
  require(address != nullptr);
  require((word)address % 16 == 0);
  for (unsigned axis = 0; axis < rank; ++axis) {
    require(extents[axis] - 1 < word{1} << 32);
    if (axis + 1 < rank) require((strides[axis] & (word{-1UL} << 40 | 15)) == 0);
  }
  return true;
}
WARPLINT_MODEL("cuTensorMapEncodeTiled", int, encode_tiled, void* map, int type, unsigned rank, void* address,
               const word* extents, const word* strides, const unsigned* box, const unsigned* element_strides,
               int interleave, int swizzle, int promotion, int fill) {
  if (!are_valid(rank, address, extents, strides)) return CUDA_ERROR_INVALID_VALUE;
  // The bits of an element in shared memory, by its type.
  constexpr unsigned char bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 8, 8};
  for (unsigned axis = 0; axis < rank; ++axis) require(box[axis] - 1 < 256), require(element_strides[axis] - 1 < 8);
  if (interleave == 0 && !varies(type) && !varies(swizzle)) {
    require(box[0] * bits[type & 15] % 128 == 0);
    if (swizzle != 0) require(box[0] * bits[type & 15] <= 128 << least(swizzle, 3));
  }
  encode_tensor_map(map, true, type, rank, address, extents, strides, box, element_strides, interleave, swizzle, promotion, fill);
  return 0;
}
WARPLINT_MODEL("cuTensorMapEncodeIm2col", int, encode_im2col, void* map, int type, unsigned rank, void* address,
               const word* extents, const word* strides, const int*, const int*, unsigned channels, unsigned pixels,
               const unsigned* element_strides, int interleave, int swizzle, int promotion, int fill) {
  if (!are_valid(rank, address, extents, strides)) return CUDA_ERROR_INVALID_VALUE;
  const unsigned box[] = {channels, pixels, 1, 1, 1};
  encode_tensor_map(map, false, type, rank, address, extents, strides, box, element_strides, interleave, swizzle, promotion, fill);
  return 0;
}
WARPLINT_MODEL("cuTensorMapEncodeIm2colWide", int, encode_wide, void* map, int type, unsigned rank, void* address,
               const word* extents, const word* strides, int, int, unsigned channels, unsigned pixels,
               const unsigned* element_strides, int interleave, int, int swizzle, int promotion, int fill) {
  return encode_im2col(map, type, rank, address, extents, strides, 0, 0, channels, pixels, element_strides, interleave,
                       swizzle, promotion, fill);
}
WARPLINT_MODEL("cuTensorMapReplaceAddress", int, replace_address, void** map, void* address) { return *map = address, 0; }

}  // namespace __warplint
)"};

}  // namespace warplint::frontend::host
