// Which launches of a host's path have ended before which, by its streams, events and waits.
#pragma once

#include <functional>

#include "analyzer/launch/path.h"
#include "analyzer/machine/grid_history.h"

namespace warplint::search {

using WordValue = std::function<uint64_t(const symbolic::Word&)>;

/// One entry for each launch of the path, which the sets index too. `triggers_early` says whether a launch can let the
/// next one start before its own griddepcontrol.wait.
std::vector<machine::GridHistory::Launch> order_launches(const launch::Path& path, const WordValue& value_of,
                                                         const std::function<bool(uint32_t)>& triggers_early);

}  // namespace warplint::search
