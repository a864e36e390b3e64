// Which values are worth trying for an input.
#pragma once

#include <vector>

#include "analyzer/search/judge.h"

namespace warplint::search {

/// What an input was seen to decide.
struct Influence {
  simulate::Origin branches;
  simulate::Origin loops;
  simulate::Origin shapes;        ///< The block, the cluster or the size of shared memory.
  simulate::Origin nested_loops;  ///< Loops inside another loop.

  void add(const kernel::ControlFlow& control, const Trial& trial);
};

/// Rising values, from no work to enough for any ring, with odd counts and ragged sizes among them.
std::vector<uint64_t> ladder(const Input& input, bool bounds_loop);

/// The ladder of an input that goes into shared addresses, where the size of the block is the value to expect.
std::vector<uint64_t> address_ladder(const Input& input, const Dim3& block);
/// A launcher may give a kernel only a narrow band of sizes, which the ladder misses. These have no ragged tail.
std::set<uint64_t> rounded_up(const Input& input, uint64_t value);

/// "steps = 5", "flags[i] = 0 or 1, at random".
std::string describe_value(const Input& input, uint64_t value, const Scenario& scenario);

/// "keys[2] = 1445".
std::string describe_element(simulate::InputCatalog& inputs, const Scenario& scenario, uint64_t address);

}  // namespace warplint::search
