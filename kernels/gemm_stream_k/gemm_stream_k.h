#pragma once

#include <cstddef>

#include "common/gemm.h"

namespace kernels {

constexpr size_t kStreamKWorkspaceBytes = size_t{37} << 20;

// Needs sm_90a. Throws std::invalid_argument for what require_supported() refuses.
//
// `workspace` is device memory that holds zeros before its first use. Launches on one stream may share it. A launch
// may start while the kernel ahead of it in the stream still runs, and waits for that before it touches any memory.
void gemm_stream_k(const Gemm& gemm, void* workspace, const LaunchOptions& options = {});

}  // namespace kernels
