// The input is read as a build log, and as the options file of a command.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "analyzer/frontend/build_log.h"
#include "analyzer/frontend/compile_options.h"
#include "tests/fuzz/fuzzer.h"

namespace warplint::fuzzing {
namespace {

/// Flags name files to read. Without slashes, they can name only those in the fuzzer's own folder.
std::string without_paths(std::string text) {
  std::ranges::replace(text, '/', '_');
  return text;
}

}  // namespace

void fuzz(const std::string& input) {
  const std::filesystem::path folder = std::filesystem::current_path() / "options";
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "self") << without_paths(input);
  for (frontend::LoggedCommand& command : frontend::commands_in_log(input, folder)) {
    std::ranges::transform(command.words, command.words.begin(), without_paths);
    const frontend::CompileOptions options = frontend::parse_compile_options(command.words, folder);
    expect(options.preprocessor.size() % 2 == 0, "each flag has its value");
  }
  frontend::parse_compile_options({"@self"}, folder);
}

}  // namespace warplint::fuzzing
