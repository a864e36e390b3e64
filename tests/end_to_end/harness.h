// Runs the program as a user would.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace warplint::test {

namespace fs = std::filesystem;
using Json = nlohmann::json;

inline const fs::path kFixtures = fs::path(WARPLINT_SOURCE_FOLDER) / "fixtures";

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// The one run of the SARIF log on standard output.
  Json run() const { return Json::parse(out).at("runs").at(0); }
};

/// A test with a folder of its own, in which the program runs.
class ProgramTest : public testing::Test {
 protected:
  ProgramTest();
  ~ProgramTest() override;

  /// `command` is read by a shell.
  Outcome shell(const std::string& command) const;
  Outcome warplint(const std::string& arguments) const;
  /// Exit status 2, with `cause` on standard error.
  void expect_refusal(const std::string& arguments, const std::string& cause) const;
  void write(const fs::path& name, const std::string& text) const;

  fs::path folder_;
};

std::string read(const fs::path& file);
std::vector<std::string> lines_of(const std::string& text);
std::string shell_word(const fs::path& path);

/// The files in a folder with that extension, sorted.
std::vector<fs::path> files_in(const fs::path& folder, const std::string& extension);
/// `text` as part of a test's name.
std::string identifier(std::string text);

int line_of(const Json& location);
/// The results whose level is warning or error.
std::vector<Json> alarms(const Json& run);

testing::AssertionResult contains(const std::string& text, const std::string& part);

}  // namespace warplint::test
