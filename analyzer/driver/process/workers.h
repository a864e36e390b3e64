#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <memory>
#include <string>

namespace warplint::driver {

/// Lets a unit's process put the jobs of -j that no unit needs to work on its kernels.
class Workers {
 public:
  /// `spare_jobs` is below 0 while units wait for a job. All children share the count.
  explicit Workers(int64_t spare_jobs);

  void add_spare_job() { ++*spare_jobs_; }

  using Work = std::function<std::string(size_t)>;

  /// Runs `work` for each index, and then `finish` on the outputs in order. It ends as it would without workers: with
  /// the first InputError, or with the crash of one. Past the cap on their time together, `finish` gets what was done.
  void run(size_t count, const Work& work, const std::function<void(const std::string&)>& finish);

 private:
  class Queue;

  bool take_spare_job();

  std::shared_ptr<std::atomic<int64_t>> spare_jobs_;
  std::clock_t time_of_workers_ = 0;
  bool has_run_out_ = false;
};

}  // namespace warplint::driver
