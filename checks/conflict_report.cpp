#include "checks/conflict_report.h"

namespace warplint::checks {
namespace {

using machine::Access;
using search::Insertion;

/// "warp 0 writes", "a wgmma of warps 4-7 reads".
std::string action(const RunView& run, const Access& access) {
  const std::string_view verb = access.writes ? "write" : "read";
  if (access.agent == Agent::kThread) return run.who(access.event).does(verb);
  return cat("a ", run.operation(access.event), " of ", run.who(access.event).name, ' ', verb, 's');
}

/// The first operation after the first access by which its warp lets the second go.
std::optional<EventId> release_between(const RunView& run, const Conflict& conflict) {
  const WarpId warp = run.event(conflict.first->event).warp;
  for (const EventId id : run.between(conflict.first_end, conflict.second->event, warp)) {
    const SyncOp op = run.instruction(id).sync;
    if (isa::arrives(op) || isa::is_cta_barrier(op) || op == SyncOp::kClusterArrive) return id;
    if (run.instruction(id).op != kernel::Op::kLoad && run.instruction(id).has(kernel::Flag::kStrong) &&
        run.event(conflict.second->event).warp != warp)
      return id;
  }
  return std::nullopt;
}

bool orders_no_memory(const RunView& run, const Conflict& conflict, EventId release) {
  const Instruction& instruction = run.instruction(release);
  if (instruction.op == kernel::Op::kSync) return instruction.has(kernel::Flag::kRelaxed);
  return (run.event(conflict.first->event).lanes & ~run.event(release).lanes) == 0;
}

std::string missing_edge(const RunView& run, const Conflict& conflict, bool is_relaxed) {
  const bool crosses_ctas =
      run.history().cta_of_event(conflict.first->event) != run.history().cta_of_event(conflict.second->event);
  switch (conflict.gap) {
    case Gap::kCompletion:
      return cat("it may still be in flight, which takes ", completion_of(run, *conflict.first));
    case Gap::kLaneOrder:
      if (is_relaxed) return "the arrival or flag after it is relaxed, with no fence ahead, and orders no memory";
      return conflict.first->agent == Agent::kThread ? "its lanes need __syncwarp() after it"
                                                     : "the other lanes need __syncwarp() after the wait for it";
    case Gap::kProxyFence:
      return "fence.proxy.async is missing after it, ahead of the barrier";
    default:
      return cat("no ", crosses_ctas ? "cluster " : "", "barrier lies between the two");
  }
}

/// Whether all threads of the CTA come to the site of `event` together, so that a block barrier can stand there.
bool is_reached_by_all(const RunView& run, EventId event) {
  const History& history = run.history();
  const uint32_t site = run.event(event).site;
  const auto is_partial = [&](const Event& other) { return other.site == site && other.lanes != kAllLanes; };
  const auto visits_alike = [&](const std::vector<uint32_t>& visits) {
    return visits[site] == run.record().visits.front()[site];
  };
  return run.completed() && std::ranges::all_of(run.record().visits, visits_alike) &&
         std::ranges::none_of(history.events, is_partial);
}

/// Puts a statement that all lanes must execute between two events, beside one that all of them do execute.
std::optional<Insertion> beside(const RunView& run, EventId first, EventId second, std::string_view statement,
                                const std::function<bool(EventId)>& is_convergent) {
  const search::Subject& subject = run.subject();
  if (subject.place_of(run.event(first).instruction).line == subject.place_of(run.event(second).instruction).line)
    return std::nullopt;
  if (is_convergent(second)) return Insertion{run.event(second).instruction, false, std::string(statement)};
  if (is_convergent(first)) return Insertion{run.event(first).instruction, true, std::string(statement)};
  return std::nullopt;
}

/// `next` is the release, or else the second access.
std::optional<Insertion> one_statement_fix(const RunView& run, const Conflict& conflict, EventId next) {
  const Access& first = *conflict.first;
  const History& history = run.history();
  const bool is_in_order = run.event(next).warp == run.event(first.event).warp;
  const auto has_all_lanes = [&](EventId id) { return run.event(id).lanes == kAllLanes; };
  switch (conflict.gap) {
    case Gap::kProxyFence:
      return beside(run, first.event, next, inline_ptx("fence.proxy.async"), [](EventId) { return true; });
    case Gap::kLaneOrder:
      return is_in_order ? beside(run, conflict.first_end, next, "__syncwarp();", has_all_lanes) : std::nullopt;
    case Gap::kCompletion:
      if (first.agent != Agent::kTmemTransfer || !is_in_order) return std::nullopt;
      return beside(run, first.event, next,
                    inline_ptx(first.writes ? "tcgen05.wait::st.sync.aligned" : "tcgen05.wait::ld.sync.aligned"),
                    has_all_lanes);
    default:
      // The run's order of the two is an accident, so the source's order has to tell which is meant to be first.
      const auto [early, late] = std::minmax(
          first.event, next, [&](EventId a, EventId b) { return run.event(a).instruction < run.event(b).instruction; });
      if (!conflict.is_between_threads() || history.cta_of_event(early) != history.cta_of_event(late))
        return std::nullopt;
      return beside(run, early, late, "__syncthreads();", [&](EventId id) { return is_reached_by_all(run, id); });
  }
}

Doubt doubt_of(const Conflict& conflict) {
  using machine::Basis;
  const Access& first = *conflict.first;
  const Access& second = *conflict.second;
  if (first.extent == machine::Extent::kFromInputs || second.extent == machine::Extent::kFromInputs)
    return Doubt::kSomeInputs;
  if (conflict.is_between_stores() && std::min(first.basis, second.basis) >= Basis::kData) return Doubt::kRepeatedIndex;
  // Stores that are meant to collide for no argument need only one at which they do not.
  if (conflict.is_between_stores() && std::min(first.basis, second.basis) != Basis::kFixed) return Doubt::kSomeInputs;
  // An access in flight is a fault of the protocol, wherever its buffer lies.
  return first.is_generic() && std::max(first.basis, second.basis) != Basis::kFixed ? Doubt::kSmallStride
                                                                                    : Doubt::kNone;
}

Candidate& report_lanes_of_one_store(const RunView& run, const Conflict& conflict, std::string_view object,
                                     Candidates& found) {
  const EventId store = conflict.first->event;
  Candidate& candidate = found.add(Impact::kRace, store,
                                   cat("several lanes of ", run.who(std::set{run.event(store).warp}).name,
                                       " write different values to ", object, " at once"));
  candidate.doubt = doubt_of(conflict);
  return candidate.at_most(Level::kWarning);
}

}  // namespace

std::string_view completion_of(const RunView& run, const Access& access) {
  switch (access.agent) {
    case Agent::kCopy:
      return "cp.async.wait_group in the thread that issued it, and then a barrier";
    case Agent::kWgmma:
      return "a wgmma.wait_group that covers it, ahead of the release";
    case Agent::kTmemQueue:
      return "tcgen05.commit, and a wait on that mbarrier";
    case Agent::kTmemTransfer:
      return access.writes ? "tcgen05.wait::st, and then a barrier" : "tcgen05.wait::ld, and then a barrier";
    default:
      return run.instruction(access.event).sync == SyncOp::kBulkStore
                 ? "cp.async.bulk.wait_group in the thread that issued it, and then a barrier"
                 : "a wait on its mbarrier";
  }
}

Candidate& report_conflict(const RunView& run, const Conflict& conflict, Candidates& found) {
  const Access& first = *conflict.first;
  const Access& second = *conflict.second;
  const std::string object = conflict.is_in_tmem() ? cat("tensor memory column ", conflict.address / 4 % 512)
                                                   : cat('\'', run.subject().shared_name(conflict.address, 0), '\'');
  if (&first == &second) return report_lanes_of_one_store(run, conflict, object, found);
  const std::string_view relation =
      conflict.gap == Gap::kProxyFence ? ", with no proxy fence since " : ", unordered with when ";
  Candidate& candidate = found.add(Impact::kRace, second.event,
                                   cat(action(run, second), ' ', object, relation, action(run, first), " it"));
  const std::optional<EventId> release = release_between(run, conflict);
  const bool is_relaxed = release && orders_no_memory(run, conflict, *release);
  candidate.note({run.at(first.event, cat("the other access is here; ", missing_edge(run, conflict, is_relaxed)))});
  if (release) {
    candidate.note(
        {run.at(*release, cat(run.who(*release).does("let"), " the later access go here, so what is missing ",
                              "belongs ahead of this ",
                              run.instruction(*release).op == kernel::Op::kSync ? run.operation(*release) : "flag"))});
  }
  if (!is_relaxed) candidate.fix = one_statement_fix(run, conflict, release.value_or(second.event));
  candidate.delayed = first.event;
  candidate.doubt = doubt_of(conflict);
  candidate.is_between_lanes = conflict.gap == Gap::kLaneOrder;
  const bool is_uncertain = conflict.is_guessed || candidate.is_between_lanes ||
                            std::max(first.basis, second.basis) == machine::Basis::kMadeUp;
  if (is_uncertain) candidate.at_most(Level::kWarning);
  return candidate;
}

}  // namespace warplint::checks
