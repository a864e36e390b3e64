#include <stdexcept>

#include <cuda_runtime.h>

#include "tests/footprints/probe_kernels.h"

namespace warplint::probe {
namespace {

constexpr uint32_t kThreads = 128;
constexpr uint32_t kPoison = 0x7fff7fff;  // Two NaNs.
constexpr long long kMostCycles = 1'000'000'000;

struct alignas(1024) Shared {
  uint4 window[kChunks];
  uint4 zeros[8];
  uint64_t barrier;
};

__device__ uint32_t address_of(const void* pointer) { return __cvta_generic_to_shared(pointer); }
__device__ uint4 repeated(uint32_t word) { return {word, word, word, word}; }

__device__ void publish() {
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
}

#define PROBE_EIGHT(at)                                                                                              \
  "+r"(d[at]), "+r"(d[at + 1]), "+r"(d[at + 2]), "+r"(d[at + 3]), "+r"(d[at + 4]), "+r"(d[at + 5]), "+r"(d[at + 6]), \
      "+r"(d[at + 7])
#define PROBE_WGMMA(opcode, metadata_operands)                                                                       \
  asm volatile("wgmma.fence.sync.aligned; " opcode                                                                   \
               ".f16.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
               "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, %32, %33, " metadata_operands      \
               "1, 1, 1, %35, %35; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"                \
               : PROBE_EIGHT(0), PROBE_EIGHT(8), PROBE_EIGHT(16), PROBE_EIGHT(24)                                    \
               : "l"(a), "l"(b), "r"(metadata), "n"(kTransposed)                                                     \
               : "memory")

template <int kTransposed>
__device__ bool gives_nan(uint64_t a, uint64_t b, bool is_sparse) {
  uint32_t d[32] = {};
  // Between them, the two patterns choose every element of B.
  for (const uint32_t metadata : {0x44444444U, 0xeeeeeeeeU}) {
    if (is_sparse) {
      PROBE_WGMMA("wgmma.mma_async.sp.sync.aligned.m64n128k32", "%34, 0, ");
    } else {
      PROBE_WGMMA("wgmma.mma_async.sync.aligned.m64n128k16", "");
    }
  }
  uint32_t any = 0;
  for (const uint32_t word : d) any |= word;
  return any != 0;
}

__global__ void __launch_bounds__(kThreads) poison_each_chunk(WgmmaCase probed, uint32_t* warps) {
  __shared__ Shared shared;
  for (uint32_t chunk = threadIdx.x; chunk < kChunks; chunk += kThreads) shared.window[chunk] = repeated(0);
  if (threadIdx.x < 8) shared.zeros[threadIdx.x] = repeated(0);
  const uint64_t operand = probed.descriptor + address_of(shared.window) / 16;
  const uint64_t zeros = address_of(shared.zeros) / 16;
  const uint64_t a = probed.is_b ? zeros : operand;
  const uint64_t b = probed.is_b ? operand : zeros;
  for (uint32_t chunk = 0; chunk < kChunks; ++chunk) {
    __syncthreads();
    if (threadIdx.x == 0) {
      shared.window[(chunk + kChunks - 1) % kChunks] = repeated(0);
      shared.window[chunk] = repeated(kPoison);
    }
    publish();
    if (probed.is_transposed ? gives_nan<1>(a, b, probed.is_sparse) : gives_nan<0>(a, b, probed.is_sparse))
      atomicOr(&warps[chunk], 1U << threadIdx.x / 32);
  }
}

/// `changed[kChunks]` says whether the barrier completed.
__global__ void __launch_bounds__(kThreads) load_over_poison(const __grid_constant__ CUtensorMap map, bool is_im2col,
                                                             uint32_t offset, uint32_t bytes, uint32_t* changed) {
  __shared__ Shared shared;
  for (uint32_t chunk = threadIdx.x; chunk < kChunks; chunk += kThreads) shared.window[chunk] = repeated(kPoison);
  const uint32_t barrier = address_of(&shared.barrier);
  const uint32_t to = address_of(shared.window) + offset;
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
  publish();
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
    if (is_im2col) {
      asm volatile(
          "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {0, 0, 0, "
          "0}], [%2], {%3, %3};" ::"r"(to),
          "l"(&map), "r"(barrier), "h"(uint16_t{0})
          : "memory");
    } else {
      asm volatile(
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, 0}], [%2];" ::"r"(
              to),
          "l"(&map), "r"(barrier)
          : "memory");
    }
    uint32_t is_done = 0;
    for (const long long start = clock64(); is_done == 0 && clock64() - start < kMostCycles;) {
      asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                   : "=r"(is_done)
                   : "r"(barrier)
                   : "memory");
    }
    changed[kChunks] = is_done;
    // Bytes beyond those expected get time to show.
    __nanosleep(500'000);
  }
  __syncthreads();
  for (uint32_t chunk = threadIdx.x; chunk < kChunks; chunk += kThreads)
    changed[chunk] = shared.window[chunk].x != kPoison;
}

__global__ void __launch_bounds__(kThreads) store_numbered(const __grid_constant__ CUtensorMap map, uint32_t offset) {
  __shared__ Shared shared;
  for (uint32_t chunk = threadIdx.x; chunk < kChunks; chunk += kThreads)
    shared.window[chunk] = repeated(chunk << 16 | chunk);
  publish();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1]; cp.async.bulk.commit_group; "
      "cp.async.bulk.wait_group 0;" ::"l"(&map),
      "r"(address_of(shared.window) + offset)
      : "memory");
}

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

uint32_t aligned(uint32_t offset) {
  if (offset % 128 != 0) throw std::invalid_argument("a tensor copy needs an offset that is a multiple of 128");
  return offset;
}

template <typename Launch>
std::vector<uint32_t> results_of(size_t count, const Launch& launch) {
  uint32_t* on_device = nullptr;
  std::vector<uint32_t> results(count);
  require(cudaMalloc(&on_device, count * sizeof(uint32_t)));
  require(cudaMemset(on_device, 0, count * sizeof(uint32_t)));
  launch(on_device);
  require(cudaGetLastError());
  require(cudaMemcpy(results.data(), on_device, count * sizeof(uint32_t), cudaMemcpyDeviceToHost));
  require(cudaFree(on_device));
  return results;
}

}  // namespace

std::vector<uint32_t> warps_that_read(const WgmmaCase& probed) {
  return results_of(kChunks, [&](uint32_t* warps) { poison_each_chunk<<<1, kThreads>>>(probed, warps); });
}

std::optional<std::vector<uint32_t>> chunks_loaded(const CUtensorMap& map, bool is_im2col, uint32_t offset,
                                                   uint32_t bytes) {
  std::vector<uint32_t> changed = results_of(kChunks + 1, [&](uint32_t* out) {
    load_over_poison<<<1, kThreads>>>(map, is_im2col, aligned(offset), bytes, out);
  });
  if (changed.back() == 0) return std::nullopt;
  changed.pop_back();
  return changed;
}

void store_chunk_numbers(const CUtensorMap& map, uint32_t offset) {
  store_numbered<<<1, kThreads>>>(map, aligned(offset));
  require(cudaDeviceSynchronize());
}

}  // namespace warplint::probe
