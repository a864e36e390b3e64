#pragma once

#include <cstddef>
#include <cstdint>

namespace warplint::search {

/// What the search of one launch shape may spend. It counts steps, not seconds, so results repeat.
struct Budget {
  uint64_t first_run_steps = 1'000'000;  ///< Later runs may take four times the steps of one that has ended.
  uint64_t longest_run_steps = 40'000'000;
  uint64_t steps = 120'000'000;
  size_t runs = 1500;
};

}  // namespace warplint::search
