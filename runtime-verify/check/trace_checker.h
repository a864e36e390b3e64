#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "runtime-verify/check/catalog.h"
#include "runtime-verify/check/trace.h"

namespace warplint::verify {

/// What a trace adds to the account of a hang on an mbarrier.
struct MbarrierHistory {
  uint32_t phase = 0;
  std::vector<Note> notes;
  std::map<uint32_t, uint32_t> last_parities;  ///< Of each warp's last wait that passed.
};

struct TraceVerdict {
  std::optional<Finding> finding;
  std::string obstacle;  ///< Why the trace could not be followed to its end, if no finding says so.
  std::set<std::string> assumptions;
  std::set<const Site*> reached;
  std::set<uint32_t> compared_stores;             ///< The verdict rests on the values that these sites store.
  std::map<uint32_t, MbarrierHistory> mbarriers;  ///< By address, for a trace that is not finished.
};

/// Judges all but global memory. Several threads may do so at once.
TraceVerdict check_trace(const Trace& trace, const Catalog& catalog);

/// Two traces with one digest get one verdict, provided that it compares no other stores than these.
uint64_t digest(const Trace& trace, const std::set<uint32_t>& compared_stores = {});

}  // namespace warplint::verify
