// Which clusters of a grid are run.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/search/subject.h"

namespace warplint::search {

/// A grid of at most this many clusters is always run whole.
constexpr uint64_t kMostClustersOfSmallGrid = 8;
/// Of a larger one, this many run first.
constexpr uint64_t kClustersOfPrefix = 4;

/// In clusters, a grid of up to `size` along the axes by which a kernel finds its data, with few clusters in all.
Dim3 small_grid(const Subject& subject, uint32_t size);
/// The same for a grid that is larger.
Dim3 shrunk_grid(const Dim3& clusters);

/// The first `count` clusters, x fastest.
std::vector<Dim3> first_clusters(const Dim3& clusters, uint64_t count);
/// The first cluster, its neighbour along each axis, and the last.
std::vector<Dim3> neighbouring_clusters(const Dim3& clusters);

/// No device of that target, such as "sm_90a", holds more blocks at once.
uint64_t most_resident_blocks(std::string_view target, const kernel::Kernel& kernel, const Dim3& block,
                              uint32_t dynamic_shared_bytes);

}  // namespace warplint::search
