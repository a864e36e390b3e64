#include "runtime-verify/agent/loader.h"

#include <memory>
#include <sstream>

#include "runtime-verify/instrument/images.h"

namespace warplint::verify {
namespace {

using Module = std::unique_ptr<CUmod_st, decltype(&cuModuleUnload)>;

/// The runtime loads its libraries before it has a context. All GPUs are taken to be like the first.
uint32_t architecture() {
  CUdevice device = 0;
  WARPLINT_DRIVER(cuCtxGetDevice)(&device);
  int major = 0;
  int minor = 0;
  WARPLINT_DRIVER(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  WARPLINT_DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return (10 * major) + minor;
}

Module load(const void* image) {
  std::array<char, 1024> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  const CUresult result =
      WARPLINT_DRIVER(cuModuleLoadDataEx)(&module, image, options.size(), options.data(), values.data());
  const std::string_view reason = log.data();
  if (result != CUDA_SUCCESS) throw InputError(cat(error_text(result), ' ', reason.substr(0, reason.find('\n'))));
  return {module, WARPLINT_DRIVER(cuModuleUnload)};
}

/// What leaves a kernel's largest block as large as it is.
uint32_t register_limit(CUmodule original, const std::string& symbol) {
  constexpr int kRegistersOfBlock = 1 << 16;
  constexpr int kGranule = 8;
  constexpr int kMostRegisters = 255;
  CUfunction function = nullptr;
  int threads = 0;
  WARPLINT_REQUIRE(cuModuleGetFunction, &function, original, symbol.c_str());
  WARPLINT_REQUIRE(cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
  return std::min(kRegistersOfBlock / threads / kGranule * kGranule, kMostRegisters);
}

}  // namespace

std::string Loader::instrument_and_try(const void* image, const std::string& ptx) {
  CUcontext context = nullptr;
  WARPLINT_DRIVER(cuCtxGetCurrent)(&context);
  if (context == nullptr) {
    WARPLINT_REQUIRE(cuDevicePrimaryCtxRetain, &context, 0);
    ++borrowings_;
  }
  const CurrentContext current(context);
  Module original(nullptr, nullptr);
  HookOptions options = options_;
  options.register_limit = [&](const std::string& symbol) {
    if (!original) original = load(unwrapped(image));
    return register_limit(original.get(), symbol);
  };
  std::string text = instrument(ptx, "its PTX", options);
  // A library is compiled at its first use, when it is too late to go back. The driver's cache keeps this work.
  load(text.c_str());
  return text;
}

std::optional<std::string> Loader::substitute(const void* image) {
  std::optional<ImagePtx> ptx;
  try {
    ptx = ptx_in(image, architecture());
    if (!ptx || is_instrumented(ptx->text) || ptx->text.find(".entry") == std::string::npos) return std::nullopt;
    return instrument_and_try(image, ptx->text);
  } catch (const InputError& error) {
    if (!ptx) throw InputError(cat("a module cannot be read: ", error.what()));
    // That copy is not meant to be compiled, so a kernel for which it fails counts as one with no PTX.
    if (ptx->is_from_machine_code) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    std::istringstream words(ptx->text);
    for (std::string word; words >> word;) {
      if (word == ".entry" && words >> word) failures_[word.substr(0, word.find('('))] = error.what();
    }
    return std::nullopt;
  }
}

std::string Loader::failure_of(const std::string& symbol) {
  const std::scoped_lock lock(mutex_);
  const auto found = failures_.find(symbol);
  return found != failures_.end() ? found->second : "";
}

void Loader::return_borrowed_context() {
  for (uint32_t count = borrowings_.exchange(0); count > 0; --count) WARPLINT_DRIVER(cuDevicePrimaryCtxRelease)(0);
}

}  // namespace warplint::verify
