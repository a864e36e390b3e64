#include <map>

#include "checks/check.h"

namespace warplint::checks {
namespace {

using machine::GlobalOperand;

constexpr uint64_t kMapBytes = 128;

/// What has happened to one map since its last edit.
struct Map {
  EventId edit = kNoEvent;
  std::vector<EventId> acquires;
  std::map<WarpId, const GlobalOperand*> last_uses;
};

bool is_over_before(const RunView& run, const GlobalOperand& use, EventId edit) {
  if (use.done && run.event(edit).before.knows(*use.done)) return true;
  return std::ranges::any_of(run.between(use.event, edit, run.event(use.event).warp),
                             [&](EventId id) { return run.instruction(id).sync == SyncOp::kBulkWait; });
}

std::string_view missing_fence(const RunView& run, const Map& map, EventId use) {
  const auto is_released_for = [&](EventId later) {
    for (EventId id = map.edit; id < later; ++id) {
      const Instruction& fence = run.instruction(id);
      if ((fence.sync == SyncOp::kTensorMapCopy ||
           (fence.sync == SyncOp::kTensorMapFence && fence.has(kernel::Flag::kRelease))) &&
          run.history().ordered(map.edit, id) && run.history().ordered(id, later))
        return true;
    }
    return false;
  };
  const auto serves = [&](EventId acquire) { return run.history().ordered(acquire, use) && is_released_for(acquire); };
  if (std::ranges::any_of(map.acquires, serves)) return "";
  return is_released_for(use) ? "acquire" : "release";
}

void check_edit(const RunView& run, const Map& map, EventId edit, Candidates& found) {
  for (const auto& [warp, use] : map.last_uses) {
    if (is_over_before(run, *use, edit)) continue;
    found.add_warning(edit, run.who(edit).does("edit") + " a tensor map that a copy may not have read yet")
        .note(run.by_site({use->event}, "issue", "the copy here"));
    return;
  }
}

void check(const RunView& run, Candidates& found) {
  // Inputs that were invented keep the maps of different CTAs apart, so here they may coincide.
  std::map<std::pair<uint32_t, uint64_t>, Map> maps;
  for (const GlobalOperand& operand : run.history().global_operands) {
    const EventId id = operand.event;
    const Instruction& instruction = run.instruction(id);
    Map& map = maps[{run.history().cta_of_event(id), operand.address / kMapBytes}];
    if (instruction.sync == SyncOp::kTensorMapFence && instruction.has(kernel::Role::kSecondSource)) {
      map.acquires.push_back(id);
    } else if (instruction.sync == SyncOp::kTensorMapCopy || instruction.op == kernel::Op::kStore) {
      check_edit(run, map, id, found);
      map = {.edit = id};
    } else {
      const bool is_first_use = map.last_uses.insert_or_assign(run.event(id).warp, &operand).second;
      const std::string_view missing = is_first_use && map.edit != kNoEvent ? missing_fence(run, map, id) : "";
      if (missing.empty()) continue;
      found
          .add_warning(id, cat("this ", run.operation(id), " uses a tensor map with no fence.proxy.tensormap::generic.",
                               missing, " since its edit"))
          .note(run.by_site({map.edit}, "edit", "it here"));
    }
  }
}

}  // namespace

extern const RunCheck kAsyncTensorMap{
    {"async-tensor-map", "a tensor map is edited on the device without its fences, or under a copy",
     "Copies read a tensor map through a proxy of its own, with a cache. After an edit, the editing thread must "
     "execute fence.proxy.tensormap::generic.release, or make the edit with tensormap.cp_fenceproxy, and the CTA that "
     "uses the map must then execute the .acquire form on its address. A map may be edited only when the copies "
     "through it have read it: wait on their mbarrier, or commit and wait for the bulk group."},
    check};

}  // namespace warplint::checks
