#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "analyzer/frontend/compile_options.h"
#include "analyzer/frontend/toolkit.h"

namespace warplint::launch {
struct HostCode;
}

namespace warplint::frontend {

enum class Side : uint8_t { kDevice, kHost };

struct HostSide {
  std::shared_ptr<const launch::HostCode> code;
  std::set<std::string> files;
};

/// One source file to compile for one target.
struct Job {
  std::string file;  ///< Absolute.
  Target target;
  CompileOptions options;
  Toolkit toolkit;
  std::string host_compiler;                ///< For nvcc, if the environment names one.
  std::vector<std::string> instantiations;  ///< Such as "gemm<128, 4>".
  std::function<bool(const std::string& symbol)> wants_kernel;
  /// The host side is the same for all targets. By the instantiations, which need not be.
  std::shared_ptr<std::map<std::vector<std::string>, HostSide>> host_sides =
      std::make_shared<std::map<std::vector<std::string>, HostSide>>();
  /// Each compilation, also one that fails, adds the files that it read or looked for. The paths are absolute.
  std::shared_ptr<std::set<std::string>> consulted = std::make_shared<std::set<std::string>>();
};

}  // namespace warplint::frontend
