#include "analyzer/model/ledger.h"

#include <regex>
#include <set>

#include "analyzer/model/text.h"
#include "tests/end_to_end/harness.h"

namespace warplint::test {
namespace {

using Names = std::set<std::string>;

Names kinds(bool are_gaps) {
  Names names;
  for (size_t number = 0; number < kApproximationCount; ++number) {
    const auto kind = static_cast<Approximation>(number);
    if (is_gap(kind) == are_gaps) names.emplace(approximation_name(kind));
  }
  return names;
}

/// The first cells of the table under `head`. One that names no kind stands for itself.
Names kinds_in_table(const std::string& page, const std::string& head) {
  static const std::regex kName("`([a-z-]+)`");
  const std::string text = read(kFixtures.parent_path() / "docs" / page);
  Names names;
  const std::vector<std::string> lines = lines_of(text.substr(text.find(head)));
  for (size_t row = 2; row < lines.size() && lines[row].starts_with('|'); ++row) {
    const std::string cell = lines[row].substr(0, lines[row].find('|', 1));
    if (!std::regex_search(cell, kName)) names.insert(cell);
    for (std::sregex_iterator name(cell.begin(), cell.end(), kName); name != std::sregex_iterator(); ++name)
      names.insert(name->str(1));
  }
  return names;
}

TEST(LedgerKinds, AreTheRowsOfTheManual) {
  EXPECT_EQ(kinds_in_table("accuracy.md", "| Kind | warplint cannot see"), kinds(false));
  EXPECT_EQ(kinds_in_table("incomplete.md", "| Kind of gap"), kinds(true));
}

class LedgerEntries : public ProgramTest {
 protected:
  Outcome on_fixture(const std::string& options) const {
    return warplint(cat(options, ' ', shell_word(kFixtures / "ledger.cu"), " -- -arch=sm_90a"));
  }
};

TEST_F(LedgerEntries, AppearWhenTheirCaseOccurs) {
  Json kernels = on_fixture("--format=sarif --frontend=clang --tensor-map 0=1024").run().at("properties").at("kernels");
  kernels.push_back(
      on_fixture("--format=sarif --frontend=nvcc --kernel=no_syntax_tree").run().at("properties").at("kernels").at(0));
  Names seen;
  for (const Json& kernel : kernels) {
    std::string name = kernel.at("name");
    name = name.substr(0, name.find('<'));
    std::ranges::replace(name, '_', '-');
    if (name == "nothing") {
      EXPECT_EQ(kernel.at("unchecked"), Json::array());
    }
    EXPECT_EQ(kernel.at("verdict"), name == "bounded-poll" ? "findings" : "clean") << name;
    for (const Json& entry : kernel.at("unchecked")) {
      EXPECT_EQ(entry.at("isGap"), false) << entry;
      EXPECT_GT(line_of(entry.at("location")), 0) << entry;
      if (entry.at("kind") == name) seen.insert(name);
    }
  }
  Names expected = kinds(false);
  // The tests of the runtime checker have the first. The second takes a search that errs.
  expected.erase("trace");
  expected.erase("unconfirmed-order");
  EXPECT_EQ(seen, expected);
}

TEST_F(LedgerEntries, AreShownInTextAndByExplain) {
  EXPECT_TRUE(contains(on_fixture("--kernel=shared_size").out, "(--dynamic-shared sets it)"));
  EXPECT_TRUE(contains(on_fixture("--kernel=global_memory").out, "global-memory (--verbose explains)"));
  EXPECT_TRUE(
      contains(on_fixture("--kernel=global_memory --verbose").out, "only where the host shows it [global-memory]"));
  EXPECT_TRUE(contains(on_fixture("explain --kernel=global_memory").out, "global-memory"));
  EXPECT_TRUE(contains(on_fixture("explain --kernel=global_memory --format=json").out, "\"global-memory\""));
}

TEST_F(LedgerEntries, HaveAGapForEachIncompleteKernel) {
  const Outcome outcome =
      warplint(cat("--format=sarif ", shell_word(kFixtures / "behaviour/incomplete.cu"), " -- -arch=sm_80"));
  ASSERT_EQ(outcome.status, 3);
  const Json run = outcome.run();
  for (const Json& kernel : run.at("properties").at("kernels")) {
    if (kernel.at("verdict") != "incomplete") continue;
    EXPECT_EQ(kernel.at("unchecked").at(0).at("isGap"), true) << kernel;
    EXPECT_EQ(kernel.at("unchecked").at(0).at("text"), kernel.at("reason"));
  }
}

}  // namespace
}  // namespace warplint::test
