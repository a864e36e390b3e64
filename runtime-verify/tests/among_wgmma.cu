// What kernels put between a wgmma and its fence. ptxas may add fences to these, but serializes none.
#include <cstdint>

enum class Between { kProxyFence, kShuffle, kWait, kBarrier, kCommit, kLoop };

__device__ void multiply(float (&sums)[4], uint64_t descriptor) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "l"(descriptor));
}

template <Between kBetween>
__global__ void __launch_bounds__(256) product(float* out, uint64_t descriptor, int number) {
  if (threadIdx.x >= 128) return;
  float sums[4] = {out[0], out[1], out[2], out[3]};
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  multiply(sums, descriptor);
  if (kBetween == Between::kProxyFence) asm volatile("fence.proxy.async;");
  if (kBetween == Between::kShuffle) descriptor += __shfl_sync(~0u, number, 0);
  if (kBetween == Between::kWait)
    asm volatile(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(number));
  if (kBetween == Between::kBarrier) __syncthreads();
  if (kBetween == Between::kCommit) asm volatile("wgmma.commit_group.sync.aligned;");
#pragma unroll 1
  for (int i = 0; i < (kBetween == Between::kLoop ? number : 1); ++i) multiply(sums, descriptor + i + 1);
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])::"memory");
  out[threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}

void (*kernels[])(float*, uint64_t, int) = {product<Between::kProxyFence>, product<Between::kShuffle>,
                                            product<Between::kWait>,       product<Between::kBarrier>,
                                            product<Between::kCommit>,     product<Between::kLoop>};
