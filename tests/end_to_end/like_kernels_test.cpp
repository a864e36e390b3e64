#include <map>

#include "analyzer/model/text.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

/// By name, each verdict; with " taken over" where the kernel was not analyzed itself.
using Verdicts = std::multimap<std::string, std::string>;

Verdicts verdicts_in(const Json& run) {
  Verdicts verdicts;
  for (const Json& kernel : run.at("properties").at("kernels")) {
    const bool is_taken_over = std::ranges::any_of(
        kernel.at("unchecked"), [](const Json& entry) { return entry.at("kind") == "same-protocol"; });
    verdicts.emplace(kernel.at("name"), kernel.at("verdict").get<std::string>() + (is_taken_over ? " taken over" : ""));
  }
  return verdicts;
}

class LikeKernels : public ProgramTest {
 protected:
  Json run_on(const std::string& options, const std::string& flags = "-arch=sm_90") const {
    return warplint(cat("--format=sarif ", options, ' ', shell_word(kFixtures / "like-kernels.cu"), " -- ", flags))
        .run();
  }
};

TEST_F(LikeKernels, ShareAnAnalysisUnlessOneMayFailWhereTheOtherDoesNot) {
  Verdicts expected{{"alike<3>", "clean"},
                    {"alike<5>", "clean taken over"},
                    {"other_count<64>", "clean"},
                    {"other_count<96>", "findings"},
                    {"other_value<16>", "clean"},
                    {"other_value<32>", "findings"},
                    {"other_global_value<7>", "clean"},
                    {"other_global_value<8>", "findings"},
                    {"neighbour<0>", "clean"},
                    {"neighbour<1>", "clean"}};
  for (const char* name : {"other_block", "other_check", "other_check_of_field", "skipped_check", "other_neighbour"})
    expected.insert({{cat(name, "<0>"), "clean"}, {cat(name, "<1>"), "findings"}});
  const Json alone = run_on("--no-cache -j1");
  EXPECT_EQ(verdicts_in(alone), expected);
  EXPECT_EQ(run_on("--no-cache -j4").at("properties"), alone.at("properties"));
}

TEST_F(LikeKernels, ShareFindingsBetweenTargets) {
  const Json run =
      run_on("--kernel='other_count<96>'", "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90");
  EXPECT_EQ(verdicts_in(run), Verdicts({{"other_count<96>", "findings"}, {"other_count<96>", "findings taken over"}}));
  EXPECT_EQ(run.at("properties").at("kernels").at(1).at("target"), "sm_90");
  EXPECT_EQ(alarms(run).size(), 1);
}

TEST_F(LikeKernels, KeepTheirOwnNamesInSharedFindings) {
  write("pair.cu",
        "template <int> __global__ void __launch_bounds__(32) hangs() { asm volatile(\"bar.sync 1, 64;\"); }\n"
        "template __global__ void hangs<1>();\n"
        "template __global__ void hangs<2>();\n");
  const Outcome outcome = warplint("--format=sarif --block=32 pair.cu -- -arch=sm_90");
  EXPECT_EQ(verdicts_in(outcome.run()), Verdicts({{"hangs<1>", "findings"}, {"hangs<2>", "findings taken over"}}));
  EXPECT_TRUE(contains(alarms(outcome.run()).at(0).dump(), "in kernel 'hangs<2>', instantiated here"));
}

TEST_F(LikeKernels, AreToldApartByTheirConfiguration) {
  write("pair.cu",
        "template <int> __global__ void meets() { asm volatile(\"bar.sync 1, 64;\" ::: \"memory\"); }\n"
        "template __global__ void meets<1>();\n"
        "template __global__ void meets<2>();\n");
  write(".warplint", "Kernels:\n  - Name: 'meets<1>'\n    Block: 64\n  - Name: 'meets<2>'\n    Block: 32\n");
  EXPECT_EQ(verdicts_in(warplint("--format=sarif pair.cu -- -arch=sm_90").run()),
            Verdicts({{"meets<1>", "clean"}, {"meets<2>", "findings"}}));
}

}  // namespace
}  // namespace warplint::test
