#include <algorithm>

#include "analyzer/ptx/parser.h"
#include "runtime-verify/cuda/driver.h"
#include "runtime-verify/runner/bundle_memory.h"
#include "runtime-verify/runner/replay.h"

namespace warplint::verify {
namespace {

/// Needs nothing of the host, so it also ends a kernel that outlives the supervisor. It never makes its three calls.
/// The driver prepares each at the first launch that has it, and waits for every running kernel to do that.
constexpr const char* kBackstop = R"(.version 7.0
.target sm_75
.address_size 64
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
.extern .func (.param .b64 memory) malloc(.param .b64 bytes);
.extern .func __assertfail(.param .b64 text, .param .b64 file, .param .b32 line, .param .b64 name, .param .b64 size);
// Naming __warplint_config keeps the agent from adding hooks.
.visible .entry backstop(.param .u64 state, .param .u64 nanoseconds) {
  .reg .b64 %state, %end, %now;
  .reg .b32 %seen;
  .reg .pred %p;
  ld.param.u64 %state, [state];
  ld.param.u64 %end, [nanoseconds];
  setp.ne.u64 %p, %state, 0;
  @%p bra start;
  call (%seen), vprintf, (%state, %state);
  call (%now), malloc, (%end);
  call __assertfail, (%now, %now, %seen, %now, %now);
start:
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
  st.volatile.u32 [%state], 1;
again:
  nanosleep.u32 100000;
  ld.volatile.u32 %seen, [%state];
  setp.eq.u32 %p, %seen, 2;
  @%p ret;
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %p, %now, %end;
  @%p bra again;
  st.volatile.u32 [%state], 3;
  fence.sc.sys;
  trap;
})";
enum BackstopState : uint8_t { kStarting, kWatching, kDismissed, kExpired };

CUfunction load(const std::string& ptx, const std::string& symbol, const std::string& target) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  if (const CUresult result = WARPLINT_DRIVER(cuModuleLoadData)(&module, ptx.c_str()); result != CUDA_SUCCESS) {
    throw InputError(cat(describe_gpu(), " cannot run this PTX for ", target, ": ", error_text(result)));
  }
  if (WARPLINT_DRIVER(cuModuleGetFunction)(&function, module, symbol.c_str()) != CUDA_SUCCESS) {
    throw InputError(cat("the bundle's PTX has no kernel ", symbol));
  }
  return function;
}

/// The driver reads as many bytes as the kernel declares, whatever it is given.
void require_matching_parameters(const ptx::Module& module, const formats::Launch& launch) {
  for (const ptx::Function& function : module.functions) {
    const auto fits = [](const ptx::Variable& declared, const formats::Parameter& given) {
      return declared.size == given.bytes.size();
    };
    if (function.name == launch.symbol && !std::ranges::equal(function.parameters, launch.parameters, fits)) {
      throw InputError("the bundle's parameters are not those of its kernel");
    }
  }
}

uint32_t reserve_shared_memory(const ptx::Module& module, const formats::Launch& launch, CUfunction kernel) {
  const auto is_dynamic = [](const ptx::Variable& one) { return one.space == ptx::Space::kShared && one.size == 0; };
  int bytes = static_cast<int>(launch.dynamic_shared_bytes);
  if (bytes == 0 && std::ranges::any_of(module.variables, is_dynamic)) {
    int fixed = 0;
    WARPLINT_REQUIRE(cuDeviceGetAttribute, &bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0);
    WARPLINT_REQUIRE(cuFuncGetAttribute, &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel);
    bytes -= fixed;
  }
  WARPLINT_REQUIRE(cuFuncSetAttribute, kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  return bytes;
}

/// A launch that has to enlarge the threads' stacks would wait for the backstop to end.
void reserve_stacks(CUfunction kernel) {
  int local_bytes = 0;
  size_t usual_bytes = 0;
  WARPLINT_REQUIRE(cuFuncGetAttribute, &local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel);
  WARPLINT_REQUIRE(cuCtxGetLimit, &usual_bytes, CU_LIMIT_STACK_SIZE);
  WARPLINT_REQUIRE(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, usual_bytes + local_bytes);
}

CUstream new_stream() {
  CUstream stream = nullptr;
  WARPLINT_REQUIRE(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

volatile uint32_t* start_backstop(Seconds limit) {
  void* memory = nullptr;
  WARPLINT_REQUIRE(cuMemHostAlloc, &memory, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
  auto* const state = static_cast<volatile uint32_t*>(memory);
  *state = kStarting;
  auto nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(limit).count();
  std::array<void*, 2> arguments{static_cast<void*>(&memory), &nanoseconds};
  CUstream stream = new_stream();
  WARPLINT_REQUIRE(cuLaunchKernel, load(kBackstop, "backstop", "sm_75"), 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(),
                   nullptr);
  // It has to be resident first: a kernel that hangs may leave it no room.
  while (*state == kStarting && WARPLINT_DRIVER(cuStreamQuery)(stream) == CUDA_ERROR_NOT_READY) {
  }
  return state;
}

}  // namespace

void launch_bundle(const formats::Bundle& bundle, Seconds limit) {
  const ptx::Module module = ptx::parse(bundle.ptx, "the bundle");
  const formats::Launch& launch = bundle.launch;
  require_matching_parameters(module, launch);
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);  // A late load would wait for the backstop to end.
  describe_gpu();
  CUcontext context = nullptr;
  WARPLINT_REQUIRE(cuDevicePrimaryCtxRetain, &context, 0);
  WARPLINT_REQUIRE(cuCtxSetCurrent, context);
  CUfunction kernel = load(bundle.ptx, launch.symbol, bundle.target);
  reserve_stacks(kernel);

  std::vector<std::vector<uint8_t>> parameters = build_parameters(launch);
  std::vector<void*> arguments(parameters.size());
  std::ranges::transform(parameters, arguments.begin(), [](std::vector<uint8_t>& bytes) { return bytes.data(); });

  std::vector<CUlaunchAttribute> attributes;
  if (volume(launch.cluster) > 1) {
    WARPLINT_REQUIRE(cuFuncSetAttribute, kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION});
    attributes.back().value.clusterDim = {launch.cluster[0], launch.cluster[1], launch.cluster[2]};
  }
  if (launch.is_cooperative) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE});
    attributes.back().value.cooperative = 1;
  }
  const CUlaunchConfig config{launch.grid[0],
                              launch.grid[1],
                              launch.grid[2],
                              launch.block[0],
                              launch.block[1],
                              launch.block[2],
                              reserve_shared_memory(module, launch, kernel),
                              new_stream(),
                              attributes.data(),
                              static_cast<unsigned>(attributes.size())};
  volatile uint32_t* const backstop = start_backstop(limit);
  CUresult result = WARPLINT_DRIVER(cuLaunchKernelEx)(&config, kernel, arguments.data(), nullptr);
  if (result == CUDA_SUCCESS) result = WARPLINT_DRIVER(cuStreamSynchronize)(config.hStream);
  if (*backstop == kExpired) throw InputError(cat("the kernel was still running after ", limit.count(), " s"));
  *backstop = kDismissed;
  if (result != CUDA_SUCCESS) throw InputError("the kernel failed on the witness's inputs: " + error_text(result));
}

}  // namespace warplint::verify
