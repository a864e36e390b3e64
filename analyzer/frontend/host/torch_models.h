// PyTorch's tensors, whose sizes become symbols such as `q.size(1)`. core_models.h says how models work.
#pragma once

#include "analyzer/frontend/shim_headers.h"

namespace warplint::frontend::host {

constexpr ShimHeader kTorchModels{"warplint_torch_models.h", R"(
#pragma clang system_header

namespace __warplint {

constexpr long most_axes = 6;
constexpr long float_type = 6;
constexpr long last_type = 45;
constexpr int cuda_device = 1;

WARPLINT_MODEL("c10::TensorImpl::dim", long, tensor_dim, const void* tensor) { return property(tensor, "dim", -1, 2, most_axes); }
inline long axis_of(const void* tensor, long axis) {
  if (axis < 0) axis += tensor_dim(tensor);
  require((word)axis < (word)tensor_dim(tensor));
  return axis;
}
inline long size_along(const void* tensor, long axis) { return property(tensor, "size", axis, 1, 0); }
inline long elements_from(const void* tensor, long first) {
  long count = 1;
  for (long axis = first; axis < most_axes && axis < tensor_dim(tensor); ++axis) count *= size_along(tensor, axis);
  return count;
}
WARPLINT_MODEL("c10::TensorImpl::is_contiguous,c10::TensorImpl::is_non_overlapping_and_dense", bool, is_dense,
               const void* tensor) {
  return property(tensor, "is_contiguous", -1, 1, 1);
}
inline long stride_along(const void* tensor, long axis) {
  return is_dense(tensor) ? elements_from(tensor, axis + 1) : property(tensor, "stride", axis, 1, 0);
}
WARPLINT_MODEL("c10::TensorImpl::size", long, tensor_size, const void* tensor, long axis) {
  return size_along(tensor, axis_of(tensor, axis));
}
WARPLINT_MODEL("c10::TensorImpl::numel", long, tensor_elements, const void* tensor) { return elements_from(tensor, 0); }

struct Numbers {
  const long* first;
  long count;
};
inline Numbers for_each_axis(const void* tensor, long (*number)(const void*, long)) {
  long* numbers = (long*)allocate();
  for (long axis = 0; axis < most_axes; ++axis) numbers[axis] = number(tensor, axis);
  return {numbers, tensor_dim(tensor)};
}
WARPLINT_MODEL("c10::TensorImpl::sizes", Numbers, tensor_sizes, const void* tensor) { return for_each_axis(tensor, size_along); }
WARPLINT_MODEL("c10::TensorImpl::strides", Numbers, tensor_strides, const void* tensor) { return for_each_axis(tensor, stride_along); }
WARPLINT_MODEL("at::TensorBase::stride", long, tensor_stride, const void** handle, long axis) {
  return stride_along(*handle, axis_of(*handle, axis));
}

WARPLINT_MODEL("c10::TensorImpl::dtype", short, tensor_type, const void* tensor) {
  return property(tensor, "scalar_type", -1, float_type, last_type);
}
WARPLINT_MODEL("c10::TensorImpl::is_cuda", bool, is_on_device) { return true; }
WARPLINT_MODEL("c10::TensorImpl::device", short, tensor_device) { return cuda_device; }
WARPLINT_MODEL("c10::TensorImpl::get_device,c10::TensorImpl::is_cpu,c10::TensorImpl::layout,c10::TensorImpl::storage_offset,"
               "c10::TensorImpl::requires_grad,c10::cuda::current_device,c10::cuda::CUDAStream::stream,"
               "c10::cuda::c10_cuda_check_implementation,c10::intrusive_ptr::retain_,c10::intrusive_ptr::reset_,"
               "c10::intrusive_ptr::reset_not_null_,"
               "c10::cuda::CUDAGuard::CUDAGuard,c10::cuda::CUDAGuard::~CUDAGuard,"
               "c10::cuda::OptionalCUDAGuard::OptionalCUDAGuard,c10::cuda::OptionalCUDAGuard::~OptionalCUDAGuard,"
               "c10::DeviceGuard::DeviceGuard,c10::DeviceGuard::~DeviceGuard,"
               "c10::OptionalDeviceGuard::OptionalDeviceGuard,c10::OptionalDeviceGuard::~OptionalDeviceGuard",
               long, none) { return 0; }
WARPLINT_MODEL("c10::TensorImpl::data,c10::TensorImpl::mutable_data", void*, tensor_data, const void* tensor) {
  return pointer_property(tensor, "data_ptr", -1);
}
WARPLINT_MODEL("at::TensorBase::data_ptr,at::TensorBase::const_data_ptr,at::TensorBase::mutable_data_ptr", void*, typed_data,
               const void** handle) {
  return tensor_data(*handle);
}
// The result comes back in memory, which only a type that cannot be copied bit by bit does on every ABI.
struct Handle {
  const void* tensor;
  ~Handle() {}
};
WARPLINT_MODEL("at::TensorBase::contiguous,at::Tensor::contiguous", Handle, made_dense, const void** handle) {
  require(is_dense(*handle));
  return {*handle};
}
WARPLINT_MODEL("at::cuda::getCurrentDeviceProperties,at::cuda::getDeviceProperties", cudaDeviceProp*, cached_properties) {
  cudaDeviceProp* properties = (cudaDeviceProp*)allocate();
  return get_properties(properties), properties;
}

// The stable ABI.
#define WARPLINT_GETTER(name, Result, ...) \
  WARPLINT_MODEL("aoti_torch_" #name, int, stable_##name, const void* tensor, Result* result) { return *result = __VA_ARGS__, 0; }
WARPLINT_GETTER(get_dim, long, tensor_dim(tensor))
WARPLINT_GETTER(get_numel, long, tensor_elements(tensor))
WARPLINT_GETTER(get_sizes, const long*, tensor_sizes(tensor).first)
WARPLINT_GETTER(get_strides, const long*, tensor_strides(tensor).first)
WARPLINT_GETTER(get_data_ptr, void*, tensor_data(tensor))
WARPLINT_GETTER(get_device_index, int, 0)
WARPLINT_GETTER(get_device_type, int, cuda_device)
WARPLINT_GETTER(is_contiguous, bool, is_dense(tensor))
#undef WARPLINT_GETTER
WARPLINT_MODEL("torch_get_mutable_data_ptr,torch_get_const_data_ptr", int, stable_data, const void* tensor, void** result) {
  return stable_get_data_ptr(tensor, result);
}
WARPLINT_MODEL("aoti_torch_get_size", int, stable_size, const void* tensor, long axis, long* result) {
  return *result = tensor_size(tensor, axis), 0;
}
WARPLINT_MODEL("aoti_torch_get_stride", int, stable_stride, const void* tensor, long axis, long* result) {
  return *result = tensor_stride(&tensor, axis), 0;
}
WARPLINT_MODEL("torch::stable::Tensor::scalar_type", char, stable_type, const void** handle) { return tensor_type(*handle); }
WARPLINT_MODEL("aoti_torch_device_type_cuda", int, stable_cuda_device) { return cuda_device; }
WARPLINT_MODEL("aoti_torch_device_type_cpu,torch_c10_cuda_check_msg", int, stable_none) { return 0; }
WARPLINT_MODEL("torch::stable::Tensor::is_cuda", bool, stable_is_on_device) { return true; }

}  // namespace __warplint
)"};

}  // namespace warplint::frontend::host
