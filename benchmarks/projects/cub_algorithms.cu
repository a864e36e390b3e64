// One call of each of CUB's device algorithms. -DALGORITHM=name chooses the one that a unit instantiates.
#include <cub/cub.cuh>
#include <cuda/std/functional>

template <class T>
struct Buffers {
  void* scratch;
  size_t scratch_bytes;
  const T* in;
  T* out;
  const float* values_in;
  float* values_out;
  const int* offsets;
  int* counts;
};

struct IsOdd {
  __device__ bool operator()(int value) const { return (value & 1) != 0; }
};

template <class T>
cudaError_t adjacent_difference(Buffers<T> b, int n) {
  return cub::DeviceAdjacentDifference::SubtractLeftCopy(b.scratch, b.scratch_bytes, b.in, b.out, n);
}

template <class T>
cudaError_t histogram(Buffers<T> b, int n) {
  return cub::DeviceHistogram::HistogramEven(b.scratch, b.scratch_bytes, b.in, b.counts, 129, 0, 128, n);
}

template <class T>
cudaError_t merge(Buffers<T> b, int n) {
  return cub::DeviceMerge::MergeKeys(b.scratch, b.scratch_bytes, b.in, n, b.offsets, n, b.out);
}

template <class T>
cudaError_t merge_sort(Buffers<T> b, int n) {
  return cub::DeviceMergeSort::SortKeys(b.scratch, b.scratch_bytes, b.out, n, cuda::std::less<T>{});
}

template <class T>
cudaError_t partition(Buffers<T> b, int n) {
  return cub::DevicePartition::If(b.scratch, b.scratch_bytes, b.in, b.out, b.counts, n, IsOdd{});
}

template <class T>
cudaError_t radix_sort(Buffers<T> b, int n) {
  return cub::DeviceRadixSort::SortPairs(b.scratch, b.scratch_bytes, b.in, b.out, b.values_in, b.values_out, n);
}

template <class T>
cudaError_t reduce(Buffers<T> b, int n) {
  return cub::DeviceReduce::Sum(b.scratch, b.scratch_bytes, b.in, b.out, n);
}

template <class T>
cudaError_t reduce_by_key(Buffers<T> b, int n) {
  return cub::DeviceReduce::ReduceByKey(b.scratch, b.scratch_bytes, b.in, b.out, b.values_in, b.values_out, b.counts,
                                        cuda::std::plus<float>{}, n);
}

template <class T>
cudaError_t run_length_encode(Buffers<T> b, int n) {
  return cub::DeviceRunLengthEncode::NonTrivialRuns(b.scratch, b.scratch_bytes, b.in, b.out, b.counts + 1, b.counts, n);
}

template <class T>
cudaError_t scan(Buffers<T> b, int n) {
  return cub::DeviceScan::ExclusiveSum(b.scratch, b.scratch_bytes, b.in, b.out, n);
}

template <class T>
cudaError_t scan_by_key(Buffers<T> b, int n) {
  return cub::DeviceScan::InclusiveSumByKey(b.scratch, b.scratch_bytes, b.in, b.values_in, b.values_out, n);
}

template <class T>
cudaError_t segmented_reduce(Buffers<T> b, int n) {
  return cub::DeviceSegmentedReduce::Sum(b.scratch, b.scratch_bytes, b.in, b.out, n, b.offsets, b.offsets + 1);
}

template <class T>
cudaError_t select(Buffers<T> b, int n) {
  return cub::DeviceSelect::If(b.scratch, b.scratch_bytes, b.in, b.out, b.counts, n, IsOdd{});
}

template <class T>
cudaError_t unique_by_key(Buffers<T> b, int n) {
  return cub::DeviceSelect::UniqueByKey(b.scratch, b.scratch_bytes, b.in, b.values_in, b.out, b.values_out, b.counts,
                                        n);
}

template cudaError_t ALGORITHM<int>(Buffers<int>, int);
