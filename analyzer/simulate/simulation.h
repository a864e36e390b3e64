#pragma once

#include "analyzer/simulate/round_skipper.h"
#include "analyzer/simulate/scheduler.h"
#include "analyzer/simulate/simulate.h"
#include "analyzer/simulate/synchronizer.h"

namespace warplint::simulate {

/// The record of a cluster that has not started.
Record blank_record(const Program& program, const Scenario& scenario, const Limits& limits);

/// Drives one cluster.
class Simulation {
 public:
  explicit Simulation(RunState& run);

  /// Runs it alone to its end.
  void run(uint64_t step_limit);

  /// Runs until its record has more than `steps`, or it stops. Returns false if nothing can move before that.
  bool advance(uint64_t steps);
  /// Nothing can move. Tries, from the most to the least innocent, what would let something go on.
  bool unstick() { return steerer_.release() || scheduler_.give_up_meetings() || wake_pollers(); }
  void report_coverage() const { interpreter_.report_coverage(); }

 private:
  bool land_copies();
  bool wake_pollers();
  void finish();
  Stall stall_of(Warp& warp, Group& group);
  void look_ahead();

  RunState& run_;
  Steerer steerer_;
  Interpreter interpreter_;
  Scheduler scheduler_;
  Synchronizer synchronizer_;
  RoundSkipper skipper_{run_};
  uint64_t tries_at_landing_ = 0;
  std::optional<uint64_t> changes_at_waking_;
};

}  // namespace warplint::simulate
