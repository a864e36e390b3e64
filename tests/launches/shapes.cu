// Calls the launchers of one reference kernel, which SOURCE names, with ten shapes each.
#include SOURCE

namespace {

constexpr int kShapes = 10;
constexpr int kRows[kShapes] = {1, 7, 128, 130, 256, 300, 1000, 1024, 4096, 17000};
constexpr int kColumns[kShapes] = {8, 512, 128, 136, 256, 72, 504, 64, 384, 264};
constexpr int kDepths[kShapes] = {16, 64, 128, 80, 1024, 48, 272, 4096, 256, 32};

template <class Element>
Element* buffer() {
  constexpr size_t kBytes = size_t{1} << 27;
  void* memory = nullptr;
  kernels::check_cuda(cudaMalloc(&memory, kBytes));
  kernels::check_cuda(cudaMemset(memory, 0, kBytes));
  return static_cast<Element*>(memory);
}

void launch(int shape) {
  using namespace kernels;
  const int m = kRows[shape];
  [[maybe_unused]] const int n = kColumns[shape];
  [[maybe_unused]] const int k = kDepths[shape];
#if defined(GEMM)
  GEMM({buffer<__nv_bfloat16>(), buffer<__nv_bfloat16>(), buffer<__nv_bfloat16>(), m, n, k});
#elif defined(STREAM_K)
  gemm_stream_k({buffer<__nv_bfloat16>(), buffer<__nv_bfloat16>(), buffer<__nv_bfloat16>(), m, n, k}, buffer<char>());
#elif defined(SCALED_GEMM)
  const ScaledGemm gemm{buffer<__nv_fp8_e4m3>(),
                        buffer<float>(),
                        buffer<__nv_fp8_e4m3>(),
                        buffer<float>(),
                        buffer<__nv_bfloat16>(),
                        m,
                        n,
                        k};
  gemm_fp8_hopper(gemm);
  gemm_fp8_hopper_contiguous(gemm, 3, buffer<int>());
  gemm_fp8_hopper_masked(gemm, 2, buffer<int>());
#elif defined(ATTENTION)
  attention_hopper({buffer<__nv_bfloat16>(), buffer<__nv_bfloat16>(), buffer<__nv_bfloat16>(), buffer<__nv_bfloat16>(),
                    1 + shape % 3, m, kHeadSize, shape % 2 == 0});
#elif defined(STENCIL)
  stencil_cluster({buffer<float>(), buffer<float>(), m, n, 1 + shape % 4});
#else
  const IntRows rows{buffer<int>(), m, n};
  sum_rows(rows, buffer<int>());
  scan_rows(rows, buffer<int>());
  compact_rows(rows, k, buffer<int>(), buffer<int>());
#endif
  check_cuda(cudaDeviceSynchronize());
}

}  // namespace

int main() {
  for (int shape = 0; shape < kShapes; ++shape) launch(shape);
}
