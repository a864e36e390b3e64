// What the checks over several blocks show besides their findings, and the ranks that the configuration describes.
#include "analyzer/model/text.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

constexpr const char* kExchange = R"(
struct Mailbox { unsigned flag; float value; };
struct All { Mailbox* boxes[8]; };
__global__ void __launch_bounds__(1) exchange(All all, Mailbox* mine, float* out, int rank) {
  mine->value = rank;
  asm volatile("st.release." SCOPE ".u32 [%0], 1;" ::"l"(&all.boxes[1 - rank]->flag) : "memory");
  for (unsigned seen = 0; seen == 0;) asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(seen) : "l"(&mine->flag) : "memory");
  *out = all.boxes[1 - rank]->value;
})";

class Ranks : public ProgramTest {
 protected:
  Ranks() { write("exchange.cu", kExchange); }

  void describe(const std::string& peers) const {
    write(".warplint", cat("Kernels:\n  - Name: exchange\n    Peers: ", peers, '\n'));
  }
  static std::string arguments(const std::string& scope) {
    return cat("--format=sarif exchange.cu -- -arch=sm_90 '-DSCOPE=\"", scope, "\"'");
  }
};

TEST_F(Ranks, RunTogetherAndShareOnlyTheirBuffers) {
  const Json alone = warplint(arguments("gpu")).run();
  EXPECT_EQ(Json(alarms(alone)), Json::array());
  EXPECT_TRUE(contains(alone.at("properties").dump(), "outside-world"));

  describe("{Rank: rank, Buffers: all.boxes, Own: {mine: all.boxes}}");
  const Json right = warplint(arguments("sys")).run();
  EXPECT_EQ(Json(alarms(right)), Json::array());
  EXPECT_FALSE(contains(right.at("properties").dump(), "outside-world"));
  const std::vector<Json> found = alarms(warplint(arguments("gpu")).run());
  ASSERT_FALSE(found.empty());
  EXPECT_EQ(found.front().at("ruleId"), "race-global-flag");
  EXPECT_TRUE(contains(found.front().dump(), "on device 1"));
  EXPECT_TRUE(contains(found.front().dump(), "scope .sys"));

  const std::string dumped = warplint("--dump-config").out;
  write(".warplint", dumped);
  EXPECT_TRUE(contains(dumped, "Own:"));
  EXPECT_EQ(warplint("--dump-config").out, dumped);
}

TEST_F(Ranks, ThatDoNotFitAreRefused) {
  for (const auto& [peers, cause] :
       {std::pair{"{Rank: rank}", "both Rank and Buffers are needed"},
        {"{Rank: rank, Buffers: all, Count: 9}", "no number from 2 to 8"},
        {"{Rank: rank, Buffers: out, Own: {mine: all}}", "'all' is in Own, but not in Buffers"},
        {"{Rank: rank, Buffers: out, Own: {mine: out}}", "no array of 2 pointers 'out'"},
        {"{Rank: out, Buffers: all}", "no integer 'out'"},
        {"{Rank: rank, Buffers: every}", "no pointer 'every'"}}) {
    describe(peers);
    expect_refusal(arguments("sys"), cause);
  }
}

class Flags : public ProgramTest {
 protected:
  const std::string fixture_ = cat("--grid=2 '--kernel=ahead_of_its_block<true>' ",
                                   shell_word(kFixtures / "checks/race-global-flag.cu"), " -- -arch=sm_90a");
};

TEST_F(Flags, AreInTheWitnessAndTheBundle) {
  const std::string report = warplint("--verbose --repro=bundles " + fixture_).out;
  EXPECT_TRUE(contains(report, "step: lane 0 of warp 0 of block 0 writes 'ready', releasing"));
  EXPECT_TRUE(contains(report, "step: warp 0 of block 1 reads 'ready', acquiring"));
  const Json bundle = Json::parse(shell("cat bundles/*.json").out);
  EXPECT_EQ(bundle.at("finding").at("launch").at("grid").at(0), 2);
}

TEST_F(Flags, AreExplained) {
  const Json kernel = Json::parse(warplint("explain --format=json " + fixture_).out).at("kernels").at(0);
  const Json& flag = kernel.at("globalFlags").at(0);
  EXPECT_EQ(flag.at("name"), "ready");
  EXPECT_EQ(flag.at("writeOrders"), Json::array({"release.gpu"}));
  EXPECT_EQ(flag.at("readOrders"), Json::array({"acquire.gpu"}));
}

}  // namespace
}  // namespace warplint::test
