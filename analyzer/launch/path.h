// What one run of a launcher does. It holds for all arguments that meet its conditions.
#pragma once

#include <map>
#include <set>

#include "analyzer/launch/host/contents.h"
#include "analyzer/model/ledger.h"

namespace warplint::launch {

struct Condition {
  enum class Kind : uint8_t {
    kChoice,
    kCheck,    ///< The other way aborts.
    kRefusal,  ///< This way aborts.
    kLookup,   ///< An address in a table, or of a function, has the value that it had.
    kPin,      ///< The same for any other address or size, whose other values would show nothing new.
  };

  symbolic::Term truth = symbolic::kNoTerm;
  Kind kind = Kind::kChoice;
  bool is_in_loop = false;
  /// The place of the decision and the calls that led there; the lowest bit is the way that it went.
  uint64_t way = 0;

  uint64_t other_way() const { return way ^ 1; }
};

using Extent = std::array<Word, 3>;

struct Launch {
  uint32_t kernel = 0;
  uint64_t context = 0;     ///< The calls that led to it.
  uint32_t occurrence = 0;  ///< How many came from the same context before it.
  SourcePlace place;
  size_t condition_count = 0;  ///< How many of the path's come ahead of it.

  Extent grid;
  Extent block;
  Extent cluster;  ///< 0 where the launch gives none.
  Word dynamic_shared_bytes;
  Word stream;
  Word device;
  bool is_programmatic = false;
  bool is_cooperative = false;
  std::vector<Contents> parameters;
  /// What the host has put into the objects that the parameters lead to, and into variables on the device.
  std::map<ObjectId, Contents> memory;
};

/// A call that orders launches.
struct Ordering {
  enum class Kind : uint8_t { kRecordEvent, kWaitForEvent, kFinishStream, kFinishEvent, kFinishDevice, kTransfer };

  Kind kind = Kind::kFinishDevice;
  Word stream;
  Word event;
  Word device;
  size_t launch_count = 0;  ///< How many come ahead of it.
};

struct Path {
  std::vector<Condition> conditions;
  std::map<uint64_t, symbolic::Term> repeats;  ///< The truths of the ways, outside loops, that a condition has settled.
  std::vector<Launch> launches;
  std::vector<Ordering> orderings;
  Ledger unchecked;
  bool is_aborted = false;              ///< It ends at a throw or an abort.
  bool is_lost = false;                 ///< It ends where warplint could not follow the code.
  std::optional<Contents> constructed;  ///< The object of a constructor that has returned.
  std::set<FunctionId> entered;
  uint64_t steps = 0;
};

}  // namespace warplint::launch
