#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analyzer/machine/clock.h"

namespace warplint::machine {

/// The bytes that one lane accesses, and for an asynchronous access what shows that it is over.
struct Span {
  uint32_t address = 0;
  uint32_t size = 0;
  uint32_t lane = 0;
  EventId awaited = kNoEvent;
  std::optional<Progress> done;
};

/// Holds the spans of all accesses of a run, which are too many to allocate one access at a time.
class SpanPool {
 public:
  /// Grows `list`, which is empty or the one that grew last, and returns the new span.
  Span& append(std::span<Span>& list) {
    if (chunks_.empty() || chunks_.back()->size() == chunks_.back()->capacity()) start_chunk(list);
    std::vector<Span>& chunk = *chunks_.back();
    Span& span = chunk.emplace_back();
    list = {&span - list.size(), list.size() + 1};
    return span;
  }

 private:
  static constexpr size_t kSpansPerChunk = 2048;

  void start_chunk(std::span<const Span> list) {
    std::vector<Span>& chunk = *chunks_.emplace_back(std::make_unique<std::vector<Span>>());
    chunk.reserve(list.size() + kSpansPerChunk);
    chunk.assign(list.begin(), list.end());
  }

  /// Accesses point into these, so they cannot be copied.
  std::vector<std::unique_ptr<std::vector<Span>>> chunks_;
};

}  // namespace warplint::machine
