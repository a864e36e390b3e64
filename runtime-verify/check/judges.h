// Each judge reads the history of a playback, and offers what is wrong in it.
#pragma once

#include <functional>

#include "analyzer/machine/conflicts.h"
#include "runtime-verify/check/playback.h"
#include "runtime-verify/check/trace_checker.h"

namespace warplint::verify {

/// Keeps the fault that shows first, since what follows may be mere consequence. Of two at one event, the first
/// offered.
class FirstFault {
 public:
  FirstFault(const Trace& its_trace, const Playback& its_playback)
      : trace(its_trace), playback(its_playback), history(its_playback.history), words(its_trace.shape) {}

  /// `word` is only called for a fault that comes ahead of all others so far.
  void offer(machine::EventId shows_at, const std::function<Finding()>& word) {
    if (finding && shows_at >= shows_at_) return;
    shows_at_ = shows_at;
    finding = word();
  }
  /// For what only the end of a trace shows.
  void offer_last(const std::function<Finding()>& word) { offer(machine::kNoEvent, word); }

  Finding at(machine::EventId event, const char* check, const std::string& predicate,
             std::vector<Note> notes = {}) const {
    return words.finding(playback.step(event), check, predicate, std::move(notes));
  }
  Note note(machine::EventId event, const std::string& predicate) const {
    return words.note(playback.step(event), predicate);
  }

  const Trace& trace;
  const Playback& playback;
  const machine::History& history;
  const Wording words;
  std::optional<Finding> finding;

 private:
  machine::EventId shows_at_ = machine::kNoEvent;
};

/// Besides their counts: that every operation would fall into the same phase in any other schedule.
void judge_mbarriers(FirstFault& first);
/// Named and cluster barriers, warpgroups, and blocks that exit under their peers.
void judge_barriers(FirstFault& first);
void judge_tensor_memory(FirstFault& first);
void judge_bounds(FirstFault& first);
void judge_suspicion(const Suspicion& suspicion, FirstFault& first);
void judge_races(const machine::Races& races, FirstFault& first);

/// By address.
std::map<uint32_t, MbarrierHistory> mbarrier_histories(const FirstFault& first);

}  // namespace warplint::verify
