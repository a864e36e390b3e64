// The launches that the interpreter finds in the reference kernels' launchers, against those that
// tests/launches/record.sh has recorded on a GPU.
#include <fstream>

#include <gtest/gtest.h>

#include "analyzer/driver/host_survey.h"
#include "analyzer/driver/names.h"
#include "analyzer/frontend/clang_frontend.h"
#include "analyzer/isa/tensor_map.h"
#include "analyzer/ptx/parser.h"
#include "runtime-verify/formats/formats.h"

namespace warplint::launch {
namespace {

const std::string kRoot = WARPLINT_SOURCE_FOLDER;

/// A reference kernel, and the macro that makes shapes.cu call its launchers.
using Program = std::pair<std::string, std::string>;

std::vector<Program> programs() {
  std::vector<Program> all;
  std::ifstream list(kRoot + "/tests/launches/kernels.txt");
  for (Program program; list >> program.first >> program.second;) all.push_back(program);
  return all;
}

Unit compile(const Program& program) {
  const auto& [kernel, macro] = program;
  return frontend::compile_with_clang(
      {.file = kRoot + "/tests/launches/shapes.cu",
       .target = {90, "a"},
       .options = frontend::parse_compile_options(
           {"-Ikernels", cat("-DSOURCE=<", kernel, '/', kernel, ".cu>"), "-D" + macro}, kRoot),
       .toolkit = frontend::find_toolkit(""),
       .wants_kernel = [](const std::string&) { return true; }},
      {});
}

Dim3 numbers_of(const Extent& extent) {
  Dim3 numbers;
  std::ranges::transform(extent, numbers.begin(), [](const Word& word) { return std::max<uint32_t>(word.low(), 1); });
  return numbers;
}

void expect_same_grid(const Dim3& found, const formats::Launch& recorded) {
  constexpr uint32_t kMultiprocessors = 132;
  // How many large clusters fit depends on which multiprocessors of the very card are disabled.
  if (volume(recorded.cluster) > 2 && found[0] % kMultiprocessors == 0) {
    EXPECT_LE(volume(recorded.grid), volume(found));
    EXPECT_GE(10 * volume(recorded.grid), 9 * volume(found));
  } else {
    EXPECT_EQ(found, recorded.grid);
  }
}

void expect_same_parameter(const Contents& found, const formats::Parameter& recorded, symbolic::Terms& terms) {
  const auto read = [&](size_t offset, unsigned bytes) -> std::optional<uint64_t> {
    const std::optional<Word> word =
        found.read(static_cast<int64_t>(offset), bytes, terms, [](auto...) { return std::optional<Word>(); });
    return word ? std::optional(word->low()) : std::nullopt;
  };
  std::vector<bool> is_comparable(recorded.bytes.size());
  // Padding has whatever the host's stack had.
  for (const Cell& cell : found.cells()) std::fill_n(is_comparable.begin() + cell.start, cell.size, true);
  EXPECT_GE(2 * std::ranges::count(is_comparable, true), recorded.bytes.size());
  for (const formats::Pointer& pointer : recorded.pointers) {
    EXPECT_NE(object_at(read(pointer.offset, sizeof(uint64_t)).value_or(0)), kNone) << "at " << pointer.offset;
    std::fill_n(is_comparable.begin() + pointer.offset, sizeof(uint64_t), false);
  }
  for (const formats::TensorMap& map : recorded.tensor_maps) {
    const auto read_map = [&](size_t offset, unsigned bytes) { return read(map.offset + offset, bytes); };
    EXPECT_EQ(isa::box_of_encoded(read_map).value_or(TensorBox()).bytes(), map.box_bytes) << "at " << map.offset;
    std::fill_n(is_comparable.begin() + map.offset, sizeof(isa::EncodedTensorMap), false);
  }
  for (size_t offset = 0; offset < recorded.bytes.size(); ++offset) {
    if (!is_comparable[offset]) continue;
    EXPECT_EQ(read(offset, 1), recorded.bytes[offset]) << "at " << offset;
  }
}

class RecordedLaunches : public testing::TestWithParam<Program> {};

TEST_P(RecordedLaunches, AreThoseOfTheInterpreter) {
  Unit unit = compile(GetParam());
  ASSERT_NE(unit.host, nullptr) << unit.host_obstacle;
  const ptx::Module module = ptx::parse(unit.ptx, "shapes");
  const driver::HostSurvey survey(unit, module);
  const std::vector<formats::Launch> record =
      formats::read_launch_record(cat(kRoot, "/tests/launches/recorded/", GetParam().first, ".json"));
  ASSERT_GE(record.size(), 10U);

  search::Options options;
  survey.describe(survey.symbol_of(0), options);
  ASSERT_NE(options.host.survey, nullptr);
  World world = options.host.survey->world;
  const std::vector<Entry>& entries = world.code->entries;
  const auto main = std::ranges::find(entries, "main",
                                      [&](const Entry& entry) { return world.code->functions[entry.function].name; });
  ASSERT_NE(main, entries.end());
  const Path path = interpret(world, main - entries.begin(), {});

  ASSERT_EQ(path.launches.size(), record.size());
  for (size_t index = 0; index < record.size(); ++index) {
    SCOPED_TRACE(cat("launch ", index));
    const Launch& found = path.launches[index];
    const formats::Launch& recorded = record[index];
    EXPECT_EQ(driver::kernel_name(survey.symbol_of(found.kernel)), driver::kernel_name(recorded.symbol));
    expect_same_grid(numbers_of(found.grid), recorded);
    EXPECT_EQ(numbers_of(found.block), recorded.block);
    const uint32_t declared_cluster = world.limits[found.kernel].cluster_size;
    EXPECT_EQ(declared_cluster != 0 ? declared_cluster : volume(numbers_of(found.cluster)), volume(recorded.cluster));
    EXPECT_EQ(found.dynamic_shared_bytes.low(), recorded.dynamic_shared_bytes);
    EXPECT_EQ(found.is_programmatic, recorded.may_start_early);
    EXPECT_EQ(found.is_cooperative, recorded.is_cooperative);
    ASSERT_EQ(found.parameters.size(), recorded.parameters.size());
    for (size_t parameter = 0; parameter < found.parameters.size(); ++parameter) {
      SCOPED_TRACE(cat("parameter ", parameter));
      expect_same_parameter(found.parameters[parameter], recorded.parameters[parameter], world.terms);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(ReferenceKernels, RecordedLaunches, testing::ValuesIn(programs()),
                         [](const auto& test) { return test.param.first; });

}  // namespace
}  // namespace warplint::launch
