#include "checks/check.h"

namespace warplint::checks {
namespace {

void check(const RunView& run, Candidates& found) {
  if (!run.completed()) return;
  const History& history = run.history();
  std::vector<machine::Clock> known_at_exit(history.ctas);
  for (const EventId exit : history.exits) known_at_exit[history.cta_of_event(exit)].join(run.event(exit).before);

  std::vector<EventId> late;
  uint32_t target = 0;
  for (const machine::RemoteOperation& remote : history.remote_operations) {
    if (known_at_exit[remote.target].knows(run.event(remote.event).warp, remote.event)) continue;
    if (late.empty()) target = remote.target;
    late.push_back(remote.event);
  }
  if (late.empty()) return;
  std::vector<Remark> others = run.by_site(late, "reach", "into another CTA here too");
  others.erase(others.begin());
  others.resize(std::min<size_t>(others.size(), 4));
  found
      .add(Impact::kLocal, late.front(),
           cat(run.who(late.front()).does("reach"), " into the shared memory of CTA ", target,
               ", and nothing keeps that CTA from exiting first; end with a cluster barrier"))
      .note(others)
      .delayed = late.front();
}

}  // namespace

extern const RunCheck kClusterPeerExited{
    {"cluster-peer-exited", "another CTA's shared memory is used after that CTA may have exited",
     "A CTA's shared memory goes away when its last thread exits, and a remote load, store, arrive or multicast then "
     "faults. End the kernel with a cluster barrier, or let each CTA wait for the last signals that it is sent."},
    check};

}  // namespace warplint::checks
