#pragma once

#include <set>
#include <vector>

#include "analyzer/kernel/kernel.h"
#include "analyzer/simulate/record.h"

namespace warplint::search {

/// A stall that is a cause of a hang, and no mere consequence of another stall.
struct Root {
  const simulate::Stall* stall = nullptr;
  /// The blocked warps that would have done something for it. If there are any, it is part of a cycle.
  std::set<machine::WarpId> helpers;
};

std::vector<Root> find_roots(const kernel::Kernel& kernel, const simulate::Record& record);

}  // namespace warplint::search
