#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "analyzer/model/finding.h"
#include "runtime-verify/protocol/sites.h"

namespace warplint::verify {

/// The finding that a replay tries. Some events are faults only in the light of what the analyzer knows and a trace
/// lacks, such as where a value goes. A trace can show that they happen, and is asked for that on this line alone.
struct Suspicion {
  std::string check;
  SourcePlace place;
};

/// What the agents have told of sites and tensor maps.
class Catalog {
 public:
  std::optional<Suspicion> suspicion;

  void add(SiteTable table) { tables_.try_emplace(table.sites.at(0).id, std::move(table)); }

  /// Two boxes under one fingerprint leave it unknown. Other threads may be asking for boxes meanwhile.
  void add_tensor_map(uint32_t fingerprint, const std::optional<TensorBox>& box) {
    const std::scoped_lock lock(*boxes_mutex_);
    std::optional<TensorBox>& known = boxes_.try_emplace(fingerprint, box).first->second;
    if (known != box) known.reset();
  }

  const SiteTable* table_of(SiteId id) const {
    auto found = tables_.upper_bound(id);
    if (found == tables_.begin()) return nullptr;
    --found;
    return id - found->first < found->second.sites.size() ? &found->second : nullptr;
  }

  const Site* site(SiteId id) const {
    const SiteTable* table = table_of(id);
    return table != nullptr ? &table->sites[id - table->sites.front().id] : nullptr;
  }

  std::optional<TensorBox> box(uint32_t fingerprint) const {
    const std::scoped_lock lock(*boxes_mutex_);
    const auto found = boxes_.find(fingerprint);
    return found != boxes_.end() && fingerprint != 0 ? found->second : std::nullopt;
  }

  const std::map<SiteId, SiteTable>& tables() const { return tables_; }

 private:
  std::map<SiteId, SiteTable> tables_;
  std::map<uint32_t, std::optional<TensorBox>> boxes_;
  std::unique_ptr<std::mutex> boxes_mutex_ = std::make_unique<std::mutex>();
};

inline Finding finding_at(const Site& site, std::string check, std::string message, std::vector<Note> notes = {}) {
  Finding finding{
      .check = std::move(check), .level = Level::kError, .message = std::move(message), .place = site.place()};
  finding.notes = std::move(notes);
  if (site.chain.empty()) return finding;
  finding.callees.assign(site.chain.begin(), site.chain.begin() + site.user_frame);
  finding.callers.assign(site.chain.begin() + site.user_frame + 1, site.chain.end());
  return finding;
}

}  // namespace warplint::verify
