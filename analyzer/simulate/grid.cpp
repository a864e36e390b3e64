#include "analyzer/simulate/grid.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/global_unit.h"
#include "analyzer/simulate/simulation.h"

namespace warplint::simulate {
namespace {

using Wait = GlobalPolls::Wait;

/// A cluster runs until it is stuck, but lets the others run after this many steps.
constexpr uint64_t kStepsPerTurn = 200'000;
/// Enough tries for a loop to get to its other polls, or to an exit that something else has opened.
constexpr uint32_t kPatience = 3;
constexpr uint32_t kPatienceOfBoundedPoll = 1100;

/// One cluster of the run.
struct Member {
  Member(const GridLaunch& launch, GridState& grid, uint32_t its_number)
      : number(its_number),
        record(grid.record.clusters[number].record),
        run(*launch.kernel, *launch.program, *launch.inputs, launch.scenario, record),
        global(run, grid, number),
        simulation(run) {
    run.global = &global;
    if (grid.plan.watch) run.watch = std::bind_front(grid.plan.watch, number);
    run.is_reversed = grid.plan.is_reversed;
    run.footprints = launch.limits.footprints.get();
  }

  bool has_sleepers() { return std::ranges::any_of(global.polls().waits() | std::views::values, &Wait::is_asleep); }

  bool is_running() const { return has_started && !run.is_stopped; }
  bool is_checked() const { return global.launch().order.is_checked; }

  uint32_t number;
  Record& record;
  RunState run;
  GlobalUnit global;
  Simulation simulation;
  bool has_started = false;
  bool is_stuck = false;
  uint64_t changes_seen = 0;
};

class GridSimulation {
 public:
  GridSimulation(const GridPlan& plan, GridRecord& record) : plan_(plan), record_(record), grid_(plan, record) {
    machine::WarpId warps = 0;
    for (uint32_t number = 0; number < plan.launches.size(); ++number) {
      const GridLaunch& launch = plan.launches[number];
      record.history.launches.push_back(launch.order);
      for (const Dim3& index : launch.resident) {
        Record& own =
            record.clusters.emplace_back(index, blank_record(*launch.program, launch.scenario, launch.limits)).record;
        record.history.clusters.push_back({&own.history, warps, number, launch.device});
        warps += own.visits.size();
        order_.push_back(&members_.emplace_back(launch, grid_, members_.size()));
      }
    }
    if (plan.is_reversed) std::ranges::reverse(order_);
  }

  void run() {
    while (record_.steps < plan_.steps && (take_turns() || unstick())) continue;
    for (Member& member : members_) member.simulation.report_coverage();
    for (Member& member : members_) record_.flag_inputs |= member.is_checked() ? flag_inputs_of(member) : Origin();
    record_.ending = ending();
  }

 private:
  /// A dependent launch could start sooner. Its clocks say so, which is all that the races need.
  void start_launches() {
    std::set<uint32_t> unfinished;
    for (const Member& member : members_) {
      if (!member.run.is_stopped) unfinished.insert(record_.history.clusters[member.number].launch);
    }
    const auto is_unfinished = [&](uint32_t launch) { return unfinished.contains(launch); };
    for (Member& member : members_) {
      const machine::GridHistory::Launch& order = member.global.launch().order;
      if (member.has_started || std::ranges::any_of(order.follows, is_unfinished) ||
          std::ranges::any_of(order.awaits, is_unfinished))
        continue;
      member.has_started = true;
      member.global.start();
    }
  }

  bool take_turns() {
    start_launches();
    bool moved = false;
    for (Member* member : order_) {
      if (!member->is_running() || record_.steps >= plan_.steps) continue;
      if (member->is_stuck && std::exchange(member->changes_seen, grid_.memory.changes()) != grid_.memory.changes())
        member->is_stuck = !member->global.polls().have_news();
      if (member->is_stuck) continue;
      const uint64_t before = member->record.steps;
      const uint64_t limit = member->global.launch().limits.steps;
      member->is_stuck = !member->simulation.advance(std::min(before + kStepsPerTurn, limit));
      member->changes_seen = grid_.memory.changes();
      record_.steps += member->record.steps - before;
      if (member->record.steps >= limit) member->run.stop(Ending::kTooLong);
      if (std::ranges::all_of(member->run.warps, [](const Warp& warp) { return warp.groups.empty(); }))
        member->run.stop(Ending::kCompleted);
      moved = true;
    }
    return moved;
  }

  /// Nothing can move. Tries, from the most to the least innocent, what would let something go on.
  bool unstick() {
    return release_held() || unstick_clusters(false) || wake_sleepers() || answer_from_outside() ||
           unstick_clusters(true) || wait_out_bounded_polls();
  }

  bool release_held() {
    bool any = false;
    for (Member& member : members_) {
      if (!member.is_running() || !member.global.polls().release_held()) continue;
      member.is_stuck = false;
      any = true;
    }
    return any;
  }

  bool unstick_clusters(bool with_sleepers) {
    bool any = false;
    for (Member& member : members_) {
      if (!member.is_running() || member.has_sleepers() != with_sleepers || !member.simulation.unstick()) continue;
      member.is_stuck = false;
      any = true;
    }
    return any;
  }

  /// Calls `visit` with each sleeper's cluster, instruction and wait. Those for which it returns true go on.
  template <typename Visit>
  bool wake(const Visit& visit) {
    bool any = false;
    for (Member& member : members_) {
      for (auto& [key, wait] : member.global.polls().waits()) {
        if (member.run.is_stopped || !wait.is_asleep || !visit(member, std::get<1>(key), wait)) continue;
        wait.patience = std::max(wait.patience, kPatience);
        member.is_stuck = false;
        any = true;
      }
    }
    return any;
  }

  bool wake_sleepers() {
    uint64_t state = grid_.memory.changes();
    wake([&](const Member& member, kernel::Pc pc, const Wait& wait) {
      state = scramble(state + pc + member.record.history.exits.size(), wait.context ^ wait.values);
      return false;
    });
    return std::exchange(state_at_waking_, state) != state &&
           wake([](const Member&, kernel::Pc, const Wait&) { return true; });
  }

  bool wait_out_bounded_polls() {
    return wake([](const Member& member, kernel::Pc pc, Wait& wait) {
      if (member.run.program.steps[pc].polls_for_ever) return false;
      wait.patience = kPatienceOfBoundedPoll;
      return true;
    });
  }

  bool answer_from_outside() {
    // A cluster that was left where it stood might have ended any wait.
    const bool lacks_blocks = plan_.lacks_launches || std::ranges::any_of(members_, [&](const Member& member) {
                                return (member.run.is_stopped && member.record.ending != Ending::kCompleted) ||
                                       (!member.global.launch().is_whole() && !plan_.awaits_absent_blocks);
                              });
    std::map<const Member*, Origin> compared;
    return wake([&](Member& member, kernel::Pc pc, Wait& wait) {
      if (wait.is_answered) return false;
      if (!compared.contains(&member)) {
        member.simulation.report_coverage();
        compared[&member] = flag_inputs_of(member);
      }
      if (!lacks_blocks && is_up_to_the_run(member, wait, compared[&member])) return false;
      record_.clusters[member.number].answered_polls.insert(pc);
      record_.history.first_after_outside =
          std::min(record_.history.first_after_outside, record_.history.accesses.size());
      return wait.is_answered = true;
    });
  }

  static Origin flag_inputs_of(const Member& member) {
    Origin inputs;
    for (const auto& [pc, comparison] : member.record.comparisons) {
      const Origin both = comparison.left.origin | comparison.right.origin;
      if (both.has(Origin::Mark::kPolled)) inputs |= both;
    }
    return inputs;
  }

  /// Whether only the run's own threads can end a wait, and nothing that the search chose says when they have.
  bool is_up_to_the_run(const Member& member, const Wait& wait, const Origin& compared) const {
    if (wait.access == kernel::kNone || compared.has(Origin::Mark::kOpaque)) return false;
    const machine::GlobalAccess& poll = record_.history.accesses[wait.access];
    const kernel::Instruction& instruction =
        member.run.program.steps[record_.history.event(poll.at).instruction].instruction;
    const bool has_peers = plan_.has_peers();
    const bool names_system = poll.scope == kernel::Scope::kSystem && instruction.has(kernel::Flag::kStrong) &&
                              !instruction.has(kernel::Flag::kVolatile);
    const auto is_own = [&](uint64_t address) {
      if (plan_.own_flags.contains(address / sizeof(uint32_t))) return true;
      return grid_.memory.is_written(address) &&
             (has_peers || poll.scope < kernel::Scope::kSystem || grid_.memory.is_claimed(address));
    };
    if ((names_system && !has_peers) || !std::ranges::all_of(wait.addresses, is_own)) return false;
    if (member.global.launch().is_size_known && !compared.is_invented()) return true;
    const InputCatalog& inputs = member.run.inputs;
    bool counts_blocks = false;
    for (InputId id = 0; id < inputs.size(); ++id) {
      if (!compared.has(id)) continue;
      if (inputs[id].kind != Input::Kind::kGridSize) return false;
      counts_blocks = true;
    }
    return counts_blocks || poll.is_update;
  }

  Ending ending() {
    for (const Ending bad : {Ending::kTrapped, Ending::kNotUnderstood, Ending::kFaulted, Ending::kTooLong}) {
      const auto ends_so = [&](const Member& member) { return member.is_checked() && member.record.ending == bad; };
      if (std::ranges::any_of(members_, ends_so)) return bad;
    }
    if (std::ranges::all_of(members_, [](const Member& member) { return member.run.is_stopped; }))
      return Ending::kCompleted;
    if (record_.steps >= plan_.steps) return Ending::kTooLong;
    bool has_guessed_in_vain = false;
    wake([&](Member& member, kernel::Pc, const Wait& wait) {
      has_guessed_in_vain |= wait.is_answered;
      const uint64_t address = wait.addresses.front();
      const uint32_t size = std::min<uint32_t>(wait.size, sizeof(uint64_t));
      record_.spins.push_back({wait.access, address, member.global.peek(address, size).bits});
      return false;
    });
    const bool is_stuck_within =
        std::ranges::any_of(members_, [](Member& member) { return member.is_running() && !member.has_sleepers(); });
    if (!has_guessed_in_vain && !is_stuck_within && !record_.was_answered()) return Ending::kHung;
    record_.spins.clear();
    return Ending::kFaulted;
  }

  const GridPlan& plan_;
  GridRecord& record_;
  GridState grid_;
  std::deque<Member> members_;
  std::vector<Member*> order_;
  std::optional<uint64_t> state_at_waking_;
};

}  // namespace

bool GridPlan::has_peers() const {
  return std::ranges::any_of(launches,
                             [&](const GridLaunch& launch) { return launch.device != launches.front().device; });
}

std::unique_ptr<GridRecord> simulate_grid(const GridPlan& plan) {
  auto record = std::make_unique<GridRecord>();
  GridSimulation(plan, *record).run();
  return record;
}

}  // namespace warplint::simulate
