// Small random protocols in global memory, and what the axioms of the PTX memory model say of them.
#pragma once

#include <set>
#include <vector>

#include "tests/oracle/two_blocks.h"

namespace warplint::test {

struct GlobalOperation {
  enum class Kind : uint8_t {
    kLoad,   ///< Weak, of a cell. Each cell has two accesses, so that a cell names a pair.
    kStore,  ///< Likewise.
    kSet,    ///< A strong store of 1 to a flag.
    kAdd,    ///< A reduction that adds 1 to a flag.
    kWait,   ///< Polls a flag until it holds the sum of all that is written to it.
    kFence,
    kBarrier,  ///< Of the thread's block.
  };

  Kind kind = Kind::kLoad;
  int thread = 0;  ///< As in two_blocks.h.
  int word = 0;    ///< The cell or the flag.
  int scope = 0;   ///< An index into .cta, .gpu and .sys.
  bool acquires = false;
  bool releases = false;
};

/// The operations of all threads, in one order in which they can happen.
using GlobalProtocol = std::vector<GlobalOperation>;

/// Cells are the words below this one.
constexpr int kFirstFlag = 16;

GlobalProtocol random_global_protocol(unsigned seed);
ThreadCode code_of(const GlobalProtocol& protocol);

/// The words with two conflicting accesses that are neither in causality order nor morally strong. It closes
/// relations between operations, and so shares no method with the engine.
std::set<int> racing_words(const GlobalProtocol& protocol);

}  // namespace warplint::test
