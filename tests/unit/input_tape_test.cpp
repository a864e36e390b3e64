#include <random>

#include <gtest/gtest.h>

#include "analyzer/kernel/build.h"
#include "analyzer/machine/digest.h"
#include "analyzer/model/text.h"
#include "analyzer/ptx/parser.h"
#include "analyzer/simulate/simulate.h"

namespace warplint::simulate {
namespace {

constexpr unsigned kSeeds = 2000;
constexpr unsigned kStatements = 9;
constexpr unsigned kChangesPerKernel = 12;
constexpr unsigned kValues = 9;

/// Each '$' becomes one of three registers, and each '#' the number of the statement. Between them, these take a value
/// along every way that leads from an input to an event.
constexpr std::array kPatterns{
    "ld.param.u32 $, [a];",
    "ld.param.s8 $, [b];",
    "ld.global.u32 $, [%table];",
    "mov.u32 $, %nctaid.x;",
    "add.u32 $, $, $;",
    "shr.u32 $, $, 2;",
    "min.u32 $, $, 3;",
    "add.u32 $, $, %thread;",
    "@%first ld.param.u32 $, [b];",
    "@%first mov.u32 $, $;",
    "@!%first mov.u32 $, 1;",
    "mov.u32 %i, 1; @%first ld.param.u32 %i, [b]; ld.param.u32 %j, [b]; sub.u32 $, %i, %j;",
    "cvt.u64.u32 %w, $; add.u64 %w, %w, 0x7f00; shl.b64 %w, %w, 48; isspacep.shared %p, %w; @%p bar.sync 0;",
    "setp.lt.u32 %p, $, 4; selp.u32 $, $, 2, %p;",
    "setp.lt.u32 %p, $, %thread; selp.u32 $, 1, 2, %p;",
    "shfl.sync.idx.b32 $, $, 1, 31, -1;",
    "st.local.u32 [own], $; ld.local.u32 $, [own];",
    "st.shared.u32 [tile], $; ld.shared.u32 $, [tile];",
    "atom.global.add.u32 $, [%table], $;",
    "setp.gt.u32 %p, $, 2; @%p bra L#; bar.sync 0; L#:",
    "mov.u32 %i, $; and.b32 %i, %i, 3; L#: bar.sync 0; sub.u32 %i, %i, 1; setp.gt.s32 %p, %i, 0; @%p bra L#;",
};

std::string random_kernel(std::mt19937& random) {
  std::string text = R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u32 a, .param .u32 b, .param .u64 table) {
  .shared .align 4 .b8 tile[1024];
  .local .align 4 .b8 own[4];
  .reg .pred %p, %first;
  .reg .b32 %r<3>, %i, %j, %thread, %tile;
  .reg .b64 %table, %w;
  ld.param.u64 %table, [table];
  ld.param.u32 %r0, [a];
  ld.param.u32 %r1, [b];
  mov.u32 %r2, 1;
  mov.u32 %thread, %tid.x;
  setp.eq.u32 %first, %thread, 0;
)";
  for (unsigned statement = 0; statement < kStatements; ++statement) {
    for (const char letter : std::string_view(kPatterns[random() % kPatterns.size()])) {
      if (letter == '$') {
        text += cat("%r", random() % 3);
      } else {
        text += letter == '#' ? cat(statement) : cat(letter);
      }
    }
    text += '\n';
  }
  return text + "mov.u32 %tile, tile; and.b32 %i, %r0, 254; add.u32 %i, %i, %tile; st.shared.u8 [%i], 0; ret; }";
}

auto numbers_of(const Comparisons& comparisons) {
  std::map<kernel::Pc, std::tuple<uint64_t, uint64_t, bool, bool>> all;
  for (const auto& [pc, seen] : comparisons) all[pc] = {seen.left.bits, seen.right.bits, seen.held, seen.failed};
  return all;
}

TEST(InputTape, ARunThatItCallsTheSameIsTheSame) {
  unsigned same = 0;
  unsigned different = 0;
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const Unit unit{.ptx = random_kernel(random), .ptx_name = "k.ptx"};
    SCOPED_TRACE(unit.ptx);
    const ptx::Module module = ptx::parse(unit.ptx, unit.ptx_name);
    const kernel::Kernel form = kernel::build_kernel(module, module.functions.front(), unit);
    const kernel::ControlFlow control(form);
    const Program program =
        make_program(form, control, kernel::DataFlow(form, control), kernel::SliceExtent::kProtocol);
    InputCatalog inputs(form, {});
    const auto run = [&](const Scenario& scenario) { return simulate(form, program, inputs, scenario, {100'000}); };

    Scenario scenario{.block = {kWarpSize, 1, 1}};
    Record record = run(scenario);
    for (unsigned change = 0; change < kChangesPerKernel && inputs.size() > 0; ++change) {
      const InputId input = random() % inputs.size();
      const Scenario other = inputs.with(scenario, input, random() % kValues);
      Record truth = run(other);
      const bool is_comparable = record.ending == Ending::kCompleted && other != scenario;
      const auto played =
          is_comparable ? record.tape.play(program, inputs, scenario, other, record.comparisons) : std::nullopt;
      if (played) {
        ++same;
        EXPECT_EQ(machine::digest(record.history), machine::digest(truth.history));
        EXPECT_EQ(record.steps, truth.steps);
        EXPECT_EQ(numbers_of(*played), numbers_of(truth.comparisons));
      } else if (machine::digest(record.history) != machine::digest(truth.history)) {
        ++different;
      }
      scenario = other;
      record = std::move(truth);
    }
  }
  EXPECT_GT(same, kSeeds);
  EXPECT_GT(different, kSeeds);
}

}  // namespace
}  // namespace warplint::simulate
