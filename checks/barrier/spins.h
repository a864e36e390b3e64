#pragma once

#include "analyzer/search/grid/grid_check.h"
#include "checks/check.h"

namespace warplint::checks {

using search::GridCandidate;
using search::GridCheck;
using search::GridView;
using simulate::Spin;

/// A cluster that has exited after fewer arrivals than one that still waits at a barrier between blocks.
struct Absentee {
  uint32_t cluster = 0;
  uint32_t arrivals = 0;
  uint32_t arrivals_of_waiter = 0;
};

std::optional<Absentee> absentee_of(const GridView& run, const Spin& spin);

/// The spin to report. Those that came to wait later may only be its victims.
const Spin* first_spin(const GridView& run);

/// A candidate at the poll, whose message starts "lane 0 of warp 0 of block 1 waits for ever on 'flag'".
GridCandidate report_spin(const GridView& run, const Spin& spin, std::string_view rest);

}  // namespace warplint::checks
