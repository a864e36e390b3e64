#pragma once

#include "analyzer/machine/history.h"

namespace warplint::machine {

/// Calls `visit` with the initialization of an mbarrier, and with each arrival, copy and wait that passed.
template <typename Visit>
void for_each_event(const Mbarrier& barrier, Visit visit) {
  visit(barrier.initialized);
  for (const EventId wait : barrier.fresh_waits) visit(wait);
  for (const Phase& phase : barrier.phases) {
    for (const Arrival& arrival : phase.arrivals) visit(arrival.event);
    for (const Transfer& copy : phase.deliveries) visit(copy.event);
    for (const EventId wait : phase.waits) visit(wait);
  }
}

}  // namespace warplint::machine
