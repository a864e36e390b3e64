#include <map>

#include "checks/check.h"

namespace warplint::checks {
namespace {

using kernel::Flag;
using kernel::Op;

/// A strong write to global memory, and the release that belongs to it, if any.
struct Publication {
  EventId write = kNoEvent;
  EventId release = kNoEvent;
};

/// A fence counts if the warp has stored no data since.
EventId release_of(const RunView& run, EventId write) {
  const std::vector<EventId>& stores = run.history().global_stores;
  for (EventId id = write + 1; id-- > 0;) {
    if (run.event(id).warp != run.event(write).warp) continue;
    if (run.instruction(id).releases_to_device()) return id;
    if (std::ranges::binary_search(stores, id) || run.instruction(id).sync == SyncOp::kBulkStore) break;
  }
  return kNoEvent;
}

std::vector<Publication> publications_of(const RunView& run) {
  const kernel::Kernel& kernel = run.subject().kernel();
  std::set<uint64_t> polled_regions;
  for (const machine::GlobalOperand& operand : run.history().global_operands) {
    if (run.subject().data().is_poll(run.event(operand.event).instruction))
      polled_regions.insert(operand.address >> kernel::kRegionShift);
  }
  const auto is_constant = [&](kernel::Register reg) {
    const std::vector<kernel::Pc>& definitions = run.subject().data().definitions(reg);
    if (definitions.size() == 1 && kernel.code[definitions.front()].op == Op::kMove)
      reg = kernel.code[definitions.front()].inputs.front();
    return kernel.registers[reg].is_constant;
  };
  std::vector<Publication> publications;
  for (const machine::GlobalOperand& operand : run.history().global_operands) {
    const Instruction& write = run.instruction(operand.event);
    if (!write.has(Flag::kStrong) || write.op == Op::kLoad || lane_count(run.event(operand.event).lanes) != 1) continue;
    if (run.subject().data().is_poll(run.event(operand.event).instruction)) continue;
    const EventId release = release_of(run, operand.event);
    if (release != kNoEvent ||
        (polled_regions.contains(operand.address >> kernel::kRegionShift) && is_constant(write.inputs.back())))
      publications.push_back({operand.event, release});
  }
  return publications;
}

/// Whether a flag of any warp comes after a store, and a release between the two.
bool is_published(const RunView& run, const std::vector<Publication>& publications, EventId store) {
  const History& history = run.history();
  const auto is_released_by = [&](EventId flag) {
    for (EventId id = store + 1; id <= flag; ++id) {
      if (run.instruction(id).releases_to_device() && history.publishes(store, id) && history.ordered(id, flag))
        return true;
    }
    return false;
  };
  return std::ranges::any_of(publications, [&](const Publication& flag) {
    return flag.write > store && history.publishes(store, flag.write) && is_released_by(flag.write);
  });
}

Candidate& report(const RunView& run, const Publication& flag, EventId store, std::string_view gap, Candidates& found) {
  Candidate& candidate = found.add_warning(
      flag.write,
      cat(run.who(flag.write).does("set"), " a flag in global memory that can be seen ahead of the data: ", gap));
  candidate.note(run.by_site({store}, "write", "the data here"));
  candidate.delayed = store;
  return candidate;
}

/// Only stores from a statement that the flag's own warp has executed ahead of it are taken to be its data.
bool check_stores(const RunView& run, const std::vector<Publication>& publications, Candidates& found) {
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, std::vector<EventId>> together;
  for (const EventId store : run.history().global_stores)
    together[{run.history().cta_of_event(store), run.event(store).site, run.event(store).occurrence}].push_back(store);
  for (const auto& [turn, stores] : together) {
    const auto flag = std::ranges::find_if(publications, [&](const Publication& candidate) {
      return std::ranges::any_of(stores, [&](EventId own) {
        return own < candidate.write && run.event(own).warp == run.event(candidate.write).warp;
      });
    });
    for (const EventId store : flag != publications.end() ? stores : std::vector<EventId>{}) {
      if (is_published(run, publications, store)) continue;
      const bool is_own = run.event(store).warp == run.event(flag->write).warp;
      const std::string_view gap = store < flag->write && run.history().publishes(store, flag->write)
                                       ? "no __threadfence() or release lies between the two"
                                   : is_own ? "no __syncwarp() orders its other lanes' stores before it"
                                            : "no barrier orders the other warps' stores before it";
      report(run, *flag, store, gap, found);
      return true;
    }
  }
  return false;
}

void check_bulk_stores(const RunView& run, const std::vector<Publication>& publications, Candidates& found) {
  const History& history = run.history();
  for (const machine::Access& access : history.accesses) {
    if (run.instruction(access.event).sync != SyncOp::kBulkStore) continue;
    const auto follows = [&](EventId earlier) {
      return std::ranges::find_if(publications, [&](const Publication& flag) {
        return flag.release != kNoEvent && earlier < flag.write && history.ordered(earlier, flag.write);
      });
    };
    const auto flag = follows(access.event);
    if (flag == publications.end()) continue;
    EventId wait = access.event;
    while (wait < history.events.size() &&
           (run.event(wait).warp != run.event(access.event).warp || run.instruction(wait).sync != SyncOp::kBulkWait ||
            run.instruction(wait).has(Flag::kReadOnly))) {
      ++wait;
    }
    if (wait < history.events.size() && follows(wait) != publications.end()) continue;
    report(run, *flag, access.event, "no cp.async.bulk.wait_group without .read lies between the two", found);
    return;
  }
}

void check(const RunView& run, Candidates& found) {
  if (!run.completed()) return;
  const std::vector<Publication> publications = publications_of(run);
  if (!publications.empty() && !check_stores(run, publications, found)) check_bulk_stores(run, publications, found);
}

}  // namespace

extern const RunCheck kRaceGlobalFlag{
    {"race-global-flag", "a flag in global memory is set before the block's writes are ordered ahead of it",
     "A release, or __threadfence() and a write, publishes only what is ordered before it: the thread's own stores, "
     "and those of threads that it has met at a barrier since. Put __syncthreads() ahead of the fence. A bulk store "
     "must have been awaited in full, without .read. A flag is a write that releases, or a constant written to an "
     "address that the kernel polls."},
    check};

}  // namespace warplint::checks
