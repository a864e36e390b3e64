// CUB's algorithms, whose blocks pass results on through flags in global memory. Usage: cub_program NAME
#include <string>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "launcher.cuh"

constexpr int kItems = 200'000;

static void apply(const std::string& name) {
  const unsigned* const in = launcher::Data(false, kItems);
  unsigned* const out = launcher::Data(true, kItems);
  int* const count = launcher::Data(true, 1);
  size_t bytes = 16 << 20;
  void* scratch = nullptr;
  launcher::check_cuda(cudaMalloc(&scratch, bytes));
  kernels::testing::run_watched([&](cudaStream_t stream) {
    launcher::check_cuda(name == "scan"     ? cub::DeviceScan::ExclusiveSum(scratch, bytes, in, out, kItems, stream)
                         : name == "reduce" ? cub::DeviceReduce::Sum(scratch, bytes, in, out, kItems, stream)
                         : name == "unique"
                             ? cub::DeviceSelect::Unique(scratch, bytes, in, out, count, kItems, stream)
                             : cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, kItems, 0, 32, stream));
  });
}

int main(int argc, char** argv) {
  if (argc != 2) return std::puts("usage: cub_program scan|reduce|unique|sort"), 2;
  return launcher::run([&] { apply(argv[1]); });
}
