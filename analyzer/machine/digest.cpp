#include "analyzer/machine/digest.h"

#include <bit>

namespace warplint::machine {
namespace {

class Hash {
 public:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    ((value_ = (std::rotl(value_, 23) ^ static_cast<uint64_t>(numbers)) * 0x9e3779b97f4a7c15), ...);
  }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 1;
};

void add_phase(const Phase& phase, Hash& hash) {
  hash.add(phase.needed, phase.pending);
  for (const Arrival& arrival : phase.arrivals) hash.add(arrival.event, arrival.count);
  for (const EventId wait : phase.waits) hash.add(wait);
  for (const std::vector<Transfer>* transfers : {&phase.expectations, &phase.deliveries}) {
    for (const Transfer& transfer : *transfers)
      hash.add(transfer.event, transfer.bytes.value_or(~0U), transfer.invented_from, transfer.tensor_map);
  }
}

}  // namespace

// Clocks are left out, since they follow from the rest.
uint64_t digest(const History& history) {
  Hash hash;
  for (const Event& event : history.events) hash.add(uint64_t{event.instruction} << 32 | event.lanes, event.warp);
  for (const Access& access : history.accesses) {
    // On its own, so that the processor can work on several accesses at once.
    Hash own;
    own.add(access.event, access.basis, access.values, reinterpret_cast<uintptr_t>(access.footprint));
    for (const Span& span : access.spans) own.add(uint64_t{span.address} << 32 | span.size << 5 | span.lane);
    hash.add(own.value());
  }
  for (const Mbarrier& barrier : history.mbarriers) {
    hash.add(barrier.address, barrier.initialized, barrier.ended);
    for (const EventId wait : barrier.fresh_waits) hash.add(wait);
    for (const Phase& phase : barrier.phases) add_phase(phase, hash);
  }
  for (const Round& round : history.rounds) {
    hash.add(round.id, round.threads);
    for (const EventId arrival : round.arrivals) hash.add(arrival);
  }
  for (const TmemAllocation& held : history.tmem_allocations) hash.add(held.first_column, held.columns, held.freed);
  for (const TmemAccess& access : history.tmem_accesses) hash.add(access.event, access.first_column, access.columns);
  for (const RemoteOperation& remote : history.remote_operations) hash.add(remote.event, remote.target);
  for (const GlobalOperand& operand : history.global_operands) hash.add(operand.event, operand.address);
  for (const uint8_t byte : history.stored_bytes) hash.add(byte);
  for (const Overrun& overrun : history.overruns)
    hash.add(overrun.event, overrun.basis, overrun.offset, overrun.size, overrun.limit);
  for (const Deviation& deviation : history.deviations) hash.add(deviation.event, deviation.value);
  for (const BadOperand& operand : history.bad_operands) hash.add(operand.event, operand.rule, operand.value);
  for (const UndefinedUse& use : history.undefined_uses) hash.add(use.source, use.instruction, use.warp, use.lanes);
  hash.add(history.faults.size(), history.failed_cancels.size());
  return hash.value();
}

}  // namespace warplint::machine
