#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "runtime-verify/check/mbarriers.h"

namespace warplint::verify {

struct TraceVerdict {
  std::optional<Finding> finding;
  std::string obstacle;  ///< Why the trace could not be followed to its end, if no finding says so.
  std::set<std::string> assumptions;
  std::set<SiteId> reached;
  std::map<uint32_t, MbarrierHistory> mbarriers;  ///< By address, for a trace that is not finished.
};

/// Plays the events on a model of the hardware, in an order that the hardware allows and as close to the recorded one
/// as it can. Happens-before then speaks for the other orders.
TraceVerdict check_trace(const Trace& trace, const Catalog& catalog);

}  // namespace warplint::verify
