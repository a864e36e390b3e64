// CUTLASS's ping-pong GEMM for Hopper: FP16, a 64x128x64 tile, four stages and a TMA epilogue.
#include <cutlass/cutlass.h>
#include <cutlass/device_kernel.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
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

const void* ping_pong() { return reinterpret_cast<const void*>(cutlass::device_kernel<PingPong>); }
