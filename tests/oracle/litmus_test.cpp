// The classic litmus tests, with the outcomes that the PTX memory model gives them. A wait stands for a read whose
// outcome in question is the value that it waits for.
#include <gtest/gtest.h>

#include "tests/oracle/two_blocks.h"

namespace warplint::test {
namespace {

constexpr int kX = 0;
constexpr int kY = 1;
constexpr int kZ = 2;
const std::string kRelaxed = "relaxed.gpu";

/// Whether some run has these results. Those that are not given are 0.
bool allows(const ThreadCode& code, const std::array<int, 4>& results = {}) {
  const Behaviour behaviour = run_two_blocks(code, true);
  EXPECT_TRUE(behaviour.always_ends);
  return behaviour.outcomes.contains(results);
}

bool races(const ThreadCode& code) {
  const Behaviour behaviour = run_two_blocks(code, true);
  EXPECT_TRUE(behaviour.always_ends);
  return !behaviour.racing_words.empty();
}

/// For a test in which one thread writes x, and another reads it once it has heard of that. With relaxed data, the
/// read can be stale just where weak data would race.
template <typename Threads>
bool may_be_stale(const Threads& threads) {
  const bool is_stale = allows(threads(store(kRelaxed, kX, 1), load(kRelaxed, kX, 0)));
  EXPECT_EQ(races(threads(store("weak", kX, 1), load("weak", kX, 0))), is_stale);
  return is_stale;
}

bool passes_no_message(const std::string& send, const std::string& receive, int receiver = 2) {
  return may_be_stale([&](const std::string& write, const std::string& read) {
    ThreadCode code{write + send};
    code[receiver] = receive + read;
    return code;
  });
}

TEST(Litmus, MessagePassingNeedsAReleaseAndAnAcquire) {
  const std::string set = store(kRelaxed, kY, 1);
  const std::string poll = wait(kRelaxed, kY, 1);
  EXPECT_TRUE(passes_no_message(set, poll));
  EXPECT_TRUE(passes_no_message(store("volatile", kY, 1), wait("volatile", kY, 1)));
  EXPECT_TRUE(passes_no_message(fence("sc.sys") + set, poll));
  EXPECT_TRUE(passes_no_message(set, poll + fence("sc.sys")));
  EXPECT_TRUE(passes_no_message(store("release.gpu", kY, 1), poll));
  EXPECT_TRUE(passes_no_message(set, wait("acquire.gpu", kY, 1)));
  EXPECT_TRUE(passes_no_message(fence("acquire.gpu") + set, poll + fence("acq_rel.gpu")));
  EXPECT_FALSE(passes_no_message(store("release.gpu", kY, 1), wait("acquire.gpu", kY, 1)));
  EXPECT_FALSE(passes_no_message(fence("acq_rel.gpu") + set, poll + fence("acq_rel.gpu")));
  EXPECT_FALSE(passes_no_message(fence("release.gpu") + set, wait("acquire.sys", kY, 1)));
  EXPECT_FALSE(passes_no_message(store("release.sys", kY, 1), poll + fence("acquire.gpu")));
}

TEST(Litmus, EachScopeMustHoldBothThreads) {
  const auto with_fences = [](const std::string& sender, const std::string& receiver, int thread) {
    return passes_no_message(fence("sc." + sender) + store(kRelaxed, kY, 1),
                             wait(kRelaxed, kY, 1) + fence("sc." + receiver), thread);
  };
  EXPECT_FALSE(with_fences("cta", "cta", 1));
  EXPECT_TRUE(with_fences("cta", "cta", 2));
  EXPECT_TRUE(with_fences("cta", "sys", 2));
  EXPECT_TRUE(with_fences("gpu", "cta", 2));
  EXPECT_TRUE(with_fences("cluster", "cluster", 2));
  EXPECT_FALSE(with_fences("gpu", "sys", 2));
}

TEST(Litmus, AtomicsAreAtomicOnlyWithinTheirScopes) {
  EXPECT_FALSE(races({add_one("relaxed.sys", kX), "", add_one(kRelaxed, kX)}));
  EXPECT_FALSE(races({add_one("relaxed.cta", kX), add_one(kRelaxed, kX)}));
  EXPECT_TRUE(races({add_one("relaxed.cta", kX), "", add_one(kRelaxed, kX)}));
  EXPECT_FALSE(allows({exchange(kRelaxed, kX, 1, 0), "", exchange(kRelaxed, kX, 1, 1)}));
}

TEST(Litmus, AnAtomicAcquiresThroughAFenceAndAReductionDoesNot) {
  // The relaxed flag z makes the update come second. It releases nothing.
  const auto with = [](const std::string& update) {
    return races({store("weak", kX, 1) + store("release.gpu", kY, 1) + store(kRelaxed, kZ, 1), "",
                  wait(kRelaxed, kZ, 1) + update + fence("acq_rel.gpu") + load("weak", kX, 0)});
  };
  EXPECT_FALSE(with(exchange(kRelaxed, kY, 2, 0)));
  EXPECT_TRUE(with(add_one(kRelaxed, kY)));
}

TEST(Litmus, UpdatesCarryAReleaseOnAndStoresDoNot) {
  const auto through = [](const std::string& write) {
    return may_be_stale([&](const std::string& data, const std::string& read) {
      return ThreadCode{data + store("release.gpu", kY, 1), wait(kRelaxed, kY, 1) + write,
                        wait("acquire.gpu", kY, 2) + read};
    });
  };
  EXPECT_FALSE(through(add_one(kRelaxed, kY)));
  EXPECT_TRUE(through(store(kRelaxed, kY, 2)));
}

TEST(Litmus, AReleaseCoversLaterStoresOfItsThreadToTheFlag) {
  EXPECT_FALSE(passes_no_message(store("release.gpu", kY, 1) + store(kRelaxed, kY, 2), wait("acquire.gpu", kY, 2)));
  EXPECT_TRUE(passes_no_message(store("release.gpu", kZ, 1) + store(kRelaxed, kY, 2), wait("acquire.gpu", kY, 2)));
}

TEST(Litmus, AnAcquireCoversEarlierReadsOfItsThreadFromTheFlag) {
  EXPECT_FALSE(passes_no_message(store("release.gpu", kY, 1),
                                 wait(kRelaxed, kY, 1) + store(kRelaxed, kY, 0) + wait("acquire.gpu", kY, 0)));
}

TEST(Litmus, CausalityIsTransitiveAcrossScopes) {
  const auto relayed = [](const std::string& first, const std::string& second) {
    return may_be_stale([&](const std::string& write, const std::string& read) {
      return ThreadCode{write + fence(first) + store(kRelaxed, kY, 1),
                        wait(kRelaxed, kY, 1) + fence(second) + store(kRelaxed, kZ, 1),
                        wait("acquire.gpu", kZ, 1) + read};
    });
  };
  EXPECT_FALSE(relayed("acq_rel.cta", "acq_rel.gpu"));
  EXPECT_TRUE(relayed("acq_rel.gpu", "acq_rel.cta"));
  EXPECT_TRUE(relayed("acq_rel.cta", "release.gpu"));
}

TEST(Litmus, AReleaseIsCumulativeThroughABarrier) {
  const auto with = [](const std::string& meeting) {
    return may_be_stale([&](const std::string& write, const std::string& read) {
      return ThreadCode{meeting + store("release.gpu", kY, 1), write + meeting, wait("acquire.gpu", kY, 1) + barrier(),
                        barrier() + read};
    });
  };
  EXPECT_FALSE(with(barrier()));
  EXPECT_TRUE(with(""));
}

TEST(Litmus, WhatAThreadHasReadItReleases) {
  const auto with = [](const std::string& order) {
    return allows({store(kRelaxed, kX, 1), wait(kRelaxed, kX, 1) + store(order, kY, 1),
                   wait("acquire.gpu", kY, 1) + load(kRelaxed, kX, 0)});
  };
  EXPECT_FALSE(with("release.gpu"));
  EXPECT_TRUE(with(kRelaxed));
}

TEST(Litmus, ReadsOfOneWordDoNotGoBack) {
  EXPECT_FALSE(allows({store(kRelaxed, kX, 1), "", wait(kRelaxed, kX, 1) + load(kRelaxed, kX, 0)}));
  EXPECT_FALSE(allows({store(kRelaxed, kX, 1) + load(kRelaxed, kX, 0)}));
}

TEST(Litmus, StoreBufferingNeedsSequentiallyConsistentFences) {
  const auto with = [](const std::string& first, const std::string& second) {
    return allows({store(kRelaxed, kX, 1) + first + load(kRelaxed, kY, 0), "",
                   store(kRelaxed, kY, 1) + second + load(kRelaxed, kX, 1)});
  };
  EXPECT_TRUE(with("", ""));
  EXPECT_TRUE(with(fence("acq_rel.sys"), fence("acq_rel.sys")));
  EXPECT_TRUE(with(fence("sc.gpu"), ""));
  EXPECT_TRUE(with(fence("sc.cta"), fence("sc.gpu")));
  EXPECT_FALSE(with(fence("sc.gpu"), fence("sc.sys")));
}

TEST(Litmus, ReadersAgreeOnIndependentWritesOnlyWithThoseFences) {
  const auto with = [](const std::string& between) {
    return allows({store(kRelaxed, kX, 1), wait(kRelaxed, kX, 1) + between + load(kRelaxed, kY, 0),
                   store(kRelaxed, kY, 1), wait(kRelaxed, kY, 1) + between + load(kRelaxed, kX, 1)});
  };
  EXPECT_TRUE(with(fence("acq_rel.gpu")));
  EXPECT_FALSE(with(fence("sc.gpu")));
}

// No run reads a value ahead of its store, so load buffering shows as a race, and only for weak data.
TEST(Litmus, LoadBufferingIsARaceWithoutAReleaseAndAnAcquire) {
  const auto with = [](const std::string& release, const std::string& acquire) {
    return races({load("weak", kX, 0) + store(release, kY, 1), "", wait(acquire, kY, 1) + store("weak", kX, 1)});
  };
  EXPECT_TRUE(with(kRelaxed, kRelaxed));
  EXPECT_TRUE(with("release.gpu", kRelaxed));
  EXPECT_FALSE(with("release.gpu", "acquire.gpu"));
}

}  // namespace
}  // namespace warplint::test
