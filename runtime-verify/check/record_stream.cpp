#include "runtime-verify/check/record_stream.h"

#include <cstdlib>
#include <mutex>

#include <sys/mman.h>

namespace warplint::verify {
namespace {

constexpr size_t kChunkBytes = 8 << 10;
/// A huge page. The faults of small ones would take most of the reader's time.
constexpr size_t kSlabBytes = 2 << 20;

class ChunkPool {
 public:
  std::byte* take() {
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) {
      auto* const slab = static_cast<std::byte*>(std::aligned_alloc(kSlabBytes, kSlabBytes));
      if (slab == nullptr) throw std::bad_alloc();
      madvise(slab, kSlabBytes, MADV_HUGEPAGE);
      for (size_t at = 0; at < kSlabBytes; at += kChunkBytes) spare_.push_back(slab + at);
    }
    std::byte* const chunk = spare_.back();
    spare_.pop_back();
    return chunk;
  }

  void give_back(std::byte* chunk) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(chunk);
  }

 private:
  std::mutex mutex_;
  std::vector<std::byte*> spare_;
};

ChunkPool& pool() {
  static auto* const kPool = new ChunkPool;
  return *kPool;
}

}  // namespace

void RecordStream::GiveBack::operator()(std::byte* memory) const { pool().give_back(memory); }

void RecordStream::add_chunk() {
  if (!chunks_.empty()) chunks_.back().end = next_;
  next_ = chunks_.emplace_back(Chunk{std::unique_ptr<std::byte, GiveBack>(pool().take())}).memory.get();
  end_ = next_ + kChunkBytes;
}

}  // namespace warplint::verify
