#include "tests/oracle/two_blocks.h"

#include "analyzer/kernel/build.h"
#include "analyzer/machine/global_races.h"
#include "analyzer/model/text.h"
#include "analyzer/ptx/parser.h"
#include "analyzer/simulate/grid.h"

namespace warplint::test {
namespace {

constexpr int kFirstResult = 60;

std::string address(int word) { return cat("[%base+", 4 * word, ']'); }
std::string in_lane_0(const std::string& instructions) {
  return cat("{ @%idle bra SKIP;\n", instructions, "\nSKIP: }\n");
}
std::string keep(int result) {
  return cat("\nst.relaxed.gpu.global.u32 ", address(kFirstResult + result), ", %value;");
}

int word_at(uint64_t address) { return static_cast<int>(static_cast<uint32_t>(address) / sizeof(uint32_t)); }

std::array<int, 4> outcome_of(const machine::GridHistory& history) {
  std::array<int, 4> results{};
  for (const machine::GlobalAccess& access : history.accesses) {
    const int word = word_at(history.addresses_of(access).front());
    if (word >= kFirstResult) results.at(word - kFirstResult) = history.stored_bytes.at(access.first_value);
  }
  return results;
}

}  // namespace

std::string store(const std::string& order, int word, int value) {
  return in_lane_0(cat("st.", order, ".global.u32 ", address(word), ", ", value, ';'));
}

std::string add_one(const std::string& order, int word) {
  return in_lane_0(cat("red.", order, ".global.add.u32 ", address(word), ", 1;"));
}

std::string load(const std::string& order, int word, int result) {
  return in_lane_0(cat("ld.", order, ".global.u32 %value, ", address(word), ';', order == "weak" ? "" : keep(result)));
}

std::string exchange(const std::string& order, int word, int value, int result) {
  return in_lane_0(cat("atom.", order, ".global.exch.b32 %value, ", address(word), ", ", value, ';', keep(result)));
}

std::string wait(const std::string& order, int word, int value) {
  return in_lane_0(cat("AGAIN: ld.", order, ".global.u32 %value, ", address(word), ";\nsetp.ne.u32 %p, %value, ", value,
                       ";\n@%p bra AGAIN;"));
}

std::string fence(const std::string& order) { return in_lane_0(cat("fence.", order, ';')); }

std::string barrier() { return "barrier.sync 0;\n"; }

std::string ptx_of(const ThreadCode& code) {
  std::string ptx = R"(.version 8.8
.target sm_90
.address_size 64
.global .align 4 .b8 words[256] = {0};
.entry protocol() {
.reg .pred %p, %idle;
.reg .b32 %thread, %value;
.reg .b64 %base;
mov.u64 %base, words;
mov.u32 %value, %laneid;
setp.ne.u32 %idle, %value, 0;
mov.u32 %value, %ctaid.x;
mov.u32 %thread, %tid.x;
shr.u32 %thread, %thread, 5;
mad.lo.u32 %thread, %value, 2, %thread;
)";
  for (int thread = 0; thread < kThreads; ++thread) {
    ptx += cat("setp.ne.u32 %p, %thread, ", thread, ";\n@%p bra PAST", thread, ";\n", code[thread], "ret;\nPAST",
               thread, ":\n");
  }
  return ptx + "ret;\n}\n";
}

Behaviour run_two_blocks(const ThreadCode& code, bool reads_stale) {
  constexpr uint64_t kSteps = 100'000;
  const Unit unit{.ptx = ptx_of(code), .ptx_name = "protocol.ptx"};
  const ptx::Module module = ptx::parse(unit.ptx, unit.ptx_name);
  const kernel::Kernel kernel = kernel::build_kernel(module, module.functions.front(), unit);
  const kernel::ControlFlow control(kernel);
  const kernel::DataFlow data(kernel, control);
  const simulate::Program program = simulate::make_program(kernel, control, data, kernel::SliceExtent::kGlobal);
  simulate::InputCatalog inputs(kernel, {});
  simulate::GridPlan plan{.launches = {{.kernel = &kernel,
                                        .program = &program,
                                        .inputs = &inputs,
                                        .scenario = {.block = {2 * kWarpSize, 1, 1}},
                                        .limits = {.steps = kSteps},
                                        .clusters = {2, 1, 1},
                                        .resident = {{0, 0, 0}, {1, 0, 0}}}},
                          .flag_regions = {1},
                          .steps = kSteps};
  Behaviour behaviour;
  for (int run = 0; run < (reads_stale ? 4 : 2); ++run) {
    plan.is_reversed = run % 2 == 1;
    plan.reads_stale = run >= 2;
    const auto record = simulate::simulate_grid(plan);
    behaviour.always_ends &= record->ending == simulate::Ending::kCompleted && !record->was_answered();
    behaviour.outcomes.insert(outcome_of(record->history));
    for (const machine::GlobalRace& race : find_global_races(record->history).races)
      behaviour.racing_words.insert(word_at(race.address));
  }
  return behaviour;
}

}  // namespace warplint::test
