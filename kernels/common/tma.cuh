// Tensor copies between global and shared memory.
#pragma once

#include <cuda.h>

#include "common/mbarrier.cuh"
#include "common/shared_memory.cuh"
#include "common/warp.cuh"

namespace kernels {

struct BoxOrigin {
  int column;
  int row;
  int batch = 0;
};

// One thread calls a load. The whole box counts towards `full`, even where it lies outside the tensor.
__device__ inline void tma_load(void* destination, const CUtensorMap& map, BoxOrigin at, Mbarrier& full) {
  cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_cluster, cuda::ptx::space_global, destination, &map,
                                  {at.column, at.row, at.batch}, &full.word);
}

// For a box that nobody reads again, and that should push nothing else out of L2.
__device__ inline void tma_load_once(void* destination, const CUtensorMap& map, BoxOrigin at, Mbarrier& full) {
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
      "[%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(destination)),
      "l"(&map), "r"(at.column), "r"(at.row), "r"(at.batch), "r"(shared_address(&full.word)), "l"(policy)
      : "memory");
}

// Each block in the mask `ranks` gets the box at the same offset, and all its bytes on its own `full`.
__device__ inline void tma_multicast(void* destination, const CUtensorMap& map, BoxOrigin at, Mbarrier& full,
                                     uint16_t ranks) {
  cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_cluster, cuda::ptx::space_global, destination, &map,
                                  {at.column, at.row, at.batch}, &full.word, ranks);
}

// Orders this thread's ordinary accesses to shared memory with those of TMA and the tensor cores.
__device__ inline void fence_async_proxy() { cuda::ptx::fence_proxy_async(cuda::ptx::space_shared); }

// Stores a box that the calling warp has written. Every lane must have run fence_async_proxy() since.
__device__ inline void warp_tma_store(const CUtensorMap& map, BoxOrigin at, const void* source) {
  __syncwarp();
  if (lane_index() == 0) {
    cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_global, cuda::ptx::space_shared, &map,
                                    {at.column, at.row, at.batch}, source);
    cuda::ptx::cp_async_bulk_commit_group();
  }
}

// Waits until all but the warp's newest `Pending` stores have read their source, which may then be reused.
template <int Pending>
__device__ void warp_wait_for_stores() {
  if (lane_index() == 0) cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<Pending>{});
  __syncwarp();
}

}  // namespace kernels
