#include "analyzer/search/guessed/launch_guesses.h"

#include <algorithm>

namespace warplint::search {
namespace {

using kernel::Instruction;
using kernel::Special;

bool any_instruction(const kernel::Kernel& kernel, bool (*matches)(const Instruction&)) {
  return std::ranges::any_of(kernel.code, matches);
}

bool reads_axis(const Instruction& read, Special special, unsigned axis) {
  const kernel::SpecialRead* source = read.reads(special);
  return source != nullptr && source->axis == axis;
}

bool reads_thread_row(const Instruction& read) { return reads_axis(read, Special::kThreadIndex, 1); }

bool reads_thread_layer(const Instruction& read) { return reads_axis(read, Special::kThreadIndex, 2); }

bool reads_block_row(const Instruction& read) {
  return reads_axis(read, Special::kIndexInCluster, 1) || reads_axis(read, Special::kBlockIndex, 1);
}

bool works_in_pairs(const Instruction& instruction) { return instruction.has(kernel::Flag::kPair); }

bool reaches_cluster(const Instruction& instruction) {
  return instruction.op == kernel::Op::kMapRank || instruction.sync == kernel::SyncOp::kClusterArrive;
}

bool meets_block(const Instruction& instruction) { return is_cta_barrier(instruction.sync); }

bool meets_cluster(const Instruction& instruction) { return instruction.sync == kernel::SyncOp::kClusterArrive; }

bool reads_cluster_size(const Instruction& read) {
  return read.reads(Special::kClusterSize) || read.reads(Special::kRankCount);
}

}  // namespace

bool has_block_barrier(const kernel::Kernel& kernel) { return any_instruction(kernel, meets_block); }

bool has_cluster_barrier(const kernel::Kernel& kernel) { return any_instruction(kernel, meets_cluster); }

bool uses_cluster(const kernel::Kernel& kernel) { return any_instruction(kernel, reaches_cluster); }

uint32_t fewest_ranks(const kernel::Kernel& kernel) {
  const bool adapts = any_instruction(kernel, meets_cluster) && any_instruction(kernel, reads_cluster_size);
  return adapts || any_instruction(kernel, works_in_pairs) ? 2 : 1;
}

std::vector<Dim3> cluster_shapes(const kernel::Kernel& kernel, uint32_t ranks) {
  std::vector<Dim3> shapes{{ranks, 1, 1}};
  for (uint32_t rows = 2; rows <= ranks && any_instruction(kernel, reads_block_row); ++rows) {
    if (ranks % rows == 0) shapes.push_back({ranks / rows, rows, 1});
  }
  return shapes;
}

std::vector<Dim3> block_guesses(const kernel::Kernel& kernel) {
  std::vector<Dim3> guesses;
  if (kernel.largest_block) {
    guesses.push_back(*kernel.largest_block);
  } else {
    for (const uint32_t threads : {32, 64, 96, 128, 160, 192, 256, 288, 384, 512, 640, 768, 1024})
      guesses.push_back({threads, 1, 1});
    // A block barrier speaks of several warps, and one warp alone has no races to show.
    if (any_instruction(kernel, meets_block)) std::rotate(guesses.begin(), guesses.begin() + 1, guesses.end());
  }
  const bool has_rows = any_instruction(kernel, reads_thread_row);
  const bool has_layers = any_instruction(kernel, reads_thread_layer);
  std::vector<Dim3> shapes;
  for (const Dim3& flat : guesses) {
    shapes.push_back(flat);
    for (const uint32_t width : {32, 16}) {
      if (has_rows && flat[1] == 1 && flat[0] > width && flat[0] % width == 0)
        shapes.push_back({width, flat[0] / width, flat[2]});
    }
    // A layer is a role, and has whole warps.
    for (const uint32_t layers : {2, 3, 4}) {
      if (has_layers && kernel.largest_block && flat[2] == 1 && flat[0] % (layers * kWarpSize) == 0)
        shapes.push_back({flat[0] / layers, flat[1], layers});
    }
  }
  return shapes;
}

}  // namespace warplint::search
