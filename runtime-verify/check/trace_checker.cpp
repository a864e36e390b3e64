#include "runtime-verify/check/trace_checker.h"

#include <bit>

#include "runtime-verify/check/flags.h"
#include "runtime-verify/check/judges.h"

namespace warplint::verify {
namespace {

class Hash {
 public:
  void add(uint64_t number) { value_ = (std::rotl(value_, 23) ^ number) * 0x9e3779b97f4a7c15; }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 1;
};

std::string obstacle_of(const FirstFault& first) {
  const Playback& playback = first.playback;
  if (!first.history.faults.empty()) return "the model of the hardware refuses one of its operations";
  if (playback.has_unknown_descriptor) return "one of its matrix descriptors is not understood";
  if (playback.stalls.empty() || !first.trace.is_finished) return {};
  const Step& step = playback.stalls.front().step;
  return cat(first.words.name(step.warp), " went on where the model has it wait, at or before ",
             step.site != nullptr ? cat(step.site->name(), " in line ", step.site->place().line) : "its exit");
}

}  // namespace

TraceVerdict check_trace(const Trace& trace, const Catalog& catalog) {
  TraceVerdict verdict;
  const Site* last = nullptr;
  for (const Log& log : trace.warps) {
    for (const Event& event : log.events) {
      if (event.site != nullptr && std::exchange(last, event.site) != event.site) verdict.reached.insert(event.site);
    }
  }
  Playback playback = play(trace, catalog);
  machine::Races races = find_races(playback.history);
  // Values go into the history only for stores that meet.
  while (!races.stores_to_compare.empty()) {
    verdict.compared_stores.merge(races.stores_to_compare);
    playback = play(trace, catalog, {.compared_stores = verdict.compared_stores});
    races = find_races(playback.history);
    std::erase_if(races.stores_to_compare, [&](uint32_t site) { return verdict.compared_stores.contains(site); });
  }

  FirstFault first(trace, playback);
  if (playback.split_warp) first.offer_last([&] { return *playback.split_warp; });
  judge_barriers(first);
  judge_mbarriers(first);
  judge_tensor_memory(first);
  judge_bounds(first);
  if (catalog.suspicion) judge_suspicion(*catalog.suspicion, first);
  judge_races(races, first);
  verdict.finding = std::move(first.finding);
  if (verdict.finding) {
    verdict.finding->notes.push_back({{}, cat("in ", cluster_name(trace.cluster, trace.shape))});
  } else {
    verdict.obstacle = obstacle_of(first);
  }
  if (!trace.is_finished) verdict.mbarriers = mbarrier_histories(first);
  if (std::ranges::any_of(verdict.reached, [](const Site* site) {
        return is_load_copy(site->op) || site->op == isa::SyncOp::kBulkStore;
      }))
    verdict.assumptions.insert("its asynchronous copies have no race in global memory");
  if (std::ranges::any_of(verdict.reached,
                          [&](const Site* site) { return catalog.table_of(site->id)->has_global_wmma; }))
    verdict.assumptions.insert("its wmma loads and stores have no race in global memory");
  if (playback.has_unsized_copy)
    verdict.assumptions.insert("tensor copies of unknown size bring the bytes that are expected");
  return verdict;
}

uint64_t digest(const Trace& trace, const std::set<uint32_t>& compared_stores) {
  Hash hash;
  hash.add(uint64_t{trace.kernel->sites.front().id} << 32 | trace.shape.bits);
  hash.add(trace.shared_end);
  std::vector<std::pair<uint64_t, const Log*>> strong_accesses;
  for (const Log& log : trace.warps) {
    hash.add(log.events.size());
    for (const Event& event : log.events) {
      hash.add(uint64_t{event.site != nullptr ? event.site->id : kExited} << 32 | event.lanes);
      if (event.site == nullptr) continue;
      const Site& site = *event.site;
      if (site.is_strong) strong_accesses.emplace_back(event.order, &log);
      for (uint32_t i = 0; i < site.operands; ++i) hash.add(log.operand(event, i));
      if (!site.is_access() || site.space == ptx::Space::kGlobal) continue;
      const uint32_t compared_bits = compared_stores.contains(site.first_copy) ? ~0U : 0;
      log.for_each_row(event, [&](unsigned, Row row, uint32_t value) {
        hash.add(row.is_shared() ? uint64_t{row.high} << 32 | (value & compared_bits) : 0);
      });
    }
  }
  // Who takes a lock first decides what comes before what.
  if (!strong_accesses.empty() && has_flags(trace)) {
    std::ranges::sort(strong_accesses);
    for (const auto& [order, log] : strong_accesses) hash.add(log - trace.warps.data());
  }
  return hash.value();
}

}  // namespace warplint::verify
