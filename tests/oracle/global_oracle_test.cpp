#include <iostream>

#include <gtest/gtest.h>

#include "analyzer/model/text.h"
#include "tests/oracle/global_protocol.h"

namespace warplint::test {
namespace {

constexpr unsigned kSeeds = 2000;

bool has_flag(const std::set<int>& words) { return !words.empty() && *words.rbegin() >= kFirstFlag; }

TEST(GlobalOracle, FindsTheSameRacesInTwoBlocks) {
  int race_free = 0;
  int narrow = 0;
  size_t races = 0;
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    const GlobalProtocol protocol = random_global_protocol(seed);
    SCOPED_TRACE(cat("seed ", seed, '\n', ptx_of(code_of(protocol))));
    const std::set<int> truth = racing_words(protocol);
    const Behaviour engine = run_two_blocks(code_of(protocol), false);
    EXPECT_TRUE(engine.always_ends);
    // A flag that races has no defined value, so nothing follows from it.
    if (has_flag(truth)) {
      EXPECT_TRUE(has_flag(engine.racing_words));
      ++narrow;
      continue;
    }
    EXPECT_EQ(engine.racing_words, truth);
    race_free += truth.empty() ? 1 : 0;
    races += truth.size();
  }
  std::cout << race_free << " protocols without a race, " << narrow << " with one on a flag, " << races
            << " unordered pairs in the others\n";
  EXPECT_GT(race_free, 200);
  EXPECT_GT(narrow, 200);
  EXPECT_GT(races, 500U);
}

}  // namespace
}  // namespace warplint::test
