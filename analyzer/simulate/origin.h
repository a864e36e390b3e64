#pragma once

#include <array>
#include <cstdint>

#include "analyzer/model/scenario.h"

namespace warplint::simulate {

/// The inputs that a value was computed from. Inputs beyond the first `kInputBits` share bits with earlier ones.
class Origin {
 public:
  enum class Mark : uint8_t {
    kOpaque,    ///< Something that is not simulated.
    kData,      ///< A table in global memory.
    kInvented,  ///< An input that no real launch need have.
    kBlockIndex,
    kPolled,  ///< What the outside world will change.
  };

  static Origin of(InputId input) { return with_bit(input % kInputBits); }
  static Origin of(Mark mark) { return with_bit(kInputBits + static_cast<unsigned>(mark)); }

  Origin& operator|=(const Origin& other) {
    words_[0] |= other.words_[0];
    words_[1] |= other.words_[1];
    return *this;
  }
  friend Origin operator|(Origin a, const Origin& b) { return a |= b; }

  void remove(Mark mark) { words_[1] &= ~of(mark).words_[1]; }

  bool has(InputId input) const { return has_bit(input % kInputBits); }
  bool has(Mark mark) const { return has_bit(kInputBits + static_cast<unsigned>(mark)); }
  /// The inputs alone, folded into one word.
  uint64_t inputs() const { return words_[0] | words_[1] << kMarkBits; }
  bool is_invented() const { return has(Mark::kInvented); }
  bool is_empty() const { return (words_[0] | words_[1]) == 0; }
  /// Whether a real run could have any other value here, whatever its arguments.
  bool is_arbitrary() const { return has(Mark::kOpaque) || has(Mark::kData); }

 private:
  static constexpr unsigned kMarkBits = 5;
  static constexpr unsigned kInputBits = 128 - kMarkBits;

  static Origin with_bit(unsigned bit) {
    Origin origin;
    origin.words_[bit / 64] = uint64_t{1} << (bit % 64);
    return origin;
  }
  bool has_bit(unsigned bit) const { return (words_[bit / 64] >> (bit % 64) & 1) != 0; }

  std::array<uint64_t, 2> words_{};
};

struct Value {
  uint64_t bits = 0;
  Origin origin;
};

}  // namespace warplint::simulate
