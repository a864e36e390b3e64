#include "analyzer/simulate/simulate.h"

#include "analyzer/simulate/run_size.h"
#include "analyzer/simulate/simulation.h"

namespace warplint::simulate {
namespace {

constexpr size_t kUsualEvents = 1 << 14;

}  // namespace

Record simulate(const kernel::Kernel& kernel, const Program& program, InputCatalog& inputs, const Scenario& scenario,
                const Limits& limits) {
  Record record = blank_record(program, scenario, limits);
  if (record.visits.size() * program.registers.size() * sizeof(WarpRegister) > kMostBytesOfRun) {
    record.ending = Ending::kTooLong;
    return record;
  }
  RunState run(kernel, program, inputs, scenario, record);
  run.watch = limits.watch;
  run.footprints = limits.footprints.get();
  // Growing from nothing would move each of them several times.
  record.history.events.reserve(kUsualEvents);
  record.history.accesses.reserve(kUsualEvents);
  Simulation(run).run(limits.steps);
  record.tape.fix(run.memory.inputs_read());
  return record;
}

}  // namespace warplint::simulate
