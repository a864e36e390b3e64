#include "analyzer/search/grid/grid_view.h"

#include <algorithm>

#include "analyzer/model/text.h"
#include "analyzer/simulate/global_unit.h"

namespace warplint::search {

using machine::GlobalAccess;
using machine::GridEvent;

std::optional<FlagPair> flag_between(const machine::GridHistory& history, const machine::GlobalRace& race) {
  const GridEvent& first = history.accesses[race.first].at;
  const GridEvent& second = history.accesses[race.second].at;
  // By word, the write that fits best so far: the first behind the data, or else the last ahead of it.
  std::map<uint64_t, uint32_t> writes;
  std::optional<FlagPair> best;
  std::pair<int, bool> best_fit{-1, false};
  for (uint32_t index = 0; index < history.accesses.size(); ++index) {
    const GlobalAccess& access = history.accesses[index];
    if (access.strength == machine::Strength::kWeak || (!access.writes && !access.observes)) continue;
    for (const uint64_t address : history.addresses_of(access)) {
      if (race.address - address < access.size) continue;
      const auto write = writes.find(address);
      if (access.observes && access.at.cluster == second.cluster && write != writes.end()) {
        const GridEvent& writer = history.accesses[write->second].at;
        const std::pair fit{(history.ordered(first, writer) ? 1 : 0) + (history.ordered(access.at, second) ? 1 : 0),
                            write->second > race.first};
        const bool is_own =
            writer.cluster == access.at.cluster && history.event(writer).warp == history.event(access.at).warp;
        if (!is_own && (fit > best_fit || (fit == best_fit && index < race.second))) {
          best = FlagPair{write->second, index};
          best_fit = fit;
        }
      }
      const bool is_settled = write != writes.end() && history.ordered(first, history.accesses[write->second].at);
      if (access.writes && access.at.cluster == first.cluster && !is_settled) writes[address] = index;
    }
  }
  return best;
}

std::vector<uint32_t> GridView::accesses_to(uint64_t address) const {
  std::vector<uint32_t> found;
  for (uint32_t index = 0; index < history().accesses.size(); ++index) {
    const auto covers = [&](uint64_t start) { return address - start < access(index).size; };
    if (std::ranges::any_of(history().addresses_of(access(index)), covers)) found.push_back(index);
  }
  return found;
}

std::string GridView::block_name(uint32_t cluster, uint32_t rank) const {
  const simulate::GridLaunch& own = launch(cluster);
  const Dim3& shape = own.scenario.cluster;
  std::vector<std::string> parts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis == 0 || own.clusters[axis] * shape[axis] > 1 || (axis == 1 && own.clusters[2] * shape[2] > 1))
      parts.push_back(cat((record_.clusters[cluster].index[axis] * shape[axis]) + coordinates(rank, shape)[axis]));
  }
  return cat("block ", join(parts, ","),
             own.order.is_checked ? "" : cat(" of the launch of '", subject(cluster).name(), '\''),
             plan_.has_peers() ? cat(" on device ", own.device) : "");
}

Actors GridView::who(const GridEvent& at) const {
  const machine::Event& event = history().event(at);
  const machine::History& own = *history().clusters[at.cluster].history;
  std::string name = cat("warp ", event.warp % own.warps_per_cta);
  if (history().clusters.size() > 1 || own.ctas > 1) name += " of " + block_name(at.cluster, own.cta_of(event.warp));
  if (event.lanes == kAllLanes) return {name, false};
  return {cat(lanes_text(event.lanes), " of ", name), lane_count(event.lanes) > 1};
}

std::string GridView::buffer_name(const GridEvent& at, uint64_t address) const {
  const simulate::GridLaunch& own = launch(at.cluster);
  const uint64_t region = own.addresses.to_own(address) >> kernel::kRegionShift;
  if (region - simulate::kWorkspaceRegion < plan_.launches.size()) return "the grid barrier";
  const InputId table = own.inputs->table(region, own.scenario);
  const std::string& name = (*own.inputs)[table].name;
  return name.substr(0, name.rfind('['));
}

std::string GridView::object_name(const GridEvent& at, uint64_t address) const {
  std::string name = buffer_name(at, address);
  if (name == "global memory" || name == "the grid barrier") return name;
  const auto offset = static_cast<int64_t>(address - kernel::region_base(address >> kernel::kRegionShift));
  return offset == 0 ? cat('\'', name, '\'') : cat("byte ", offset, " of '", name, '\'');
}

}  // namespace warplint::search
