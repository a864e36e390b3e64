#pragma once

#include <cstdint>
#include <vector>

namespace warplint::kernel {

/// The successors of each node.
using Graph = std::vector<std::vector<uint32_t>>;

Graph reversed(const Graph& graph);

/// The nodes that `root` reaches, each after all that it leads to, but for back edges.
std::vector<uint32_t> postorder(const Graph& graph, uint32_t root);
/// Likewise, but it goes round the nodes in `seen`, and adds to them.
std::vector<uint32_t> postorder(const Graph& graph, uint32_t root, std::vector<bool>& seen);

/// The immediate dominator of each node: itself for `root`, and kNone for a node that `root` does not reach.
std::vector<uint32_t> immediate_dominators(const Graph& graph, uint32_t root);

}  // namespace warplint::kernel
