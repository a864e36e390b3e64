// Runs four threads, each in a warp of its own, on an array of words in global memory that start at 0.
#pragma once

#include <array>
#include <set>
#include <string>

namespace warplint::test {

/// Threads 0 and 1 are in one block, and 2 and 3 in the other.
constexpr int kThreads = 4;
using ThreadCode = std::array<std::string, kThreads>;

// `order` is "weak", "volatile", or such as "acquire.gpu".
std::string store(const std::string& order, int word, int value);
std::string add_one(const std::string& order, int word);
/// Puts what it reads into one of four results.
std::string load(const std::string& order, int word, int result);
std::string exchange(const std::string& order, int word, int value, int result);
std::string wait(const std::string& order, int word, int value);
std::string fence(const std::string& order);
std::string barrier();

std::string ptx_of(const ThreadCode& code);

struct Behaviour {
  std::set<int> racing_words;
  std::set<std::array<int, 4>> outcomes;  ///< The results of each run.
  bool always_ends = true;
};

/// Makes the runs that the search makes of one scenario: in both orders, and with stale reads if `reads_stale`.
Behaviour run_two_blocks(const ThreadCode& code, bool reads_stale);

}  // namespace warplint::test
