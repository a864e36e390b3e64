#include "runtime-verify/agent/unchecked_launches.h"

namespace warplint::verify {

void UncheckedLaunches::add(const std::string& symbol, CUstream stream) {
  CUevent event = nullptr;
  std::unique_lock lock(mutex_);
  if (!spare_events_.empty()) {
    event = spare_events_.back();
    spare_events_.pop_back();
  }
  // The driver blocks here when the stream is full, as it is behind a kernel that hangs.
  lock.unlock();
  if (event == nullptr) WARPLINT_DRIVER(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING);
  if (event == nullptr || WARPLINT_DRIVER(cuEventRecord)(event, stream) != CUDA_SUCCESS) return;
  lock.lock();
  const auto [entry, is_new] = streams_.try_emplace(stream);
  if (is_new) entry->second.since = std::chrono::steady_clock::now();
  entry->second.launches.emplace_back(event, symbol);
}

std::multimap<double, std::string> UncheckedLaunches::running() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  std::multimap<double, std::string> result;
  for (auto& [handle, stream] : streams_) {
    auto& launches = stream.launches;
    for (; !launches.empty() && WARPLINT_DRIVER(cuEventQuery)(launches.front().first) != CUDA_ERROR_NOT_READY;
         launches.pop_front()) {
      spare_events_.push_back(launches.front().first);
      stream.since = now;
    }
    const double seconds = std::chrono::duration<double>(now - stream.since).count();
    if (!launches.empty()) result.emplace(seconds, launches.front().second);
  }
  std::erase_if(streams_, [](const auto& entry) { return entry.second.launches.empty(); });
  return result;
}

}  // namespace warplint::verify
