// libFuzzer's entry points. All inputs are text, and changes of whole words and lines get past a parser far more often
// than changes of bytes do.
#include <algorithm>
#include <array>
#include <cctype>
#include <random>

#include "tests/fuzz/fuzzer.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace warplint::fuzzing {
namespace {

constexpr std::array kEdgeNumbers = std::to_array<std::string_view>({"0",
                                                                     "1",
                                                                     "2",
                                                                     "3",
                                                                     "4",
                                                                     "7",
                                                                     "8",
                                                                     "15",
                                                                     "16",
                                                                     "17",
                                                                     "31",
                                                                     "32",
                                                                     "33",
                                                                     "63",
                                                                     "64",
                                                                     "65",
                                                                     "96",
                                                                     "128",
                                                                     "255",
                                                                     "256",
                                                                     "512",
                                                                     "1024",
                                                                     "1025",
                                                                     "65535",
                                                                     "65536",
                                                                     "1048576",
                                                                     "16777216",
                                                                     "2147483647",
                                                                     "2147483648",
                                                                     "4294967295",
                                                                     "4294967296",
                                                                     "9223372036854775807",
                                                                     "9223372036854775808",
                                                                     "18446744073709551615",
                                                                     "-1",
                                                                     "-8",
                                                                     "-2147483648"});

bool is_word_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '%' || c == '$';
}

class Editor {
 public:
  Editor(std::string text, unsigned seed) : text_(std::move(text)), random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }
  const std::string& text() const { return text_; }

  void change_something() {
    switch (below(8)) {
      case 0:
        return replace(any_line(), "");
      case 1:
        return insert_line_of(text_);
      case 2:
        return replace(any_line(), std::string(any_line()));
      case 3:
        return change_list();
      case 4:
        return replace(any_word(), std::string(any_word()));
      default:
        return change_word_for_its_like();
    }
  }

  void insert_line_of(std::string_view other) { replace(any_line().substr(0, 0), std::string(line_in(other))); }

 private:
  std::string_view line_in(std::string_view text) {
    if (text.empty()) return text;
    const size_t at = below(text.size());
    const size_t begin = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
    return text.substr(begin, std::min(text.find('\n', at), text.size() - 1) + 1 - begin);
  }

  std::string_view any_line() { return line_in(text_); }

  std::string_view any_word() {
    auto begin = std::find_if(text_.begin() + below(text_.size() + 1), text_.end(), is_word_part);
    while (begin != text_.begin() && is_word_part(begin[-1])) --begin;
    return {begin, std::find_if_not(begin, text_.end(), is_word_part)};
  }

  /// What a word begins with and what stands before it tell a register from a label or a qualifier.
  std::string_view kind_of(std::string_view word) const {
    return word.data() == text_.data() ? word : std::string_view(word.data() - 1, 2);
  }

  void change_word_for_its_like() {
    const std::string_view word = any_word();
    if (word.empty()) return;
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0)
      return replace(word, kEdgeNumbers[below(kEdgeNumbers.size())]);
    for (int tries = 0; tries < 20; ++tries) {
      const std::string_view other = any_word();
      if (other.empty() || other == word) continue;
      if (kind_of(word)[0] == '.' ? kind_of(other)[0] == '.' : other[0] == word[0])
        return replace(word, std::string(other));
    }
  }

  /// Drops or repeats an item that follows a comma or a dot.
  void change_list() {
    const size_t begin = text_.find_first_of(",.", below(text_.size() + 1));
    if (begin == std::string::npos) return;
    const size_t end = text_.find_first_of(text_[begin] == ',' ? ",;]}" : ". \t", begin + 1);
    const std::string_view item = std::string_view(text_).substr(begin, end - begin);
    replace(item, below(2) == 0 ? "" : std::string(item).append(item));
  }

  void replace(std::string_view part, std::string_view with) {
    text_.replace(part.data() - text_.data(), part.size(), with);
  }

  std::string text_;
  std::minstd_rand random_;
};

std::string text_of(const uint8_t* data, size_t size) { return {data, data + size}; }

size_t put(const std::string& text, uint8_t* data, size_t most) {
  return text.copy(reinterpret_cast<char*>(data), most);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    fuzz(text_of(data, size));
  } catch (const InputError& error) {
    expect(*error.what() != '\0', "a refusal says why");
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  Editor editor(text_of(data, size), seed);
  if (editor.below(4) == 0) return LLVMFuzzerMutate(data, size, most);
  editor.change_something();
  return put(editor.text(), data, most);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other, size_t other_size,
                                            uint8_t* out, size_t most, unsigned seed) {
  Editor editor(text_of(data, size), seed);
  editor.insert_line_of(text_of(other, other_size));
  return put(editor.text(), out, most);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace warplint::fuzzing
