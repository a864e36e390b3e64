#pragma once

#include <memory>

#include "analyzer/search/explorer.h"

namespace warplint::search {

/// The finished search of a kernel.
struct Exploration {
  std::unique_ptr<Judge> judge;
  std::unique_ptr<Explorer> explorer;
  bool block_is_guessed = false;
  std::map<kernel::SiteId, kernel::Pc> forced_sites;  ///< Reached only with that branch forced.
  Ledger assumptions;                                 ///< About the launch.
};

/// Explores each launch that the host code makes. Without one, it guesses what the user and the source leave open.
Exploration explore(const Subject& subject, const Checks& checks, const LaunchFacts& given, const Budget& budget,
                    simulate::InputCatalog& inputs);

/// Throws InputError if a known cluster does not divide the grid.
void declare_grid(const Subject& subject, const Dim3& blocks, const Dim3& cluster, bool is_cluster_known,
                  simulate::InputCatalog& inputs);

}  // namespace warplint::search
