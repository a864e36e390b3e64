// The launch shapes that a kernel's instructions suggest, before any run.
#pragma once

#include <vector>

#include "analyzer/kernel/kernel.h"

namespace warplint::search {

bool has_block_barrier(const kernel::Kernel& kernel);
bool has_cluster_barrier(const kernel::Kernel& kernel);
bool uses_cluster(const kernel::Kernel& kernel);

/// Code that adapts to any cluster shows what it does between CTAs only with two of them.
uint32_t fewest_ranks(const kernel::Kernel& kernel);

/// The ways to lay out `ranks` CTAs that a kernel can tell apart, widest first.
std::vector<Dim3> cluster_shapes(const kernel::Kernel& kernel, uint32_t ranks);

/// The shapes to choose from when nothing gives the block, the likeliest first.
std::vector<Dim3> block_guesses(const kernel::Kernel& kernel);

}  // namespace warplint::search
