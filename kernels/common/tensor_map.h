// Builds the tensor maps that TMA copies go through. Every map has three dimensions, so that a box at the
// edge of one batch is clipped there and never reaches into the next.
#pragma once

#include <cudaTypedefs.h>

#include "common/launch.h"

namespace kernels {

struct TensorShape {
  int columns;
  int rows;
  int batches = 1;
  int pitch = columns;  // elements from one row to the next
};

// Asking the runtime for the function avoids linking against the driver library.
inline PFN_cuTensorMapEncodeTiled_v12000 find_tensor_map_encoder() {
  void* function = nullptr;
  check_cuda(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault));
  if (function == nullptr) throw std::runtime_error("the driver lacks cuTensorMapEncodeTiled");
  return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
}

// Loads fill what lies outside the tensor with zeros, and stores skip it.
template <class T>
CUtensorMap box_map(const T* data, TensorShape shape, unsigned box_columns, unsigned box_rows,
                    CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE,
                    CUtensorMapL2promotion fetch = CU_TENSOR_MAP_L2_PROMOTION_L2_128B) {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4);
  constexpr CUtensorMapDataType kBits = sizeof(T) == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                        : sizeof(T) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                         : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  static const auto encode = find_tensor_map_encoder();
  const cuuint64_t extents[] = {cuuint64_t(shape.columns), cuuint64_t(shape.rows), cuuint64_t(shape.batches)};
  const cuuint64_t strides[] = {sizeof(T) * shape.pitch, sizeof(T) * shape.pitch * shape.rows};
  const cuuint32_t box[] = {box_columns, box_rows, 1};
  const cuuint32_t element_strides[] = {1, 1, 1};
  CUtensorMap map;
  const CUresult status = encode(&map, kBits, 3, const_cast<T*>(data), extents, strides, box, element_strides,
                                 CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, fetch, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) throw std::runtime_error("cuTensorMapEncodeTiled gave error " + std::to_string(status));
  return map;
}

// A map whose box is a Tile<T, rows>.
template <class T>
CUtensorMap tile_map(const T* data, TensorShape shape, unsigned rows,
                     CUtensorMapL2promotion fetch = CU_TENSOR_MAP_L2_PROMOTION_L2_128B) {
  return box_map(data, shape, 128 / sizeof(T), rows, CU_TENSOR_MAP_SWIZZLE_128B, fetch);
}

}  // namespace kernels
