#pragma once

#include <deque>
#include <map>
#include <set>

#include "analyzer/machine/machine.h"
#include "analyzer/simulate/footprint_cache.h"
#include "analyzer/simulate/glimpse.h"
#include "analyzer/simulate/memory.h"
#include "analyzer/simulate/program.h"
#include "analyzer/simulate/warp.h"

namespace warplint::simulate {

class GlobalUnit;

/// What the parts of one simulation share.
struct RunState {
  RunState(const kernel::Kernel& form, const Program& code, InputCatalog& catalog, const Scenario& chosen, Record& out);

  /// Counts an execution of the site that `group` is at.
  void visit(const Warp& warp, const Group& group) { ++record.visits[warp.id][step_of(group).site]; }
  /// Adds an event for the instruction that `group` is at. It is the site's latest visit, or else its next one.
  machine::EventId add_event(Warp& warp, const Group& group, bool is_visited = true);
  void fault(const machine::Fault& fault);
  /// Stops the run, unless it has stopped already.
  void stop(Ending ending, kernel::Pc at = kernel::kNone);
  /// Stops a run that holds too much memory. It measures ever more rarely, so it may be called often.
  void limit_size();

  /// Notes that the bytes at one generic address are now those of the tensor map at another.
  void copy_map(uint64_t from, uint64_t to) { copied_maps[to] = original_map(from); }
  uint64_t original_map(uint64_t address) const {
    const auto found = copied_maps.find(address);
    return found != copied_maps.end() ? found->second : address;
  }

  /// A value for something that is not simulated.
  uint64_t make_up(uint64_t usual) const { return scenario.made_up ? *scenario.made_up : usual; }
  const Step& step_of(const Group& group) const { return program.steps[group.pc]; }

  const kernel::Kernel& kernel;
  const Program& program;
  InputCatalog& inputs;
  const Scenario& scenario;
  Record& record;
  machine::History& history;
  machine::Machine machine;
  Memory memory;
  std::deque<Warp> warps;
  Watcher watch;
  FootprintCache* footprints = nullptr;
  GlobalUnit* global = nullptr;  ///< Null where a cluster runs alone.
  /// The places in shared memory from which a copy of unknown extent has been taken to write all.
  std::set<uint32_t> open_ended_writes;
  /// For each footprint in each CTA that was seen fully written, WrittenBytes::erasures at that time.
  std::map<std::pair<const isa::Footprint*, uint32_t>, uint32_t> written_footprints;
  /// Where undefined values were stored, and the events that they come from.
  std::map<uint32_t, machine::EventId> undefined_stores;
  std::map<uint64_t, uint64_t> copied_maps;
  bool has_undefined_values = false;

  bool is_reversed = false;  ///< The last warp gets the first turn.
  bool is_stopped = false;
  bool is_looking_ahead = false;  ///< The run is over, and warps go on only to show what they would do.
  uint64_t changes = 0;           ///< Counts what could let a blocked group go on.
  uint64_t steps_at_next_measuring = 0;
};

}  // namespace warplint::simulate
