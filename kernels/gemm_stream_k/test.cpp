#include "gemm_stream_k/gemm_stream_k.h"
#include "testing/gemm_suite.h"

namespace {

// All cases share one, so each relies on the flags that the one before has lowered.
void* workspace = nullptr;

}  // namespace

int main(int argc, char** argv) {
  using namespace kernels::testing;
  // The refusals need no GPU.
  if (cudaMalloc(&workspace, kernels::kStreamKWorkspaceBytes) != cudaSuccess ||
      cudaMemset(workspace, 0, kernels::kStreamKWorkspaceBytes) != cudaSuccess) {
    workspace = unused_pointer<char>();
  }
  cudaDeviceSynchronize();
  return gemm_test_main(argc, argv, kHopper, [](const kernels::Gemm& gemm, const kernels::LaunchOptions& options) {
    kernels::gemm_stream_k(gemm, workspace, options);
  });
}
