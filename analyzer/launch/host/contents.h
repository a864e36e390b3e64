#pragma once

#include <functional>
#include <vector>

#include "analyzer/launch/host/code.h"

namespace warplint::launch {

/// Neighbouring bytes that were written together.
struct Cell {
  enum class Kind : uint8_t {
    kWord,
    kFill,     ///< The word is one byte.
    kOutside,  ///< They are bytes of an outside object, as it was before the host code ran.
  };

  Word word;
  int64_t start = 0;
  int64_t size = 0;
  int64_t skipped = 0;  ///< The bytes of the word or of the outside object that come ahead of these.
  ObjectId outside = kNone;
  Kind kind = Kind::kWord;

  int64_t end() const { return start + size; }
};

/// The bytes of one object. Those that nothing has written are 0.
class Contents {
 public:
  static constexpr int64_t kLargestSize = int64_t{1} << (kernel::kRegionShift - 2);

  /// All of an outside object, also ahead of where its pointer points.
  static Contents of_outside(ObjectId object);

  using OutsideReader = std::function<std::optional<Word>(ObjectId object, int64_t offset, unsigned bytes)>;
  /// Up to 16 bytes. Gives nothing if `read_outside` does.
  std::optional<Word> read(int64_t start, unsigned bytes, symbolic::Terms& terms,
                           const OutsideReader& read_outside) const;
  void write(const Cell& cell);
  /// The cells of a range, moved so that it starts at 0.
  Contents slice(int64_t start, int64_t size) const;
  void paste(int64_t start, int64_t size, const Contents& slice);

  const std::vector<Cell>& cells() const { return cells_; }

 private:
  std::vector<Cell>::const_iterator first_past(int64_t offset) const;
  /// Returns where the cells of the range belong.
  std::vector<Cell>::iterator erase(int64_t start, int64_t end);

  std::vector<Cell> cells_;  ///< In order, and apart.
};

}  // namespace warplint::launch
