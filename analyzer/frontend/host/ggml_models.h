// What ggml computes in other files: the devices' properties and the sizes of tensors. core_models.h says how models
// work.
#pragma once

#include "analyzer/frontend/shim_headers.h"

namespace warplint::frontend::host {

// The templates are instantiated at the end of the unit, so they see the struct as that version of ggml has it.
constexpr ShimHeader kGgmlModels{"warplint_ggml_models.h", R"(
#pragma clang system_header

struct ggml_cuda_device_info;
struct ggml_tensor;

namespace __warplint {

#define WARPLINT_FIELD(field, value)                                                                       \
  template <class Device> auto set_##field(Device& device, int) -> decltype(void(device.field)) { device.field = value; } \
  template <class Device> void set_##field(Device&, long) {}
WARPLINT_FIELD(cc, 10 * target())
WARPLINT_FIELD(nsm, attribute_of_device(cudaDevAttrMultiProcessorCount))
WARPLINT_FIELD(smpb, attribute_of_device(cudaDevAttrMaxSharedMemoryPerBlock))
WARPLINT_FIELD(smpbo, attribute_of_device(cudaDevAttrMaxSharedMemoryPerBlockOptin))
WARPLINT_FIELD(warp_size, attribute_of_device(cudaDevAttrWarpSize))
WARPLINT_FIELD(supports_cooperative_launch, true)
#undef WARPLINT_FIELD

template <class Info>
auto describe(Info* info, int) -> decltype(void(info->devices)) {
  fill(info, 0, sizeof(*info));
  info->device_count = 1;
  auto& device = info->devices[0];
  set_cc(device, 0), set_nsm(device, 0), set_smpb(device, 0), set_smpbo(device, 0), set_warp_size(device, 0);
  set_supports_cooperative_launch(device, 0);
  for (auto& other : info->devices) other = device;
}
template <class Info>
void describe(Info*, long) {}
template <class Info>
Info* described(Info* info) { return describe(info, 0), info; }

WARPLINT_MODEL("::ggml_cuda_info", const void*, ggml_devices) {
  static const void* info;
  return info ? info : info = described((ggml_cuda_device_info*)allocate());
}
WARPLINT_MODEL("::ggml_cuda_get_device", int, ggml_device) { return 0; }

template <class Tensor>
auto product_of_axes(const Tensor* tensor, int first) -> decltype(long(tensor->ne[0])) {
  long count = 1;
  for (int axis = first; axis < 4; ++axis) count *= tensor->ne[axis];
  return count;
}
inline long product_of_axes(const void*, long) { return 1; }
template <class Tensor>
long elements_of(const Tensor* tensor, int first_axis) { return product_of_axes(tensor, first_axis); }
WARPLINT_MODEL("ggml_nelements", long, ggml_elements, const ggml_tensor* tensor) { return elements_of(tensor, 0); }
WARPLINT_MODEL("ggml_nrows", long, ggml_rows, const ggml_tensor* tensor) { return elements_of(tensor, 1); }

}  // namespace __warplint
)"};

}  // namespace warplint::frontend::host
