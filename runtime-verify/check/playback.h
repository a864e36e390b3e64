// Plays a trace on the analyzer's model of the hardware. No rule of the hardware is here: this only chooses which warp
// goes next, and hands the operands of its event to analyzer/machine.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "analyzer/machine/history.h"
#include "runtime-verify/check/wording.h"

namespace warplint::verify {

struct Playback {
  /// A warp that went on on the device, where the model has it wait.
  struct Stall {
    Step step;
    machine::EventId event = machine::kNoEvent;  ///< Of a wait on an mbarrier that exists.
    std::optional<uint32_t> mbarrier;            ///< The address of the one that holds it up.
  };

  /// The end of an access to tensor memory that goes on after its issue.
  using TmemEnds = std::map<machine::EventId, machine::Progress>;

  machine::History history;
  std::vector<const Site*> sites;                        ///< By event. Null where lanes exit.
  std::vector<std::vector<machine::EventId>> event_ids;  ///< By warp, for each event of its log that was played.
  TmemEnds tmem_ends;
  std::optional<Finding> split_warp;  ///< Lanes that cannot meet, which ended the playback.
  std::vector<Stall> stalls;          ///< The earliest first.
  bool has_unsized_copy = false;
  bool has_unknown_descriptor = false;

  Step step(machine::EventId event) const { return {sites[event], history.events[event].warp}; }
  std::vector<Step> steps(const std::vector<machine::EventId>& events) const;
};

struct PlaybackOptions {
  bool logs_accesses = true;           ///< Without them, only the order of events comes out.
  std::set<uint32_t> compared_stores;  ///< The first copies of the sites whose values go into the history.
};

/// Keeps as close to the recorded order as the model allows. Happens-before then speaks for the other orders.
Playback play(const Trace& trace, const Catalog& catalog, const PlaybackOptions& options = {});

}  // namespace warplint::verify
