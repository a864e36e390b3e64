// Chooses the instructions of a function that get hooks.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "runtime-verify/instrument/words.h"

namespace warplint::verify {

struct Plan {
  SiteTable table;
  std::vector<Probe> probes;
  /// Those that follow a branch. They get a fence, since ptxas would add one by itself, and where it cannot tell that
  /// the warp is whole, serialize every wgmma of the function.
  std::set<size_t> unfenced_wgmmas;
};

/// True for the instructions that wait for other warps, and cannot time out.
bool blocks(isa::SyncOp op);

/// Whether a site has hooks in a launch that is not traced.
bool is_watched(const Site& site);

/// The index of the instruction that a branch goes to.
std::optional<size_t> branch_target(const ptx::Function& function, const ptx::Instruction& branch);

/// `text` is that of the module. Throws InputError for an instruction that lacks an operand.
Plan plan_probes(const ptx::Module& module, const ptx::Function& function, std::string_view text, Depth depth);

}  // namespace warplint::verify
