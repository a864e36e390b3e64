#include "runtime-verify/check/trace_reader.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include <unistd.h>

namespace warplint::verify {
namespace {

/// Its playback takes about four times as much.
constexpr size_t kMostBytesOfCluster = size_t{1} << 28;
constexpr uint32_t kUnitsPerPoll = kRingUnits / 16;
constexpr uint32_t kPrefetchUnits = 128;
constexpr uint32_t kWordsPerUnit = std::tuple_size_v<Unit>;

}  // namespace

size_t memory_budget() {
  constexpr size_t kShare = 8;
  static const size_t kBytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / kShare;
  return kBytes;
}

const Site* TraceReader::site_of(SiteId id) {
  const Site*& recent = recent_sites_[id % recent_sites_.size()];
  if (recent != nullptr && recent->id == id) return recent;
  if (catalog_.site(id) == nullptr) refresh_catalog_();
  return recent = catalog_.site(id);
}

void TraceReader::start_warp(uint32_t log, const Site& entry, std::span<const uint32_t> operands) {
  const SiteTable* const kernel = catalog_.table_of(entry.id);
  const auto [place, is_new_launch] = launches_.try_emplace({entry.id, operands[kEntryGrid]});
  Launch& launch = place->second;
  if (is_new_launch) {
    refresh_catalog_();  // For its tensor maps.
    launch.number = ++launch_count_;
    launch.clusters_to_come = operands[kEntryClusters];
    launch.cancels_clusters = std::ranges::count(kernel->sites, isa::SyncOp::kTryCancel, &Site::op) != 0;
  }
  const auto [slot, is_new_cluster] = launch.recordings.try_emplace(operands[kEntryCluster]);
  Recording& recording = slot->second;
  Trace& trace = recording.trace;
  if (is_new_cluster) {
    trace = {kernel, launch.number, operands[kEntryGrid], operands[kEntryCluster], {operands[kEntryShape]}};
    trace.shared_end = operands[kEntrySharedEnd] & kSharedOffsetMask;
    recording.launch = &launch;
    recording.live_threads = trace.shape.blocks() * trace.shape.threads();
    --launch.clusters_to_come;
  }
  const Thread thread{operands[kEntryWarp] * kWarpSize};
  const uint32_t warp = (thread.rank() * trace.shape.warps()) + thread.warp();
  if (warp < trace.shape.blocks() * trace.shape.warps()) writers_[log] = {&recording, warp, trace.lanes_of(warp)};
}

TraceReader::Writer* TraceReader::writer_of(uint32_t log) {
  auto& [recent_log, recent] = recent_writers_[log % recent_writers_.size()];
  if (recent_log == log) return recent;
  const auto found = writers_.find(log);
  if (found == writers_.end()) return nullptr;
  recent_log = log;
  return recent = &found->second;
}

RecordStream::Record* TraceReader::append(const Writer& writer, const Site* site, LaneMask lanes,
                                          std::span<const uint32_t> words) {
  Trace& trace = writer.recording->trace;
  if (!trace.loss.empty()) return nullptr;
  RecordStream::Record& added = trace.records.append(words);
  added.site = site;
  added.order = ticket_;
  added.lanes = lanes;
  added.warp = writer.warp;
  open_bytes_ += added.bytes();
  if (trace.records.bytes() > kMostBytesOfCluster || open_bytes_ > most_open_bytes_)
    trace.loss = "its trace is too long to hold, and only the start of it was checked";
  return &added;
}

/// Of a spin, the first write and the last read say all.
void TraceReader::add(Writer& writer, const Site& site, LaneMask lanes, std::span<const uint32_t> words) {
  RecordStream::Record* const last = writer.last;
  if (site.polls && last != nullptr && last->site == &site && last->lanes == lanes &&
      std::ranges::equal(last->words(), words)) {
    if (site.kind == Site::Kind::kLoad) last->order = ticket_;
    return;
  }
  writer.last = append(writer, &site, lanes, words);
  writer.return_of_last = nullptr;
}

void TraceReader::add_return(Writer& writer, LaneMask lanes) {
  if (writer.return_of_last != nullptr && writer.return_of_last->lanes == lanes) {
    writer.return_of_last->order = ticket_;
  } else {
    writer.return_of_last = append(writer, nullptr, lanes);
    if (writer.return_of_last != nullptr) writer.return_of_last->is_return = true;
  }
}

void TraceReader::exit(uint32_t log, Writer& writer, LaneMask lanes) {
  Recording& recording = *writer.recording;
  Trace& trace = recording.trace;
  append(writer, nullptr, lanes);
  recording.live_threads -= lane_count(lanes & writer.live);
  writer.live &= ~lanes;
  if (writer.live == 0) {
    writers_.erase(log);
    recent_writers_[log % recent_writers_.size()] = {};
  }
  if (recording.live_threads != 0) return;

  Launch& launch = *recording.launch;
  open_bytes_ -= trace.records.bytes();
  trace.is_finished = trace.loss.empty();
  // Where clusters are cancelled, their number is not known. Such a launch may be cut where none of them runs.
  trace.ends_launch = launch.recordings.size() == 1 && (launch.clusters_to_come == 0 || launch.cancels_clusters);
  const Trace& last = finished_.emplace_back(std::move(trace));
  launch.recordings.erase(last.cluster);
  if (last.ends_launch) launches_.erase({last.kernel->sites.front().id, last.grid});
}

uint32_t TraceReader::read(const uint32_t* record) {
  const SiteId id = read_fresh(record[0]);
  if (id == 0) return 0;
  const uint32_t log = record[1];
  const LaneMask lanes = record[2];
  const Site* const site = id >= kFirstSite && log >= kFirstLog ? site_of(id) : nullptr;
  const bool is_access = site != nullptr && site->is_access();

  std::array<uint32_t, kMostOperands> operands;  // NOLINT(cppcoreguidelines-pro-type-member-init): read as far as set.
  operands[0] = record[3];
  std::span<const uint32_t> words;
  uint32_t units = 1;
  if (is_access) {
    words = {record + kWordsPerUnit, size_t{lane_count(lanes)} * site->words_of_row()};
    units += (words.size() + kWordsPerUnit - 1) / kWordsPerUnit;
    for (size_t word = 1; word < words.size(); word += site->words_of_row()) {
      if (read_fresh(words[word]) == 0) return 0;
    }
  } else if (site != nullptr) {
    uint32_t count = 0;
    for (const Site& one : std::span(site, site->followers + 1)) count += one.operands;
    words = std::span(operands).first(count);
    for (; units < units_of_operands(count); ++units) {
      const uint32_t* const more = record + (size_t{units} * kWordsPerUnit);
      if (read_fresh(*more) == 0) return 0;
      std::copy_n(more + 1, kWordsPerUnit - 1, &operands[(3 * units) - 2]);
    }
  }

  if (site != nullptr && site->kind == Site::Kind::kEntry) {
    start_warp(log, *site, words);
  } else if (Writer* const writer = writer_of(log); writer == nullptr) {
    return units;
  } else if (site != nullptr) {
    add(*writer, *site, lanes, words);
  } else if (id == kExited) {
    exit(log, *writer, lanes);
  } else if (id == kReturned) {
    add_return(*writer, lanes);
  } else if (id >= kFirstSite) {
    writer->recording->trace.loss = "it calls a function whose table of sites is not known";
  }
  return units;
}

void TraceReader::skip(uint32_t units) {
  Unit* const record = &state_.ring[ticket_ % kRingUnits];
  *record = {};
  if (units > 1) std::memset(record + 1, 0, (units - 1) * sizeof(Unit));
  ticket_ += units;
  __builtin_prefetch(&state_.ring[(ticket_ + kPrefetchUnits) % kRingUnits], 1);
}

std::vector<Trace> TraceReader::poll() {
  const uint64_t start = ticket_;
  while (ticket_ - start < kUnitsPerPoll) {
    const uint32_t units = read(state_.ring[ticket_ % kRingUnits].data());
    if (units == 0) break;
    skip(units);
  }
  is_busy_ = ticket_ != start;
  if (is_busy_)
    __atomic_store_n(&state_.last_free_ticket, static_cast<uint32_t>(ticket_ + kUnitsAhead), __ATOMIC_RELEASE);
  return std::exchange(finished_, {});
}

std::vector<Trace> TraceReader::drain() {
  // A trap leaves holes, where a warp has drawn a ticket and has not written its record.
  for (const uint64_t end = ticket_ + kRingUnits; ticket_ < end;) {
    const uint32_t* const record = state_.ring[ticket_ % kRingUnits].data();
    if (const uint32_t units = read(record); units != 0) {
      skip(units);
    } else if (launches_.empty()) {
      break;
    } else {
      ++ticket_;
    }
  }
  for (auto& [key, launch] : std::exchange(launches_, {})) {
    if (launch.recordings.empty()) finished_.push_back({catalog_.table_of(key.first), launch.number, key.second});
    for (auto& [cluster, recording] : launch.recordings) finished_.push_back(std::move(recording.trace));
    finished_.back().ends_launch = true;
    finished_.back().loss = "a launch of it had not ended";
  }
  writers_.clear();
  recent_writers_ = {};
  return std::exchange(finished_, {});
}

}  // namespace warplint::verify
