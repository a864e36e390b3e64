#include "analyzer/simulate/old_values.h"

#include <algorithm>
#include <ranges>

namespace warplint::simulate {
namespace {

constexpr size_t kMostVersions = 16;

}  // namespace

void OldValues::add(uint64_t address, Version version) {
  std::vector<Version>& versions = versions_[address];
  if (versions.size() == kMostVersions) versions.erase(versions.begin());
  versions.push_back(std::move(version));
}

void OldValues::forget(uint64_t address, uint32_t size) {
  versions_.erase(versions_.lower_bound(address), versions_.lower_bound(address + size));
}

void OldValues::note_read(uint64_t address, const machine::GridEvent& at) {
  const auto versions = versions_.find(address);
  if (versions == versions_.end()) return;
  std::vector<machine::GridEvent>& events = versions->second.back().outdated_by;
  const auto is_own = [&](const machine::GridEvent& old) {
    return old.cluster == at.cluster && history_.event(old).warp == history_.event(at).warp;
  };
  if (std::ranges::none_of(events, is_own)) events.push_back(at);
}

const OldValues::Version* OldValues::take_oldest(uint64_t address, uint32_t size, const machine::GridEvent& at) {
  const auto versions = versions_.find(address);
  const machine::Event& event = history_.event(at);
  if (versions == versions_.end() || !readers_.emplace(address, at.cluster, event.warp, event.site).second)
    return nullptr;
  const auto is_known = [&](const machine::GridEvent& earlier) { return history_.ordered(earlier, at); };
  const Version* oldest = nullptr;
  for (const Version& version : versions->second | std::views::reverse) {
    if (version.size != size || std::ranges::any_of(version.outdated_by, is_known)) break;
    oldest = &version;
  }
  return oldest;
}

}  // namespace warplint::simulate
