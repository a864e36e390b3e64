#include "analyzer/kernel/dominators.h"

#include <algorithm>

#include "analyzer/kernel/instruction.h"

namespace warplint::kernel {

Graph reversed(const Graph& graph) {
  Graph predecessors(graph.size());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    for (const uint32_t next : graph[node]) predecessors[next].push_back(node);
  }
  return predecessors;
}

std::vector<uint32_t> postorder(const Graph& graph, uint32_t root) {
  std::vector<bool> seen(graph.size());
  return postorder(graph, root, seen);
}

std::vector<uint32_t> postorder(const Graph& graph, uint32_t root, std::vector<bool>& seen) {
  std::vector<uint32_t> order;
  std::vector<std::pair<uint32_t, size_t>> stack{{root, 0}};
  seen[root] = true;
  while (!stack.empty()) {
    auto& [node, edge] = stack.back();
    if (edge == graph[node].size()) {
      order.push_back(node);
      stack.pop_back();
    } else if (const uint32_t next = graph[node][edge++]; !seen[next]) {
      seen[next] = true;
      stack.emplace_back(next, 0);
    }
  }
  return order;
}

// The iterative algorithm of Cooper, Harvey and Kennedy.
std::vector<uint32_t> immediate_dominators(const Graph& graph, uint32_t root) {
  const std::vector<uint32_t> order = postorder(graph, root);
  Graph predecessors = reversed(graph);
  std::vector<uint32_t> rank(graph.size());
  for (uint32_t i = 0; i < order.size(); ++i) rank[order[i]] = i;
  // With the deepest first, the many early exits of a long function climb its dominators once, and not once each.
  for (std::vector<uint32_t>& nodes : predecessors)
    std::ranges::sort(nodes, {}, [&](uint32_t node) { return rank[node]; });

  std::vector<uint32_t> dominator(graph.size(), kNone);
  dominator[root] = root;
  const auto common = [&](uint32_t a, uint32_t b) {
    while (a != b) {
      if (rank[a] > rank[b]) std::swap(a, b);
      a = dominator[a];
    }
    return a;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (auto node = order.rbegin() + 1; node != order.rend(); ++node) {
      uint32_t best = kNone;
      for (const uint32_t before : predecessors[*node]) {
        if (dominator[before] != kNone) best = best == kNone ? before : common(best, before);
      }
      changed |= dominator[*node] != best;
      dominator[*node] = best;
    }
  }
  return dominator;
}

}  // namespace warplint::kernel
