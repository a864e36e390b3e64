// The flags in global memory that runs have used, as `warplint explain` shows them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "analyzer/machine/clock.h"
#include "analyzer/model/source.h"

namespace warplint::search {

/// The flags, tickets or counters in one buffer.
struct GlobalFlags {
  struct Side {
    std::set<machine::WarpId> warps;
    std::set<std::string> orders;  ///< Such as "release.gpu".
  };

  Side writers;
  Side readers;
  SourcePlace place;  ///< Of a read.
};

class GridView;

/// By the name of the buffer.
void add_global_flags(const GridView& run, std::map<std::string, GlobalFlags>& flags);

}  // namespace warplint::search
