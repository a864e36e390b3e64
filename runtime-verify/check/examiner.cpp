#include "runtime-verify/check/examiner.h"

#include "runtime-verify/check/global_races.h"
#include "runtime-verify/check/trace_reader.h"

namespace warplint::verify {
namespace {

constexpr unsigned kMostWorkers = 16;
constexpr size_t kBatchBytes = 1 << 18;
constexpr size_t kMostVerdicts = 1 << 16;
constexpr size_t kMostQueuedBytes = size_t{1} << 29;

}  // namespace

Examiner::Examiner(const Catalog& catalog) : catalog_(catalog) {
  const unsigned workers = std::clamp(std::thread::hardware_concurrency(), 1U, kMostWorkers);
  while (workers_.size() < workers) workers_.emplace_back(&Examiner::work, this);
}

Examiner::~Examiner() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  has_work_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Examiner::submit(std::vector<Trace> traces) {
  if (traces.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (Trace& trace : traces) {
    Launch& launch = launches_[trace.launch];
    launch.outcome.kernel = trace.kernel;
    ++launch.unchecked_traces;
    launch.has_ended = trace.ends_launch;
    open_batch_.bytes += trace.bytes();
    open_batch_.traces.push_back(std::move(trace));
    if (launch.has_ended || open_batch_.bytes >= kBatchBytes) close_batch();
  }
}

void Examiner::close_batch() {
  queued_bytes_ += open_batch_.bytes;
  queue_.push_back(std::exchange(open_batch_, {}));
  has_work_.notify_one();
}

bool Examiner::is_behind() {
  const std::scoped_lock lock(mutex_);
  return queued_bytes_ > kMostQueuedBytes || (busy_ != 0 && kept_bytes_ > memory_budget() / 2);
}

std::vector<Examiner::Outcome> Examiner::take_outcomes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(outcomes_, {});
}

void Examiner::wait_until_idle() {
  std::unique_lock lock(mutex_);
  close_batch();
  has_rest_.wait(lock, [&] { return queue_.empty() && busy_ == 0; });
}

void Examiner::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (is_closing_) return;
    Batch batch = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= batch.bytes;
    ++busy_;
    lock.unlock();
    for (Trace& trace : batch.traces) examine(std::move(trace));
    lock.lock();
    if (--busy_ == 0 && queue_.empty()) has_rest_.notify_all();
  }
}

std::pair<std::shared_future<TraceVerdict>, bool> Examiner::verdict_of(const Trace& trace, uint64_t key) {
  std::unique_lock lock(mutex_);
  if (const auto known = verdicts_.find(key); known != verdicts_.end()) return {known->second, false};
  if (verdicts_.size() >= kMostVerdicts) verdicts_.clear();
  std::promise<TraceVerdict> promise;
  const std::shared_future<TraceVerdict> verdict = verdicts_[key] = promise.get_future().share();
  lock.unlock();
  try {
    promise.set_value(trace.warps.empty() ? TraceVerdict{} : check_trace(trace, catalog_));
  } catch (const std::exception& error) {
    promise.set_value({.obstacle = cat("its trace could not be checked: ", error.what())});
  }
  return {verdict, true};
}

void Examiner::examine(Trace trace) {
  trace.unpack();
  const uint64_t key = digest(trace);
  auto [future, is_fresh] = verdict_of(trace, key);
  if (const std::set<uint32_t> stores = future.get().compared_stores; !is_fresh && !stores.empty())
    std::tie(future, is_fresh) = verdict_of(trace, digest(trace, stores));
  const TraceVerdict& verdict = future.get();
  GlobalTrace global = global_part_of(trace);

  std::unique_lock lock(mutex_);
  const uint64_t number = trace.launch;
  Launch& launch = launches_.at(number);
  TraceVerdict& sum = launch.outcome.verdict;
  launch.outcome.blocks += trace.is_finished ? trace.shape.blocks() : 0;
  if (is_fresh) sum.reached.insert(verdict.reached.begin(), verdict.reached.end());
  sum.assumptions.insert(verdict.assumptions.begin(), verdict.assumptions.end());
  if (verdict.finding && trace.cluster < launch.cluster_of_finding) {
    launch.cluster_of_finding = trace.cluster;
    sum.finding = verdict.finding;
    sum.finding->notes.back().text = cat("in ", cluster_name(trace.cluster, trace.shape));
  }
  if (sum.obstacle.empty()) sum.obstacle = !verdict.obstacle.empty() ? verdict.obstacle : trace.loss;
  if (sum.obstacle.empty() && kept_bytes_ > memory_budget())
    sum.obstacle = "its accesses to global memory are too many to hold, and were not checked";
  if (!global.accesses.empty() && sum.obstacle.empty()) {
    std::shared_ptr<const Trace>& twin = launch.twins[key];
    const size_t bytes = global.bytes() + (twin ? 0 : trace.bytes());
    if (!twin) twin = std::make_shared<const Trace>(std::move(trace));
    global.twin = twin;
    launch.clusters.push_back(std::move(global));
    launch.bytes += bytes;
    kept_bytes_ += bytes;
  }
  if (--launch.unchecked_traces != 0 || !launch.has_ended) return;
  Launch ended = std::move(launches_.extract(number).mapped());
  lock.unlock();
  finish(std::move(ended));
}

void Examiner::finish(Launch launch) {
  TraceVerdict& sum = launch.outcome.verdict;
  if (!sum.finding && sum.obstacle.empty()) {
    std::ranges::sort(launch.clusters, {}, &GlobalTrace::cluster);
    TraceVerdict global = check_global_memory(std::move(launch.clusters), catalog_);
    sum.finding = std::move(global.finding);
    sum.obstacle = std::move(global.obstacle);
  }
  const std::scoped_lock lock(mutex_);
  kept_bytes_ -= launch.bytes;
  outcomes_.push_back(std::move(launch.outcome));
}

}  // namespace warplint::verify
