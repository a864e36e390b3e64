#include "analyzer/model/text.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

// Hangs, with a warning, where n is no multiple of 64.
constexpr const char* kRagged = R"(struct Sizes { int unused, n; };
__global__ void __launch_bounds__(64) ragged(Sizes sizes) {
  for (int i = threadIdx.x / 32 * 32; i < sizes.n; i += 64) /* é */ asm volatile("bar.sync 1, 64;");
}
__global__ void quiet(int* out) { *out = 1; }
)";

constexpr const char* kPtx = R"(.version 8.0
.target sm_90a
.address_size 64
.visible .entry handwritten() .reqntid 64 {
  bar.sync 1, 96;
  ret;
}
)";

class CommandLine : public ProgramTest {
 protected:
  void SetUp() override {
    write("ragged.cu", kRagged);
    write("k.ptx", kPtx);
  }
};

TEST_F(CommandLine, WarningsPassUnlessTheyAreErrors) {
  const Outcome outcome = warplint("ragged.cu -- -arch=sm_80");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.out, "ragged.cu:3:69: warning: warp 0 waits for ever at barrier 1"));
  EXPECT_TRUE(contains(outcome.out, "sizes.n = 1"));
  EXPECT_EQ(lines_of(outcome.out).back(), "2 kernels: 1 clean, 1 with findings, 0 incomplete");
  EXPECT_EQ(warplint("--warnings-as-errors ragged.cu -- -arch=sm_80").status, 1);
  EXPECT_EQ(warplint("'--warnings-as-errors=tmem-*' ragged.cu -- -arch=sm_80").status, 0);
}

TEST_F(CommandLine, DeclaredInputsDecide) {
  EXPECT_EQ(warplint("--param sizes.n=96 ragged.cu").status, 1);
  EXPECT_EQ(warplint("--frontend=nvcc --kernel=ragged --param 0+4=96 ragged.cu").status, 1);
  EXPECT_TRUE(contains(warplint("--param sizes.n=128 ragged.cu").out, "2 clean"));
  EXPECT_EQ(warplint("--block=96 k.ptx").status, 0);
}

TEST_F(CommandLine, ABlockPastTheWorkOfADeclaredGridIsAnError) {
  const std::string leak = cat(shell_word(kFixtures / "checks/tmem-leak.cu"), " -- -arch=sm_100a");
  EXPECT_EQ(warplint("--param tiles=3 --grid=4 " + leak).status, 1);
  EXPECT_TRUE(contains(warplint("--param tiles=4 --grid=4 " + leak).out, "2 clean"));
}

TEST_F(CommandLine, StrictTurnsPreconditionsIntoWarnings) {
  const std::string levels = cat("--kernel=empty_inner_loop ", shell_word(kFixtures / "behaviour/levels.cu"));
  EXPECT_EQ(warplint("--warnings-as-errors " + levels).status, 0);
  EXPECT_EQ(warplint("--warnings-as-errors --strict " + levels).status, 1);
}

TEST_F(CommandLine, PtxWithoutLinesIsReportedAtItsOwnLines) {
  const Outcome outcome = warplint("k.ptx");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(
      outcome.out,
      "k.ptx:5: error: warps 0-1 wait for ever at barrier 1: it counts 96 threads and gets 64 [barrier-count]"));
}

TEST_F(CommandLine, AHangWhoseCheckIsOffIsNotClean) {
  EXPECT_EQ(warplint("'--checks=-barrier-*' k.ptx").status, 3);
  EXPECT_EQ(warplint("'--checks=-barrier-*' --allow-incomplete k.ptx").status, 0);
  EXPECT_EQ(warplint("'--checks=-*,barrier-count' k.ptx").status, 1);
  EXPECT_EQ(lines_of(warplint("'--checks=-*,barrier-count' --list-checks").out).size(), 1U);
}

TEST_F(CommandLine, AKernelIsIncompleteOnlyIfEveryTargetEmptiesIt) {
  const std::string file = cat("--kernel=wrong_architecture ", shell_word(kFixtures / "behaviour/incomplete.cu"));
  EXPECT_EQ(warplint(file + " -- -arch=sm_80").status, 3);
  const Outcome both = warplint(file + " -- -gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a");
  EXPECT_EQ(both.status, 0);
  EXPECT_TRUE(contains(both.out, "1 kernel: 1 clean"));
}

TEST_F(CommandLine, BadInputNamesItsCause) {
  write("broken.cu", "__global__ void k() { undeclared(); }\n");
  write("broken.ptx", ".version 8.0\n.target sm_90a\n.entry k() {\n  add.s32 %r1 %r2;\n}\n");
  expect_refusal("missing.cu", "missing.cu': No such file");
  expect_refusal("broken.cu", "undeclared");
  expect_refusal("broken.ptx", "broken.ptx:4: broken PTX: expected ';', found '%r2'");
  expect_refusal("", "no file");
  expect_refusal("--fromat=text k.ptx", "did you mean '--format'");
  expect_refusal("--format=xml k.ptx", "text, sarif");
  expect_refusal("--checks=tmem-leek k.ptx", "did you mean 'tmem-leak'");
  expect_refusal("--block=0 k.ptx", "positive");
  expect_refusal("--block=32,33 k.ptx", "1024");
  expect_refusal("--kernel=other k.ptx", "no kernel matches");
  expect_refusal("--param n=1 k.ptx", "no kernel has such a parameter");
  expect_refusal("--param sizes.n=many ragged.cu", "'many' is no number");
  expect_refusal("ragged.cu -- -arch=hopper", "names no architecture");
  expect_refusal("-p nowhere", "nowhere");
  write("K.PTX", kPtx);
  expect_refusal("K.PTX", "must end in '.ptx'");
}

TEST_F(CommandLine, OtherFilesAreAnalyzedWhenOneFails) {
  const Outcome outcome = warplint("--format=sarif missing.cu k.ptx");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.run().at("results").size(), 1U);
  EXPECT_EQ(outcome.run().at("invocations").at(0).at("executionSuccessful"), false);
}

TEST_F(CommandLine, AutoFallsBackToNvccAndSaysSo) {
  write("picky.cu",
        cat(R"(__device__ void f() { static constexpr char m[] = ".cta"; asm("membar%0;" ::"C"(m)); })", kRagged));
  EXPECT_EQ(warplint("--frontend=clang picky.cu").status, 2);
  const Outcome outcome = warplint("picky.cu");
  EXPECT_TRUE(contains(outcome.err, "using nvcc's PTX"));
  EXPECT_TRUE(contains(outcome.out, "[barrier-count]"));
}

TEST_F(CommandLine, AnAssertOnADebugOnlyNameStillCompiles) {
  write("debug.cu", "#include <cassert>\n__global__ void k(int* out) { assert(only_in_debug_builds); *out = 1; }\n");
  for (const char* frontend : {"clang", "nvcc"})
    EXPECT_EQ(warplint(cat("--frontend=", frontend, " debug.cu -- -DNDEBUG")).status, 0) << frontend;
}

TEST_F(CommandLine, ReadsACompilationDatabase) {
  write("src/k.cu",
        "#include <size.h>\n__global__ void __launch_bounds__(64) k() { asm(\"bar.sync 1, %0;\" ::\"n\"(SIZE)); }\n");
  write("src/include/size.h", "#define SIZE (64 + EXTRA)\n");
  write("build/flags.rsp", "-I../src/include");
  const Json command{
      {"directory", folder_ / "build"},
      {"file", "../src/k.cu"},
      {"command", "ccache nvcc --options-file flags.rsp -DEXTRA=32 -arch=sm_80 -x cu -c ../src/k.cu -o k.o"}};
  write("build/compile_commands.json", Json::array({command}).dump());
  EXPECT_TRUE(contains(warplint("-p build").out, "src/k.cu:2:45: error"));
  EXPECT_EQ(warplint("-p build src/k.cu").status, 1);
  expect_refusal("-p build ragged.cu", "no CUDA command for 'ragged.cu'");
}

TEST_F(CommandLine, FilesAsPeopleSaveThemGiveTheSameResult) {
  const auto as_saved = [](const std::string& text) { return "\xEF\xBB\xBF" + join(lines_of(text), "\r\n"); };
  const Outcome source = warplint("--format=sarif ragged.cu");
  const Outcome ptx = warplint("k.ptx");
  write("ragged.cu", as_saved(kRagged));
  write("k.ptx", as_saved(kPtx));
  EXPECT_EQ(warplint("--format=sarif ragged.cu").out, source.out);
  EXPECT_EQ(warplint("k.ptx").out, ptx.out);

  write("mes données/ragged.cu", kRagged);
  for (const char* frontend : {"clang", "nvcc"}) {
    const Json result =
        warplint(cat("--format=sarif --frontend=", frontend, " 'mes données/ragged.cu'")).run().at("results").at(0);
    EXPECT_EQ(result.at("locations").at(0).at("physicalLocation").at("artifactLocation").at("uri"),
              "mes%20donn%c3%a9es/ragged.cu");
  }
}

TEST_F(CommandLine, ColourIsForTerminals) {
  EXPECT_EQ(warplint("k.ptx").out.find('\033'), std::string::npos);
  EXPECT_TRUE(
      contains(shell(cat("NO_COLOR= script -qec '", shell_word(WARPLINT_PROGRAM), " k.ptx' /dev/null </dev/null")).out,
               "\033[1;31merror: "));
}

TEST_F(CommandLine, SarifCarriesWitnessNamesAndRules) {
  const Json run =
      warplint(cat("--format=sarif ", shell_word(kFixtures / "corpus/hopper-pipeline.cu"), " -- -arch=sm_90a -DBUG=3"))
          .run();
  ASSERT_EQ(run.at("results").size(), 1U);
  const Json& result = run.at("results").at(0);
  EXPECT_EQ(result.at("message").at("text"),
            "the producer (lane 0 of warp 0) waits for ever on 's.empty[0]': its phase needs 256 arrivals and gets 8");
  EXPECT_TRUE(contains(result.at("relatedLocations").dump(), "tiles = 1, steps = 5"));
  EXPECT_TRUE(contains(result.at("codeFlows").at(0).at("threadFlows").at(0).dump(), "blocks on 's.empty[0]'"));
  EXPECT_TRUE(contains(run.at("tool").at("driver").at("rules").dump(), result.at("ruleId")));
}

TEST_F(CommandLine, FixItsLeaveCleanCode) {
  for (const char* check : {"mask-legacy-intrinsic", "mask-volatile-warp-sync"}) {
    const fs::path file = kFixtures / "checks" / cat(check, ".cu");
    write("fixed.cu", read(file));
    EXPECT_TRUE(contains(warplint("--fix fixed.cu -- -I" + shell_word(file.parent_path())).out, "1 with findings"));
    EXPECT_TRUE(contains(warplint("--frontend=nvcc fixed.cu -- -I" + shell_word(file.parent_path())).out,
                         "2 kernels: 2 clean"));
    EXPECT_TRUE(contains(warplint("--frontend=clang fixed.cu -- -I" + shell_word(file.parent_path())).out,
                         "2 kernels: 2 clean"));
  }
}

}  // namespace
}  // namespace warplint::test
