#pragma once

#include <vector>

#include "analyzer/kernel/dominators.h"
#include "analyzer/kernel/kernel.h"

namespace warplint::kernel {

/// What holds of a kernel's branches for all inputs.
class ControlFlow {
 public:
  explicit ControlFlow(const Kernel& kernel);

  /// Where the paths from a branch meet again, leaving aside those that trap; kNone if all of them trap.
  Pc meeting_point(Pc branch) const;
  /// The branches that decide directly whether `pc` runs.
  const std::vector<Pc>& controlling_branches(Pc pc) const { return controllers_[block_of_[pc]]; }
  /// Whether a branch has a successor from which every path traps.
  bool guards_trap(Pc branch) const;
  bool is_reachable(Pc pc) const { return dominator_[block_of_[pc]] != kNone; }
  /// Whether a lane at `pc` has nothing left to do but exit.
  bool only_exit_follows(Pc pc) const;

  /// The innermost loop around `pc`, or kNone.
  uint32_t loop_of(Pc pc) const { return loop_of_[block_of_[pc]]; }
  uint32_t parent_loop(uint32_t loop) const { return parent_loop_[loop]; }
  bool is_in_loop(Pc pc, uint32_t loop) const { return block_is_in_loop(block_of_[pc], loop); }
  /// The outermost loop that a branch can leave without trapping, or kNone.
  uint32_t loop_left_by(Pc branch) const { return loop_left_[block_of_[branch]]; }

 private:
  void find_blocks();
  void find_doomed_blocks();
  void find_post_dominators();
  void find_loops();
  void find_loop_exits();
  void find_blocks_with_work_ahead();
  bool dominates(uint32_t above, uint32_t block) const;
  bool block_is_in_loop(uint32_t block, uint32_t loop) const;
  Pc last_of(uint32_t block) const { return starts_[block + 1] - 1; }

  const Kernel& kernel_;
  std::vector<Pc> starts_;  ///< With the end of the code as a last entry.
  std::vector<uint32_t> block_of_;
  Graph successors_;
  Graph predecessors_;
  std::vector<bool> doomed_;
  std::vector<bool> work_ahead_;
  std::vector<uint32_t> dominator_;
  std::vector<uint32_t> post_dominator_;
  std::vector<std::vector<Pc>> controllers_;
  std::vector<uint32_t> loop_of_;  ///< A loop is named by its header block.
  std::vector<uint32_t> parent_loop_;
  std::vector<uint32_t> loop_left_;
};

}  // namespace warplint::kernel
