#include "tests/end_to_end/harness.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include <sys/wait.h>

#include "analyzer/model/text.h"

namespace warplint::test {

ProgramTest::ProgramTest() {
  std::string name = fs::temp_directory_path() / "warplint-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = fs::canonical(name);
}

ProgramTest::~ProgramTest() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Outcome ProgramTest::shell(const std::string& command) const {
  const std::string line =
      cat("cd ", shell_word(folder_), " && export WARPLINT_CACHE_DIR=\"$PWD/.cache\" && (", command, ") >.out 2>.err");
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): tests use redirections.
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(folder_ / ".out"), read(folder_ / ".err")};
}

Outcome ProgramTest::warplint(const std::string& arguments) const {
  const char* other = std::getenv("WARPLINT_TEST_PROGRAM");
  return shell(cat(shell_word(other != nullptr ? other : WARPLINT_PROGRAM), ' ', arguments));
}

void ProgramTest::expect_refusal(const std::string& arguments, const std::string& cause) const {
  const Outcome outcome = warplint(arguments);
  EXPECT_EQ(outcome.status, 2) << arguments;
  EXPECT_TRUE(contains(outcome.err, cause));
}

void ProgramTest::write(const fs::path& name, const std::string& text) const {
  fs::create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name) << text;
}

std::string read(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

std::string shell_word(const fs::path& path) { return cat('"', path.string(), '"'); }

std::vector<fs::path> files_in(const fs::path& folder, const std::string& extension) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string identifier(std::string text) {
  std::ranges::replace(text, '-', '_');
  return text;
}

int line_of(const Json& location) { return location.at("physicalLocation").at("region").at("startLine"); }

std::vector<Json> alarms(const Json& run) {
  std::vector<Json> found;
  for (const Json& result : run.at("results")) {
    if (result.at("level") != "note") found.push_back(result);
  }
  return found;
}

testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in:\n" << text;
}

}  // namespace warplint::test
