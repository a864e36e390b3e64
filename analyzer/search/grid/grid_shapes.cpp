#include "analyzer/search/grid/grid_shapes.h"

#include <algorithm>
#include <charconv>

#include "analyzer/kernel/global_protocol.h"

namespace warplint::search {
namespace {

using kernel::Special;

/// The multiprocessors of the largest full die of each generation.
uint64_t most_multiprocessors(std::string_view target) {
  unsigned version = 0;
  target.remove_prefix(std::min(target.find_first_of("0123456789"), target.size()));
  std::from_chars(target.begin(), target.end(), version);
  return version == 0 || version > 103 ? 192 : version >= 100 ? 160 : 144;
}

}  // namespace

Dim3 small_grid(const Subject& subject, uint32_t size) {
  const std::vector<kernel::Instruction>& code = subject.kernel().code;
  std::vector<kernel::Register> addresses;
  for (const kernel::Instruction& access : code) {
    if (access.accesses_memory() && subject.data().is_global(access)) addresses.push_back(access.inputs.front());
    std::ranges::copy(global_operands_of_copy(access), back_inserter(addresses));
  }
  const std::vector<bool> is_in_address = subject.data().spread_backward(addresses, [](kernel::Pc) { return true; });
  Dim3 clusters = kUnitDim;
  for (kernel::Pc pc = 0; pc < code.size(); ++pc) {
    for (const Special special :
         {Special::kBlockIndex, Special::kClusterIndex, Special::kGridSize, Special::kClusterCount}) {
      const kernel::SpecialRead* const read = code[pc].reads(special);
      // A library's barrier counts blocks along all axes, whichever the kernel is meant for.
      if (read != nullptr && (read->axis == 0 || is_in_address[code[pc].results.front()])) clusters[read->axis] = size;
    }
  }
  return shrunk_grid(clusters);
}

Dim3 shrunk_grid(const Dim3& clusters) {
  const bool is_line = std::ranges::count(clusters, 1U) >= 2;
  Dim3 shrunk = clusters;
  for (uint32_t& size : shrunk) size = std::min<uint32_t>(size, is_line ? kClustersOfPrefix : 2);
  return shrunk;
}

std::vector<Dim3> first_clusters(const Dim3& clusters, uint64_t count) {
  std::vector<Dim3> first;
  for (uint64_t index = 0; index < std::min(count, volume(clusters)); ++index) {
    first.push_back({static_cast<uint32_t>(index % clusters[0]),
                     static_cast<uint32_t>(index / clusters[0] % clusters[1]),
                     static_cast<uint32_t>(index / clusters[0] / clusters[1])});
  }
  return first;
}

std::vector<Dim3> neighbouring_clusters(const Dim3& clusters) {
  std::vector<Dim3> some{{0, 0, 0}};
  for (size_t axis = 0; axis < clusters.size(); ++axis) {
    if (clusters[axis] > 1) some.emplace_back()[axis] = 1;
  }
  const Dim3 last{clusters[0] - 1, clusters[1] - 1, clusters[2] - 1};
  if (std::ranges::count(some, last) == 0) some.push_back(last);
  return some;
}

uint64_t most_resident_blocks(std::string_view target, const kernel::Kernel& kernel, const Dim3& block,
                              uint32_t dynamic_shared_bytes) {
  constexpr uint64_t kMostWarps = 64;
  constexpr uint64_t kMostBlocks = 32;
  uint64_t shared_bytes = uint64_t{dynamic_shared_bytes} + 1;
  for (const kernel::MemoryObject& object : kernel.shared) shared_bytes += object.size;
  const uint64_t warps = (volume(block) + kWarpSize - 1) / kWarpSize;
  return most_multiprocessors(target) *
         std::clamp<uint64_t>(std::min(kMostWarps / warps, kLargestSharedMemory / shared_bytes), 1, kMostBlocks);
}

}  // namespace warplint::search
