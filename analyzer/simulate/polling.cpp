#include "analyzer/simulate/polling.h"

#include <algorithm>

#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/bits.h"

namespace warplint::simulate {

bool has_failed_before(const Group& group, const Poll& poll) {
  return std::ranges::find(group.polls, poll) != group.polls.end();
}

bool fail_poll(Group& group, const Poll& poll) {
  if (!has_failed_before(group, poll)) {
    group.polls.push_back(poll);
  } else if (group.patience > 0) {
    --group.patience;
  } else {
    // The poll that it sleeps on goes last, where a report of the hang finds it.
    std::iter_swap(std::ranges::find(group.polls, poll), group.polls.end() - 1);
    group.state = Group::State::kPolling;
    return false;
  }
  return true;
}

bool polls_have_changed(RunState& run, const Group& group) {
  return std::ranges::any_of(group.polls, [&](const Poll& poll) {
    if (poll.size != 0)
      return run.memory.read(window_of(kernel::Space::kShared) | poll.address, poll.size, {}).bits != poll.seen;
    const std::optional<uint32_t> barrier = run.machine.mbarriers.find(poll.address);
    return !barrier || run.machine.mbarriers.passes(*barrier, poll.seen);
  });
}

uint64_t guess_from_outside(uint64_t awaited, uint32_t attempt) {
  const std::array<uint64_t, 6> guesses{awaited, awaited + 1, ~awaited, awaited - 1, 0, scramble(1, attempt)};
  return guesses[attempt % guesses.size()];
}

}  // namespace warplint::simulate
