#include "runtime-verify/agent/context.h"

#include <cstring>
#include <iostream>
#include <thread>

#include "runtime-verify/protocol/socket.h"

namespace warplint::verify {
namespace {

constexpr const char* kTrapKernel = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry stop() { trap; }\n";
constexpr std::chrono::milliseconds kPatience(500);
/// A try_wait may sleep for milliseconds before it fails.
constexpr std::chrono::milliseconds kTimeToAnswer(100);

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  WARPLINT_DRIVER(cuStreamIsCapturing)(stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace

Context::Context(CUcontext context, AgentSettings settings, Loader& loader)
    : context_(context), settings_(std::move(settings)), loader_(loader) {
  try {
    connect();
    allocate();
    is_open_ = true;
    std::thread(&Context::serve, this).detach();
  } catch (const InputError& error) {
    send(message::kError, error.what());
    if (socket_ < 0) std::cerr << "warplint-verify: " << error.what() << '\n';
  }
}

void Context::connect() {
  socket_ = connect_to(settings_.socket);
  host_ = map_host_state(receive_file(socket_));
}

void Context::allocate() {
  int least = 0;
  int greatest = 0;
  WARPLINT_REQUIRE(cuCtxGetStreamPriorityRange, &least, &greatest);
  WARPLINT_REQUIRE(cuStreamCreateWithPriority, &serving_stream_, CU_STREAM_NON_BLOCKING, greatest);
  WARPLINT_REQUIRE(cuStreamCreate, &arming_stream_, CU_STREAM_NON_BLOCKING);

  CUdeviceptr device_state = 0;
  CUdeviceptr host_state = 0;
  WARPLINT_REQUIRE(cuMemAlloc, &device_state, sizeof(DeviceMemory));
  WARPLINT_REQUIRE(cuMemsetD8Async, device_state, 0, sizeof(DeviceMemory), arming_stream_);
  WARPLINT_REQUIRE(cuStreamSynchronize, arming_stream_);
  WARPLINT_REQUIRE(cuMemHostRegister, host_, sizeof(HostState), CU_MEMHOSTREGISTER_DEVICEMAP);
  WARPLINT_REQUIRE(cuMemHostGetDevicePointer, &host_state, host_, 0);
  config_ = {.device_state = device_state,
             .host_state = host_state,
             .checks_repeats = settings_.checks_repeats ? 1U : 0U,
             .has_delays = settings_.jitter != 0 ? 1U : 0U,
             .jitter = settings_.jitter};

  // Without it a hang still ends, with the process.
  CUmodule module = nullptr;
  if (WARPLINT_DRIVER(cuModuleLoadData)(&module, kTrapKernel) == CUDA_SUCCESS) {
    WARPLINT_DRIVER(cuModuleGetFunction)(&trap_, module, "stop");
  }
}

void Context::send(const char* kind, const nlohmann::json& content) {
  const std::scoped_lock lock(sending_);
  send_all(socket_, nlohmann::json::array({kind, content}).dump() + '\n');
}

std::optional<SiteTable> Context::send_tables(CUmodule module, const std::string& function,
                                              std::set<std::string>& seen) {
  CUdeviceptr address = 0;
  size_t size = 0;
  if (!seen.insert(function).second ||
      WARPLINT_DRIVER(cuModuleGetGlobal)(&address, &size, module, table_symbol(function).c_str()) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  std::string text(size, '\0');
  WARPLINT_REQUIRE(cuMemcpyDtoHAsync, text.data(), address, size, arming_stream_);
  WARPLINT_REQUIRE(cuStreamSynchronize, arming_stream_);
  text.erase(0, kTableTextOffset);
  text.resize(std::strlen(text.c_str()));
  SiteTable table = decode(text);
  send(message::kTable, text);
  for (const std::string& callee : table.callees) send_tables(module, callee, seen);
  return table;
}

bool Context::arm_module(const Kernel& kernel) {
  if (!is_open_) throw InputError("the checker could not be set up");
  CUmodule module = nullptr;
  WARPLINT_REQUIRE(cuFuncGetModule, &module, kernel.function);
  std::set<std::string> seen;
  const std::optional<SiteTable> table = send_tables(module, kernel.symbol, seen);
  if (!table) return false;

  for (const formats::Delay& delay : settings_.delays) {
    const SiteId site = find_site(*table, delay);
    if (site == 0) continue;
    config_.has_delays = 1;
    config_.delayed_site = site;
    config_.delayed_warp_bits = delay.holds_block ? Thread::warp_in_cluster(kMostBlocksPerCluster - 1, 0) : UINT32_MAX;
    config_.delayed_warp = delay.warp & config_.delayed_warp_bits;
    config_.delayed_cluster = settings_.delayed_cluster;
    config_.delayed_turn = delay.occurrence;
    send(message::kDelayPlaced, nullptr);
  }
  CUdeviceptr address = 0;
  size_t size = 0;
  WARPLINT_REQUIRE(cuModuleGetGlobal, &address, &size, module, kConfigSymbol);
  WARPLINT_REQUIRE(cuMemcpyHtoDAsync, address, &config_, sizeof config_, arming_stream_);
  const uint32_t index = indices_.try_emplace(kernel.symbol, indices_.size() % kMostKernels).first->second;
  WARPLINT_REQUIRE(cuModuleGetGlobal, &address, &size, module, table_symbol(kernel.symbol).c_str());
  WARPLINT_REQUIRE(cuMemcpyHtoDAsync, address, &index, sizeof index, arming_stream_);
  WARPLINT_REQUIRE(cuStreamSynchronize, arming_stream_);
  send(message::kArmed, {kernel.symbol, index});
  return true;
}

std::shared_ptr<Context::Kernel> Context::arm(CUfunction handle) {
  const std::scoped_lock lock(arming_);
  std::shared_ptr<Kernel>& kernel = kernels_[handle];
  if (kernel) return kernel;
  kernel = std::make_shared<Kernel>();
  kernel->function = handle;
  kernel->symbol = "(unknown)";
  try {
    CUmodule module = nullptr;
    if (WARPLINT_DRIVER(cuFuncGetModule)(&module, handle) != CUDA_SUCCESS) {
      WARPLINT_REQUIRE(cuKernelGetFunction, &kernel->function, reinterpret_cast<CUkernel>(handle));
    }
    const char* symbol = nullptr;
    WARPLINT_REQUIRE(cuFuncGetName, &symbol, kernel->function);
    kernel->symbol = symbol;
    kernel->is_armed = arm_module(*kernel);
    const std::string failure = kernel->is_armed ? "" : loader_.failure_of(symbol);
    if (!failure.empty()) kernel->failure = "it could not be instrumented: " + failure;
  } catch (const InputError& error) {
    kernel->failure = error.what();
  }
  return kernel;
}

void Context::note_launch(Kernel& kernel, std::optional<CUstream> stream) {
  if (kernel.is_armed && kernel.was_launched) return;
  const bool runs_now = stream && !is_capturing(*stream);
  if (kernel.is_armed) {
    if (runs_now && !kernel.was_launched.exchange(true)) send(message::kLaunched, kernel.symbol);
    return;
  }
  if (runs_now) unchecked_.add(kernel.symbol, *stream);
  const bool is_first = !kernel.was_launched.exchange(true);
  const std::scoped_lock lock(counting_);
  if (!runs_now) has_unchecked_nodes_ = true;
  if (!kernel.failure.empty()) {
    if (is_first) send(message::kUnchecked, {kernel.symbol, kernel.failure});
  } else if (is_first) {
    send(message::kWithoutPtx, {kernel.symbol, 1});
  } else {
    ++launches_without_ptx_[kernel.symbol];
  }
}

void Context::note_graph_launch(CUstream stream) {
  if (has_unchecked_nodes_ && !is_capturing(stream)) unchecked_.add("(a kernel of a graph)", stream);
}

void Context::send_counts() {
  const std::scoped_lock lock(counting_);
  for (const auto& [symbol, count] : std::exchange(launches_without_ptx_, {}))
    send(message::kWithoutPtx, {symbol, count});
}

void Context::forget_kernels() {
  const std::scoped_lock lock(arming_);
  kernels_.clear();
}

/// A copy engine does the work, so it goes ahead while every SM hangs.
void Context::send_snapshot() {
  send_counts();
  CUresult result = WARPLINT_DRIVER(cuMemcpyDtoHAsync)(
      &host_->snapshot, config_.device_state + offsetof(DeviceMemory, state), sizeof(DeviceState), serving_stream_);
  if (result == CUDA_SUCCESS) result = WARPLINT_DRIVER(cuStreamSynchronize)(serving_stream_);
  if (result == CUDA_SUCCESS) return send(message::kSnapshot, unchecked_.running());
  is_open_ = false;
  if (result != CUDA_ERROR_DEINITIALIZED) send(message::kDeviceFailure, error_text(result));
}

void Context::declare_hang() {
  host_->snapshot.has_hung = 1;
  WARPLINT_DRIVER(cuMemcpyHtoDAsync)(config_.device_state + offsetof(DeviceMemory, state.has_hung),
                                     &host_->snapshot.has_hung, sizeof(uint32_t), serving_stream_);
  WARPLINT_DRIVER(cuStreamSynchronize)(serving_stream_);
  std::this_thread::sleep_for(kTimeToAnswer);
}

void Context::serve() {
  is_in_agent = true;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  WARPLINT_DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
  WARPLINT_DRIVER(cuCtxSetCurrent)(context_);
  while (const std::optional<char> order = receive_byte(socket_)) {
    const std::scoped_lock lock(serving_);
    if (!is_open_) break;
    if (order == command::kLastSnapshot) declare_hang();
    if (order == command::kSnapshot || order == command::kLastSnapshot) send_snapshot();
    if (order == command::kTrap && trap_ != nullptr) {
      WARPLINT_DRIVER(cuLaunchKernel)(trap_, 1, 1, 1, 1, 1, 1, 0, serving_stream_, nullptr, nullptr);
    }
  }
  host_->is_abandoned = 1;
}

void Context::close(bool takes_snapshot) {
  const std::unique_lock lock(serving_, kPatience);
  if (lock && is_open_ && takes_snapshot && WARPLINT_DRIVER(cuCtxPushCurrent)(context_) == CUDA_SUCCESS) {
    send_snapshot();
    WARPLINT_DRIVER(cuCtxPopCurrent)(nullptr);
  }
  send_counts();
  is_open_ = false;
  shutdown(socket_, SHUT_RDWR);
}

}  // namespace warplint::verify
