#include "analyzer/model/text.h"
#include "runtime-verify/formats/formats.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

class GpuFiles : public ProgramTest {};

TEST_F(GpuFiles, ABundleHoldsTheWitnessAndTheWarpToDelay) {
  const Outcome outcome =
      warplint(cat("--repro=out ", shell_word(kFixtures / "corpus/hopper-pipeline.cu"), " -- -arch=sm_90a -DBUG=1"));
  ASSERT_EQ(outcome.status, 1) << outcome.err;
  const formats::Bundle bundle = formats::read_bundle(folder_ / "out/1-mbarrier-stuck-parity.json");
  EXPECT_TRUE(contains(bundle.ptx, ".entry " + bundle.launch.symbol));
  EXPECT_EQ(bundle.launch.block, (Dim3{384, 1, 1}));
  ASSERT_EQ(bundle.launch.parameters.size(), 5U);
  EXPECT_EQ(bundle.launch.parameters[2].pointers.size(), 1U);
  EXPECT_GE(bundle.launch.parameters[3].bytes.at(0) * bundle.launch.parameters[4].bytes.at(0), 5);
  ASSERT_EQ(bundle.delays.size(), 1U);
  EXPECT_EQ(bundle.delays[0].operation, "mbarrier wait");
}

TEST_F(GpuFiles, ABundleHasMemoryBehindATableOfPointersAndNoneBehindData) {
  write("k.cu", R"(
    __global__ void __launch_bounds__(64) k(float* const* rows, const float* data) {
      __shared__ float slots[64];
      slots[threadIdx.x] = data[threadIdx.x];
      rows[blockIdx.x][threadIdx.x] = slots[63 - threadIdx.x];
    })");
  ASSERT_EQ(warplint("--repro=out k.cu -- -arch=sm_90a").status, 1);
  const formats::Launch launch = formats::read_bundle(folder_ / "out/1-race-between-warps.json").launch;
  EXPECT_FALSE(launch.parameters.at(0).pointers.at(0).pointers.empty());
  EXPECT_TRUE(launch.parameters.at(1).pointers.at(0).pointers.empty());
}

TEST_F(GpuFiles, ARecordedLaunchGivesTrueCopySizes) {
  write("k.cu", R"(#include "ptx.cuh"
    struct alignas(64) Map { char bytes[128]; };
    extern "C" __global__ void k(const __grid_constant__ Map map, uint32_t bytes) {
      __shared__ alignas(128) char tile[512];
      __shared__ uint64_t bar;
      init(bar, 1), arrive_expect(bar, bytes), tensor_load(tile, &map, bar), wait(bar, 0);
    })");
  for (const uint32_t box_bytes : {256, 512}) {
    const formats::Parameter map{.bytes = std::vector<uint8_t>(128), .tensor_maps = {{0, box_bytes}}};
    formats::write_launch_record({{.symbol = "k", .parameters = {map, {.bytes = {0, 1, 0, 0}}}}},
                                 folder_ / "launches.json");
    const Outcome outcome = warplint("--launch-record=launches.json k.cu -- -I" + shell_word(kFixtures));
    EXPECT_EQ(outcome.status, box_bytes == 256 ? 0 : 1) << outcome.err;
    EXPECT_TRUE(contains(outcome.out, box_bytes == 256 ? "1 clean" : "expects 256 bytes and gets 512"));
  }
}

}  // namespace
}  // namespace warplint::test
