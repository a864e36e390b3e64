#pragma once

#include "analyzer/simulate/global_memory.h"
#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

/// The waits of one cluster on global memory. Lanes that read the same values again, in the same round of the loops
/// around their poll, sleep until those change. Their loop may hold barriers, so the rest of the block waits for them.
class GlobalPolls {
 public:
  struct Wait {
    std::vector<uint64_t> addresses;
    uint32_t size = 0;
    uint32_t access = 0;  ///< The last try.
    uint64_t context = 0;
    uint64_t values = 0;  ///< A digest, as is `context`.
    uint32_t patience = 0;
    uint32_t guesses = 0;
    bool is_asleep = false;
    bool is_answered = false;  ///< By the outside world.
  };
  /// The warp, the instruction and the first lane.
  using Key = std::tuple<machine::WarpId, kernel::Pc, unsigned>;

  GlobalPolls(RunState& run, GlobalMemory& memory, FirstValues first_values)
      : run_(run), memory_(memory), first_values_(first_values) {}

  /// Returns null if the group now sleeps. `awaited` is what the last try was compared with.
  Wait* try_again(const Warp& warp, Group& group, std::span<const uint64_t> addresses, uint64_t awaited);
  /// Puts the group to sleep until `release_held`, unless that has just woken it. Returns whether it sleeps.
  bool hold(const Warp& warp, Group& group);
  bool release_held();
  bool wakes(const Warp& warp, const Group& group);
  /// Whether some sleeper would now read something else.
  bool have_news();

  std::map<Key, Wait>& waits() { return waits_; }

 private:
  uint64_t values_at(const Wait& wait);
  uint64_t context_of(const Warp& warp, const Group& group) const;
  void answer(Wait& wait, const kernel::Instruction& poll, uint64_t awaited);

  RunState& run_;
  GlobalMemory& memory_;
  FirstValues first_values_;
  std::map<Key, Wait> waits_;
  std::set<Key> held_;
  std::set<Key> released_;
};

}  // namespace warplint::simulate
