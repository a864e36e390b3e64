// What is guessed of a kernel with no launcher, and the conditions that findings then state.
#include <gtest/gtest.h>

#include "analyzer/kernel/build.h"
#include "analyzer/model/text.h"
#include "analyzer/ptx/parser.h"
#include "analyzer/search/guessed/launch_guesses.h"
#include "analyzer/search/passing_condition.h"

namespace warplint::search {
namespace {

kernel::Kernel kernel_of(const std::string& directives, const std::string& body) {
  const ptx::Module module = ptx::parse(cat(".version 8.8\n.target sm_90a\n.address_size 64\n.entry k() ", directives,
                                            " {\n.reg .b32 %r<2>;\n", body, "\nret;\n}\n"),
                                        "test");
  return kernel::build_kernel(module, module.functions.front(), Unit());
}

using Shapes = std::vector<Dim3>;

TEST(GuessedBlock, IsTheLaunchBoundInEachLayoutThatTheKernelCanTellApart) {
  EXPECT_EQ(block_guesses(kernel_of(".maxntid 128", "")), (Shapes{{128, 1, 1}}));
  EXPECT_EQ(block_guesses(kernel_of(".maxntid 128", "mov.u32 %r0, %tid.y;")),
            (Shapes{{128, 1, 1}, {32, 4, 1}, {16, 8, 1}}));
}

TEST(GuessedBlock, HasSeveralWarpsIfTheyMeet) {
  EXPECT_EQ(block_guesses(kernel_of("", "")).front(), (Dim3{32, 1, 1}));
  EXPECT_EQ(block_guesses(kernel_of("", "bar.sync 0;")).front(), (Dim3{64, 1, 1}));
}

TEST(GuessedCluster, HasTwoBlocksIfTheCodeAdaptsToItsSize) {
  const std::string meet = "barrier.cluster.arrive; barrier.cluster.wait;";
  EXPECT_EQ(fewest_ranks(kernel_of("", meet)), 1U);
  EXPECT_EQ(fewest_ranks(kernel_of("", "mov.u32 %r0, %cluster_nctarank;" + meet)), 2U);
  EXPECT_EQ(cluster_shapes(kernel_of("", meet), 4), (Shapes{{4, 1, 1}}));
  EXPECT_EQ(cluster_shapes(kernel_of("", "mov.u32 %r0, %cluster_ctaid.y;"), 4),
            (Shapes{{4, 1, 1}, {2, 2, 1}, {1, 4, 1}}));
}

std::string simplest(bool (*passes)(int64_t)) {
  std::map<int64_t, bool> seen;
  for (const int64_t value : {0, 1, 2, 3, 8, 16, 31, 32, 33, 48, 64, 96, 100, 128, 4096}) seen[value] = passes(value);
  const std::optional<Predicate> predicate = simplest_predicate("n", seen);
  for (const auto& [value, has_passed] : seen)
    EXPECT_TRUE(!predicate || predicate->holds(value) == has_passed) << value;
  return predicate ? predicate->text : "";
}

TEST(PassingCondition, IsTheSimplestThatFitsAllRuns) {
  EXPECT_EQ(simplest([](int64_t n) { return n % 32 == 0; }), "n % 32 == 0");
  EXPECT_EQ(simplest([](int64_t n) { return n <= 32; }), "n <= 32");
  EXPECT_EQ(simplest([](int64_t n) { return n != 3; }), "n != 3");
  EXPECT_EQ(simplest([](int64_t n) { return n >= 32 && n != 33 && n != 48; }), "");
  EXPECT_EQ(simplest([](int64_t n) { return n == 1 || n == 31 || n == 100; }), "");
}

}  // namespace
}  // namespace warplint::search
