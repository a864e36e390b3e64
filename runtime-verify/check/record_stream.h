#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "analyzer/model/lanes.h"
#include "runtime-verify/protocol/sites.h"

namespace warplint::verify {

/// The records of one cluster, in the order of the ring. One thread reads the ring for the whole device, so all it does
/// is to append to these, in memory that is used again and again.
class RecordStream {
 public:
  /// Its words follow it.
  struct Record {
    const Site* site = nullptr;  ///< Null where lanes exit, or an atomic returns.
    uint64_t order = 0;
    LaneMask lanes = 0;
    uint16_t warp = 0;
    uint8_t word_count = 0;
    bool is_return = false;

    std::span<const uint32_t> words() const { return {reinterpret_cast<const uint32_t*>(this + 1), word_count}; }
    size_t bytes() const { return bytes_for(word_count); }
  };

  /// The record stays in its place, and the caller fills in the rest of it.
  Record& append(std::span<const uint32_t> words) {
    const size_t size = bytes_for(words.size());
    if (size > static_cast<size_t>(end_ - next_)) add_chunk();
    auto* const record = new (next_) Record{.word_count = static_cast<uint8_t>(words.size())};
    auto* const copy = reinterpret_cast<uint32_t*>(record + 1);
    if (words.size() == 1) {
      *copy = words.front();
    } else {
      std::ranges::copy(words, copy);
    }
    next_ += size;
    bytes_ += size;
    // There are too many streams for the processor to follow by itself.
    __builtin_prefetch(next_ + std::min(kPrefetchBytes, end_ - next_), 1);
    return *record;
  }
  size_t bytes() const { return bytes_; }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Chunk& chunk : chunks_) {
      const std::byte* const end = &chunk == &chunks_.back() ? next_ : chunk.end;
      for (const std::byte* at = chunk.memory.get(); at != end;) {
        const auto& record = *reinterpret_cast<const Record*>(at);
        visit(record);
        at += record.bytes();
      }
    }
  }

 private:
  struct GiveBack {
    void operator()(std::byte* memory) const;
  };
  struct Chunk {
    std::unique_ptr<std::byte, GiveBack> memory;
    const std::byte* end = nullptr;  ///< Of its records, once there is a next chunk.
  };

  static constexpr ptrdiff_t kPrefetchBytes = 256;

  static size_t bytes_for(size_t words) { return sizeof(Record) + ((words + 1) / 2 * sizeof(uint64_t)); }
  void add_chunk();

  std::vector<Chunk> chunks_;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace warplint::verify
