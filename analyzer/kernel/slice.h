#pragma once

#include <set>
#include <vector>

#include "analyzer/kernel/global_protocol.h"

namespace warplint::kernel {

/// The part of a kernel that a simulation has to run.
struct Slice {
  std::vector<bool> instructions;
  std::vector<bool> registers;  ///< Those whose values matter.
  std::vector<bool> sinks;      ///< The instructions that a value of Focus::followed_reads may reach.
  std::vector<bool> map_edits;
  std::vector<GlobalPart> global_parts;  ///< Of the accesses that a run of the grid records.
};

enum class SliceExtent : uint8_t {
  kProtocol,  ///< Synchronization, traps, shared memory addresses, and all that decides them.
  kFlags,     ///< What orders threads, and the strong accesses to global memory.
  kGlobal,    ///< As kFlags, with the addresses of all other accesses to global memory.
  kWhole,     ///< All that can be reached.
};

/// Values that decide no synchronization, and that runs have shown to matter all the same.
struct Focus {
  std::set<Pc> compared_stores;  ///< They race unless they write the same.
  std::set<Pc> followed_reads;   ///< Shuffles and loads that give undefined values, which matter only if they are used.
};

Slice slice(const Kernel& kernel, const ControlFlow& control, const DataFlow& data, SliceExtent extent,
            const Focus& focus = {});

}  // namespace warplint::kernel
