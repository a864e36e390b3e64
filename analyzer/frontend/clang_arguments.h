#pragma once

#include <string>
#include <vector>

#include "analyzer/frontend/job.h"

namespace warplint::frontend {

/// The definition of __CUDA_ARCH_LIST__, which has all targets of the command.
std::string architecture_list(const Job& job);

/// The command line under which Clang sees the code that nvcc would see.
std::vector<std::string> clang_arguments(const Job& job, Side side);

}  // namespace warplint::frontend
