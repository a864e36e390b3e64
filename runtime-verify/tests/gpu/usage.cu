// The ways in which programs use a GPU. Usage: usage WAY good|bad.
// The bad form of each makes one mistake, in its last launch.
#include <string>

#include <cuda.h>

#include "launcher.cuh"

using launcher::check_cuda;

constexpr int kThreads = 128;

__device__ __noinline__ void meet(bool skips) {
  if (!skips) __syncthreads();
}

template <bool kCalls>
__global__ void __launch_bounds__(kThreads) rotate(unsigned* data, const int* rounds, const int* skips_barrier) {
  __shared__ unsigned slots[kThreads];
  unsigned value = data[blockIdx.x * kThreads + threadIdx.x];
  for (int round = 0; round < *rounds; ++round) {
    slots[threadIdx.x] = value;
    if (kCalls) {
      meet(*skips_barrier != 0);
    } else if (*skips_barrier == 0) {
      __syncthreads();
    }
    value += slots[(threadIdx.x + 32) % kThreads];
    __syncthreads();
  }
  data[blockIdx.x * kThreads + threadIdx.x] = value;
}

__global__ void await_flag(const volatile int* flag) {
  while (*flag != 0) {
  }
}

static int* device_int(int value) {
  int* pointer = nullptr;
  check_cuda(cudaMalloc(&pointer, sizeof value));
  check_cuda(cudaMemcpy(pointer, &value, sizeof value, cudaMemcpyHostToDevice));
  return pointer;
}

static void use_streams(const int* rounds, const int* never, const int* last) {
  const launcher::Data data[4];
  cudaStream_t streams[4];
  for (cudaStream_t& stream : streams) check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  kernels::testing::run_watched([&](cudaStream_t) {
    for (int i = 0; i < 40; ++i)
      rotate<false><<<8, kThreads, 0, streams[i % 4]>>>(data[i % 4], rounds, i == 39 ? last : never);
    for (cudaStream_t stream : streams) check_cuda(cudaStreamSynchronize(stream));
  });
}

static void use_graph(const int* rounds, int* skips, const int* last) {
  const launcher::Data data;
  cudaStream_t capture;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check_cuda(cudaStreamCreate(&capture));
  check_cuda(cudaStreamBeginCapture(capture, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 2; ++i) rotate<false><<<8, kThreads, 0, capture>>>(data, rounds, skips);
  check_cuda(cudaStreamEndCapture(capture, &graph));
  check_cuda(cudaGraphInstantiate(&executable, graph));
  kernels::testing::run_watched([&](cudaStream_t stream) {
    for (int i = 0; i < 10; ++i) check_cuda(cudaGraphLaunch(executable, stream));
    check_cuda(cudaMemcpyAsync(skips, last, sizeof(int), cudaMemcpyDeviceToDevice, stream));
    check_cuda(cudaGraphLaunch(executable, stream));
  });
}

__global__ void open_gate(cudaGraphConditionalHandle gate) { cudaGraphSetConditional(gate, 1); }

static cudaKernelNodeParams node_of(void* kernel, void** arguments) { return {kernel, 8, kThreads, 0, arguments}; }

static void use_conditional_node(const int* rounds, const int* last) {
  launcher::Data data;
  cudaGraph_t graph;
  cudaGraphConditionalHandle gate;
  check_cuda(cudaGraphCreate(&graph, 0));
  check_cuda(cudaGraphConditionalHandleCreate(&gate, graph));
  void* gate_arguments[] = {&gate};
  cudaKernelNodeParams opener = node_of(reinterpret_cast<void*>(open_gate), gate_arguments);
  opener.gridDim = opener.blockDim = 1;
  cudaGraphNode_t first, condition, inner;
  check_cuda(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &opener));
  cudaGraphNodeParams branch = {cudaGraphNodeTypeConditional};
  branch.conditional.handle = gate;
  branch.conditional.type = cudaGraphCondTypeIf;
  branch.conditional.size = 1;
  check_cuda(cudaGraphAddNode(&condition, graph, &first, nullptr, 1, &branch));
  void* arguments[] = {&data.memory, &rounds, &last};
  const cudaKernelNodeParams body = node_of(reinterpret_cast<void*>(rotate<false>), arguments);
  check_cuda(cudaGraphAddKernelNode(&inner, branch.conditional.phGraph_out[0], nullptr, 0, &body));
  cudaGraphExec_t executable;
  check_cuda(cudaGraphInstantiate(&executable, graph));
  check_cuda(cudaGraphUpload(executable, nullptr));
  kernels::testing::run_watched([&](cudaStream_t stream) { check_cuda(cudaGraphLaunch(executable, stream)); });
}

static void update_node(const int* rounds, const int* skips, const int* last) {
  launcher::Data data;
  void* arguments[] = {&data.memory, &rounds, &skips};
  const cudaKernelNodeParams parameters = node_of(reinterpret_cast<void*>(rotate<false>), arguments);
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  check_cuda(cudaGraphCreate(&graph, 0));
  check_cuda(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  check_cuda(cudaGraphInstantiate(&executable, graph));
  kernels::testing::run_watched([&](cudaStream_t stream) {
    for (int i = 0; i < 10; ++i) check_cuda(cudaGraphLaunch(executable, stream));
    skips = last;
    check_cuda(cudaGraphExecKernelNodeSetParams(executable, node, &parameters));
    check_cuda(cudaGraphLaunch(executable, stream));
  });
}

// A kernel's handle belongs to no context, and the launch goes to that of its stream.
static void use_other_context(const int* rounds, const int* last) {
  launcher::Data data;
  cudaKernel_t kernel;
  check_cuda(cudaGetKernel(&kernel, rotate<false>));
  void* arguments[] = {&data.memory, &rounds, &last};
  kernels::testing::run_watched([&](cudaStream_t stream) {
    CUcontext own;
    cuCtxPopCurrent(&own);
    const CUresult result =
        cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 8, 1, 1, kThreads, 1, 1, 0, stream, arguments, nullptr);
    cuCtxPushCurrent(own);
    if (result != CUDA_SUCCESS) throw std::runtime_error("the launch failed");
  });
}

int main(int argc, char** argv) {
  if (argc != 3) return std::puts("usage: usage streams|graph|conditional|update|context|flood|call|spin good|bad"), 2;
  const std::string way = argv[1];
  return launcher::run([&] {
    const int* const last = device_int(argv[2] == std::string("bad"));
    if (way == "streams") use_streams(device_int(50), device_int(0), last);
    if (way == "graph") use_graph(device_int(50), device_int(0), last);
    if (way == "conditional") use_conditional_node(device_int(50), last);
    if (way == "update") update_node(device_int(50), device_int(0), last);
    if (way == "context") use_other_context(device_int(50), last);
    if (way == "flood") launcher::launch(rotate<false>, 512, kThreads, launcher::Data(), device_int(200), last);
    if (way == "call") launcher::launch(rotate<true>, 8, kThreads, launcher::Data(), device_int(50), last);
    if (way == "spin") launcher::launch(await_flag, 1, 32, last);
  });
}
