#pragma once

#include "analyzer/kernel/kernel.h"

namespace warplint::search {

/// The most that setmaxnreg asks for, or 0.
uint32_t largest_register_request(const kernel::Kernel& kernel);

/// What each thread starts with; 0 if setmaxnreg has no effect.
uint32_t launch_registers(const kernel::Kernel& kernel, const LaunchFacts& given, const Dim3& block);

}  // namespace warplint::search
