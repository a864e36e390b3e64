#include "testing/gemm_suite.h"

#include <cstdio>

#include "testing/device_array.h"
#include "testing/reference.h"
#include "testing/watchdog.h"

namespace kernels::testing {
namespace {

struct Case {
  const char* name;
  int m;
  int n;
  int k;
  int max_blocks = LaunchOptions{}.max_blocks;
};

constexpr Case kCases[] = {
    {"the smallest problem", 1, 8, 8},
    {"one step", 256, 256, 64},
    {"fewer steps than stages", 256, 256, 128},
    {"several laps of the ring", 256, 256, 1344},
    {"ragged last tiles", 333, 520, 200},
    {"more tiles than blocks", 1100, 776, 328, 4},
    {"one block, one step for each tile", 700, 1032, 64, 1},
    {"more tiles than the GPU holds", 4500, 4104, 72},
    {"one tile and a long K", 40, 72, 40008, 100},
    {"one row of tiles, which do not divide the blocks", 128, 1800, 4104},
    {"a few tiles left over, and a long K", 520, 776, 2056, 14},
};

void check_result(GemmLauncher launch, const Case& test) {
  std::puts(test.name);
  const size_t m = test.m, n = test.n, k = test.k;
  const auto a = random_values<__nv_bfloat16>(m * k);
  const auto b = random_values<__nv_bfloat16>(n * k);
  const DeviceArray<__nv_bfloat16> device_a(a), device_b(b), device_c(m * n);
  run_watched([&](cudaStream_t stream) {
    launch({device_a.data(), device_b.data(), device_c.data(), test.m, test.n, test.k}, {stream, test.max_blocks});
  });
  const auto c = device_c.read();
  for (size_t row = 0; row < m; ++row) {
    for (size_t column = 0; column < n; ++column) {
      expect_near(float(c[row * n + column]), dot_product(&a[row * k], &b[column * k], test.k), row, column);
    }
  }
}

void check_refusals(GemmLauncher launch) {
  auto* const good = unused_pointer<__nv_bfloat16>();
  auto* const misaligned = unused_pointer<__nv_bfloat16>(2);
  const auto refuses = [&](const Gemm& gemm, const char* message) {
    expect_refusal(message, [&] { launch(gemm, {}); });
  };
  refuses({good, good, good, 0, 8, 8}, "m is 0, but must be from 1 to 1073741824");
  refuses({good, good, good, 8, 12, 8}, "n is 12, but must be a multiple of 8");
  refuses({good, good, good, 8, 8, 0}, "k is 0, but must be from 1 to 1073741824");
  refuses({good, good, good, 8, 8, 100}, "k is 100, but must be a multiple of 8");
  refuses({nullptr, good, good, 8, 8, 8}, "a is null");
  refuses({good, good, misaligned, 8, 8, 8}, "c must be aligned to 16 bytes");
}

}  // namespace

int gemm_test_main(int argc, char** argv, Gpus gpus, GemmLauncher launch) {
  const auto check_results = [&] {
    for (const Case& test : kCases) check_result(launch, test);
  };
  return test_main(argc, argv, gpus, [&] { check_refusals(launch); }, check_results);
}

}  // namespace kernels::testing
