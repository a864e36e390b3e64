#include "runtime-verify/check/trace.h"

#include <algorithm>
#include <utility>

namespace warplint::verify {
namespace {

using Record = RecordStream::Record;

void add_return(Log& log, const Record& record) {
  const auto has_its_lanes = [&](const Event& event) { return (event.lanes & record.lanes) != 0; };
  const auto issue = std::find_if(log.events.rbegin(), log.events.rend(), has_its_lanes);
  if (issue != log.events.rend() && issue->site != nullptr && issue->site->kind == Site::Kind::kAtomic)
    log.events.push_back({issue->site, record.order, issue->lanes, issue->first_word, 1});
}

void add(Log& log, const Record& record) {
  if (record.is_return) return add_return(log, record);
  if (record.site == nullptr) return log.events.push_back({nullptr, record.order, record.lanes});
  auto first_word = static_cast<uint32_t>(log.words.size());
  log.words.insert(log.words.end(), record.words().begin(), record.words().end());
  for (const Site& site : std::span(record.site, record.site->followers + 1)) {
    log.events.push_back({&site, record.order, record.lanes, first_word});
    first_word += site.operands;
  }
}

}  // namespace

void Trace::unpack() {
  const RecordStream stream = std::exchange(records, {});
  if (stream.bytes() == 0) return;
  warps.resize(size_t{shape.blocks()} * shape.warps());
  std::vector<std::pair<size_t, size_t>> sizes(warps.size());
  stream.for_each([&](const Record& record) {
    sizes[record.warp].first += record.site != nullptr ? record.site->followers + 1 : 1;
    sizes[record.warp].second += record.word_count;
  });
  for (size_t warp = 0; warp < warps.size(); ++warp) {
    warps[warp].events.reserve(sizes[warp].first);
    warps[warp].words.reserve(sizes[warp].second);
  }
  stream.for_each([&](const Record& record) { add(warps[record.warp], record); });
}

}  // namespace warplint::verify
