// Stream-K BF16 GEMM with a fix-up through global flags, and programmatic dependent launch (sm_90a).
//
// A worker is a cluster of two blocks, which share one operand as in gemm_hopper. Workers take whole tiles while there
// is one for each. The steps along K of the tiles that are left are then dealt out evenly, so a worker may get a part
// of one tile, or the end of one and the start of the next.
//
// The workers that finish in a tile share its fix-up. Each box of 16 x 64 results has one of them as its owner. The
// others write their sums for that box to the workspace and raise a flag; the owner adds them up and stores the box.
//
//   Role        Warps   Registers   Work
//   producer    0-3     40          one thread: TMA loads into a ring of stages
//   consumers   4-11    232         each warpgroup: wgmma on 64 rows; each warp: fix-up and TMA stores of its 16
//
//   mbarrier       Arrivals                                Bytes             Waits
//   full[stage]    1: the producer                         the whole stage   consumers
//   empty[stage]   16: each consumer warp of both blocks                     producer
//
//   Flag in global memory           Raised by                          Awaited and lowered by
//   ready[block][part][warp][box]   that warp, once its sums are out   the same warp of the box's owner
#include <cuda/atomic>

#include "common/gemm_tiles.cuh"
#include "common/tensor_map.h"
#include "common/tma.cuh"
#include "common/wgmma.cuh"
#include "gemm_stream_k/gemm_stream_k.h"

namespace kernels {
namespace {

constexpr int kClusterSize = 2;
constexpr uint16_t kBothBlocks = 0b11;
constexpr int kTileM = 128;
constexpr int kTileK = Bf16Tile<kTileM>::kColumns;

constexpr int kConsumerWarps = 2 * kGroupWarps;
constexpr int kThreads = kGroupThreads + kConsumerWarps * kWarpThreads;
constexpr int kProducerRegisters = 40;
constexpr int kConsumerRegisters = 232;

constexpr int kMostBlocks = 144;
constexpr int kMostBoxes = 4;
constexpr int kParts = 2;
constexpr int kBoxVectors = 8;  // of four sums, in each thread
// A shorter part would cost more to fix up than it saves.
constexpr int kFewestSteps = 8;

template <int TileN, int Stages, bool SharesB>
struct Shape {
  static constexpr int kTileN = TileN;
  static constexpr int kStages = Stages;
  static constexpr bool kSharesB = SharesB;
  static constexpr int kBoxes = TileN / WarpBox::kColumns;
  using Tiles = GemmTiles<(SharesB ? kClusterSize : 1) * kTileM, (SharesB ? 1 : kClusterSize) * TileN>;

  struct Stage {
    Bf16Tile<kTileM / 2> a[2];  // one for each consumer warpgroup
    Bf16Tile<TileN / 2> b[2];
  };

  struct Shared {
    Stage stages[Stages];
    WarpBox staging[kConsumerWarps][2];
    Mbarrier full[Stages];
    Mbarrier empty[Stages];
  };

  __device__ static TileOrigin origin(Tiles tiles, int tile) {
    const TileOrigin pair = tiles.origin(tile);
    return {pair.row + (SharesB ? cluster_rank() * kTileM : 0), pair.column + (SharesB ? 0 : cluster_rank() * TileN)};
  }
};

using Wide = Shape<256, 4, true>;
// One row of tiles is bound by reading B, so narrow tiles cost nothing, and they leave less to fix up.
using Skinny = Shape<128, 6, false>;

struct Workspace {
  int ready[kMostBlocks][kParts][kConsumerWarps][kMostBoxes];
  float4 sums[kMostBlocks][kParts][kConsumerWarps][kMostBoxes][kBoxVectors][kWarpThreads];
};
static_assert(sizeof(Workspace) <= kStreamKWorkspaceBytes);

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

// Steps `first` up to `last` of one tile.
struct Segment {
  int tile;
  int first;
  int last;
};

// Who does which steps. The steps of the shared tiles are numbered through.
class Schedule {
 public:
  __device__ Schedule(int tiles, int steps)
      : steps_(steps), whole_tiles_(tiles / workers() * workers()), shared_steps_((tiles - whole_tiles_) * steps) {
    const int shared_tiles = tiles - whole_tiles_;
    sharers_ = max(shared_tiles, min(workers(), shared_steps_ / kFewestSteps));
    // It is worth a few idle workers that no part crosses into another tile.
    if (shared_tiles > 0 && sharers_ % shared_tiles * 16 <= sharers_) sharers_ -= sharers_ % shared_tiles;
  }

  __device__ static int workers() { return gridDim.x / kClusterSize; }
  __device__ static int worker() { return blockIdx.x / kClusterSize; }
  __device__ int steps() const { return steps_; }

  template <class Visit>
  __device__ void for_each_segment(Visit visit) const {
    int tile = worker();
    int step = worker() < sharers_ ? start_of(worker()) : 0;
    const int end = worker() < sharers_ ? start_of(worker() + 1) : 0;
    while (tile < whole_tiles_ || step < end) {
      Segment segment{tile, 0, steps_};
      if (tile < whole_tiles_) {
        tile += workers();
      } else {
        segment = {whole_tiles_ + step / steps_, step % steps_, min(steps_, step % steps_ + end - step)};
        step += segment.last - segment.first;
      }
      visit(segment);
    }
  }

  // The workers that have a part of a shared tile, of which the first `owners` finish in it.
  struct Team {
    int first;
    int count;
    int owners;
    int first_part;  // 1 if the first of them has started in the tile before
  };

  __device__ Team team_of(int tile) const {
    const int start = (tile - whole_tiles_) * steps_;
    const int first = worker_at(start);
    const int last = worker_at(start + steps_ - 1);
    return {first, last + 1 - first, last - first + (start_of(last + 1) == start + steps_), start_of(first) < start};
  }

 private:
  __device__ int start_of(int sharer) const { return int64_t{sharer} * shared_steps_ / sharers_; }
  __device__ int worker_at(int step) const { return ((step + int64_t{1}) * sharers_ - 1) / shared_steps_; }

  int steps_;
  int whole_tiles_;
  int shared_steps_;
  int sharers_;
};

// Each block brings one half of the operand that they share.
template <int Rows>
__device__ void load_for_both(Bf16Tile<Rows> (&halves)[2], const CUtensorMap& map, int column, int row,
                              Mbarrier& full) {
  tma_multicast(&halves[cluster_rank()], map, {column, row + cluster_rank() * Rows}, full, kBothBlocks);
}

template <class S>
__device__ void produce(typename S::Shared& shared, const CUtensorMap& a, const CUtensorMap& b, typename S::Tiles tiles,
                        const Schedule& schedule) {
  RingCursor<S::kStages> ring;
  schedule.for_each_segment([&](Segment segment) {
    const TileOrigin origin = S::origin(tiles, segment.tile);
    for (int step = segment.first; step < segment.last; ++step, ring.advance()) {
      typename S::Stage& stage = shared.stages[ring.stage];
      Mbarrier& full = shared.full[ring.stage];
      shared.empty[ring.stage].wait(ring.parity ^ 1);
      full.arrive_expecting(sizeof(stage));
      const int column = step * kTileK;
      if constexpr (S::kSharesB) {
        load_for_both(stage.b, b, column, origin.column, full);
        tma_load(stage.a, a, {column, origin.row}, full);
      } else {
        tma_load_once(stage.b, b, {column, origin.column}, full);
        load_for_both(stage.a, a, column, origin.row, full);
      }
    }
  });
  drain(shared.empty, ring);
}

__device__ void release(Mbarrier& empty) {
  if (lane_index() < kClusterSize) empty.arrive_at(lane_index());
}

template <class S>
__device__ void multiply(typename S::Shared& shared, RingCursor<S::kStages>& ring, int warp, int steps,
                         float (&accumulator)[S::kTileN / 2]) {
  int previous_stage = 0;
  for (int step = 0; step < steps; ++step, ring.advance()) {
    const auto a = wgmma_operand(shared.stages[ring.stage].a[warp / kGroupWarps]);
    const auto b = wgmma_operand(shared.stages[ring.stage].b[0]);
    shared.full[ring.stage].wait(ring.parity);
    wgmma_fence(accumulator);
#pragma unroll
    for (int i = 0; i < kTileK / 16; ++i) wgmma_bf16(accumulator, a.slice(i), b.slice(i), step > 0 || i > 0);
    wgmma_commit();
    wgmma_wait<1>();
    if (step > 0) release(shared.empty[previous_stage]);
    previous_stage = ring.stage;
  }
  wgmma_wait<0>(accumulator);
  release(shared.empty[previous_stage]);
}

// One warp's side of the fix-up of one tile.
class FixUp {
 public:
  __device__ FixUp(Workspace& workspace, Schedule::Team team, int warp)
      : workspace_(workspace), team_(team), warp_(warp), me_(Schedule::worker() - team.first) {}

  // A bit for each box that this worker owns.
  __device__ unsigned owned(int boxes) const {
    unsigned mask = 0;
    for (int box = 0; box < boxes; ++box) mask |= unsigned{(warp_ * boxes + box) % team_.owners == me_} << box;
    return mask;
  }

  template <int N>
  __device__ void give_away(const float (&accumulator)[N], unsigned owned) const {
    constexpr int kBoxes = N / (4 * kBoxVectors);
#pragma unroll
    for (int box = 0; box < kBoxes; ++box) {
      if (owned >> box & 1) continue;
#pragma unroll
      for (int i = 0; i < kBoxVectors; ++i) {
        const float* sum = &accumulator[4 * (box * kBoxVectors + i)];
        sums(me_, box)[i][lane_index()] = {sum[0], sum[1], sum[2], sum[3]};
      }
    }
    __syncwarp();
    if (lane_index() < kBoxes && !(owned >> lane_index() & 1)) {
      flag(me_, lane_index()).store(1, cuda::memory_order_release);
    }
  }

  // The order of the additions is fixed, so results repeat.
  template <int N>
  __device__ void gather(float (&accumulator)[N], int box) const {
    for (int peer = lane_index(); peer < team_.count; peer += kWarpThreads) {
      if (peer == me_) continue;
      while (flag(peer, box).load(cuda::memory_order_acquire) == 0) {
      }
      flag(peer, box).store(0, cuda::memory_order_relaxed);  // for the next launch
    }
    __syncwarp();
    for (int other = 0; other < team_.count - 1; ++other) {
#pragma unroll
      for (int i = 0; i < kBoxVectors; ++i) {
        const float4 theirs = sums(other + (other >= me_), box)[i][lane_index()];
        float* sum = &accumulator[4 * (box * kBoxVectors + i)];
        sum[0] += theirs.x, sum[1] += theirs.y, sum[2] += theirs.z, sum[3] += theirs.w;
      }
    }
  }

 private:
  using Vectors = float4[kBoxVectors][kWarpThreads];

  __device__ int block_of(int member) const { return (team_.first + member) * kClusterSize + cluster_rank(); }
  __device__ int part_of(int member) const { return member == 0 ? team_.first_part : 0; }
  __device__ Flag flag(int member, int box) const {
    return Flag(workspace_.ready[block_of(member)][part_of(member)][warp_][box]);
  }
  __device__ Vectors& sums(int member, int box) const {
    return workspace_.sums[block_of(member)][part_of(member)][warp_][box];
  }

  Workspace& workspace_;
  Schedule::Team team_;
  int warp_;
  int me_;
};

template <class S>
__device__ void consume(typename S::Shared& shared, int warp, const CUtensorMap& c, Workspace& workspace,
                        typename S::Tiles tiles, const Schedule& schedule) {
  RingCursor<S::kStages> ring;
  float accumulator[S::kTileN / 2] = {};
  int staged = 0;
  schedule.for_each_segment([&](Segment segment) {
    const bool is_shared = segment.last - segment.first < schedule.steps();
    const FixUp fix_up(workspace,
                       is_shared ? schedule.team_of(segment.tile) : Schedule::Team{Schedule::worker(), 1, 1, 0}, warp);
    const unsigned owned = fix_up.owned(S::kBoxes);
    const TileOrigin origin = S::origin(tiles, segment.tile);
    multiply<S>(shared, ring, warp, segment.last - segment.first, accumulator);
    if (is_shared) fix_up.give_away(accumulator, owned);
#pragma unroll
    for (int box = 0; box < S::kBoxes; ++box) {
      if (!(owned >> box & 1)) continue;
      if (is_shared) fix_up.gather(accumulator, box);
      // Two staging boxes take turns, so that one is filled while TMA reads the other.
      WarpBox& staging = shared.staging[warp][staged++ % 2];
      warp_wait_for_stores<1>();
      write_box(staging, accumulator, box);
      fence_async_proxy();
      warp_tma_store(c, {origin.column + box * WarpBox::kColumns, origin.row + 16 * warp}, &staging);
    }
  });
  warp_wait_for_stores<0>();
}

template <class S>
__global__ void __cluster_dims__(kClusterSize, 1, 1) __launch_bounds__(kThreads, 1)
    gemm_stream_k_kernel(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                         const __grid_constant__ CUtensorMap c, Workspace* workspace, int m, int n, int k) {
  __builtin_assume(m > 0 && n > 0 && k > 0);
  auto& shared = dynamic_shared<typename S::Shared>();
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < S::kStages; ++stage) {
      shared.full[stage].init(1);
      shared.empty[stage].init(kClusterSize * kConsumerWarps);
    }
  }
  const typename S::Tiles tiles(m, n);
  const Schedule schedule(tiles.count(), ceil_div(k, kTileK));
  cluster_sync();
  // The kernel before may write the operands, and the launch before uses the workspace.
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();

  const int warp = warp_index();
  if (warp < kGroupWarps) {
    shrink_registers<kProducerRegisters>();
    if (warp == 0 && elect_one()) produce<S>(shared, a, b, tiles, schedule);
  } else {
    grow_registers<kConsumerRegisters>();
    consume<S>(shared, warp - kGroupWarps, c, *workspace, tiles, schedule);
  }
}

template <class S>
void launch(const Gemm& gemm, Workspace* workspace, const LaunchOptions& options) {
  const auto [a, b, c, m, n, k] = gemm;
  const CUtensorMap a_map = tile_map(a, {k, m}, S::kSharesB ? kTileM : kTileM / 2);
  // A step takes 128 bytes of each row. DRAM is faster if it brings those of the next step with them.
  const CUtensorMap b_map =
      tile_map(b, {k, n}, S::kSharesB ? S::kTileN / 2 : S::kTileN, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
  const CUtensorMap c_map = tile_map(c, {n, m}, 16);
  constexpr int kSharedBytes = sizeof(typename S::Shared);
  allow_shared_memory(gemm_stream_k_kernel<S>, kSharedBytes);
  const int64_t parts = int64_t{typename S::Tiles(m, n).count()} * ceil_div(k, kFewestSteps * kTileK);

  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  // Workers wait for each other, so all must be resident.
  config.gridDim = persistent_blocks(gemm_stream_k_kernel<S>, kThreads, kSharedBytes, kClusterSize,
                                     std::min<int64_t>(parts, kMostBlocks / kClusterSize), options);
  config.blockDim = kThreads;
  config.dynamicSmemBytes = kSharedBytes;
  config.stream = options.stream;
  config.attrs = &overlap;
  config.numAttrs = 1;
  check_cuda(cudaLaunchKernelEx(&config, gemm_stream_k_kernel<S>, a_map, b_map, c_map, workspace, m, n, k));
}

}  // namespace

void gemm_stream_k(const Gemm& gemm, void* workspace, const LaunchOptions& options) {
  require_supported(gemm);
  require_pointer("workspace", workspace);
  (gemm.m <= kTileM ? launch<Skinny> : launch<Wide>)(gemm, static_cast<Workspace*>(workspace), options);
}

}  // namespace kernels
