#include <gtest/gtest.h>

#include "analyzer/ptx/parser.h"
#include "analyzer/ptx/sync_ops.h"

namespace warplint::ptx {
namespace {

using enum Role;
using Roles = std::vector<Role>;

Description described(const std::string& text) {
  return describe(
      parse(".version 9.0\n.target sm_100a\n.entry k() {" + text + "}", "k.ptx").functions.at(0).body.at(0));
}

TEST(OpcodeTable, FindsOperandsThatOthersShift) {
  const auto roles = [](const std::string& text) { return described(text).roles; };
  EXPECT_EQ(roles("bar.red.and.pred p, 1, q;"), (Roles{kResult, kBarrier, kValue}));
  EXPECT_EQ(roles("bar.red.and.pred p, 1, 64, q;"), (Roles{kResult, kBarrier, kCount, kValue}));
  EXPECT_EQ(roles("mbarrier.arrive.b64 [b], 2;"), (Roles{kBarrier, kCount}));
  EXPECT_EQ(roles("mbarrier.arrive.expect_tx.b64 _, [b], 2;"), (Roles{kResult, kBarrier, kBytes}));
  EXPECT_EQ(roles("vote.any.pred p, q;"), (Roles{kResult, kValue}));
  EXPECT_EQ(roles("cp.async.bulk.tensor.3d.im2col.shared::cluster.global.mbarrier::complete_tx::bytes."
                  "multicast::cluster [s], [m, {x, y, z}], [b], {o}, r;"),
            (Roles{kDestination, kSecondSource, kBarrier, kIgnored, kMask}));
  EXPECT_EQ(roles("tcgen05.ld.red.sync.aligned.32x32b.x2.min.f32 {a, b}, c, [t];"), (Roles{kResult, kResult, kSource}));
  EXPECT_EQ(roles("stmatrix.sync.aligned.m8n8.x1.b16 [s], {a};"), (Roles{kDestination, kData}));
  EXPECT_EQ(roles("mbarrier.init.b64 [b];"), (Roles{kBarrier, kCount})) << "whoever reads a missing operand fails";
}

TEST(OpcodeTable, TellsWhereTheFirstMatrixIs) {
  EXPECT_TRUE(described("wgmma.mma_async {d}, a, b;").has(kReadsSharedA));
  EXPECT_TRUE(described("tcgen05.mma [d], 64, b, i;").has(kReadsSharedA));
  EXPECT_FALSE(described("wgmma.mma_async {d}, {a}, b;").has(kReadsSharedA));
  EXPECT_FALSE(described("tcgen05.mma [d], [a], b, i;").has(kReadsSharedA));
}

TEST(OpcodeTable, NamesEveryOperation) {
  for (auto op = static_cast<unsigned>(SyncOp::kUnknown); op <= static_cast<unsigned>(SyncOp::kGridLaunch); ++op)
    EXPECT_NE(info(static_cast<SyncOp>(op)).name, "") << op;
}

}  // namespace
}  // namespace warplint::ptx
