#pragma once

#include <memory>

#include "analyzer/simulate/footprint_cache.h"
#include "analyzer/simulate/glimpse.h"
#include "analyzer/simulate/inputs.h"
#include "analyzer/simulate/program.h"
#include "analyzer/simulate/record.h"

namespace warplint::simulate {

struct Limits {
  uint64_t steps = 0;
  uint32_t launch_registers = 0;  ///< For each thread; 0 if setmaxnreg has no effect.
  Watcher watch;
  std::shared_ptr<FootprintCache> footprints = std::make_shared<FootprintCache>();
};

/// Runs one cluster of `program`, which was made from `kernel`. The same arguments give the same record.
Record simulate(const kernel::Kernel& kernel, const Program& program, InputCatalog& inputs, const Scenario& scenario,
                const Limits& limits);

}  // namespace warplint::simulate
