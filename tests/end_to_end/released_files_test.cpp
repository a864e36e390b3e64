// The files under tests/released were written by the version that their folder is named after. Never write them anew.
#include "runtime-verify/formats/formats.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

class ReleasedFiles : public ProgramTest {
 protected:
  void SetUp() override {
    fs::copy(kFixtures.parent_path() / "tests/released/0.1.0", folder_);
    fs::copy(folder_ / "configuration.yaml", folder_ / ".warplint");
  }

  void replace(const std::string& old, const std::string& replacement) const {
    std::string text = read(folder_ / "kernels.cu");
    write("kernels.cu", text.replace(text.find(old), old.size(), replacement));
  }

  /// A later format may add fields.
  void expect_all_kept(const std::string& released, const std::string& rewritten) const {
    const Json kept = Json::parse(read(folder_ / rewritten)).flatten();
    const Json all = Json::parse(read(folder_ / released)).flatten();
    for (const auto& [pointer, value] : all.items()) {
      if (pointer != "/version") EXPECT_EQ(kept.value(pointer, Json("lost")), value) << pointer;
    }
  }
};

TEST_F(ReleasedFiles, AConfigurationKeepsEachSetting) {
  const std::string dump = warplint("--dump-config").out;
  for (const std::string& line : lines_of(read(folder_ / ".warplint"))) EXPECT_TRUE(contains(dump, line + '\n'));
}

TEST_F(ReleasedFiles, ABaselineExcusesWhatWasThereAndNoMore) {
  replace("::\"n\"(kThreads)", "\n      ::\"n\"(kThreads)");
  // A stub is incomplete only where it is sure to be launched.
  replace("brkpt;\"); }", "brkpt;\"); }\nvoid launch() { stops<<<1, 32>>>(); }");
  const Outcome wrapped = warplint("--baseline=baseline.sarif kernels.cu");
  EXPECT_EQ(wrapped.status, 0) << wrapped.out;
  EXPECT_TRUE(contains(wrapped.out, "1 finding in the baseline; 1 incomplete kernel in the baseline"));

  replace("__launch_bounds__(64)", "__launch_bounds__(32)");
  const Outcome broken = warplint("--baseline=baseline.sarif kernels.cu");
  EXPECT_EQ(broken.status, 1);
  EXPECT_TRUE(contains(broken.out, "in kernel 'meet<64>'"));
}

TEST_F(ReleasedFiles, ALaunchRecordGivesItsArguments) {
  write(".warplint", "ExtraArgs: [-arch=sm_90a]\n");
  const Outcome outcome = warplint("--launch-record=launches.json --kernel=sized kernels.cu");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.out, "it counts 96 threads and gets 64"));
  formats::write_launch_record(formats::read_launch_record(folder_ / "launches.json"), folder_ / "again.json");
  expect_all_kept("launches.json", "again.json");
}

TEST_F(ReleasedFiles, ABundleIsReadWhole) {
  const formats::Bundle bundle = formats::read_bundle(folder_ / "bundle.json");
  EXPECT_TRUE(contains(bundle.ptx, ".entry " + bundle.launch.symbol));
  formats::write_bundle(bundle, folder_ / "again.json");
  expect_all_kept("bundle.json", "again.json");
}

}  // namespace
}  // namespace warplint::test
