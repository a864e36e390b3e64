#include <regex>

#include "analyzer/model/text.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

const fs::path kCutlass = WARPLINT_CUTLASS_INCLUDE;
constexpr const char* kHopper = "launched.cu -- -arch=sm_90a -DKIND=PINGPONG";
constexpr const char* kBlackwell = "launched.cu -- -arch=sm_100a -DKIND=BLACKWELL_PAIR";

class Cutlass : public ProgramTest {
 protected:
  void SetUp() override {
    ASSERT_TRUE(fs::exists(kCutlass / "cutlass/cutlass.h")) << "set WARPLINT_CUTLASS_INCLUDE, as scripts/build does";
  }

  Outcome lint(const std::string& options, const std::string& unit) const {
    return warplint(cat(options, " --frontend=clang ", shell_word(kFixtures / "cutlass"), '/', unit,
                        " -DNDEBUG --expt-relaxed-constexpr -I. -I", shell_word(kCutlass)));
  }

  /// Puts a copy of a header, with its first `text` replaced, ahead of CUTLASS's own.
  void plant(const std::string& header, const std::string& text, const std::string& replacement) const {
    std::string copy = read(kCutlass / header);
    const size_t at = copy.find(text);
    ASSERT_NE(at, std::string::npos);
    // Its neighbours include it by a relative name.
    const fs::path neighbours = fs::path(header).parent_path();
    fs::create_directories(folder_ / neighbours);
    fs::copy(kCutlass / neighbours, folder_ / neighbours);
    write(header, copy.replace(at, text.size(), replacement));
  }

  static void expect_clean_and_deep(const Outcome& outcome) {
    ASSERT_EQ(outcome.status, 0) << outcome.err << outcome.out;
    EXPECT_EQ(Json(alarms(outcome.run())), Json::array());
    const Json results = outcome.run().at("results");
    for (const Json& result : results)
      EXPECT_FALSE(result.at("ruleId").get<std::string>().starts_with("perf-")) << result;
    const Json kernel = outcome.run().at("properties").at("kernels").at(0);
    EXPECT_EQ(kernel.at("verdict"), "clean");
    EXPECT_GE(kernel.at("sitesTotal"), 60);
    EXPECT_GE(kernel.at("sitesReached").get<double>(), 0.9 * kernel.at("sitesTotal").get<double>());
  }
};

TEST_F(Cutlass, StreamKGemmIsCleanWithTheSizesOfItsCopies) {
  const Outcome outcome = lint("--format=sarif", "launched.cu -- -arch=sm_90a -DKIND=STREAM_K");
  expect_clean_and_deep(outcome);
  const std::string ledger = outcome.run().at("properties").at("kernels").at(0).at("unchecked").dump();
  for (const char* guess : {"tensor-map", "copy-size", "host-code"}) EXPECT_FALSE(contains(ledger, guess));
}

// CUTLASS 4.3.5 hangs if beta is a number, and yet has a stride from batch to batch.
TEST_F(Cutlass, AKernelTypeThatIsLaunchedElsewhereShowsOnlyTheHangOnBeta) {
  const Outcome outcome = lint("--format=sarif", "gemm.cu -- -arch=sm_100a -DBLACKWELL");
  const std::vector<Json> found = alarms(outcome.run());
  ASSERT_EQ(found.size(), 1U) << outcome.err;
  EXPECT_EQ(found.front().at("level"), "warning");
  EXPECT_TRUE(contains(found.front().dump(), "arguments.epilogue.thread.beta_ptr = nullptr"));
}

TEST_F(Cutlass, PingPongGemmIsExplainedOnOneScreen) {
  const Outcome outcome = lint("explain", kHopper);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "cluster 2: clean"));
  for (const char* row : {"mainloop producer +0 +40 ", "epi_load producer +2 +40 ", "consumer 0 +4-7 +232 ",
                          "consumer 1 +8-11 +232 ", "mainloop.full_barrier_ +3 +mainloop producer +consumer 0-1 "}) {
    EXPECT_TRUE(std::regex_search(outcome.out, std::regex(row))) << row << " is not in\n" << outcome.out;
  }
  EXPECT_LE(lines_of(outcome.out).size(), 40U);
}

TEST_F(Cutlass, RemovedArriveNamesKernelBarrierAndRoles) {
  plant("cutlass/pipeline/sm90_pipeline.hpp",
        "empty_barrier_ptr_[stage].arrive(dst_blockid_, is_signaling_thread_ & (!skip));", "");
  const Outcome outcome = lint("", kHopper);
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  for (const char* part : {"error: the producer", "shared_storage.pipelines.mainloop.empty_barrier_[0]",
                           "[mbarrier-missing-arrival]", "the consumers", "device_kernel<MyGemm>"}) {
    EXPECT_TRUE(contains(outcome.out, part));
  }
}

TEST_F(Cutlass, FlippedStartParityNamesKernelBarrierAndRoles) {
  plant("cutlass/pipeline/sm90_pipeline.hpp", "InitialProducerPhase = 1", "InitialProducerPhase = 0");
  const Outcome outcome = lint("", kBlackwell);
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  for (const char* part : {"error: the ", "shared_storage.pipelines.", "[mbarrier-start-parity]", "the producer",
                           "the MMA issuer", "device_kernel<MyGemm>"}) {
    EXPECT_TRUE(contains(outcome.out, part));
  }
}

}  // namespace
}  // namespace warplint::test
