// CUTLASS's ping-pong GEMM for Hopper: FP16, a 64x128x64 tile, four stages and a TMA epilogue.
#include <cutlass/cutlass.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using Tile = cute::Shape<cute::_64, cute::_128, cute::_64>;
using OneBlock = cute::Shape<cute::_1, cute::_1, cute::_1>;
using cutlass::half_t;
using cutlass::arch::OpClassTensorOp;
using cutlass::arch::Sm90;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

using Store = cutlass::epilogue::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Tile, OneBlock, cutlass::epilogue::collective::EpilogueTileAuto, float, float, half_t,
    RowMajor, 8, half_t, RowMajor, 8, cutlass::epilogue::TmaWarpSpecialized>::CollectiveOp;
using Multiply =
    cutlass::gemm::collective::CollectiveBuilder<Sm90, OpClassTensorOp, half_t, RowMajor, 8, half_t, ColumnMajor, 8,
                                                 float, Tile, OneBlock, cutlass::gemm::collective::StageCount<4>,
                                                 cutlass::gemm::KernelTmaWarpSpecializedPingpong>::CollectiveOp;
using PingPong = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Multiply, Store>;

cutlass::Status multiply(const half_t* a, const half_t* b, half_t* c, int m, int n, int k, float beta) {
  using Adapter = cutlass::gemm::device::GemmUniversalAdapter<PingPong>;
  if (m < 1 || n < 1 || k < 1) return cutlass::Status::kErrorInvalidProblem;
  const PingPong::StrideD rows{n, {}, 0};
  const Adapter::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                     {m, n, k, 1},
                                     {a, {k, {}, 0}, b, {k, {}, 0}},
                                     {{1, beta}, c, rows, c, rows}};
  const cutlass::Status status = Adapter::can_implement(arguments);
  return status == cutlass::Status::kSuccess ? Adapter().run(arguments) : status;
}
