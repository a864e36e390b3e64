#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "analyzer/frontend/compile_options.h"
#include "analyzer/frontend/toolkit.h"

namespace warplint::frontend {

enum class Side : uint8_t { kDevice, kHost };

/// One source file to compile for one target.
struct Job {
  std::string file;  ///< Absolute.
  Target target;
  CompileOptions options;
  Toolkit toolkit;
  std::string host_compiler;                ///< For nvcc, if the environment names one.
  std::vector<std::string> instantiations;  ///< Such as "gemm<128, 4>".
  std::function<bool(const std::string& symbol)> wants_kernel;
  /// Each compilation, also one that fails, adds the files that it read or looked for. The paths are absolute.
  std::shared_ptr<std::set<std::string>> consulted = std::make_shared<std::set<std::string>>();
};

}  // namespace warplint::frontend
