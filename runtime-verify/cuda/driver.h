// The CUDA driver, loaded when it is first used, so that everything builds and starts on a machine without one.
#pragma once

#include <string>

#include <cuda.h>
#include <dlfcn.h>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

// cuda.h maps names to versioned symbols, so the name has to be expanded before it is quoted.
#define WARPLINT_QUOTED(symbol) #symbol
#define WARPLINT_DRIVER(function)                                                                                      \
  ([] {                                                                                                                \
    static auto* const kFunction = ::warplint::verify::driver_function<decltype(function)>(WARPLINT_QUOTED(function)); \
    return kFunction;                                                                                                  \
  }())
#define WARPLINT_REQUIRE(function, ...) ::warplint::verify::require(WARPLINT_DRIVER(function)(__VA_ARGS__), #function)

namespace warplint::verify {

template <typename Function>
Function* driver_function(const char* symbol) {
  static void* const kLibrary = dlopen("libcuda.so.1", RTLD_NOW);
  if (kLibrary == nullptr) throw InputError("there is no CUDA driver: libcuda.so.1 cannot be loaded");
  void* const function = dlsym(kLibrary, symbol);
  if (function == nullptr) throw InputError(cat("the CUDA driver is too old: it lacks ", symbol));
  return reinterpret_cast<Function*>(function);
}

inline std::string error_text(CUresult result) {
  const char* text = nullptr;
  WARPLINT_DRIVER(cuGetErrorString)(result, &text);
  return text != nullptr ? text : cat("error ", static_cast<int>(result));
}

inline void require(CUresult result, const char* function) {
  if (result != CUDA_SUCCESS) throw InputError(cat(function, " failed: ", error_text(result)));
}

/// Makes a context current while it lives.
class CurrentContext {
 public:
  explicit CurrentContext(CUcontext context) { WARPLINT_REQUIRE(cuCtxPushCurrent, context); }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() { pop_(nullptr); }

 private:
  decltype(cuCtxPopCurrent)* pop_ = WARPLINT_DRIVER(cuCtxPopCurrent);
};

}  // namespace warplint::verify
