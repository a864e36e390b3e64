#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "runtime-verify/cuda/driver.h"

namespace warplint::verify {

/// A kernel with no hooks tells nothing of itself, but an event behind it tells whether it has ended.
class UncheckedLaunches {
 public:
  /// Follows the launch, in its context.
  void add(const std::string& symbol, CUstream stream);
  /// The symbol of the first in each stream, by the seconds for which it has been that.
  std::multimap<double, std::string> running();

 private:
  struct Stream {
    std::deque<std::pair<CUevent, std::string>> launches;
    std::chrono::steady_clock::time_point since;
  };

  std::mutex mutex_;
  std::map<CUstream, Stream> streams_;
  std::vector<CUevent> spare_events_;
};

}  // namespace warplint::verify
