#include <ranges>

#include "runtime-verify/check/judges.h"

namespace warplint::verify {
namespace {

using machine::EventId;
using machine::Mbarrier;
using machine::Phase;

const std::vector<EventId>& waits_after(const Mbarrier& barrier, uint32_t completed) {
  return completed == 0 ? barrier.fresh_waits : barrier.phases[completed - 1].waits;
}

std::vector<EventId> signals_of(const Phase& phase) {
  std::vector<EventId> events;
  std::ranges::transform(phase.arrivals, std::back_inserter(events), &machine::Arrival::event);
  std::ranges::transform(phase.expectations, std::back_inserter(events), &machine::Transfer::event);
  std::ranges::transform(phase.deliveries, std::back_inserter(events), &machine::Transfer::event);
  return events;
}

std::vector<Note> account(const FirstFault& first, const Mbarrier& barrier, uint32_t phase) {
  std::vector<Note> notes =
      first.words.notes(first.playback.steps(signals_of(barrier.phases[phase])), cat("counts towards phase ", phase));
  notes.insert(notes.begin(), {first.playback.sites[barrier.initialized]->place(),
                               cat("initialized with a count of ", barrier.phases.front().needed, " here")});
  return notes;
}

class MbarrierJudge {
 public:
  MbarrierJudge(FirstFault& first, const Mbarrier& barrier)
      : first_(first),
        history_(first.history),
        barrier_(barrier),
        name_(mbarrier_name(barrier.address, first.trace.shape)) {}

  void judge_phases() {
    for (uint32_t phase = 0; phase <= barrier_.completed(); ++phase) {
      const std::vector<EventId> signals = signals_of(barrier_.phases[phase]);
      for (const EventId signal : signals) {
        require_initialized(signal);
        if (phase > 0 && !lands_after(phase - 1, signal)) first_.offer(signal, [&] { return overrun(phase, signal); });
      }
      for (const EventId wait : waits_after(barrier_, phase)) {
        require_initialized(wait);
        if (is_by_parity(wait) && phase >= 2 && !history_.completes_before(barrier_, phase - 2, wait))
          first_.offer(wait, [&] { return early(phase, wait); });
      }
      if (phase == barrier_.completed()) break;
      for (const EventId wait : waits_after(barrier_, phase) | std::views::reverse) {
        if (is_by_parity(wait) && !barrier_.phases[phase].released.knows(warp_of(wait), wait))
          first_.offer(std::max(wait, std::ranges::max(signals)), [&] { return lapped(phase, wait); });
      }
    }
  }

  Finding overflow(EventId arrival) const {
    const Phase& open = barrier_.current();
    const bool is_for_next = open.pending == 0 && lane_count(history_.events[arrival].lanes) <= open.needed;
    return first_.at(arrival, is_for_next ? "mbarrier-overrun" : "mbarrier-arrival-count",
                     cat("arrives on ", name_, ", whose phase ", barrier_.completed(), " has room for ",
                         counted(open.pending, "more arrival")),
                     account(first_, barrier_, barrier_.completed()));
  }

  Finding excess_bytes(EventId copy) const {
    return first_.at(
        copy, "mbarrier-byte-count",
        cat("copies more than the ", counted(known_bytes(barrier_.current().expectations), "byte"), " that phase ",
            barrier_.completed(), " of ", name_, " expects, so the phase can complete before the data has landed"),
        account(first_, barrier_, barrier_.completed()));
  }

  /// The device passed this wait, and the model, whose warps ran in another order, cannot.
  void judge_stall(EventId wait) {
    const uint32_t completed = barrier_.completed();
    if (completed > 0 && !history_.completes_before(barrier_, completed - 1, wait))
      first_.offer_last([&] { return lapped(completed - 1, wait); });
  }

 private:
  uint32_t warp_of(EventId event) const { return history_.events[event].warp; }
  bool is_by_parity(EventId wait) const { return first_.playback.sites[wait]->has(Site::kByParity); }

  /// The deferred arrivals of a warp land in the order of their issue.
  bool lands_after(uint32_t phase, EventId event) const {
    const Phase& earlier = barrier_.phases[phase];
    const auto is_ahead = [&](const machine::Arrival& arrival) { return history_.ordered(arrival.event, event); };
    return history_.completes_before(barrier_, phase, event) ||
           (earlier.deliveries.empty() && std::ranges::all_of(earlier.arrivals, is_ahead));
  }

  void require_initialized(EventId use) {
    if (history_.ordered(barrier_.initialized, use)) return;
    first_.offer(use, [&] {
      return first_.at(use, "mbarrier-uninitialized",
                       cat("uses ", name_, ", and nothing orders its initialization before that"),
                       {first_.note(barrier_.initialized, "initializes it here")});
    });
  }

  Finding overrun(uint32_t phase, EventId signal) const {
    const auto has_own = [&](const Phase& earlier) {
      return std::ranges::any_of(earlier.arrivals, [&](auto& one) { return warp_of(one.event) == warp_of(signal); });
    };
    const bool is_newcomer =
        !has_own(barrier_.phases[phase - 1]) && (phase < 2 || !has_own(barrier_.phases[phase - 2]));
    if (isa::arrives(first_.playback.sites[signal]->op) && is_newcomer) {
      return first_.at(signal, "mbarrier-arrival-count",
                       cat("arrives on ", name_, ", whose phase ", phase - 1, " has had all its ",
                           counted(barrier_.phases[phase - 1].needed, "arrival"), " without it"),
                       account(first_, barrier_, phase - 1));
    }
    return first_.at(
        signal, "mbarrier-overrun",
        cat("signals ", name_, " for phase ", phase, ", and nothing orders that after the end of phase ", phase - 1),
        account(first_, barrier_, phase - 1));
  }

  Finding early(uint32_t phase, EventId wait) const {
    return first_.at(wait, "mbarrier-early-wait",
                     cat("waits on ", name_, " for phase ", phase - 1, ", but can get here before phase ", phase - 2,
                         " has completed, and then passes at once"),
                     account(first_, barrier_, phase - 2));
  }

  /// `phase` is the one that was open when the wait passed.
  Finding lapped(uint32_t phase, EventId wait) const {
    const std::string waits = cat("waits on ", name_, " with parity ", (phase + 1) % 2);
    const std::vector<Note> notes = account(first_, barrier_, phase);
    const auto is_earlier_pass = [&](EventId other) {
      return other < wait && warp_of(other) == warp_of(wait) &&
             (history_.events[other].lanes & history_.events[wait].lanes) != 0;
    };
    if (std::ranges::any_of(waits_after(barrier_, phase), is_earlier_pass)) {
      return first_.at(wait, "mbarrier-stuck-parity",
                       cat(waits, " again, and passes on the phase that it has seen already"), notes);
    }
    if (phase == 0) {
      return first_.at(wait, "mbarrier-start-parity",
                       cat(waits, ", which passes before the first phase has completed and blocks after"), notes);
    }
    return first_.at(wait, "mbarrier-lapped-wait",
                     cat(waits, " for phase ", phase - 1, ", but phase ", phase, " can complete first and block it"),
                     notes);
  }

  FirstFault& first_;
  const machine::History& history_;
  const Mbarrier& barrier_;
  std::string name_;
};

void judge_operands(FirstFault& first) {
  namespace fault = machine::fault;
  const machine::History& history = first.history;
  const auto name = [&](uint32_t index) { return mbarrier_name(history.mbarriers[index].address, first.trace.shape); };
  const auto offer = [&](EventId event, const char* check, const std::string& predicate) {
    first.offer(event, [&] { return first.at(event, check, predicate); });
  };
  if (const auto* found = history.fault<fault::MbarrierOverflow>())
    first.offer(found->event,
                [&] { return MbarrierJudge(first, history.mbarriers[found->barrier]).overflow(found->event); });
  if (const auto* found = history.fault<fault::MbarrierExcessBytes>()) {
    first.offer(found->event,
                [&] { return MbarrierJudge(first, history.mbarriers[found->barrier]).excess_bytes(found->event); });
  }
  if (const auto* found = history.fault<fault::MbarrierInitCount>())
    offer(found->event, "mbarrier-bad-operand", cat("initializes an mbarrier with a count of ", found->count));
  if (const auto* found = history.fault<fault::MbarrierCompletesEarly>()) {
    offer(found->event, "mbarrier-arrival-count",
          cat("completes a phase of ", name(found->barrier), " with an arrival that is marked noComplete"));
  }
  if (const auto* found = history.fault<fault::MbarrierEndedInUse>())
    offer(found->event, "mbarrier-lifetime",
          cat("ends the life of ", name(found->barrier), " while a copy may signal it"));
}

}  // namespace

void judge_mbarriers(FirstFault& first) {
  judge_operands(first);
  const std::vector<Mbarrier>& barriers = first.history.mbarriers;
  for (const Mbarrier& barrier : barriers) MbarrierJudge(first, barrier).judge_phases();
  for (const Playback::Stall& stall : first.playback.stalls) {
    if (stall.event != machine::kNoEvent) {
      const auto latest = std::ranges::find(barriers | std::views::reverse, stall.mbarrier, &Mbarrier::address);
      MbarrierJudge(first, *latest).judge_stall(stall.event);
    } else if (stall.mbarrier && first.trace.is_finished) {
      // In a trace that broke off, the initialization may be among what is missing.
      first.offer_last([&] {
        return first.words.finding(
            stall.step, "mbarrier-uninitialized",
            cat("uses ", mbarrier_name(*stall.mbarrier, first.trace.shape), ", which is not initialized"));
      });
    }
  }
}

std::map<uint32_t, MbarrierHistory> mbarrier_histories(const FirstFault& first) {
  std::map<uint32_t, MbarrierHistory> result;
  for (const Mbarrier& barrier : first.history.mbarriers) {
    MbarrierHistory& summary =
        result[barrier.address] = {barrier.completed(), account(first, barrier, barrier.completed())};
    for (uint32_t phase = 0; phase <= barrier.completed(); ++phase) {
      for (const EventId wait : waits_after(barrier, phase))
        summary.last_parities[first.history.events[wait].warp] = (phase + 1) % 2;
    }
  }
  return result;
}

}  // namespace warplint::verify
