#include "runtime-verify/runner/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime-verify/formats/files.h"
#include "runtime-verify/protocol/socket.h"

namespace warplint::verify {
namespace {

constexpr int kSignalled = 128;

int wait_for(pid_t child) {
  int status = 0;
  checked(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), "wait for a child");
  return exit_status(status);
}

}  // namespace

pid_t spawn(const Command& command, int out, int errors) {
  Command words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw InputError(cat("cannot run ", command[0], ": ", std::strerror(error)));
  return child;
}

int exit_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : kSignalled + WTERMSIG(wait_status);
}

int run_command(const Command& command) { return wait_for(spawn(command)); }

std::string output_of(const Command& command) {
  const TemporaryFolder folder;
  const int file = folder.create("output");
  wait_for(spawn(command, file, file));
  close(file);
  return formats::read_file(folder / "output");
}

std::filesystem::path own_program() { return std::filesystem::canonical("/proc/self/exe"); }

std::filesystem::path companion(const std::string& name) {
  const std::filesystem::path path = own_program().parent_path().parent_path() / "lib" / "warplint-verify" / name;
  if (!std::filesystem::exists(path))
    throw InputError(cat(path.string(), " is missing; it is built with this program"));
  return path;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "warplint-XXXXXX";
  checked(mkdtemp(pattern.data()) != nullptr ? 0 : -1, "make a temporary folder");
  path_ = pattern;
}

int TemporaryFolder::create(const std::filesystem::path& name) const {
  return checked(open((path_ / name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "make a file");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace warplint::verify
