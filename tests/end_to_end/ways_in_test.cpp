// The ways in which a project's files and flags reach warplint.
#include "analyzer/model/text.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

// Hangs unless THREADS is 64.
constexpr const char* kKernel =
    "__global__ void __launch_bounds__(64) meet() { asm volatile(\"bar.sync 1, %0;\" ::\"n\"(THREADS)); }\n";

constexpr const char* kTemplates = R"(#pragma once
namespace jit {
enum class Width { kNarrow = 64, kWide = 96 };
template <Width kWidth, int kId>
__global__ void __launch_bounds__(64) meet() { asm volatile("bar.sync %0, %1;" ::"n"(kId), "n"(int(kWidth))); }
}
)";

constexpr const char* kTritonPtx = R"(.version 8.0
.target sm_90a
.address_size 64
.visible .entry add() .reqntid 64 {
  .loc 1 2 4
  bar.sync 1, 96;
  ret;
}
.file 1 "add.py"
)";

class WaysIn : public ProgramTest {
 protected:
  void expect_hang(const Outcome& outcome, const std::string& place) const {
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    EXPECT_TRUE(contains(outcome.out, place));
    EXPECT_TRUE(contains(outcome.out, "[barrier-count]"));
  }
};

TEST_F(WaysIn, AWholeCommandLineIsReadAndNotRun) {
  write("k.cu", kKernel);
  write("flags.rsp", "-DUNUSED=1,THREADS=96");
  const Outcome outcome = warplint(
      "-- ccache nvcc -c k.cu -o k.o --options-file flags.rsp -gencode arch=compute_52,code=sm_52 "
      "-gencode arch=compute_70,code=sm_70 -gencode arch=compute_103a,code=sm_103a -MD -MF k.d");
  expect_hang(outcome, "k.cu:1:");
  EXPECT_TRUE(contains(outcome.err, "skipping sm_52"));
  EXPECT_FALSE(fs::exists(folder_ / "k.o") || fs::exists(folder_ / "k.d"));
  expect_refusal("-- nvcc k.o -o program", "compiles no CUDA file");
}

TEST_F(WaysIn, MakePrintsItsCommands) {
  write("Makefile", "all:\n\t$(MAKE) -C kernels\n");
  write("kernels/Makefile", "k.o: k.cu\n\t@echo nvcc k.cu\n\tnvcc -arch=sm_120a \\\n\t  -DTHREADS=96 -c $< -o $@\n");
  write("kernels/k.cu", kKernel);
  expect_hang(shell(cat("make -Bnw | ", shell_word(WARPLINT_PROGRAM), " --build-log=-")), "kernels/k.cu:1:");
  write("empty.log", "make: Nothing to be done for 'all'.\n");
  expect_refusal("--build-log=empty.log", "no command that compiles CUDA");
}

TEST_F(WaysIn, NinjaListsMoreThanCompilations) {
  write("src/k.cu", kKernel);
  write("build/build.ninja", R"(rule cuda_compile
  command = nvcc --generate-dependencies-with-compile --dependency-output $out.d -DTHREADS=96 -DTAG=\"_gcc\" --compiler-options ''"'"'-fPIC'"'"'' -gencode=arch=compute_80,code=sm_80 -c $in -o $out
rule link
  command = c++ $in -shared -o $out
build k.cuda.o: cuda_compile ../src/k.cu
build extension.so: link k.cuda.o
build sources: phony ../src/k.cu
)");
  ASSERT_EQ(shell("ninja -C build -t compdb | tee build/compile_commands.json").status, 0);
  const Outcome outcome = warplint("-p build src");
  expect_hang(outcome, "src/k.cu:1:");
  EXPECT_EQ(outcome.err, "");
}

TEST_F(WaysIn, AFolderIsACacheOfKernels) {
  write("add.py", "def add():\n    barrier()\n");
  write("cache/AB12/add.ptx", kTritonPtx);
  write("cache/AB12/add.cu", "the source of the PTX beside it, which is not compiled again");
  write("cache/AB12/add.json", "{}");
  expect_hang(warplint("cache"), "add.py:2:");
  write("empty/notes.txt", "");
  expect_refusal("empty", "holds no .ptx or .cu file");
}

TEST_F(WaysIn, AHeaderOfTemplatesIsInstantiated) {
  write("meet.cuh", kTemplates);
  for (const char* frontend : {"clang", "nvcc"}) {
    const Outcome outcome =
        warplint(cat("--frontend=", frontend, " meet.cuh --instantiate='jit::meet<Width::kWide, 1>'",
                     " --instantiate='jit::meet<Width::kNarrow, 2>' -- -arch=sm_80"));
    expect_hang(outcome, "meet.cuh:5:");
    EXPECT_TRUE(contains(outcome.out, "2 kernels: 1 clean, 1 with findings"));
  }
  expect_refusal("meet.cuh --instantiate=meet -- -arch=sm_80", "with its arguments");
}

TEST_F(WaysIn, ATemplateThatNothingInstantiatesIsListed) {
  write("meet.cuh", kTemplates);
  const Outcome outcome = warplint("meet.cuh -- -arch=sm_80");
  EXPECT_TRUE(contains(outcome.out, "meet.cuh:5:"));
  EXPECT_TRUE(contains(outcome.out, "not analyzed"));
}

TEST_F(WaysIn, TheTargetFollowsFromTheSource) {
  write("instruction.cu", "__global__ void k() { asm volatile(\"tcgen05.fence::before_thread_sync;\"); }\n");
  EXPECT_TRUE(contains(warplint("instruction.cu").err, "using sm_100a"));
  write("guarded.cu", "__global__ void k(int* out) {\n#if __CUDA_ARCH__ >= 1200\n*out = 1;\n#endif\n}\n");
  EXPECT_TRUE(contains(warplint("guarded.cu").err, "using sm_120a"));
  write("plain.cu", kKernel);
  EXPECT_TRUE(contains(warplint("plain.cu -- -DTHREADS=64").err, "using sm_90a"));
}

TEST_F(WaysIn, NvccTakesOverWhenClangCrashes) {
  write("k.cu", cat("#pragma clang __debug crash\n", kKernel));
  const Outcome outcome = warplint("k.cu -- -arch=sm_80 -DTHREADS=96");
  expect_hang(outcome, "k.cu:2:");
  EXPECT_TRUE(contains(outcome.err, "using nvcc's PTX"));
}

TEST_F(WaysIn, AKernelTypeGivesItsShapeAndTheBytesThatItExpects) {
  const Outcome outcome = warplint(cat("--kernel=device_kernel ", shell_word(kFixtures / "behaviour/launch-types.cu"),
                                       " -- -arch=sm_90a -DEXPECTED=512"));
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "expects 512 bytes and gets 1024"));
  EXPECT_TRUE(contains(outcome.out, "block 1, cluster 1,2"));
}

}  // namespace
}  // namespace warplint::test
