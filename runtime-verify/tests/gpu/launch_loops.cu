// Loops of launches, as a test suite makes them. It prints the seconds that the loop took, and a checksum.
// Usage: launch_loops attention HEADS LENGTH LAUNCHES | gemm SIZE 0 LAUNCHES | small BLOCKS RACY_LAUNCH LAUNCHES
#include <algorithm>
#include <chrono>
#include <string>

#include "attention_hopper/attention_hopper.h"
#include "gemm_hopper/gemm_hopper.h"
#include "launcher.cuh"

constexpr int kThreads = 256;
constexpr int kHeadSize = 128;
// This leaves the watchdog its room.
constexpr int kMultiprocessors = 130;

__global__ void __launch_bounds__(kThreads) block_sum(const __nv_bfloat16* in, __nv_bfloat16* out, bool is_racy) {
  __shared__ float parts[kThreads / 32];
  float value = __bfloat162float(in[blockIdx.x * kThreads + threadIdx.x]);
  for (int distance = 16; distance != 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  if (!is_racy) __syncthreads();
  if (threadIdx.x != 0) return;
  float sum = 0;
  for (const float part : parts) sum += part;
  out[blockIdx.x] = __float2bfloat16(sum);
}

static void loop(const std::string& kind, int x, int y, int launches) {
  const size_t elements = size_t(x) * (kind == "attention" ? y * kHeadSize : kind == "gemm" ? x : kThreads);
  const launcher::Data a(false, elements / 2), b(false, elements / 2), c(false, elements / 2), out(true, elements / 2);
  const int batch = kind == "small" ? 1000 : 10;
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < launches; done += batch) {
    kernels::testing::run_watched([&](cudaStream_t stream) {
      for (int i = done; i < std::min(launches, done + batch); ++i) {
        if (kind == "attention")
          kernels::attention_hopper({a, b, c, out, x, y, kHeadSize, false}, {stream, kMultiprocessors});
        if (kind == "gemm") kernels::gemm_hopper({a, b, out, x, x, x}, {stream, kMultiprocessors});
        if (kind == "small") block_sum<<<x, kThreads, 0, stream>>>(a, out, i == y);
      }
    });
  }
  std::printf("seconds %f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

int main(int argc, char** argv) {
  if (argc != 5) return std::puts("usage: launch_loops attention|gemm|small X Y LAUNCHES"), 2;
  return launcher::run([&] { loop(argv[1], std::stoi(argv[2]), std::stoi(argv[3]), std::stoi(argv[4])); });
}
