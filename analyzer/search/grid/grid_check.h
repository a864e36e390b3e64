// What a check over a run of several clusters is.
#pragma once

#include "analyzer/search/grid/grid_view.h"

namespace warplint::search {

struct GridCandidate {
  enum class Kind : uint8_t {
    kRace,
    kStores,      ///< A race of two stores, which may meet only because the data has ties.
    kLostUpdate,  ///< A race of threads that each read a word and write it back.
    kWeakFlag,    ///< A race that a fence or a wider scope would end, so the inputs suit the protocol.
    kHang,
    kLaunch,  ///< The kernel cannot work as it is launched.
  };

  Kind kind = Kind::kRace;
  uint32_t cluster = 0;
  kernel::Pc pc = 0;
  std::string message;
  std::vector<Note> notes;
  Level highest_level = Level::kError;
  /// The two accesses of a race, the earlier one first, or the poll of a hang. Indices into GridHistory::accesses.
  std::vector<uint32_t> accesses;
};

struct GridCheck {
  CheckInfo info;
  void (*run)(const GridView& run, std::vector<GridCandidate>& found);
};

}  // namespace warplint::search
