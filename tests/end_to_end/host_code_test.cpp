// What host code tells about a kernel's inputs, and what it may cost.
#include "analyzer/model/text.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

/// It fails if `length` is no multiple of 32.
constexpr const char* kKernel = R"(
__global__ void subtract_last(float* row, int length) {
  for (int i = threadIdx.x; i < length; i += blockDim.x) row[i] -= __shfl_sync(0xffffffff, row[i], 31);
})";

class HostCode : public ProgramTest {
 protected:
  Outcome lint(const std::string& host, const std::string& options = "") const {
    write("unit.cu", cat(kKernel, '\n', host));
    return warplint(cat("--frontend=clang ", options, " unit.cu -- -arch=sm_90a"));
  }
};

TEST_F(HostCode, IsNeverExecuted) {
  const Outcome outcome = lint(R"(
    extern "C" int system(const char*);
    static int early = system("touch ran");
    int main() { system("touch ran"); subtract_last<<<1, 32>>>(nullptr, 64); })");
  EXPECT_EQ(outcome.status, 0) << outcome.err << outcome.out;
  EXPECT_FALSE(fs::exists(folder_ / "ran"));
}

TEST_F(HostCode, ThatNeverEndsIsCutOffAndInTheLedger) {
  for (const char* endless : {"while (spins) {}", "descend(n);", "while (spins) kept = new float[1 << 20];",
                              "while (spins) subtract_last<<<1, 32>>>(row, 64);"}) {
    const Outcome outcome = lint(cat("static volatile bool spins = true; float* volatile kept; "
                                     "int descend(int n) { return descend(n + 1) + descend(n); }",
                                     "void run(float* row, int n) { subtract_last<<<1, 32>>>(row, 32); ", endless,
                                     "subtract_last<<<1, 32>>>(row, 96); }"),
                                 "--format=sarif");
    ASSERT_EQ(outcome.status, 0) << endless << outcome.err << outcome.out;
    const std::string ledger = outcome.run().at("properties").at("kernels").at(0).at("unchecked").dump();
    EXPECT_TRUE(contains(ledger, "\"host-code\"") || contains(ledger, "\"other-launches\"")) << endless << ledger;
  }
}

TEST_F(HostCode, IsFollowedThroughClassesContainersAndChecks) {
  const std::string host = R"(
    #include <memory>
    #include <stdexcept>
    #include <vector>
    struct Plan { virtual int length() const = 0; virtual ~Plan() = default; };
    struct Padded : Plan { std::vector<int> sizes; int length() const override { return sizes.back() * STEP; } };
    void run(float* row, int width, int mode) {
      auto padded = std::make_unique<Padded>();
      switch (mode) {
        case 7: padded->sizes.push_back(2 * width); break;
        case 9: padded->sizes.push_back(width); break;
        default: throw std::invalid_argument("mode");
      }
      const Plan& plan = *padded;
      int length = plan.length();
      void* arguments[] = {&row, &length};
      cudaLaunchKernel((void*)subtract_last, 1, 64, arguments, 0, nullptr);
    })";
  EXPECT_EQ(Json(alarms(lint("#define STEP 32" + host, "--format=sarif").run())), Json::array());
  const std::string report = lint("#define STEP 16" + host).out;
  EXPECT_TRUE(contains(report, "warning: "));
  EXPECT_TRUE(contains(report, "mode = 9"));
}

TEST_F(HostCode, IsFollowedWhereOnlyTwoArgumentsTogetherChangeTheLaunch) {
  const std::string host = R"(
    #include <algorithm>
    void run(float* row, int work, int limit) {
      if (work < 1) return;
      subtract_last<<<1, 64>>>(row, std::max(1, std::min({66, work, limit / 2})) > 1 ? 48 : 64);
    })";
  EXPECT_TRUE(contains(lint(host).out, "warning: "));
}

TEST_F(HostCode, LeavesABlockSizeFromAnotherFileAsAPrecondition) {
  const Json run = lint(
                       "struct Device { int warp_size; }; const Device& device(); "
                       "void run(float* row) { subtract_last<<<1, device().warp_size>>>(row, 64); }",
                       "--format=sarif")
                       .run();
  EXPECT_EQ(Json(alarms(run)), Json::array());
  EXPECT_TRUE(contains(run.at("results").dump(), "inferred precondition: it fails only for some values of device()"));
}

TEST_F(HostCode, MakesAFailureWithConstantArgumentsAnError) {
  const Outcome outcome = lint("void run(float* row) { subtract_last<<<1, 64>>>(row, 48); }", "--format=sarif");
  const std::vector<Json> found = alarms(outcome.run());
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found.front().at("level"), "error");
}

TEST_F(HostCode, IsReplacedByAnAssumptionWhereThereIsNone) {
  EXPECT_TRUE(contains(lint("").out, "length % 32 == 0"));
  EXPECT_FALSE(contains(lint("", "'--assume=length % 32 == 0'").out, "warning: "));
  EXPECT_TRUE(contains(lint("", "'--assume=length % 16 == 0'").out, "warning: "));
  expect_refusal("'--assume=size > 0' unit.cu -- -arch=sm_90a", "no kernel or launcher has all the names");
  expect_refusal("'--assume=length >' unit.cu -- -arch=sm_90a", "length >");
  write(".warplint", "Kernels:\n  - Name: subtract_last\n    Assume: 'length % 32 == 0'\n");
  EXPECT_FALSE(contains(lint("").out, "warning: "));
}

TEST_F(HostCode, DecidesWhetherAStubIsSkipped) {
  const std::string stub = "__global__ void newer(float* row) {\n#if __CUDA_ARCH__ >= 1000\n*row = 0;\n#endif\n}\n";
  const std::string only = "'--assume=length % 32 == 0' ";
  const Outcome unsure = lint(stub + "void run(float* row, bool is_new) { if (is_new) newer<<<1, 32>>>(row); }", only);
  EXPECT_EQ(unsure.status, 0) << unsure.out;
  EXPECT_TRUE(contains(unsure.out + unsure.err, "skipped"));
  EXPECT_EQ(lint(stub + "void run(float* row) { newer<<<1, 32>>>(row); }", only).status, 3);
  const std::string trapping = "__global__ void newer() { cudaTriggerProgrammaticLaunchCompletion(); __trap(); }\n";
  EXPECT_EQ(lint(trapping + "void run(bool is_new) { if (is_new) newer<<<1, 32>>>(); }", only).status, 0);
}

}  // namespace
}  // namespace warplint::test
