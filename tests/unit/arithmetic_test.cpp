#include "analyzer/simulate/arithmetic.h"

#include <random>

#include <gtest/gtest.h>

#include "analyzer/kernel/build.h"
#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "analyzer/ptx/parser.h"
#include "analyzer/simulate/lane_arithmetic.h"
#include "analyzer/simulate/simulate.h"

namespace warplint::simulate {
namespace {

/// Runs PTX in one warp, and returns what lane 0 leaves in `r`, which it gives to an mbarrier as a byte count.
uint32_t result_of(const std::string& code) {
  const Unit unit{
      .ptx =
          ".version 9.0\n.target sm_90a\n.entry k() { .reg .b32 r, a, b; .reg .b64 w; .reg .pred p, q; .shared .b64 "
          "m;" +
          code +
          "elect.sync _|p, -1; @!p ret; mbarrier.init.shared.b64 [m], 1; mbarrier.expect_tx.shared.b64 [m], r; }"};
  const ptx::Module module = ptx::parse(unit.ptx, "k.ptx");
  const kernel::Kernel kernel = kernel::build_kernel(module, module.functions.front(), unit);
  const kernel::ControlFlow control(kernel);
  const Program program =
      make_program(kernel, control, kernel::DataFlow(kernel, control), kernel::SliceExtent::kProtocol);
  InputCatalog inputs(kernel, {});
  const Record record = simulate(kernel, program, inputs, {.block = {32, 1, 1}}, {.steps = 10'000});
  return record.history.mbarriers.at(0).current().expectations.at(0).bytes.value();
}

TEST(Arithmetic, OfAWholeWarpIsThatOfEachLane) {
  std::string code =
      "mul.wide.s32 x, a, b; mul.wide.u16 a, h, h; cvt.s64.s32 x, a; cvt.u32.s16 a, h; cvt.s16.u64 h, x;"
      "cvt.sat.u16.s32 h, a; selp.b32 a, a, b, p;";
  for (const std::string operands : {".s32 a, a, ", ".u32 a, a, ", ".s64 x, x, ", ".u16 h, h, "}) {
    for (const char* op : {"shr", "min", "max", "add", "mul.lo"}) code += op + operands + "3;";
  }
  for (const std::string relation : {"eq", "ne", "lt", "le", "gt", "ge"})
    code += cat("setp.", relation, ".s32 p, a, b; setp.", relation, ".u64 p, x, y;");
  const Unit unit{
      .ptx = ".version 9.0\n.target sm_90a\n.entry k() { .reg .b16 h; .reg .b32 a, b; .reg .b64 x, y; .reg .pred p;" +
             code + "ret; }"};
  const ptx::Module module = ptx::parse(unit.ptx, "k.ptx");
  const kernel::Kernel kernel = kernel::build_kernel(module, module.functions.front(), unit);
  InputTape tape;
  RegisterFile registers(kernel.registers, 0, kAllLanes, tape);
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): results must repeat.
  for (kernel::Register reg = 0; reg < kernel.registers.size(); ++reg) {
    LaneValues values;
    for (uint64_t& value : values) value = random() % 2 == 0 ? (random() % 3) - 1 : random();
    if (!kernel.registers[reg].is_constant) registers.write(reg, kAllLanes, values, {});
  }
  size_t compared = 0;
  for (const kernel::Instruction& instruction : kernel.code) {
    if (!is_arithmetic(instruction.op)) continue;
    const LaneValues values = evaluate_lanes(instruction, registers, kAllLanes);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      Operands operands{};
      for (size_t i = 0; i < instruction.inputs.size(); ++i) operands[i] = registers[instruction.inputs[i]][lane];
      ASSERT_EQ(values[lane], evaluate(instruction, operands)) << compared;
    }
    ++compared;
  }
  EXPECT_GE(compared, std::ranges::count(code, ';'));
}

TEST(Arithmetic, OnPartsOfWords) {
  EXPECT_EQ(result_of("sad.s32 r, -3, 4, 10;"), 17U);
  EXPECT_EQ(result_of("cnot.b32 r, 0;"), 1U);
  EXPECT_EQ(result_of("add.sat.s32 r, 0x7fffffff, 5;"), 0x7fffffffU);
  EXPECT_EQ(result_of("dp4a.s32.u32 r, 0x01ff0203, 0x02020202, 1;"), 11U);
  EXPECT_EQ(result_of("dp2a.hi.u32.u32 r, 0x00020003, 0x04050000, 0;"), 23U);
  EXPECT_EQ(result_of("prmt.b32.f4e r, 0x03020100, 0x07060504, 1;"), 0x04030201U);
  EXPECT_EQ(result_of("prmt.b32.rc8 r, 0x03020100, 0, 2;"), 0x02020202U);
}

TEST(Arithmetic, Integers) {
  EXPECT_EQ(result_of("div.s32 r, -7, 2;"), -3U);
  EXPECT_EQ(result_of("shr.s32 r, -8, 40;"), -1U);
  EXPECT_EQ(result_of("min.relu.s32 r, -3, 2;"), 0U);
  EXPECT_EQ(result_of("shl.b32 r, 1, 32;"), 0U);
  EXPECT_EQ(result_of("mul.hi.u32 r, 0xaaaaaaab, 9;"), 6U);
  EXPECT_EQ(result_of("mad.wide.s32 w, -2, 3, 1; mov.b64 {a, r}, w;"), -1U);
  EXPECT_EQ(result_of("add.cc.u32 a, -1, 2; addc.u32 r, 5, 0;"), 6U);
  EXPECT_EQ(result_of("sub.cc.u32 a, 1, 2; subc.u32 r, 5, 0;"), 4U);
  EXPECT_EQ(result_of("setp.lt.u32 p|q, -1, 0; selp.b32 r, 1, 2, q;"), 1U);
}

TEST(Arithmetic, Bits) {
  EXPECT_EQ(result_of("bfe.s32 r, 0xf0, 4, 4;"), -1U);
  EXPECT_EQ(result_of("bfi.b32 r, 5, 0xff00, 8, 4;"), 0xf500U);
  EXPECT_EQ(result_of("prmt.b32 r, 0x33221180, 0x77665544, 0x8741;"), 0xff774411U);
  EXPECT_EQ(result_of("lop3.b32 r, 0xf0, 0xcc, 0xaa, 0x96;"), 0x96U);
  EXPECT_EQ(result_of("shf.l.wrap.b32 r, 0x80000000, 1, 33;"), 3U);
  EXPECT_EQ(result_of("brev.b32 a, 8; bfind.shiftamt.u32 r, a;"), 3U);
  EXPECT_EQ(result_of("fns.b32 r, 0xaaaaaaaa, 2, 2;"), 5U);
}

TEST(Arithmetic, Floats) {
  EXPECT_EQ(result_of("cvt.rn.f32.s32 a, 7; div.rn.f32 b, a, 2.0; cvt.rpi.s32.f32 r, b;"), 4U);
  EXPECT_EQ(result_of("setp.neu.f32 p, 0f7fc00000, 0f7fc00000; selp.b32 r, 1, 0, p;"), 1U);
  EXPECT_EQ(result_of("cvt.rzi.u32.f32 r, -5.0;"), 0U);
}

TEST(Arithmetic, LanesAndMemory) {
  EXPECT_EQ(result_of("mov.b32 a, %laneid; shfl.sync.bfly.b32 r, a, 5, 31, -1;"), 5U);
  EXPECT_EQ(result_of("mov.b32 a, %laneid; shfl.sync.idx.b32 r, a, 11, 0x181f, -1;"), 3U);
  EXPECT_EQ(result_of("mov.b32 a, %laneid; redux.sync.add.s32 r, a, -1;"), 496U);
  EXPECT_EQ(result_of("setp.lt.u32 p, %laneid, 3; vote.sync.ballot.b32 r, !p, -1;"), ~7U);
  EXPECT_EQ(
      result_of(
          "{ .shared .b32 s; st.shared.b32 [s], 0x80; bar.sync 0; red.shared.add.u32 [s], 2; ld.shared.s8 r, [s]; }"),
      -64U);
}

TEST(Arithmetic, ReciprocalsDivideExactly) {
  using Divider = kernel::Divider;
  for (const uint64_t divisor : {1, 2, 3, 7, 64, 129, 640, 16384, 1'000'003}) {
    for (const uint64_t x : {uint64_t{0}, divisor - 1, divisor, (5 * divisor) - 1, uint64_t{0x7fffffff}}) {
      const auto quotient = [&](Divider::Scheme scheme) {
        const auto part = [&](Divider::Part which) { return Divider{.scheme = scheme}.value_of(which, divisor); };
        const uint64_t multiplier = part(Divider::Part::kMultiplier);
        const uint64_t shift = part(Divider::Part::kShift);
        const uint64_t high = x * multiplier >> 32;
        switch (scheme) {
          case Divider::Scheme::kRoundedUp:
            return divisor == 1 ? x : high >> shift;
          case Divider::Scheme::kIncremented:
            return (multiplier == 0 ? x : (x + part(Divider::Part::kIncrement)) * multiplier >> 32) >> shift;
          case Divider::Scheme::kAddedBack:
            return (high + x) >> shift;
          default:
            return (high + ((x - high) >> part(Divider::Part::kFirstShift))) >> shift;
        }
      };
      using enum Divider::Scheme;
      for (const Divider::Scheme scheme : {kRoundedUp, kIncremented, kAddedBack, kHalfAddedBack})
        EXPECT_EQ(quotient(scheme), x / divisor) << x << " / " << divisor << " by " << static_cast<int>(scheme);
    }
  }
}

TEST(Inputs, StayWithinTheirRange) {
  kernel::Kernel kernel;
  kernel.parameters = {{.size = sizeof(int32_t)}};
  InputCatalog inputs(kernel, {});
  ASSERT_TRUE(inputs.declare(DeclaredParameter{"0", "-4..-2"}));
  EXPECT_EQ(inputs.value(0, {}), -2U);
  EXPECT_EQ(inputs.value(0, inputs.with({}, 0, -3U)), -3U);
  EXPECT_EQ(inputs.value(0, inputs.with({}, 0, -9U)), -4U);
  for (const char* bad : {"5..4", "1..", "..", "1.5..2", "1...3", "0..5000000000"})
    EXPECT_THROW(inputs.declare(DeclaredParameter{"0", bad}), InputError) << bad;
}

}  // namespace
}  // namespace warplint::simulate
