#include "checks/barrier/spins.h"

namespace warplint::checks {
namespace {

using kernel::Mode;
using machine::GlobalAccess;

void check(const GridView& run, std::vector<GridCandidate>& found) {
  const Spin* const spin = first_spin(run);
  if (spin == nullptr || run.plan().awaits_absent_blocks || absentee_of(run, *spin)) return;
  const auto spins = [&](const GlobalAccess& access) {
    return std::ranges::any_of(run.record().spins, [&](const Spin& other) {
      const machine::GridEvent& at = run.access(other.poll).at;
      return at.cluster == access.at.cluster && run.history().event(at).site == run.history().event(access.at).site &&
             run.history().event(at).warp == run.history().event(access.at).warp &&
             (run.history().event(at).lanes & access.lanes) == access.lanes;
    });
  };
  const GlobalAccess* last_write = nullptr;
  const GlobalAccess* reset = nullptr;
  bool is_counter = false;
  for (const uint32_t index : run.accesses_to(spin->address)) {
    const GlobalAccess& write = run.access(index);
    if (!write.writes || spins(write)) continue;
    const bool counts = write.is_update && run.instruction(write.at).mode != Mode::kExchange &&
                        run.instruction(write.at).mode != Mode::kCompareAndSwap;
    if (is_counter && !counts) reset = &write;
    is_counter |= counts;
    last_write = &write;
  }
  const bool is_lock = last_write != nullptr && run.access(spin->poll).is_update && last_write->observes && !is_counter;
  GridCandidate& candidate = found.emplace_back(
      report_spin(run, *spin,
                  reset != nullptr ? ", which is reset before all have seen the value that they wait for"
                  : is_lock        ? ", a lock that is not given back"
                                   : cat(", which holds ", spin->seen, ", and no block would change it again")));
  if (reset != nullptr) {
    candidate.notes.push_back(run.at(reset->at, run.who(reset->at).does("reset") + " it here"));
  } else if (last_write != nullptr) {
    candidate.notes.push_back(
        run.at(last_write->at, run.who(last_write->at).does(is_lock ? "take" : "write") + " it last, here"));
  }
}

}  // namespace

extern const GridCheck kBarrierGridDeadlock{
    {"barrier-grid-deadlock", "a thread spins on global memory, and no block would end the wait",
     "Every block has exited or waits, and the word that a thread polls does not have the value that it needs. A block "
     "may leave without passing its turn or giving back a lock, or the count may be wrong. A counter may be reset "
     "only when every poller is known to be through, which takes a second counter; one that only grows needs no "
     "reset."},
    check};

}  // namespace warplint::checks
