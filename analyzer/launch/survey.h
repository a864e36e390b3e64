// Finds the launches that a unit's host code can make, by turning each of its decisions.
#pragma once

#include "analyzer/launch/launch_digests.h"
#include "analyzer/model/launch.h"

namespace warplint::launch {

/// A launch in the host code, with the calls that lead to it.
struct Site {
  uint32_t entry = 0;
  uint32_t kernel = 0;
  uint64_t context = 0;
  uint32_t occurrence = 0;
  SourcePlace place;
  std::vector<symbolic::Assignment> examples;  ///< Each takes another path, and makes another launch of it.
  std::set<uint64_t> ways;                     ///< All that paths to it have gone.
  bool is_programmatic = false;                ///< For some arguments.
  bool is_certain = false;                     ///< Only checks that abort stand ahead of it.

  /// Null if the path does not make it.
  const Launch* launch_in(const Path& path) const;
  /// Whether the paths that have come here all have this condition.
  bool requires_that(const Condition& condition) const;
};

struct Survey {
  World world;  ///< With its symbols, but no terms.
  std::vector<Site> sites;
  std::vector<Ledger> unchecked;       ///< By kernel.
  std::vector<LaunchDigests> digests;  ///< By kernel.
  /// By kernel: the maps whose box follows from the type that holds them.
  std::vector<std::vector<TensorMapSize>> tensor_maps;
};

Survey survey(World world);

}  // namespace warplint::launch
