#pragma once

#include <set>

#include "analyzer/kernel/control_flow.h"
#include "analyzer/kernel/data_flow.h"

namespace warplint::kernel {

/// The loops with each of whose rounds a register moves on, with no mask, remainder or reset to bring it back.
std::set<uint32_t> loops_that_advance(const Kernel& kernel, const ControlFlow& control, const DataFlow& data,
                                      Register reg);

}  // namespace warplint::kernel
