// The program and its files, as far as they go without a GPU.
#include <regex>

#include <gtest/gtest.h>

#include "analyzer/ptx/parser.h"
#include "runtime-verify/formats/files.h"
#include "runtime-verify/instrument/images.h"
#include "runtime-verify/instrument/instrument.h"
#include "runtime-verify/instrument/probes.h"
#include "runtime-verify/runner/supervisor.h"

namespace warplint::verify {
namespace {

using formats::read_file;
using formats::write_file;

class Tools : public testing::Test {
 protected:
  /// Runs a line of shell in the test's folder. It may use $verify, $nvcc, $ptxas, $stand_ins and $root.
  std::string shell(const std::string& line, int expected_status = 0) const {
    const int status = run_command({"sh", "-c",
                                    cat("cd \"$1\"; verify=$2; nvcc=$3; root=$4; ptxas=${nvcc%/*}/ptxas; "
                                        "stand_ins=${verify%/*}/../lib/warplint-verify; PATH=${nvcc%/*}:$PATH; (",
                                        line, ") > output 2>&1"),
                                    "sh", folder_ / "", VERIFY_PROGRAM, NVCC_PROGRAM, SOURCE_ROOT});
    std::string output = read_file(folder_ / "output");
    EXPECT_EQ(status, expected_status) << line << '\n' << output;
    return output;
  }

  void expect_error(const std::string& line, const std::string& cause) const {
    const std::string output = shell(line, 2);
    EXPECT_NE(output.find(cause), std::string::npos) << line << '\n' << output;
  }

  void expect_assembles(const std::string& source, const std::string& target,
                        const std::string& allowed_remark = "") const {
    SCOPED_TRACE(source);
    shell(cat("\"$nvcc\" -ptx -lineinfo -I\"$root/kernels\" -arch=", target, " \"$root/", source, "\" -o plain.ptx"));
    for (const char* level : {"watch", "check"}) {
      shell(cat("\"$verify\" instrument plain.ptx -o hooked.ptx --level=", level));
      const std::string remarks = shell(cat("\"$ptxas\" -arch=", target, " hooked.ptx -o hooked.cubin"));
      EXPECT_EQ(allowed_remark.empty() ? remarks
                                       : std::regex_replace(remarks, std::regex(".*" + allowed_remark + ".*\n"), ""),
                "")
          << level;
    }
  }

  bool has_hooks(const std::string& file) const { return is_instrumented(read_file(folder_ / file)); }

  TemporaryFolder folder_;
};

constexpr const char* kSource = R"(
__device__ __noinline__ void meet() { __syncthreads(); }
__global__ void kernel(volatile int* flag) {
  while (*flag == 0) {}
  meet();
}
int main() {})";

constexpr const char* kPtx = R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry kernel() {
  bar.sync 0;
})";

formats::Bundle small_bundle() {
  return {.check = "barrier-count",
          .message = "a message",
          .place = {"k.cu", 3, 1},
          .target = "sm_80",
          .ptx = kPtx,
          .launch = {.symbol = "kernel", .block = {64, 1, 1}},
          .delays = {{.warp = 1, .operation = "bar.sync", .chain = {{"k.cu", 3}}, .occurrence = 2}}};
}

TEST_F(Tools, HopperCodeAssemblesWithNoRemark) {
  expect_assembles("fixtures/corpus/hopper-pipeline.cu", "sm_90a");
  expect_assembles("kernels/gemm_hopper/gemm_hopper.cu", "sm_90a");
  expect_assembles("fixtures/corpus/cluster-exit-while-peers-read.cu", "sm_90a");
}

TEST_F(Tools, NoHookSerializesWgmma) { expect_assembles("runtime-verify/tests/among_wgmma.cu", "sm_90a", "C7519"); }

TEST_F(Tools, AWaitWithTwoResultsIsFollowedByItsFirst) {
  const std::string text =
      std::regex_replace(kPtx, std::regex("bar.sync 0"),
                         ".reg .pred done, report; mbarrier.try_wait.parity.shared.b64 done|report, [8], 0");
  EXPECT_NE(instrument(text, "a.ptx", {}).find("@done bra"), std::string::npos);
}

TEST_F(Tools, NotesAWmmaTileThatMayBeInGlobalMemory) {
  for (const std::string space : {".shared", ".global", ""}) {
    const std::string text = std::regex_replace(
        kPtx, std::regex("bar.sync 0"),
        ".reg .b32 c<4>; .reg .b64 p; wmma.load.c.sync.aligned.row.m16n16k16" + space + ".f16 {c0, c1, c2, c3}, [p]");
    const ptx::Module module = ptx::parse(text, "a.ptx");
    const SiteTable table = plan_probes(module, module.functions.front(), text, Depth::kCheck).table;
    EXPECT_EQ(decode(encode(table)).has_global_wmma, space != ".shared") << space;
  }
}

TEST_F(Tools, FindsThePtxThatAGpuWouldRun) {
  write_file(folder_ / "a.cu", kSource);
  shell(R"("$nvcc" -fatbin -gencode=arch=compute_80,code=compute_80 -gencode=arch=compute_90a,code=sm_90a \
             -gencode=arch=compute_100a,code=compute_100a a.cu -o a.fatbin && "$nvcc" -cubin -lineinfo -arch=sm_90 a.cu)");
  const auto target_for = [&](const char* file, uint32_t architecture) {
    const std::optional<ImagePtx> found = ptx_in(read_file(folder_ / file).c_str(), architecture);
    return found ? ptx::parse(found->text, file).target : "none";
  };
  EXPECT_EQ(target_for("a.fatbin", 86), "sm_80");
  EXPECT_EQ(target_for("a.fatbin", 90), "none") << "the PTX for sm_80 is another program";
  EXPECT_EQ(target_for("a.fatbin", 100), "sm_100a");
  EXPECT_EQ(target_for("a.fatbin", 75), "none");
  EXPECT_EQ(target_for("a.cubin", 90), "sm_90");
}

TEST_F(Tools, BlackwellCodeAssemblesWithNoRemark) {
  expect_assembles("fixtures/corpus/blackwell-pipeline.cu", "sm_100a");
  expect_assembles("kernels/gemm_pair_blackwell/gemm_pair_blackwell.cu", "sm_100a");
}

TEST_F(Tools, AmpereCodeAssemblesWithNoRemark) { expect_assembles("fixtures/corpus/warp-collectives.cu", "sm_80"); }

TEST_F(Tools, WrapsNvccAsACompilerLauncher) {
  write_file(folder_ / "a.cu", kSource);
  shell(R"("$verify" --level=watch "$nvcc" -rdc=true -MD -MF a.d -t2 --no-compress -c a.cu -o a.o \
             -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a &&
           "$verify" nvcc --no-compress -arch=sm_80 a.o -o a && grep -q a.cu a.d && ./a)");
  const std::string program = read_file(folder_ / "a");
  EXPECT_TRUE(is_instrumented(program));
  EXPECT_NE(program.find(R"("function":"_Z4meetv")"), std::string::npos) << "the device link dropped a table";
  expect_error(R"("$verify" nvcc -dlto -dc a.cu)", "link-time optimization");
}

TEST_F(Tools, StandInsFindTheRealToolsBehindThem) {
  write_file(folder_ / "a.cu", kSource);
  write_file(folder_ / "a.ptx", kPtx);
  shell(R"(PATH=$stand_ins:$PATH; nvcc -ptx a.cu -o b.ptx && ptxas --gpu-name=sm_80 a.ptx -o a.cubin)");
  EXPECT_TRUE(has_hooks("b.ptx"));
  EXPECT_TRUE(has_hooks("a.cubin"));
  EXPECT_FALSE(has_hooks("a.ptx"));
  EXPECT_EQ(shell(R"("$stand_ins/ptxas" --version)"), shell(R"("$ptxas" --version)"));
}

TEST_F(Tools, NamesTheCauseOfBadInput) {
  write_file(folder_ / "a.ptx", kPtx);
  write_file(folder_ / "old.ptx", std::regex_replace(kPtx, std::regex("sm_80"), "sm_61"));
  write_file(folder_ / "short.ptx", std::regex_replace(kPtx, std::regex("bar.sync 0"), "bar.sync"));
  write_file(folder_ / "text", "hello");
  shell(R"("$verify" instrument a.ptx -o b.ptx)");
  for (const auto& [arguments, cause] :
       std::map<std::string, std::string>{{"instrument b.ptx -o c.ptx", "instrumented already"},
                                          {"instrument old.ptx -o c.ptx", "sm_70 or later"},
                                          {"instrument short.ptx -o c.ptx", "'bar.sync' lacks an operand"},
                                          {"instrument text -o c.ptx", "text:1: broken PTX"},
                                          {"instrument none.ptx -o c.ptx", "cannot read 'none.ptx'"},
                                          {"instrument a.ptx -o c.ptx --level=all", "must be watch or check"},
                                          {"run --timeout=soon -- true", "--timeout needs a positive number"},
                                          {"run --launches=some -- true", "must be new or all"},
                                          {"run", "needs a program"},
                                          {"run -- ./none", "cannot run ./none"},
                                          {"replay text", "not a usable warplint repro bundle"},
                                          {"walk", "unknown command 'walk'"}}) {
    expect_error("\"$verify\" " + arguments, cause);
  }
}

TEST_F(Tools, NeverPassesWithoutAGpu) {
  formats::write_bundle(small_bundle(), folder_ / "bundle.json");
  expect_error(R"(CUDA_VISIBLE_DEVICES= "$verify" run -- true)", "error: there is no ");
  expect_error(R"(CUDA_VISIBLE_DEVICES= "$verify" replay bundle.json)", "error: there is no ");
}

TEST_F(Tools, AsksForAProgramWhereAWitnessIsNotEnough) {
  formats::Bundle bundle = small_bundle();
  bundle.uses_tensor_maps = true;
  formats::write_bundle(bundle, folder_ / "bundle.json");
  const auto sarif = nlohmann::json::parse(shell(R"("$verify" replay --format=sarif .)", 3));
  const std::string answer = sarif["runs"][0]["results"][0]["properties"]["replay"];
  EXPECT_TRUE(answer.starts_with("cannot replay: a witness holds no tensor maps")) << answer;
  expect_error(R"("$verify" replay . > /dev/full)", "cannot write to standard output");
}

TEST_F(Tools, FormatsRoundTripAndRefuseWhatCannotBe) {
  formats::Bundle bundle = small_bundle();
  bundle.launch.parameters = {{.bytes = std::vector<uint8_t>(8, 7), .pointers = {{.elements = {-1, 2}}}}};
  bundle.launch.parameters[0].pointers[0].fill = {TableFill::Shape::kRising, 3};
  const formats::TensorMap map{
      .encoding = {.extents = {8, 8}, .strides = {1ULL << 33}, .box = {4, 4}, .element_strides = {1, 1}}};
  const formats::Pointer table{
      .elements = std::vector<int64_t>(32), .pointers = {{.object = 2, .displacement = 16}}, .tensor_maps = {map}};
  bundle.launch.parameters.push_back({.bytes = std::vector<uint8_t>(8), .pointers = {table}});
  formats::write_bundle(bundle, folder_ / "bundle");
  EXPECT_EQ(nlohmann::json(formats::read_bundle(folder_ / "bundle")), nlohmann::json(bundle));
  formats::write_launch_record({bundle.launch}, folder_ / "record");
  EXPECT_EQ(nlohmann::json(formats::read_launch_record(folder_ / "record").at(0)), nlohmann::json(bundle.launch));

  EXPECT_THROW(formats::read_bundle(folder_ / "record"), InputError);
  write_file(folder_ / "later",
             std::regex_replace(read_file(folder_ / "bundle"), std::regex(R"("version":1)"), R"("version":2)"));
  expect_error(R"("$verify" replay later)", "its version is 2");
  bundle.launch.parameters[1].pointers[0].tensor_maps[0].encoding.box = {4};
  formats::write_bundle(bundle, folder_ / "bundle");
  expect_error(R"("$verify" replay bundle)", "do not fit its rank");
  bundle.launch.parameters[0].pointers[0].offset = 4;
  formats::write_bundle(bundle, folder_ / "bundle");
  expect_error(R"("$verify" replay bundle)", "a pointer lies outside its parameter");
}

TEST(Sites, AWitnessFindsItsSiteAcrossFrontEnds) {
  const auto site = [](SiteId id, isa::SyncOp op, InlineChain chain) {
    return Site{.id = id, .first_copy = id, .op = op, .chain = std::move(chain)};
  };
  const SiteTable table =
      decode(encode({.sites = {site(1, isa::SyncOp::kMbarrierWait, {{"/a/lib.h", 5}, {"/a/k.cu", 20}}),
                               site(2, isa::SyncOp::kMbarrierArrive, {{"/a/k.cu", 30}}),
                               site(3, isa::SyncOp::kMbarrierWait, {{"/a/lib.h", 5}, {"/a/k.cu", 30}})}}));
  EXPECT_EQ(find_site(table, {.operation = "mbarrier wait", .chain = {{"shim.h", 9}, {"k.cu", 30}}}), 3);
  EXPECT_EQ(find_site(table, {.operation = "mbarrier wait", .chain = {{"k.cu", 40}}}), 0);
  EXPECT_THROW(decode(R"({"version":1})"), InputError);
}

}  // namespace
}  // namespace warplint::verify
