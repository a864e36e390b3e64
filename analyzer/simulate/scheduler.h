#pragma once

#include "analyzer/simulate/interpreter.h"
#include "analyzer/simulate/steerer.h"
#include "analyzer/simulate/sync_handler.h"

namespace warplint::simulate {

/// Gives every group of lanes its turn, in a fixed order.
class Scheduler {
 public:
  Scheduler(RunState& run, Interpreter& interpreter, Steerer& steerer)
      : run_(run), interpreter_(interpreter), steerer_(steerer) {}

  /// Runs each group until it blocks or its time is up. Returns whether any of them moved.
  bool take_turns(SyncHandler& handler);

  /// Stops parked lanes from waiting for lanes that are blocked, so that a blocked part of a warp does not stop the
  /// rest. Faults where that means skipping an aligned instruction. Returns whether any lanes were parked.
  bool give_up_meetings();

 private:
  bool take_turn(Warp& warp, Group& group, SyncHandler& handler);
  bool unblock(Warp& warp, Group& group, SyncHandler& handler);
  bool synchronize(Warp& warp, Group& group, SyncHandler& handler);
  void stop_at(Warp& warp, Group& group, SyncHandler& handler);
  void trap(Group& group);

  RunState& run_;
  Interpreter& interpreter_;
  Steerer& steerer_;
  Party party_;  ///< Kept for its room.
};

}  // namespace warplint::simulate
