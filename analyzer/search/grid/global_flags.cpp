#include "analyzer/search/grid/global_flags.h"

#include "analyzer/model/text.h"
#include "analyzer/search/grid/grid_view.h"

namespace warplint::search {
namespace {

std::string order_of(const GridView& run, const machine::GlobalAccess& access, bool is_write) {
  const kernel::Instruction& instruction = run.instruction(access.at);
  if (instruction.has(kernel::Flag::kVolatile)) return "volatile";
  if (!instruction.has(kernel::Flag::kStrong)) return "weak";
  const bool orders = is_write ? access.releases : access.acquires;
  return cat(!orders ? "relaxed" : is_write ? "release" : "acquire", scope_name(access.scope));
}

}  // namespace

void add_global_flags(const GridView& run, std::map<std::string, GlobalFlags>& flags) {
  const machine::GridHistory& history = run.history();
  if (history.flags.empty()) return;
  std::set<std::pair<machine::WarpId, kernel::Pc>> seen;
  for (const machine::GlobalAccess& access : history.accesses) {
    const uint64_t address = history.addresses_of(access).front();
    const machine::Event& event = history.event(access.at);
    if (!history.launch_of(access.at).is_checked || !history.is_flag(address) || (!access.writes && !access.observes) ||
        !seen.emplace(event.warp, event.instruction).second)
      continue;
    GlobalFlags& flag = flags[run.buffer_name(access.at, address)];
    const auto add = [&](GlobalFlags::Side& side, bool is_write) {
      side.warps.insert(event.warp);
      side.orders.insert(order_of(run, access, is_write));
    };
    if (access.writes) add(flag.writers, true);
    if (!access.observes) continue;
    add(flag.readers, false);
    if (!flag.place.known()) flag.place = run.at(access.at, "").place;
  }
}

}  // namespace warplint::search
