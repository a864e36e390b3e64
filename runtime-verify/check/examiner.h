#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "runtime-verify/check/global_accesses.h"
#include "runtime-verify/check/trace_checker.h"

namespace warplint::verify {

/// Checks the traces of one context on all cores. Most clusters of a launch do the same as another, with other data, so
/// only one of each digest is played.
class Examiner {
 public:
  /// What came of one launch.
  struct Outcome {
    const SiteTable* kernel = nullptr;
    uint64_t blocks = 0;
    TraceVerdict
        verdict;  ///< With the finding of its lowest cluster, and no sites that an earlier outcome had reached.
  };

  explicit Examiner(const Catalog& catalog);
  Examiner(const Examiner&) = delete;
  Examiner& operator=(const Examiner&) = delete;
  ~Examiner();

  void submit(std::vector<Trace> traces);
  /// Whether more traces should wait, which holds the device up.
  bool is_behind();
  /// Of the launches that have been checked to their end.
  std::vector<Outcome> take_outcomes();
  void wait_until_idle();

 private:
  struct Launch {
    Outcome outcome;
    uint32_t unchecked_traces = 0;
    bool has_ended = false;
    uint32_t cluster_of_finding = UINT32_MAX;
    std::vector<GlobalTrace> clusters;
    std::unordered_map<uint64_t, std::shared_ptr<const Trace>> twins;  ///< By digest.
    size_t bytes = 0;
  };

  /// Waking a thread takes longer than checking a small trace.
  struct Batch {
    std::vector<Trace> traces;
    size_t bytes = 0;
  };

  void close_batch();
  void work();
  void examine(Trace trace);
  /// Also tells whether this call had to play the trace.
  std::pair<std::shared_future<TraceVerdict>, bool> verdict_of(const Trace& trace, uint64_t key);
  void finish(Launch launch);

  const Catalog& catalog_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_rest_;
  std::deque<Batch> queue_;
  Batch open_batch_;
  std::map<uint64_t, Launch> launches_;
  std::unordered_map<uint64_t, std::shared_future<TraceVerdict>> verdicts_;  ///< By digest.
  std::vector<Outcome> outcomes_;
  size_t queued_bytes_ = 0;
  size_t kept_bytes_ = 0;
  unsigned busy_ = 0;
  bool is_closing_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace warplint::verify
