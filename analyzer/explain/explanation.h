// What `warplint explain` says of a kernel, in plain types for its writers.
#pragma once

#include <optional>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "analyzer/model/report.h"

namespace warplint::explain {

/// Indices into Explanation::roles.
using RoleSet = std::set<uint32_t>;

struct Role {
  std::string name;
  std::set<unsigned> warps;
  uint32_t registers = 0;  ///< 0 if nothing bounds them.
  std::vector<std::string> work;
  double stalled = 0;
  SourcePlace place;
};

struct Barrier {
  std::string name;
  std::string kind;  ///< "mbarrier", "named" or "cluster".
  std::vector<std::string> elements;
  uint32_t count = 0;
  bool takes_bytes = false;
  uint64_t bytes = 0;  ///< 0 if they rest on an input.
  RoleSet arrivers;
  RoleSet waiters;
  SourcePlace place;
};

struct Ring {
  uint32_t full = 0;  ///< An index into Explanation::barriers.
  uint32_t empty = 0;
  uint32_t depth = 0;
  std::vector<std::string> buffers;
};

/// The flags, tickets or counters in one buffer of global memory.
struct GlobalFlags {
  std::string name;
  RoleSet writers;
  RoleSet readers;
  std::vector<std::string> write_orders;  ///< Such as "release.gpu".
  std::vector<std::string> read_orders;
  SourcePlace place;
};

/// Bytes of shared memory, or columns of tensor memory.
struct Region {
  std::string name;
  uint64_t offset = 0;
  uint64_t size = 0;
  bool is_guessed = false;  ///< Its size is.
  RoleSet writers;
  RoleSet readers;
};

struct Span {
  enum class Kind : uint8_t { kWork, kStall, kHang, kUnit };

  Kind kind = Kind::kWork;
  uint32_t begin = 0;
  uint32_t end = 0;
  std::string label;
  SourcePlace place;
};

/// What a role, or a unit of the hardware, does over time.
struct Lane {
  std::string name;
  std::vector<Span> spans;
};

struct Load {
  std::string unit;
  double share = 0;
};

/// For one round of the main loop, or for the whole run if it has none.
struct Bottleneck {
  std::string limit;  ///< A unit, or "latency".
  std::string text;
  uint32_t cycles = 0;
  std::vector<Load> loads;
};

/// A role that waits for ever.
struct Blockage {
  uint32_t role = 0;
  std::string obstacle;   ///< "on 's.full[0]'"
  RoleSet awaited;        ///< The roles that would have ended the wait.
  bool is_cause = false;  ///< It is part of the cycle, or waits for nobody.
  SourcePlace place;
};

struct Row {
  std::vector<std::string> cells;
  SourcePlace place;
};

struct Table {
  std::vector<std::string> heads;
  std::vector<Row> rows;
};

/// What `warplint plan` adds.
struct PlanSummary {
  std::string verdict;
  std::vector<std::string> remarks;
  std::vector<Table> tables;
  std::vector<Lane> lanes;  ///< One interval.
  uint32_t interval = 0;
};

struct Explanation {
  KernelSummary kernel;
  std::vector<Finding> findings;
  std::set<std::string> declared_parameters;  ///< Those that the user gave and the kernel has.
  Dim3 block = kUnitDim;
  Dim3 cluster = kUnitDim;
  std::vector<std::pair<std::string, int64_t>> inputs;
  std::string caveat;  ///< Why all that follows is empty, or comes from a run that stopped early.

  std::vector<Role> roles;
  std::vector<Barrier> barriers;
  std::vector<Ring> rings;
  std::vector<GlobalFlags> flags;
  std::vector<Region> shared_memory;
  std::vector<Region> tensor_memory;
  std::vector<Lane> lanes;
  uint32_t cycles = 0;
  Bottleneck bottleneck;
  std::vector<Blockage> deadlock;
  std::optional<PlanSummary> plan;
};

void write_text(const std::vector<Explanation>& kernels, std::ostream& out);
void write_html(const std::vector<Explanation>& kernels, std::ostream& out);
void write_json(const std::vector<Explanation>& kernels, std::ostream& out);

}  // namespace warplint::explain
