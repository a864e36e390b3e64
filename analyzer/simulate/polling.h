// A loop around a poll is a blocking wait, however it is spelled: a group that fails the same poll twice, and has
// changed nothing in between, sleeps until one of the things that it polled changes.
#pragma once

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

bool has_failed_before(const Group& group, const Poll& poll);

/// Notes a failed poll. Returns false if the group now sleeps, and is to run the instruction again later.
bool fail_poll(Group& group, const Poll& poll);

/// Whether any of a sleeping group's polls would now turn out differently.
bool polls_have_changed(RunState& run, const Group& group);

/// A value that the outside world may write to end a poll whose last try was compared with `awaited`.
uint64_t guess_from_outside(uint64_t awaited, uint32_t attempt);

}  // namespace warplint::simulate
