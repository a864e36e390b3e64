// What one simulated run is given.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "analyzer/model/launch.h"

namespace warplint {

using InputId = uint32_t;

/// Something that a kernel or its launcher reads, and that the search has to choose.
struct Input {
  enum class Kind : uint8_t {
    kScalar,         ///< A scalar argument of the kernel or of its launcher.
    kField,          ///< A field of an argument that the host computed.
    kTable,          ///< The global memory behind one pointer. Its value is a TableFill.
    kGridSize,       ///< In clusters, along one axis.
    kClusterIndex,   ///< Of the cluster that is simulated, along one axis.
    kCancellations,  ///< How many try_cancel requests succeed.
  };
  enum class Type : uint8_t { kInteger, kBoolean, kFloat, kPointer };

  /// Both ends are included.
  struct Range {
    int64_t low = 0;
    int64_t high = 0;
  };

  Kind kind = Kind::kScalar;
  Type type = Type::kInteger;
  std::string name;
  uint64_t position = 0;  ///< An address among the parameters, a region of global memory, an axis, or a symbol.
  uint32_t size = sizeof(uint32_t);
  uint64_t initial = 1;
  std::optional<Range> range;      ///< The values that the user allows.
  std::optional<InputId> follows;  ///< The host computes it from that input, as a reciprocal from its divisor.
  uint64_t multiple_of = 1;
  bool is_declared = false;  ///< It has one value, and is not searched.
  bool is_implied = false;   ///< The source gave that value, not the user.
  bool is_of_launcher = false;
  bool is_free = false;  ///< A launch can have any value of it that the host code lets through.
  bool is_divisor = false;
  bool is_per_thread = false;  ///< The lanes of a warp read different elements of this table.
};

/// The n-th thing that a warp does.
struct Turn {
  uint32_t warp = 0;
  uint32_t ordinal = 0;
  uint32_t instruction = 0;

  auto operator<=>(const Turn&) const = default;
};

struct BarrierPhase {
  uint32_t address = 0;
  uint32_t phase = 0;

  auto operator<=>(const BarrierPhase&) const = default;
};

/// Delays one thing until another has overtaken it, or until nothing else can move.
struct Steering {
  std::optional<Turn> held_turn;
  std::optional<BarrierPhase> held_copies;
  std::optional<Turn> overtaking_turn;
  std::optional<BarrierPhase> overtaking_phase;

  auto operator<=>(const Steering&) const = default;
};

/// A launch that host code makes.
struct HostRun {
  uint32_t site = 0;
  uint32_t path = 0;  ///< It follows from the values of the inputs.

  auto operator<=>(const HostRun&) const = default;
};

/// An element of a table that differs from the table's fill.
struct Element {
  uint32_t size = 0;
  uint64_t value = 0;

  auto operator<=>(const Element&) const = default;
};

struct Scenario {
  Dim3 block = kUnitDim;
  Dim3 cluster = kUnitDim;
  std::optional<HostRun> host;
  std::optional<uint32_t> dynamic_shared_bytes;
  std::map<InputId, uint64_t> values;        ///< Those that differ from the initial ones.
  std::map<uint64_t, Element> elements;      ///< By address.
  bool tries_fail_first = false;             ///< A try on an mbarrier fails once, wherever it may.
  bool skips_rounds = false;                 ///< Those of loops whose state repeats.
  std::optional<uint32_t> made_up;           ///< Stands for every value that is not simulated, in place of a hash.
  std::map<uint32_t, bool> forced_branches;  ///< Each warp takes these, or does not, the first times that it comes by.
  std::optional<Steering> steering;

  auto operator<=>(const Scenario&) const = default;
};

}  // namespace warplint
