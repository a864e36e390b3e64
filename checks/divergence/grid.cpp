#include "checks/barrier/spins.h"

namespace warplint::checks {
namespace {

void check(const GridView& run, std::vector<GridCandidate>& found) {
  const Spin* const spin = first_spin(run);
  if (spin == nullptr || run.plan().awaits_absent_blocks) return;
  if (const std::optional<Absentee> absentee = absentee_of(run, *spin)) {
    found.push_back(report_spin(run, *spin,
                                cat(" after ", counted(absentee->arrivals_of_waiter, "arrival"), ", but ",
                                    run.block_name(absentee->cluster), " has exited after ", absentee->arrivals)));
  }
}

}  // namespace

extern const GridCheck kDivergenceGrid{
    {"divergence-grid", "blocks come to a grid barrier unequal numbers of times",
     "A barrier between blocks counts every block, also one that has exited. Blocks with no work, or with less, must "
     "still take part: keep the barrier out of conditions and loops that differ by block, and run each loop as often "
     "as the longest block needs."},
    check};

}  // namespace warplint::checks
