#include "analyzer/simulate/run_state.h"

#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/run_size.h"

namespace warplint::simulate {

RunState::RunState(const kernel::Kernel& form, const Program& code, InputCatalog& catalog, const Scenario& chosen,
                   Record& out)
    : kernel(form),
      program(code),
      inputs(catalog),
      scenario(chosen),
      record(out),
      history(out.history),
      machine(out.history),
      memory(catalog, chosen) {
  for (machine::WarpId id = 0; id < history.ctas * history.warps_per_cta; ++id) {
    const uint32_t threads_before = id % history.warps_per_cta * kWarpSize;
    const auto lanes = static_cast<LaneMask>(low_bits(kAllLanes, volume(scenario.block) - threads_before));
    const uint32_t cta = history.cta_of(id);
    Warp& warp = warps.emplace_back(
        Warp{.id = id, .cta = cta, .registers = RegisterFile(program.registers, cta, lanes, record.tape)});
    warp.groups.push_back({.pc = program.entry, .lanes = lanes, .clock = machine::WarpClock(id)});
  }
  // Most runs end before this. What a step can add grows with the warps, for which each clock has an entry.
  steps_at_next_measuring = std::min(size_t{1} << 20, (size_t{1} << 24) / warps.size());
}

machine::EventId RunState::add_event(Warp& warp, const Group& group, bool is_visited) {
  // An event costs memory, so the limit on steps has to bound their number too.
  constexpr uint64_t kStepsPerEvent = 16;
  record.steps += kStepsPerEvent;
  const uint32_t site = step_of(group).site;
  const uint32_t visits = record.visits[warp.id][site];
  history.events.push_back(
      {group.pc, site, warp.id, group.lanes, warp.events++, is_visited ? visits : visits + 1, group.clock});
  return history.events.size() - 1;
}

void RunState::fault(const machine::Fault& fault) {
  if (is_looking_ahead) return;
  history.faults.push_back(fault);
  stop(Ending::kFaulted);
}

void RunState::limit_size() {
  if (record.steps < steps_at_next_measuring || is_looking_ahead) return;
  steps_at_next_measuring = record.steps + (record.steps / 4);
  if (bytes_held(*this) > kMostBytesOfRun) stop(Ending::kTooLong);
}

void RunState::stop(Ending ending, kernel::Pc at) {
  if (is_stopped) return;
  is_stopped = true;
  record.ending = ending;
  record.stopped_at = at;
}

}  // namespace warplint::simulate
