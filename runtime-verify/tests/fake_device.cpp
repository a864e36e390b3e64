#include "runtime-verify/tests/fake_device.h"

#include <cstring>

#include "runtime-verify/check/trace_reader.h"

namespace warplint::verify {

uint32_t* Ring::append(const Words& words) {
  uint32_t* const record = state_->ring[ticket_ % kRingUnits].data();
  std::memcpy(record, words.data(), words.size() * sizeof(uint32_t));
  ticket_ += (words.size() + 3) / 4;
  return record;
}

uint32_t* Ring::add(SiteId site, uint32_t log, LaneMask lanes, const Words& operands) {
  Words words{site, kFirstLog + log, lanes};
  for (const uint32_t operand : operands) {
    if (words.size() % 4 == 0) words.push_back(kMoreOperands);
    words.push_back(operand);
  }
  return append(words);
}

uint32_t* Ring::add_rows(SiteId site, uint32_t log, LaneMask lanes, const Words& rows) {
  Words words{site, kFirstLog + log, lanes, 0};
  words.insert(words.end(), rows.begin(), rows.end());
  return append(words);
}

Script::Script(uint32_t warps, uint32_t blocks, uint32_t clusters)
    : table_{.function = "kernel",
             .depth = Depth::kCheck,
             .sites = {{.id = kFirstSite, .kind = Site::Kind::kEntry, .operands = kEntryOperands}}},
      warps_(warps * blocks * clusters) {
  const uint32_t shape = (warps * kWarpSize) | blocks << Shape::kBlocksShift;
  for (uint32_t warp = 0; warp < warps_; ++warp) {
    const uint32_t in_cluster = Thread::warp_in_cluster(warp / warps % blocks, warp % warps);
    ring_.add(kFirstSite, warp, 1, {shape, 1, warp / warps / blocks, in_cluster, clusters, 0});
  }
}

SiteId Script::id_of(Site site) {
  for (const Site& known : table_.sites) {
    site.id = site.first_copy = known.id;
    if (encode({.sites = {site}}) == encode({.sites = {known}})) return known.id;
  }
  site.id = site.first_copy = kFirstSite + table_.sites.size();
  return table_.sites.emplace_back(site).id;
}

void Script::add(uint32_t warp, Site site, const Words& operands, LaneMask lanes) {
  site.operands = operands.size();
  ring_.add(id_of(site), warp, lanes, operands);
}

void Script::access(uint32_t warp, Site site, const Rows& rows) {
  if (site.amount == 0) site.amount = sizeof(uint32_t);
  Words words;
  for (const unsigned lane : Lanes(rows.lanes)) {
    const uint64_t address = rows.address + (uint64_t{lane} * rows.stride);
    const uint32_t low = address;
    const uint32_t value = rows.value.value_or(++stores_);
    if (site.space == ptx::Space::kShared) {
      words.insert(words.end(), {value, low | Row::kPresent | Row::kShared});
    } else {
      words.insert(words.end(), {low, static_cast<uint32_t>(address >> 32) | Row::kPresent});
    }
    if (site.words_of_row() > 2) words.insert(words.end(), {value, 0});
  }
  ring_.add_rows(id_of(site), warp, rows.lanes, words);
  if (site.kind == Site::Kind::kAtomic) ring_.add(kReturned, warp, rows.lanes);
}

void Script::all(const Site& site, const Words& operands, uint32_t first) {
  for (uint32_t warp = first; warp < warps_; ++warp) add(warp, site, operands);
}

Examiner::Outcome Script::outcome() {
  for (uint32_t warp = 0; warp < warps_; ++warp) ring_.add(kExited, warp, kAllLanes);
  catalog.add(table_);
  Examiner examiner(catalog);
  examiner.submit(TraceReader(ring_.state(), catalog, [] {}).drain());
  examiner.wait_until_idle();
  return examiner.take_outcomes().at(0);
}

std::string Script::verdict() {
  const TraceVerdict result = outcome().verdict;
  return result.finding ? result.finding->check : result.obstacle.empty() ? "clean" : "incomplete";
}

}  // namespace warplint::verify
