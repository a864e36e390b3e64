#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "runtime-verify/cuda/driver.h"
#include "runtime-verify/instrument/instrument.h"

namespace warplint::verify {

/// Instruments the PTX of modules as the program loads them.
class Loader {
 public:
  explicit Loader(HookOptions options) : options_(std::move(options)) {}

  /// PTX to load in place of `image`, which the driver is known to accept. Nothing leaves the image as it is.
  std::optional<std::string> substitute(const void* image);
  /// Why a kernel that has PTX was not instrumented, or nothing.
  std::string failure_of(const std::string& symbol);
  /// For when the program has a context of its own.
  void return_borrowed_context();

 private:
  std::string instrument_and_try(const void* image, const std::string& ptx);

  HookOptions options_;
  std::mutex mutex_;
  std::map<std::string, std::string> failures_;  ///< By symbol.
  std::atomic<uint32_t> borrowings_ = 0;
};

}  // namespace warplint::verify
