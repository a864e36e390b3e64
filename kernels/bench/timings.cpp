// Times the kernels that run on Hopper, and those baselines that need no PyTorch. Prints a JSON object for each row
// of compare.py's table. Samples of the matrix kernels' results are checked against the CPU reference.
#include <chrono>
#include <cstdio>
#include <thread>

#include <cublas_v2.h>

#include "attention_hopper/attention_hopper.h"
#include "collectives/collectives.h"
#include "gemm_ampere/gemm_ampere.h"
#include "gemm_fp8_hopper/gemm_fp8_hopper.h"
#include "gemm_hopper/gemm_hopper.h"
#include "gemm_stream_k/gemm_stream_k.h"
#include "stencil_cluster/stencil_cluster.h"
#include "testing/device_array.h"
#include "testing/reference.h"
#include "testing/watchdog.h"

namespace kernels::testing {
namespace {

// compare.py times PyTorch in the same way.
constexpr int kWarmUps = 5;
constexpr int kRepeats = 21;
constexpr std::chrono::milliseconds kRest{500};

using Enqueue = std::function<void(const LaunchOptions&)>;

// The rest lets every contender start from the same power state.
float median_milliseconds(const Enqueue& enqueue, const LaunchOptions& options) {
  std::this_thread::sleep_for(kRest);
  cudaEvent_t events[kRepeats + 1];
  for (cudaEvent_t& event : events) check_cuda(cudaEventCreate(&event));
  for (int i = 0; i < kWarmUps; ++i) enqueue(options);
  check_cuda(cudaEventRecord(events[0], options.stream));
  for (int i = 0; i < kRepeats; ++i) {
    enqueue(options);
    check_cuda(cudaEventRecord(events[i + 1], options.stream));
  }
  check_cuda(cudaStreamSynchronize(options.stream));
  std::vector<float> times(kRepeats);
  for (int i = 0; i < kRepeats; ++i) check_cuda(cudaEventElapsedTime(&times[i], events[i], events[i + 1]));
  for (cudaEvent_t event : events) check_cuda(cudaEventDestroy(event));
  std::sort(times.begin(), times.end());
  return times[kRepeats / 2];
}

// The watchdog takes an SM, and with it the room for a cluster. A persistent grid must leave that room.
float watched_median_milliseconds(const Enqueue& enqueue, int cluster_size = 2, int blocks_per_sm = 1) {
  int multiprocessors = 0;
  check_cuda(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const int max_blocks = (multiprocessors - cluster_size) * blocks_per_sm;
  float median = 0;
  run_watched([&](cudaStream_t stream) { median = median_milliseconds(enqueue, {stream, max_blocks}); });
  return median;
}

struct Timing {
  const char* name;
  double milliseconds;
};

// `work` counts operations or bytes, as `unit` says.
void report(Timing ours, Timing baseline, const std::string& problem, double work, const char* unit) {
  std::printf(R"({"kernel": "%s", "milliseconds": %f, "baseline": "%s", "baseline_milliseconds": %f, )"
              R"("problem": "%s", "work": %.0f, "unit": "%s"})"
              "\n",
              ours.name, ours.milliseconds, baseline.name, baseline.milliseconds, problem.c_str(), work, unit);
}

// Calls check(row) for rows that cover all positions in a tile.
void sample_rows(size_t rows, size_t samples, const std::function<void(size_t)>& check) {
  for (size_t row = 0; row < rows; row += rows / samples + 1) check(row);
}

void check_cublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

float time_cublas(const Gemm& gemm) {
  cublasHandle_t handle = nullptr;
  check_cublas(cublasCreate(&handle));
  const float one = 1, zero = 0;
  const auto multiply = [&](const LaunchOptions&) {
    // cuBLAS is column-major, so it is asked for the transpose.
    check_cublas(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, gemm.n, gemm.m, gemm.k, &one, gemm.b, CUDA_R_16BF,
                              gemm.k, gemm.a, CUDA_R_16BF, gemm.k, &zero, gemm.c, CUDA_R_16BF, gemm.n,
                              CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  };
  const float median = median_milliseconds(multiply, {});
  check_cublas(cublasDestroy(handle));
  return median;
}

float time_fp8(int size) {
  const size_t elements = size_t(size) * size;
  const int steps = size / kScaleBlock;
  const auto a = random_values<__nv_fp8_e4m3>(elements, 100), b = random_values<__nv_fp8_e4m3>(elements, 100);
  const auto a_scales = random_floats(steps * size, 0.01f), b_scales = random_floats(steps * steps, 0.01f);
  const DeviceArray<__nv_fp8_e4m3> device_a(a), device_b(b);
  const DeviceArray<float> device_a_scales(a_scales), device_b_scales(b_scales);
  const DeviceArray<__nv_bfloat16> device_c(elements);
  const ScaledGemm gemm{device_a.data(),
                        device_a_scales.data(),
                        device_b.data(),
                        device_b_scales.data(),
                        device_c.data(),
                        size,
                        size,
                        size};
  const float milliseconds =
      watched_median_milliseconds([&](const LaunchOptions& options) { gemm_fp8_hopper(gemm, options); });
  const auto c = device_c.read();
  sample_rows(size, 512, [&](size_t row) {
    const size_t column = row * 37 % size;
    const Expected expected = scaled_dot_product(&a[row * size], &a_scales[row], size, &b[column * size],
                                                 &b_scales[column / kScaleBlock * steps], size);
    expect_near(float(c[row * size + column]), expected, row, column);
  });
  return milliseconds;
}

// One problem, on which several kernels are timed and checked.
class GemmProblem {
 public:
  GemmProblem(int m, int n, int k)
      : m_(m),
        n_(n),
        k_(k),
        a_(random_values<__nv_bfloat16>(size_t(m) * k)),
        b_(random_values<__nv_bfloat16>(size_t(n) * k)),
        device_a_(a_),
        device_b_(b_) {}

  double operations() const { return 2.0 * m_ * n_ * k_; }

  float checked(const std::function<float(const Gemm&)>& time) const {
    const DeviceArray<__nv_bfloat16> device_c(size_t(m_) * n_);
    const float milliseconds = time({device_a_.data(), device_b_.data(), device_c.data(), m_, n_, k_});
    const auto c = device_c.read();
    sample_rows(m_, 512, [&](size_t row) {
      const size_t column = row * 37 % n_;
      expect_near(float(c[row * n_ + column]), dot_product(&a_[row * k_], &b_[column * k_], k_), row, column);
    });
    return milliseconds;
  }

  float time(const std::function<void(const Gemm&, const LaunchOptions&)>& launch) const {
    return checked([&](const Gemm& gemm) {
      return watched_median_milliseconds([&](const LaunchOptions& options) { launch(gemm, options); });
    });
  }

 private:
  int m_, n_, k_;
  std::vector<__nv_bfloat16> a_, b_;
  DeviceArray<__nv_bfloat16> device_a_, device_b_;
};

void time_gemms(int size) {
  const GemmProblem gemm(size, size, size);
  const std::string problem = std::to_string(size) + "³";
  const Timing cublas{"cuBLAS", gemm.checked(time_cublas)};
  const Timing hopper{"gemm_hopper", gemm.time(gemm_hopper)};
  report({"gemm_ampere", gemm.time(gemm_ampere)}, cublas, problem, gemm.operations(), "TFLOP/s");
  report(hopper, cublas, problem, gemm.operations(), "TFLOP/s");
  report({"gemm_fp8_hopper", time_fp8(size)}, hopper, problem, gemm.operations(), "TFLOP/s");
}

// For problems with fewer tiles than the GPU has SMs.
void time_stream_k(int m, int n, int k) {
  const GemmProblem gemm(m, n, k);
  const DeviceArray<char> workspace{std::vector<char>(kStreamKWorkspaceBytes)};
  const auto stream_k = [&](const Gemm& problem, const LaunchOptions& options) {
    gemm_stream_k(problem, workspace.data(), options);
  };
  const std::string problem = std::to_string(m) + " × " + std::to_string(n) + " × " + std::to_string(k);
  const Timing cublas{"cuBLAS", gemm.checked(time_cublas)};
  report({"gemm_hopper", gemm.time(gemm_hopper)}, cublas, problem, gemm.operations(), "TFLOP/s");
  report({"gemm_stream_k", gemm.time(stream_k)}, cublas, problem, gemm.operations(), "TFLOP/s");
}

// Each kernel is compared with a copy that moves as many bytes, reads and writes together.
void time_memory_bound() {
  constexpr int kElements = 1 << 27;
  constexpr int kColumns = 4096;
  constexpr int kStencilColumns = 512;
  constexpr double kBytes = 4.0 * kElements;
  const auto values = random_floats(kElements, 100);
  const DeviceArray<float> floats(values), smoothed(kElements);
  const DeviceArray<int> integers(std::vector<int>(values.begin(), values.end()));
  const DeviceArray<int> output(kElements), per_row(kElements / kColumns);
  const auto copy = [&](const LaunchOptions&) {
    check_cuda(cudaMemcpyAsync(output.data(), integers.data(), kBytes, cudaMemcpyDeviceToDevice));
  };
  const double copy_milliseconds_per_byte = median_milliseconds(copy, {}) / (2 * kBytes);
  const auto report_bytes = [&](Timing ours, const std::string& problem, double bytes) {
    report(ours, {"cudaMemcpy", copy_milliseconds_per_byte * bytes}, problem, bytes, "TB/s");
  };

  const IntRows rows{integers.data(), kElements / kColumns, kColumns};
  const std::string shape = std::to_string(rows.rows) + " × " + std::to_string(kColumns);
  const auto sum = [&](const LaunchOptions& options) { sum_rows(rows, per_row.data(), options.stream); };
  const auto scan = [&](const LaunchOptions& options) { scan_rows(rows, output.data(), options.stream); };
  const auto compact = [&](const LaunchOptions& options) {
    compact_rows(rows, 0, output.data(), per_row.data(), options.stream);
  };
  report_bytes({"sum_rows", watched_median_milliseconds(sum)}, shape, kBytes);
  report_bytes({"scan_rows", watched_median_milliseconds(scan)}, shape, 2 * kBytes);
  report_bytes({"compact_rows", watched_median_milliseconds(compact)}, shape + ", half kept", 1.5 * kBytes);

  const Smoothing smoothing{floats.data(), smoothed.data(), kElements / kStencilColumns, kStencilColumns, 4};
  const auto smooth = [&](const LaunchOptions& options) { stencil_cluster(smoothing, options); };
  report_bytes({"stencil_cluster", watched_median_milliseconds(smooth, 4, 3)},
               std::to_string(smoothing.rows) + " × " + std::to_string(kStencilColumns) + ", 4 sweeps", 2 * kBytes);
}

void time_attention(int heads, int length) {
  const size_t elements = size_t(heads) * length * kHeadSize;
  const auto q = random_values<__nv_bfloat16>(elements), k = random_values<__nv_bfloat16>(elements);
  const auto v = random_values<__nv_bfloat16>(elements);
  const DeviceArray<__nv_bfloat16> device_q(q), device_k(k), device_v(v);
  for (const bool causal : {false, true}) {
    const DeviceArray<__nv_bfloat16> device_out(elements);
    const Attention attention{device_q.data(), device_k.data(), device_v.data(), device_out.data(),
                              heads,           length,          kHeadSize,       causal};
    const float milliseconds =
        watched_median_milliseconds([&](const LaunchOptions& options) { attention_hopper(attention, options); });
    const auto out = device_out.read();
    sample_rows(heads * length, 37, [&](size_t row) {
      const int query = row % length;
      const size_t head_start = (row - query) * kHeadSize;
      const auto expected =
          attention_row(&q[row * kHeadSize], &k[head_start], &v[head_start], causal ? query + 1 : length);
      for (int i = 0; i < kHeadSize; ++i) expect_near(float(out[row * kHeadSize + i]), expected[i], row, i);
    });
    std::printf(R"({"kernel": "attention_hopper", "milliseconds": %f, "heads": %d, "length": %d, "causal": %s})"
                "\n",
                milliseconds, heads, length, causal ? "true" : "false");
  }
}

}  // namespace
}  // namespace kernels::testing

int main() try {
  using namespace kernels::testing;
  time_memory_bound();
  time_gemms(4096);
  time_gemms(8192);
  time_stream_k(128, 8192, 8192);
  time_stream_k(1024, 1024, 16384);
  time_attention(64, 4096);
  time_attention(16, 16384);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
