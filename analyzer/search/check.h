// What a check is. A check yields candidates; the search reruns, merges and sets levels.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/scenario.h"
#include "analyzer/model/text.h"
#include "analyzer/search/run_view.h"

namespace warplint::search {

enum class Impact : uint8_t {
  kLocal,         ///< The rest of the run is as it would have been.
  kRace,          ///< As kLocal, but one missing edge shows as races of several kinds, which are merged.
  kDisrupts,      ///< What goes wrong later may be a consequence, so only the earliest of these is kept.
  kExplainsHang,  ///< Kept if nothing disrupted the run. Among several, the check that is registered first wins.
};

/// Why a candidate may be an artefact of the inputs that the search chose.
enum class Doubt : uint8_t {
  kNone,
  kSomeInputs,      ///< It rests on a size or an address from arguments. It is a note if other arguments pass.
  kSmallStride,     ///< Addresses from arguments collide. It is a note if larger arguments keep them apart.
  kRepeatedIndex,   ///< Two stores collide only if data gives both one index, which a permutation never does.
  kMissedByWrites,  ///< Nothing wrote the bytes. It is a note if arguments decide where the writes go.
  kDroppedTile,     ///< If other inputs pass, the results are taken to be dropped, which the ledger then says.
};

/// An order that nothing rules out, and that the search is to try before it believes a candidate.
struct Hazard {
  /// What has to come of that order, besides the order itself.
  enum class Proof : uint8_t {
    kNothing,
    kWrongPhase,  ///< The run fails, or the held wait passes on another phase.
    kHarm,        ///< The run fails, or has a race.
  };

  Steering steering;
  Proof proof = Proof::kNothing;
};

/// A statement that would mend a fault, and the instruction beside whose line it goes.
struct Insertion {
  kernel::Pc pc = 0;
  bool goes_after = false;
  std::string statement;
};

struct Candidate {
  Impact impact = Impact::kLocal;
  machine::EventId event = machine::kNoEvent;
  std::string message;
  std::vector<Remark> notes;
  std::optional<Hazard> hazard;
  machine::EventId cause = machine::kNoEvent;    ///< Where the trouble began, if that is ahead of `event`.
  machine::EventId delayed = machine::kNoEvent;  ///< Without a hazard: what a GPU should hold back to show the fault.
  Level highest_level = Level::kError;
  std::optional<Insertion> fix;
  Doubt doubt = Doubt::kNone;
  /// Only the lanes of a warp lack an order. That may be the echo of another race, and is never its cause.
  bool is_between_lanes = false;

  bool derails_run() const { return impact >= Impact::kDisrupts; }

  Candidate& at_most(Level level) {
    highest_level = std::min(highest_level, level);
    return *this;
  }
  Candidate& note(const std::vector<Remark>& more) {
    notes.insert(notes.end(), more.begin(), more.end());
    return *this;
  }
};

class Candidates {
 public:
  /// The result is valid until the next call.
  Candidate& add(Impact impact, machine::EventId event, std::string message) {
    return list_.emplace_back(Candidate{impact, event, std::move(message)});
  }
  /// For what breaks only the letter of the ISA.
  Candidate& add_note(machine::EventId event, std::string message) {
    return add(Impact::kLocal, event, std::move(message)).at_most(Level::kNote);
  }
  /// For what may do no harm on the hardware.
  Candidate& add_warning(machine::EventId event, std::string message) {
    return add(Impact::kLocal, event, std::move(message)).at_most(Level::kWarning);
  }
  std::vector<Candidate> take() { return std::move(list_); }

 private:
  std::vector<Candidate> list_;
};

/// A check over the record of a run.
struct RunCheck {
  CheckInfo info;
  void (*run)(const RunView& run, Candidates& found);
};

/// What a check over the kernel form found, which holds for all inputs.
struct Observation {
  Remark remark;
  std::vector<Remark> notes;
};

struct FormCheck {
  CheckInfo info;
  Level level;
  /// `launch` is what the user gave; the source's own facts are the subject's.
  void (*run)(const Subject& subject, const LaunchFacts& launch, std::vector<Observation>& found);
  /// It speaks only where the host does not show the launch that a programmatic one overlaps.
  bool guesses_launch_before = false;
};

struct GridCheck;

struct Checks {
  std::vector<const RunCheck*> over_runs;  ///< The more specific first.
  std::vector<const FormCheck*> over_form;
  std::vector<const GridCheck*> over_grids;
};

}  // namespace warplint::search
