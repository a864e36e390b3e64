#pragma once

#include <map>
#include <vector>

#include "analyzer/simulate/load_store.h"
#include "analyzer/simulate/steerer.h"

namespace warplint::simulate {

/// Executes all that a group of lanes can do without other lanes.
class Interpreter {
 public:
  Interpreter(RunState& run, const Steerer& steerer);

  /// Runs `group` for a while. Returns true if it stopped ahead of an instruction that is not the interpreter's:
  /// a synchronization operation, the exit, one that ends the run, or an access that the steering holds.
  bool run(Warp& warp, Group& group);

  /// Writes the branches and comparisons seen so far to the record.
  void report_coverage() const;
  /// Whether CTAs decided differently on their block indices, in a way that changes what they synchronize.
  bool saw_unequal_work() const;

 private:
  void note_made_up_operands(const Warp& warp, kernel::Pc pc) const;
  void fix_inputs(const Warp& warp, const kernel::Instruction& instruction) const;
  void compute(Warp& warp, kernel::Pc pc, LaneMask lanes);
  void compute_each(Warp& warp, const kernel::Instruction& instruction, LaneMask lanes, Origin origin) const;
  void compute_opaque(Warp& warp, const kernel::Instruction& instruction, LaneMask lanes) const;
  void note_comparison(const Warp& warp, kernel::Pc pc, LaneMask lanes);
  LaneMask forced_lanes(const Warp& warp, const Group& group, LaneMask taking);
  void branch(Warp& warp, Group& group, LaneMask taking);

  RunState& run_;
  const Steerer& steerer_;
  LoadStoreUnit load_store_;
  std::vector<BranchRecord> branches_;
  std::vector<std::optional<Comparison>> comparisons_;
  std::map<std::pair<kernel::Pc, machine::WarpId>, std::vector<bool>> work_decisions_;
  std::map<std::pair<kernel::Pc, machine::WarpId>, unsigned> times_forced_;
};

}  // namespace warplint::simulate
