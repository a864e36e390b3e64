#include "analyzer/simulate/global_polls.h"

#include <algorithm>
#include <utility>

#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/polling.h"

namespace warplint::simulate {
namespace {

/// The second try of a poll shows that its first has failed, and the third that nothing else in its loop ends it.
constexpr uint32_t kRepeatsBeforeSleep = 1;
constexpr uint32_t kMostGuesses = 24;

}  // namespace

uint64_t GlobalPolls::values_at(const Wait& wait) {
  uint64_t digest = 0;
  for (const uint64_t address : wait.addresses) {
    for (uint32_t done = 0; done < wait.size; done += sizeof(uint64_t)) {
      const uint32_t size = std::min<uint32_t>(wait.size - done, sizeof(uint64_t));
      digest = scramble(digest + address, memory_.read(first_values_, address + done, size, {}).bits);
    }
  }
  return digest;
}

uint64_t GlobalPolls::context_of(const Warp& warp, const Group& group) const {
  uint64_t digest = 0;
  for (const kernel::Register reg : run_.program.poll_contexts.at(group.pc))
    digest = scramble(digest + reg, warp.registers[reg][first_lane(group.lanes)]);
  return digest;
}

GlobalPolls::Wait* GlobalPolls::try_again(const Warp& warp, Group& group, std::span<const uint64_t> addresses,
                                          uint64_t awaited) {
  const kernel::Instruction& poll = run_.step_of(group).instruction;
  Wait& wait = waits_[{warp.id, group.pc, first_lane(group.lanes)}];
  const uint64_t context = context_of(warp, group);
  if (context != wait.context || !std::ranges::equal(addresses, wait.addresses))
    wait = {.addresses = {addresses.begin(), addresses.end()}, .size = poll.bytes, .context = context};
  if (const uint64_t values = values_at(wait); std::exchange(wait.values, values) != values) {
    wait.patience = kRepeatsBeforeSleep;
  } else if (wait.is_answered && wait.guesses < kMostGuesses) {
    answer(wait, poll, awaited);
  } else if (wait.patience > 0) {
    --wait.patience;
  } else {
    wait.is_asleep = true;
    group.state = Group::State::kWaiting;
    group.stall = {.obstacle = Obstacle::kGlobalFlag};
    return nullptr;
  }
  return &wait;
}

void GlobalPolls::answer(Wait& wait, const kernel::Instruction& poll, uint64_t awaited) {
  const uint32_t size = poll.type.bits / 8;
  const Value guess{guess_from_outside(awaited, wait.guesses++), Origin::of(Origin::Mark::kOpaque)};
  for (const uint64_t address : wait.addresses) {
    for (uint32_t done = 0; done < wait.size; done += size) memory_.write(address + done, size, guess);
  }
  wait.values = values_at(wait);
}

bool GlobalPolls::hold(const Warp& warp, Group& group) {
  const Key key{warp.id, group.pc, first_lane(group.lanes)};
  if (released_.erase(key) != 0) return false;
  held_.insert(key);
  group.state = Group::State::kWaiting;
  group.stall = {.obstacle = Obstacle::kGlobalFlag};
  return true;
}

bool GlobalPolls::release_held() {
  const bool any = !held_.empty();
  released_.insert(held_.begin(), held_.end());
  held_.clear();
  return any;
}

bool GlobalPolls::wakes(const Warp& warp, const Group& group) {
  const Key key{warp.id, group.pc, first_lane(group.lanes)};
  if (!waits_.contains(key)) return !held_.contains(key);
  Wait& wait = waits_.at(key);
  wait.is_asleep = wait.patience == 0 && values_at(wait) == wait.values;
  return !wait.is_asleep;
}

bool GlobalPolls::have_news() {
  return std::ranges::any_of(waits_, [&](const auto& entry) {
    const Wait& wait = entry.second;
    return wait.is_asleep && (wait.patience != 0 || values_at(wait) != wait.values);
  });
}

}  // namespace warplint::simulate
