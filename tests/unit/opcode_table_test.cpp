#include "analyzer/isa/opcode_table.h"

#include <sstream>

#include <gtest/gtest.h>

#include "analyzer/kernel/build.h"
#include "analyzer/ptx/parser.h"
#include "analyzer/simulate/simulate.h"

namespace warplint::isa {
namespace {

using enum Role;
using Roles = std::vector<Role>;

Description described(const std::string& text) {
  return describe(
      ptx::parse(".version 9.0\n.target sm_100a\n.entry k() {" + text + "}", "k.ptx").functions.at(0).body.at(0));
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

TEST(OpcodeTable, AreFoundWhateverTheOrderOfQualifiers) {
  const auto op = [](const std::string& text) { return described(text).op; };
  EXPECT_EQ(op("bar.warp.sync -1;"), SyncOp::kWarpSync);
  EXPECT_EQ(op("barrier.cta.sync.aligned 0;"), SyncOp::kBarrierSync);
  EXPECT_EQ(op("mbarrier.arrive.expect_tx.shared.b64 _, [b], 4;"), SyncOp::kMbarrierArrive);
  EXPECT_EQ(op("cp.async.bulk.mbarrier::complete_tx::bytes.shared::cta.global [a], [b], 16, [c];"), SyncOp::kBulkLoad);
  EXPECT_EQ(op("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [a], [b], 16;"), SyncOp::kBulkStore);
  EXPECT_EQ(op("ld.acquire.gpu.b32 r, [a];"), SyncOp::kNone);
}

TEST(OpcodeTable, WhatItLacksIsAGap) {
  for (const char* text : {"novel.f32 a, b;", "novel;", "tcgen05.novel a, b;", "ld.shared.novel.b32 a, [b];",
                           "mbarrier.arrive.novel.b64 _, [b];", "fence.novel;"}) {
    EXPECT_EQ(described(text).effect, Effect::kGap) << text;
    EXPECT_NE(described(text).gap.find("novel"), std::string::npos) << text;
  }
}

TEST(OpcodeTable, EveryOperationHasARowAndAName) {
  for (auto number = static_cast<size_t>(SyncOp::kUnknown) + 1; number < kSyncOpCount; ++number) {
    const auto op = static_cast<SyncOp>(number);
    EXPECT_GT(std::ranges::count(opcode_table(), op, &Row::op), 0) << number;
    EXPECT_NE(info(op).name, "") << number;
  }
}

std::string_view needed_qualifiers(const Row& row) {
  using enum SyncOp;
  switch (row.op) {
    case kBulkLoad:
    case kBulkStore:
      return row.pattern.find(".global") != std::string_view::npos ? ".shared::cta" : ".shared::cta.global";
    case kWmmaLoad:
      return ".a.row.m16n16k16.f16";
    case kWmmaStore:
      return ".d.row.m16n16k16.f32";
    case kWgmma:
      return ".m64n8k16.f32.f16.f16";
    case kTmemLoad:
    case kTmemStore:
      return ".32x32b.x1.b32";
    case kTmemMma:
      return ".kind::f16";
    case kTmemCopy:
      return row.pattern == "tcgen05.cp" ? ".128x256b" : "";
    default:
      return "";
  }
}

/// The instruction of a row, with every qualifier and operand that it must have.
std::string example_of(const Row& row) {
  if (row.effect == Effect::kControl) {
    return row.pattern == "brx.idx" ? "t: .branchtargets l; brx.idx r, t; l:"
           : row.pattern == "bra"   ? "bra l; l:"
           : row.pattern == "call"  ? "call f;"
                                    : std::string(row.pattern) + ";";
  }
  std::string text(row.pattern);
  if (row.pattern == "set" || row.pattern == "setp" || row.pattern.starts_with("vset")) text += ".eq";
  if (row.effect == Effect::kArithmetic && row.pattern.starts_with('v')) text += ".u32";
  if (row.effect == Effect::kHint || row.effect == Effect::kGap) return text + ";";
  if (row.effect == Effect::kSync) {
    text += needed_qualifiers(row);
    if (row.op == SyncOp::kWarpMma) return text + " r, r;";
    if (row.op == SyncOp::kTmemLoad) return text + " {r}, [32];";
    const char* separator = " ";
    for (const Slot& slot : row.slots) {
      if (slot.when != Slot::When::kAlways && slot.when != Slot::When::kOrVector) continue;
      text += std::exchange(separator, ", ");
      text += slot.role == kResult || slot.role == kAccumulator ? "r" : slot.role == kBarrier ? "[32]" : "32";
    }
    return text + ";";
  }
  const bool writes = row.effect == Effect::kStore || row.effect == Effect::kMapEdit ||
                      row.effect == Effect::kGlobalWrite || row.pattern == "red";
  if (row.effect == Effect::kArithmetic)
    return text +
           (row.qualifiers.starts_with("b64")                         ? ".b64"
            : row.qualifiers.find("$space") != std::string_view::npos ? ".shared"
            : row.qualifiers == "$arithmetic"                         ? ".u32.u32"
                                                                      : ".b32") +
           " r, r, r, r, r;";
  return text + (row.effect == Effect::kAtomic ? ".add" : "") + (row.pattern == "createpolicy" ? ".b64" : ".b32") +
         (writes ? " [r], r;" : " r, [r], r;");
}

TEST(OpcodeTable, EveryRowHasARuleOrAGap) {
  for (const Row& row : opcode_table()) {
    SCOPED_TRACE(example_of(row));
    const auto build = [](const std::string& text) {
      const Unit unit{.ptx = ".version 9.0\n.target sm_100a\n.extern .func f();\n.entry k() { .reg .b32 r; " + text +
                             " }"};
      const ptx::Module module = ptx::parse(unit.ptx, "k.ptx");
      return kernel::build_kernel(module, module.functions.back(), unit);
    };
    const kernel::Kernel form = build(example_of(row));
    if (!form.unsupported.empty()) {
      EXPECT_TRUE(row.effect == Effect::kGap || row.pattern == "call") << form.unsupported.front().reason;
      continue;
    }
    EXPECT_NE(row.effect, Effect::kGap);
    EXPECT_EQ(form.code.size() == build("").code.size(), row.effect == Effect::kHint);
    if (row.effect != Effect::kSync) continue;

    const kernel::ControlFlow control(form);
    const simulate::Program program =
        simulate::make_program(form, control, kernel::DataFlow(form, control), kernel::SliceExtent::kProtocol);
    simulate::InputCatalog inputs(form, {});
    const simulate::Record record = simulate::simulate(form, program, inputs, {.block = {32, 1, 1}}, {.steps = 1000});
    const auto is_its_event = [&](const machine::Event& event) { return form.code[event.instruction].sync == row.op; };
    const bool is_visited = !form.sites.empty() && simulate::was_visited(record.visits, 0);
    EXPECT_TRUE(is_visited || std::ranges::any_of(record.history.events, is_its_event)) << "no run executes it";
  }
}

TEST(OpcodeTable, NoRowIsHiddenByAnEarlierOne) {
  for (const Row& row : opcode_table()) {
    const Description description = described(std::string(row.pattern) + ";");
    EXPECT_EQ(description.effect, row.effect) << row.pattern;
    EXPECT_EQ(description.op, row.op) << row.pattern;
    std::istringstream qualifiers{std::string(row.qualifiers)};
    for (std::string word; qualifiers >> word;)
      EXPECT_TRUE(!word.starts_with('$') || word == "$type" || word == "$shape" || word == "$repeat" ||
                  !qualifier_set(word).empty())
          << word;
  }
}

}  // namespace
}  // namespace warplint::isa
